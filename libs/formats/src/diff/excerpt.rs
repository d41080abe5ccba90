//! Shows a differing range to a person.

use bundlefarm_model::{ByteSpan, LikelyCause, RangeDiff};

use super::window::View;
use crate::read::printable;

const AROUND: usize = 40;
const MAX_TEXT: usize = 80;
const MAX_HEX: usize = 24;
const MAX_NAME: usize = 300;

pub(super) fn excerpt(a: View, b: View, causes: Vec<LikelyCause>) -> RangeDiff {
    let span = |view: View| ByteSpan { offset: view.offset, length: view.range().len() as u64 };
    let texts = text(a).zip(text(b));
    let is_text = texts.is_some();
    let (a_excerpt, b_excerpt) = texts.unwrap_or_else(|| (hex(a), hex(b)));
    RangeDiff { a: span(a), b: span(b), is_text, a_excerpt, b_excerpt, causes }
}

/// `None` unless the range is, or lies in, readable text.
fn text(view: View) -> Option<String> {
    let View { bytes, start, end, .. } = view;
    let in_line = |byte: &&u8| !byte.is_ascii_control() || **byte == b'\t';
    let from = start - bytes[..start].iter().rev().take(AROUND).take_while(in_line).count();
    let shown = end.min(start + MAX_TEXT);
    let to = shown + bytes[shown..].iter().take(AROUND).take_while(in_line).count();
    let line = String::from_utf8_lossy(&bytes[from..to]);
    // The cuts may have split a character.
    let line = line.trim_matches(char::REPLACEMENT_CHARACTER);
    let is_odd =
        |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_ascii_whitespace();
    let is_enough =
        line.len() >= bytes.len().min(6) || bytes.iter().all(|byte| (9..127).contains(byte));
    (is_enough && !line.contains(is_odd))
        .then(|| printable(line) + if to < end { "..." } else { "" })
}

fn hex(view: View) -> String {
    let bytes = view.range().iter().take(MAX_HEX).map(|byte| format!("{byte:02x}"));
    let more = (view.range().len() > MAX_HEX).then(|| "...".to_owned());
    bytes.chain(more).collect::<Vec<_>>().join(" ")
}

/// Keeps the end, which says most about a path.
pub(super) fn shorten(name: &str) -> String {
    match name.len().saturating_sub(MAX_NAME) {
        0 => name.to_owned(),
        excess => format!("...{}", &name[name.ceil_char_boundary(excess)..]),
    }
}
