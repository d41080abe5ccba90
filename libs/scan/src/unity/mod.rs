//! Unity projects: `Assets/` and embedded packages, with guids from `.meta` files.

mod addressables;
mod assets;
mod bundle_names;
mod document;
mod layout;
mod links;
mod markup;
mod meta;
mod packages;
mod parse;
mod serialized;
mod settings;
mod skeleton;

use std::collections::BTreeSet;
use std::path::Path;

use bundlefarm_model::{AssetKey, AssetPath, Engine, EngineSettings, Graph};

use self::addressables::Addressables;
use self::assets::File;
use self::settings::SettingsFile;
use crate::project::{Project, holds_extension};
use crate::{Findings, ScanError, ScanStats};

pub(crate) fn detect(root: &Path) -> bool {
    let assets = root.join("Assets");
    assets.is_dir()
        && (root.join("ProjectSettings").is_dir() || holds_extension(&assets, &["meta"]))
}

pub(crate) fn scan(project: &mut Project) -> Result<Findings, ScanError> {
    let root = project.root().to_owned();
    if !root.join("Assets").is_dir() {
        return Err(ScanError::WrongEngine {
            root,
            engine: Engine::Unity,
            missing: "Assets folder",
        });
    }
    let tree = project.walk(&|folder, name| layout::is_scanned(&root, folder, name))?;
    let scanned = project.read(&tree.files, parse::parse)?;
    let files = tree.files.iter().zip(&scanned).map(|(entry, scanned)| File::new(entry, scanned));
    let (project_settings, files): (Vec<_>, Vec<_>) =
        files.partition(|file| layout::is_project_setting(file.path.as_str()));

    let mut warnings: Vec<_> =
        project_settings.iter().chain(&files).filter_map(File::warning).collect();
    let (pairs, orphan_sidecars) = assets::pair(&files, &tree.folders);
    let addressables = Addressables::find(&pairs, &project_settings);
    let context = assets::Context {
        has_absent_packages: packages::any_absent(&root),
        settings_folder: addressables.as_ref().and_then(Addressables::folder),
    };
    let mut stats = ScanStats::default();
    let graph = Graph::resolve(assets::build(&pairs, &context, &mut stats))?;

    let mut bundles =
        addressables.map_or_else(Vec::new, |found| found.bundles(&graph, &mut warnings));
    bundle_names::add_bundles(&graph, &pairs, &mut bundles, &mut warnings);
    bundles.sort_by(|a, b| a.name.cmp(&b.name));
    let entry_points = entry_points(&graph, &project_settings, &tree.folders);
    let settings = EngineSettings { bundles, entry_points, orphan_sidecars, ..Default::default() };
    Ok(Findings { graph, settings, stats, warnings })
}

/// What a player holds whatever the bundles do: its scenes, what project settings point at, and
/// the folders that are loaded by path.
fn entry_points(graph: &Graph, project_settings: &[File], folders: &[AssetPath]) -> Vec<AssetPath> {
    let mut found = BTreeSet::new();
    for file in project_settings {
        let links = file.parsed().links.iter();
        found.extend(links.filter_map(|link| graph.find_key(&AssetKey::Guid(link.guid))));
        if let Some(SettingsFile::Build { scenes, .. }) = file.settings() {
            found.extend(scenes.iter().filter_map(|scene| graph.target(scene)));
        }
    }
    let by_path = folders.iter().filter(|folder| layout::is_loaded_by_path(folder));
    found.extend(by_path.flat_map(|folder| graph.inside(folder.as_str())));
    let assets = found.into_iter().map(|index| &graph[index]);
    assets.filter(|asset| asset.ships).map(|asset| asset.path.clone()).collect()
}
