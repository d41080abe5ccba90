//! A builder's log, in its colours and with its errors marked.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use bundlefarm_model::is_error_line;
use maud::{Markup, html};

use crate::api::web::link::Link;
use crate::api::web::widgets::counted;

/// An excerpt has this much of the end, and some lines around each of the first errors.
const TAIL_BYTES: usize = 96 << 10;
const ERRORS_SHOWN: usize = 20;
const LINES_AROUND: usize = 15;
const INKS: [&str; 8] = ["grey", "red", "green", "yellow", "blue", "magenta", "cyan", ""];

#[derive(Clone, Copy, Default, PartialEq)]
struct Style {
    ink: &'static str,
    is_bold: bool,
}

#[derive(Default)]
pub(in crate::api::web) struct Line {
    pub text: String,
    /// Where each style ends in the text.
    styles: Vec<(Style, usize)>,
    pub is_error: bool,
}

#[derive(Default)]
struct Terminal {
    lines: Vec<Line>,
    line: Line,
    style: Style,
    /// The cursor is back at the start of the line, as for a progress bar.
    has_returned: bool,
}

impl Perform for Terminal {
    fn print(&mut self, letter: char) {
        if std::mem::take(&mut self.has_returned) {
            self.line = Line::default();
        }
        self.line.text.push(letter);
        match self.line.styles.last_mut().filter(|(style, _)| *style == self.style) {
            Some((_, end)) => *end = self.line.text.len(),
            None => self.line.styles.push((self.style, self.line.text.len())),
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                let line = std::mem::take(&mut self.line);
                self.lines.push(Line { is_error: is_error_line(&line.text), ..line });
            }
            b'\r' if is_error_line(&self.line.text) => self.execute(b'\n'),
            b'\r' => self.has_returned = true,
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        for code in params.iter().flatten().filter(|_| action == b'm') {
            match code {
                0 => self.style = Style::default(),
                1 | 22 => self.style.is_bold = *code == 1,
                30..=37 | 90..=97 => self.style.ink = INKS[usize::from(code % 10)],
                39 => self.style.ink = "",
                // The rest are the parts of a colour that the page has no ink for.
                38 | 48 => break,
                _ => {}
            }
        }
    }
}

pub(in crate::api::web) fn lines(log: &str) -> Vec<Line> {
    let (mut parser, mut terminal) = (Parser::<DefaultCharAccumulator>::new(), Terminal::default());
    let ending = (!log.is_empty() && !log.ends_with('\n')).then_some(b'\n');
    log.bytes().chain(ending).for_each(|byte| parser.advance(&mut terminal, byte));
    terminal.lines
}

/// With a link to the `whole`, only its end and what is around its errors.
pub(in crate::api::web) fn text(lines: &[Line], whole: Option<&Link>) -> Markup {
    let mut shown = vec![whole.is_none(); lines.len()];
    let mut bytes = 0;
    for (line, shown) in lines.iter().zip(&mut shown).rev() {
        *shown |= bytes < TAIL_BYTES;
        bytes += line.text.len() + 1;
    }
    for (at, _) in lines.iter().enumerate().filter(|(_, line)| line.is_error).take(ERRORS_SHOWN) {
        shown[at.saturating_sub(LINES_AROUND)..lines.len().min(at + LINES_AROUND + 1)].fill(true);
    }
    let (first_error, lines) =
        (lines.iter().position(|it| it.is_error), Vec::from_iter(lines.iter().enumerate()));
    html! {
        @for alike in lines.chunk_by(|a, b| shown[a.0] == shown[b.0]) {
            @if let Some(whole) = whole.filter(|_| !shown[alike[0].0]) {
                a.gap href=(whole) { "Show " (counted(alike.len(), "more line")) }
            } @else {
                @for &(at, line) in alike {
                    @if line.is_error { mark id=[(Some(at) == first_error).then_some("error")] { (line.text) } }
                    @else { (styled(line)) "\n" }
                }
            }
        }
    }
}

fn styled(line: &Line) -> Markup {
    let starts = [0].into_iter().chain(line.styles.iter().map(|&(_, end)| end));
    html! {
        @for (&(style, end), start) in line.styles.iter().zip(starts) {
            @if style == Style::default() { (line.text[start..end]) }
            @else { span class={ "ink-" (style.ink) @if style.is_bold { " ink-bold" } } { (line.text[start..end]) } }
        }
    }
}
