//! A `.meta` file: its asset's guid, bundle name and the importer's references.

use memchr::memmem::Finder;

use super::document;
use super::links::{self, Token, Window};
use super::parse::Parsed;

pub(super) fn parse(text: &[u8]) -> Parsed {
    static GUID: Token = Token::new(|| Finder::new("guid:"));
    static USER_DATA: Token = Token::new(|| Finder::new(" userData:"));
    static NAME: Token = Token::new(|| Finder::new("\n  assetBundleName:"));
    static VARIANT: Token = Token::new(|| Finder::new("\n  assetBundleVariant:"));

    let whole = Window::whole(text);
    let mut parsed = Parsed::default();
    let own = whole.around(&GUID).find(|(before, _)| matches!(before.last(), None | Some(b'\n')));
    parsed.guid = own.and_then(|(_, after)| {
        let value = after.trim_ascii_start();
        links::leading_guid(value.strip_prefix(b"\"").or(value.strip_prefix(b"'")).unwrap_or(value))
    });

    // Tools keep their own notes in userData, and Unity does not read them.
    let notes = whole.around(&USER_DATA).last().map_or(0..0, |(_, after)| {
        let start = text.len() - after.len();
        start..start + document::field_text(after).len()
    });
    for part in [&text[..notes.start], &text[notes.end..]] {
        Window::whole(part).object_links(&mut parsed.links);
    }

    let value = |key| whole.around(key).next().and_then(|(_, after)| document::field_value(after));
    if let Some(name) = value(&NAME) {
        let full = value(&VARIANT).map_or(name.clone(), |variant| format!("{name}.{variant}"));
        parsed.rare().bundle_name = Some(full.to_lowercase());
    }

    // Only a warning: released projects have such metas, and the bundles hold the asset intact.
    if whole.has_conflict_marker() {
        parsed.warn("holds merge-conflict markers; its first guid is used");
    } else if parsed.guid.is_none() {
        parsed.warn("has no guid, so nothing can refer to its asset");
    }
    parsed
}
