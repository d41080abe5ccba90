//! Two outputs of one bundle, side by side.

use bundlefarm_model::{BundleDiff, ByteSpan, LikelyCause, RangeDiff};
use maud::{Markup, html};

use crate::api::web::widgets::{counted, number};

const MAX_ENTRIES: usize = 50;

pub(in crate::api::web) fn side_by_side(diff: &BundleDiff, is_explained: bool) -> Markup {
    let adds_nothing = is_explained && diff.causes.iter().all(|&it| it == LikelyCause::Unknown);
    let omitted = diff.omitted_entries + diff.entries.len().saturating_sub(MAX_ENTRIES) as u64;
    html! {
        @if !adds_nothing { p { "Likely cause: " b { (listed(&diff.causes)) } } }
        div.card {
            table.sides {
                thead { tr { th { "First output: " (diff.a) } th { "Rebuild: " (diff.b) } } }
                tbody {
                    @for entry in diff.entries.iter().take(MAX_ENTRIES) {
                        tr { td.entry colspan="2" {
                            b { (entry.name) } " " (entry.change)
                            @if let Some(asset) = &entry.asset { " in " (asset) }
                            @if let Some(detail) = &entry.detail { ", " (detail) }
                            @if !entry.causes.is_empty() && !adds_nothing { span.muted { " · " (listed(&entry.causes)) } }
                        } }
                        @for range in &entry.ranges { (excerpts(range)) }
                    }
                    @for range in &diff.ranges { (excerpts(range)) }
                }
            }
        }
        @if omitted > 0 { p.muted { "And " (counted(omitted, "more difference")) ", which the farm does not keep." } }
        @for note in &diff.notes { p.muted { (note) } }
    }
}

fn listed(causes: &[LikelyCause]) -> String {
    causes.iter().map(|cause| cause.as_str()).collect::<Vec<_>>().join(", ")
}

fn excerpts(range: &RangeDiff) -> Markup {
    let (start, [a, b], end) = split_at_difference(&range.a_excerpt, &range.b_excerpt);
    let place = |span: ByteSpan| {
        html! {
            div.muted {
                (counted(span.length, "byte")) " at offset " (number(span.offset))
                @if !range.is_text { ", in hex" }
            }
        }
    };
    html! {
        tr {
            td { (place(range.a)) pre { (start) del { (a) } (end) } }
            td { (place(range.b)) pre { (start) ins { (b) } (end) } }
        }
    }
}

/// The whole words that both begin with, what each has in between, and those that both end with.
fn split_at_difference<'a>(a: &'a str, b: &'a str) -> (&'a str, [&'a str; 2], &'a str) {
    fn common(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
    }
    let start = a[..common(a.chars().zip(b.chars()))].trim_end_matches(char::is_alphanumeric);
    let [a, b] = [a, b].map(|text| &text[start.len()..]);
    let end = &a[a.len() - common(a.chars().rev().zip(b.chars().rev()))..];
    let end = end.trim_start_matches(char::is_alphanumeric);
    (start, [a, b].map(|text| &text[..text.len() - end.len()]), end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_marked() {
        assert_eq!(split_at_difference("é 12 ü", "é 7 ü"), ("é ", ["12", "7"], " ü"));
        assert_eq!(split_at_difference("a/b12c d", "a/b7c d"), ("a/", ["b12c", "b7c"], " d"));
    }
}
