//! Reading text as people save it, and shortening lists for them.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::{Index, RangeFrom};

use unicode_normalization::UnicodeNormalization;

/// In Unicode's form NFC. An accent looks the same either way, and keyboards differ in which they type.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// Text or bytes without the UTF-8 byte-order mark that Windows tools put first.
pub fn without_bom<T>(text: &T) -> &T::Output
where
    T: AsRef<[u8]> + Index<RangeFrom<usize>> + ?Sized,
{
    const MARK: &[u8] = "\u{feff}".as_bytes();
    &text[if text.as_ref().starts_with(MARK) { MARK.len() } else { 0 }..]
}

/// `and 2 more`, unless nothing is left out.
pub fn and_more(left_out: usize) -> Option<String> {
    (left_out > 0).then(|| format!("and {left_out} more"))
}

/// ` (and 2 more)`, or nothing.
pub fn and_more_aside(left_out: usize) -> String {
    and_more(left_out).map(|more| format!(" ({more})")).unwrap_or_default()
}

/// The first `shown` items, and a last one that counts the others.
pub fn abridged(items: impl IntoIterator<Item = impl Display>, shown: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut lines = Vec::from_iter(items.by_ref().take(shown).map(|item| item.to_string()));
    lines.extend(and_more(items.count()));
    lines
}

/// `a`, or `a and 2 more`. `None` without items.
pub fn first_and_more(items: impl IntoIterator<Item = impl Display>) -> Option<String> {
    Some(abridged(items, 1)).filter(|words| !words.is_empty()).map(|words| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_counts_what_it_leaves_out() {
        let first = [0, 1, 3].map(|count| first_and_more(0..count));
        assert_eq!(first, [None, Some("0".into()), Some("0 and 2 more".into())]);
        assert_eq!(
            [abridged(0..2, 2), abridged(0..3, 2)],
            [&["0", "1"][..], &["0", "1", "and 1 more"]]
        );
        assert_eq!([0, 2].map(and_more_aside), ["", " (and 2 more)"]);
    }

    #[test]
    fn only_a_leading_mark_goes() {
        assert_eq!(["\u{feff}é", "é\u{feff}", ""].map(without_bom), ["é", "é\u{feff}", ""]);
        assert_eq!(without_bom(&b"\xef\xbb"[..]), b"\xef\xbb");
    }
}
