//! Where things are in a project, and how files and package names map to each other.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use bundlefarm_model::{AssetPath, AssetType};

use crate::project::holds_extension;
use crate::walk::FileEntry;

/// How many names in a bare `Content` folder are looked at for a package.
const MAX_PROBED: usize = 1000;

pub(super) fn is_any_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|one| one.eq_ignore_ascii_case(word))
}

pub(super) fn is_package(path: &AssetPath) -> bool {
    is_any_of(path.extension(), &["uasset", "umap"])
}

/// The files that hold a package's exports and bulk data.
pub(super) fn is_package_part(path: &AssetPath) -> bool {
    is_any_of(path.extension(), &["uexp", "ubulk", "uptnl", "upayload"])
}

/// Up to the file name's first dot. Package names have none, and their parts can have two.
pub(super) fn stem(path: &str) -> &str {
    let name = path.rfind('/').map_or(0, |slash| slash + 1);
    path[name..].find('.').map_or(path, |dot| &path[..name + dot])
}

/// `/Game/A/B` from `/Game/A/B.B_C`, also as it stands in `Class'/Game/A/B.B_C'`.
pub(super) fn package_of(object: &str) -> &str {
    let path = object.split('\'').nth(1).unwrap_or(object).trim_matches('"');
    path.split('.').next().unwrap_or(path)
}

/// `B_C` from the same.
pub(super) fn object_name(object: &str) -> &str {
    let path = object.trim_end_matches(['\'', '"']);
    path.rsplit(['.', '/']).next().unwrap_or(path)
}

/// The rest of `path` if it is below `folder`. Both must be in the same letter case.
pub(super) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/'))?.strip_prefix('/')
}

pub(super) fn content_holds_a_package(root: &Path) -> bool {
    let (mut folders, mut probed) = (vec![root.join("Content")], 0);
    while let Some(folder) = folders.pop().filter(|_| probed < MAX_PROBED) {
        if holds_extension(&folder, &["uasset", "umap"]) {
            return true;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            probed += 1;
            folders.extend(entry.file_type().is_ok_and(|it| it.is_dir()).then(|| entry.path()));
        }
    }
    false
}

pub(super) fn is_scanned(root: &Path, folder: &str, name: &str) -> bool {
    if name.starts_with('.') {
        false
    } else if folder.is_empty() {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        is_any_of(name, &["Content", "Config", "Plugins", "Platforms", "Mods", "Restricted"])
            || is_any_of(extension, &["uproject", "uplugin"])
    } else if let Some((_, name_of_part)) = folder.split_once('/').filter(|it| it.0 == "Restricted")
    {
        // Where keys are kept from those who may not have them.
        name_of_part.contains('/') || is_any_of(name, &["Config"])
    } else {
        !is_any_of(name, &["Binaries", "Intermediate", "Saved", "Source", "ThirdParty"])
            || !holds_extension(&root.join(folder), &["uplugin"])
    }
}

/// The project's content folders, and the names that they have in the engine.
pub(super) struct Mounts {
    /// By the folder in lower case.
    names: HashMap<String, String>,
    lower_names: HashSet<String>,
}

impl Mounts {
    pub fn of(files: &[FileEntry], has_uproject: bool) -> Self {
        let mut names = HashMap::from([("content".to_owned(), "Game".to_owned())]);
        for FileEntry { path, .. } in files {
            let is_nested = !path.folder().is_empty();
            if is_any_of(path.extension(), &["uplugin"]) && (is_nested || !has_uproject) {
                let separator = if is_nested { "/" } else { "" };
                let folder = format!("{}{separator}content", path.folder().to_lowercase());
                names.insert(folder, stem(path.file_name()).to_owned());
            }
        }
        Self { lower_names: names.values().map(|name| name.to_lowercase()).collect(), names }
    }

    /// `/Game/A/B.txt` for `Content/A/B.txt`. `None` outside all content folders.
    pub fn mounted(&self, path: &str) -> Option<String> {
        path.match_indices('/').find_map(|(slash, _)| {
            let name = self.names.get(&path[..slash].to_lowercase())?;
            Some(format!("/{name}{}", &path[slash..]))
        })
    }

    /// Whether a package of this name would be in the project, and not in the engine.
    pub fn cover(&self, package: &str) -> bool {
        package.split('/').nth(1).is_some_and(|it| self.lower_names.contains(&it.to_lowercase()))
    }

    /// Each plugin's name, and its folder in lower case with a final slash.
    pub fn plugins(&self) -> Vec<(&str, &str)> {
        let plugins = self.names.iter().filter(|(_, name)| *name != "Game");
        let mut plugins: Vec<_> =
            plugins.map(|(folder, name)| (&**name, folder.trim_end_matches("content"))).collect();
        plugins.sort_unstable();
        plugins
    }
}

/// `Windows` for `WindowsNoEditor`, and `Android` for `Android_ASTC`. In lower case.
pub(super) fn ini_platform(cook_platform: &str) -> String {
    let lower = cook_platform.to_ascii_lowercase();
    let family = lower.split('_').next().unwrap_or(&lower);
    let flavors = ["noeditor", "client", "server"];
    match flavors.iter().find_map(|flavor| family.strip_suffix(flavor)).unwrap_or(family) {
        "win64" => "windows".to_owned(),
        other => other.to_owned(),
    }
}

pub(super) fn asset_type(class: &str) -> AssetType {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| class.starts_with(prefix));
    match class {
        "World" => AssetType::Scene,
        "AnimBlueprint" => AssetType::Controller,
        "StaticMesh" | "SkeletalMesh" => AssetType::Model,
        "DataTable" | "CurveTable" | "StringTable" => AssetType::Text,
        _ if class.ends_with("Blueprint") => AssetType::Prefab,
        _ if starts(&["Material"]) => AssetType::Material,
        _ if starts(&["Texture"]) => AssetType::Texture,
        _ if starts(&["Anim", "BlendSpace", "AimOffset"]) => AssetType::Clip,
        _ if starts(&["Sound", "MetaSound"]) => AssetType::Audio,
        _ if starts(&["Font"]) => AssetType::Font,
        _ => AssetType::Other,
    }
}
