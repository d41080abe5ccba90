//! A list of references, as a `.refs` sidecar holds it and a scanner prints it.

use bundlefarm_model::{AssetPath, EdgeKind, Reference};

pub(super) const MAX_BYTES: u64 = 16 << 20;

/// UTF-8, or what its byte-order mark says: PowerShell writes UTF-16.
pub(super) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The error is the rest of a sentence that starts with the list's name.
pub(super) fn parse(asset: &AssetPath, text: &str) -> Result<Vec<Reference>, String> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    let reference = |(number, line): (usize, &str)| {
        let (kind, name) = match line.split_once(':') {
            None => (EdgeKind::Hard, line),
            Some((word, name)) => match word.trim().parse() {
                Ok(kind @ (EdgeKind::Hard | EdgeKind::Soft)) => (kind, name.trim()),
                _ => {
                    let rule = "a line is a path in the project, with or without `soft:` before it";
                    return Err(format!("has {line:?} on line {number}, but {rule}"));
                }
            },
        };
        let folder = if name.starts_with(['/', '\\']) { "" } else { asset.folder() };
        let path = AssetPath::resolve(folder, name).filter(|_| !name.is_empty());
        let outside = || format!("names {name:?} on line {number}, which is not in the project");
        Ok(super::reference(path.ok_or_else(outside)?, kind))
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(reference).collect()
}
