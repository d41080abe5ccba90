//! Collections: named lists of assets, which can nest.

use std::collections::HashSet;

use bundlefarm_model::AssetPath;

use super::layout::package_of;

struct Collection<'a> {
    path: &'a AssetPath,
    text: &'a str,
}

impl<'a> Collection<'a> {
    fn header(&self, key: &str) -> Option<&'a str> {
        self.text.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }
}

/// The packages in a collection and its children, or the rest of a sentence on why there are none.
pub(super) fn members<'a>(
    files: &'a [(AssetPath, String)],
    name: &str,
) -> Result<Vec<&'a str>, &'static str> {
    let all: Vec<_> = files.iter().map(|(path, text)| Collection { path, text }).collect();
    let file_name = format!("{name}.collection").to_lowercase();
    let mut pending: Vec<_> =
        all.iter().filter(|it| it.path.file_name().to_lowercase() == file_name).collect();
    if pending.is_empty() {
        return Err("is not in Content/Collections; make it a shared collection");
    }
    let (mut packages, mut seen) = (Vec::new(), HashSet::new());
    while let Some(collection) = pending.pop() {
        if collection.header("Type") == Some("Dynamic") {
            return Err("is a search that only the editor can run; make it a static collection");
        }
        let objects = collection.text.lines().map(str::trim).filter(|line| line.starts_with('/'));
        packages.extend(objects.map(package_of));
        if let Some(guid) = collection.header("Guid").filter(|&guid| seen.insert(guid)) {
            pending.extend(all.iter().filter(|child| child.header("ParentGuid") == Some(guid)));
        }
    }
    Ok(packages)
}
