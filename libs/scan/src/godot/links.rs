//! Turns the paths and uids that files state into references.

use bundlefarm_model::{AssetPath, EdgeKind, GodotUid, Reference};

/// `text` starts with `res://`, or is relative to the folder of `from`.
pub(super) fn resolve(from: &AssetPath, text: &str) -> Option<AssetPath> {
    // What follows `::` names a resource inside the file.
    let text = text.split_once("::").map_or(text, |(file, _)| file);
    let (folder, rest) = match text.strip_prefix("res://") {
        Some(rest) => ("", rest),
        None if text.is_empty() || text.contains("://") => return None,
        None => (from.folder(), text),
    };
    AssetPath::resolve(folder, rest)
}

/// A hard reference to one target, given as a uid, a path or both.
pub(super) fn hard<'a>(
    from: &AssetPath,
    spellings: impl IntoIterator<Item = &'a str>,
) -> Option<Reference> {
    let (mut key, mut path) = (None, None);
    for text in spellings {
        key = key.or_else(|| GodotUid::parse(text).map(GodotUid::key));
        path = path.or_else(|| resolve(from, text));
    }
    let is_stated = key.is_some() || path.is_some();
    is_stated.then_some(Reference { key, path, kind: EdgeKind::Hard, may_be_outside: false })
}

/// A string that looks like a resource's name. It may as well be a folder or half of a path, so
/// its absence is no fault.
pub(super) fn mention(from: &AssetPath, text: &str) -> Option<Reference> {
    let reference = hard(from, is_absolute(text).then_some(text))?;
    Some(Reference { kind: EdgeKind::Soft, may_be_outside: true, ..reference })
}

pub(super) fn is_absolute(text: &str) -> bool {
    text.starts_with("res://") || text.starts_with("uid://")
}

pub(super) fn to_path(path: &AssetPath, kind: EdgeKind) -> Reference {
    Reference { key: None, path: Some(path.clone()), kind, may_be_outside: false }
}
