//! The small parts that pages are made of. `maud` escapes every value that goes into them.

use std::fmt::Display;

use bundlefarm_model::{Growth, Hint, Size};
use maud::{Markup, Render, html};
use serde::Serialize;
use unicode_width::UnicodeWidthChar;
use utoipa::ToSchema;

use super::link::Link;
pub(super) use super::table::table;

/// Which part of a long list an answer holds.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub(super) struct Paging {
    /// From 1.
    page: usize,
    pages: usize,
    /// Items on all pages.
    pub total: usize,
}

impl Paging {
    /// A page past the end is the last.
    pub fn cut<T>(items: Vec<T>, page: Option<usize>, per_page: usize) -> (Vec<T>, Self) {
        let (total, pages) = (items.len(), items.len().div_ceil(per_page).max(1));
        let page = page.unwrap_or(1).clamp(1, pages);
        let items = items.into_iter().skip((page - 1) * per_page).take(per_page);
        (items.collect(), Self { page, pages, total })
    }

    pub fn links(self, here: &Link) -> Markup {
        self.links_by(here, "page")
    }

    pub fn links_by(self, here: &Link, parameter: &str) -> Markup {
        let Self { page, pages, total } = self;
        html! {
            @if pages > 1 {
                nav.pager aria-label="Pages" {
                    @if page > 1 { a rel="prev" href=(here.with(parameter, page - 1)) { "← Previous" } }
                    span.muted { "Page " (page) " of " (number(pages)) ", " (number(total)) " in all" }
                    @if page < pages { a rel="next" href=(here.with(parameter, page + 1)) { "Next →" } }
                }
            }
        }
    }
}

/// Matches text that holds every word that was typed, in any case and with either slash.
pub(super) struct Search(Vec<String>);

impl Search {
    pub fn new(typed: Option<&str>) -> Self {
        let typed = typed.unwrap_or_default().to_lowercase().replace('\\', "/");
        Self(typed.split_whitespace().take(16).map(str::to_owned).collect())
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matches_in([text])
    }

    pub fn matches_in<const N: usize>(&self, texts: [&str; N]) -> bool {
        self.0.is_empty() || {
            let texts = texts.map(str::to_lowercase);
            self.0.iter().all(|word| texts.iter().any(|text| text.contains(word)))
        }
    }
}

pub(super) fn bytes(count: u64) -> String {
    Size(count).to_string()
}

/// With thousands set apart.
pub(super) fn number(count: impl Display) -> String {
    let digits = count.to_string().into_bytes();
    digits.rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

pub(super) fn counted(count: impl Display, noun: &str) -> String {
    let count = number(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub(super) fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", part as f64 * 100.0 / whole.max(1) as f64)
}

pub(super) fn duration(seconds: f64) -> String {
    let whole = seconds as u64;
    match whole {
        0 => format!("{:.0} ms", seconds.max(0.0) * 1000.0),
        1..60 => format!("{seconds:.1} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

pub(super) fn moment(rfc3339: &str) -> Markup {
    let minute = rfc3339.get(..16).unwrap_or(rfc3339).replace('T', " ");
    html! { time datetime=(rfc3339) { (minute) " UTC" } }
}

/// From a message as the command line prints it.
pub(super) fn sentence(message: &str) -> String {
    let mut letters = message.trim_end_matches('.').chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).chain(['.']).collect()
}

/// An error with its hint.
pub(super) fn explained(error: &impl Hint) -> String {
    let sentences = [Some(error.to_string()), error.hint()].into_iter().flatten();
    Vec::from_iter(sentences.map(|text| sentence(&text))).join(" ")
}

/// As much of its start as is `limit` letters wide. A Chinese letter is as wide as two.
pub(super) fn start_of(letters: impl Iterator<Item = char>, limit: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0).max(1);
        used <= limit
    };
    letters.take_while(fits).collect()
}

/// At most `limit` letters wide, from both ends, since names differ at either.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    if start_of(text.chars(), limit).len() == text.chars().count() {
        return text.to_owned();
    }
    let tail = start_of(text.chars().rev(), limit.saturating_sub(1) / 2);
    start_of(text.chars(), limit / 2)
        .into_iter()
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}

/// A name that may wrap after a slash or an underscore, and so need not in the middle of a word.
pub(super) fn wrapping(name: &str) -> Markup {
    html! { @for (at, part) in name.split_inclusive(['/', '_']).enumerate() { @if at > 0 { wbr; } (part) } }
}

/// The first few, and the rest for a click.
pub(super) fn folded(lines: &[String], shown: usize) -> Markup {
    let (first, rest) = lines.split_at(shown.min(lines.len()));
    html! {
        ul { @for line in first { li { (wrapping(line)) } } }
        @if !rest.is_empty() {
            details { summary.muted { "and " (number(rest.len())) " more" } ul { @for line in rest { li { (wrapping(line)) } } } }
        }
    }
}

pub(super) fn growth(bytes: i64) -> String {
    Growth(bytes).to_string()
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A state or a verdict, with a sign as well as a colour.
pub(super) fn badge(word: &str) -> Markup {
    let (tone, sign) = match word {
        "succeeded" | "reproducible" | "done" | "live" => ("good", "✓"),
        "failed" | "error" | "sick" | "withdrawn" => ("bad", "✕"),
        "unstable" => ("bad", "!"),
        "warn" | "try-later" | "draining" | "changed" | "frozen" => ("warn", "▲"),
        "running" | "building" | "busy" | "ready" | "rollout" => ("busy", "●"),
        "added" => ("busy", "+"),
        "removed" => ("plain", "−"),
        _ => ("plain", "○"),
    };
    html! { span.badge.(tone) { span aria-hidden="true" { (sign) " " } (word) } }
}

pub(super) fn current(is_current: bool) -> Option<&'static str> {
    is_current.then_some("page")
}

pub(super) fn linked(link: Option<Link>, content: impl Render) -> Markup {
    html! { @if let Some(link) = link { a href=(link) { (content) } } @else { (content) } }
}

pub(super) fn figure(label: &str, value: impl Render, remark: impl Render) -> Markup {
    html! { div { dt { (label) } dd { (value) } dd.remark { (remark) } } }
}

pub(super) fn empty(title: &str, hint: impl Render) -> Markup {
    html! { div.empty { h2 { (title) } p { (hint) } } }
}

pub(super) fn bar(part: u64, whole: u64) -> Markup {
    html! { progress value=(part) max=(whole.max(1)) { (percent(part, whole)) } }
}

/// Links that each set the parameter to one value, given with its label.
pub(super) fn choices(
    here: &Link,
    parameter: &str,
    chosen: &str,
    options: impl IntoIterator<Item = (impl Display, impl Render)>,
) -> Markup {
    html! {
        nav.choices aria-label=(parameter) {
            @for (value, label) in options {
                @let link = here.without("page").with(parameter, value);
                a href=(link) aria-current=[current(link.get(parameter) == chosen)] { (label) }
            }
        }
    }
}

/// A form that leads back here with new `fields`, keeping the `kept` parameters.
pub(super) fn filters(here: &Link, kept: &[&str], button: &str, fields: Markup) -> Markup {
    html! {
        form.filters action=(here.bare()) autocomplete="off" {
            @for name in kept.iter().filter(|name| !here.get(name).is_empty()) {
                input type="hidden" name=(name) value=(here.get(name));
            }
            (fields)
            button { (button) }
        }
    }
}

pub(super) fn text_field(here: &Link, name: &str, label: &str, example: &str) -> Markup {
    html! { label { (label) input type="search" name=(name) value=(here.get(name)) placeholder=(example); } }
}

/// A text field that offers values.
pub(super) fn suggesting(here: &Link, name: &str, label: &str, values: &[String]) -> Markup {
    html! {
        label { (label) input type="search" name=(name) value=(here.get(name)) placeholder="any" list={ (name) "-values" }; }
        datalist id={ (name) "-values" } { @for value in values { option value=(value) {} } }
    }
}

/// An empty option is shown as "any".
pub(super) fn select(
    name: &str,
    label: &str,
    chosen: impl Display,
    options: impl IntoIterator<Item = impl Display>,
) -> Markup {
    let chosen = chosen.to_string();
    html! {
        label {
            (label)
            select name=(name) {
                @for value in options.into_iter().map(|it| it.to_string()) {
                    option value=(value) selected[value == chosen] {
                        @if value.is_empty() { "any" } @else { (value) }
                    }
                }
            }
        }
    }
}
