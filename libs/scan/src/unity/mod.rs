//! Unity projects: `Assets/` and embedded packages, with guids from `.meta` files.

mod addressables;
mod assets;
mod atlases;
mod bundle_names;
mod catalog_settings;
mod document;
mod layout;
mod links;
mod loaders;
mod lookup;
mod markup;
mod meta;
mod models;
mod names;
mod packages;
mod parse;
mod player;
mod serialized;
mod settings;
mod shaders;
mod skeleton;
mod yooasset;

use std::collections::BTreeSet;
use std::path::Path;

use bundlefarm_model::{
    AssetKey, AssetPath, Engine, EngineSettings, Graph, LoaderSettings, OwnSettings, UnitySettings,
};

use self::addressables::Addressables;
use self::assets::File;
use self::lookup::Faults;
use self::names::Names;
use self::packages::Packages;
use self::player::PlayerSettings;
use self::settings::SettingsFile;
use crate::inventory::Section;
use crate::project::{Project, holds_extension};
use crate::scanner::{Findings, Scanner};
use crate::{ScanError, ScanOptions, ScanStats};

pub(crate) const SCANNER: Scanner = Scanner {
    detect,
    scan,
    needs_whole_checkout: Some(Packages::depend_on),
    has_cooker: false,
    reads_platform: false,
    lists_both_edge_kinds: false,
};

fn detect(root: &Path) -> bool {
    let assets = root.join("Assets");
    assets.is_dir()
        && (root.join("ProjectSettings").is_dir() || holds_extension(&assets, &["meta"]))
}

fn scan(project: &mut Project, _: &ScanOptions) -> Result<Findings, ScanError> {
    let root = project.root().to_owned();
    if project.absent.is_none() && !root.join("Assets").is_dir() {
        return Err(ScanError::WrongEngine {
            root,
            engine: Engine::Unity,
            missing: "Assets folder",
        });
    }
    let absent = project.absent.clone();
    let was_package = |name: &str| {
        absent
            .as_ref()
            .is_some_and(|it| it.has(Section::Files, &format!("Packages/{name}/package.json")))
    };
    let tree = project.walk(&|folder, name| {
        layout::is_scanned(&root, folder, name) || folder == "Packages" && was_package(name)
    })?;
    let scanned = project.read(&tree.files, parse::parse)?;
    let files = tree.files.iter().zip(&scanned).map(|(entry, scanned)| File::new(entry, scanned));
    let (project_settings, files): (Vec<_>, Vec<_>) =
        files.partition(|file| layout::is_project_setting(file.path.as_str()));

    let mut faults = Faults::default();
    for file in project_settings.iter().chain(&files) {
        match file.rare().is_some_and(|rare| rare.hides_bundles) {
            true => faults.unreadable.extend(file.warning()),
            false => faults.warnings.extend(file.warning()),
        }
    }
    let packages = project.noted(Packages::FILE, Packages::read);
    let player = project.noted(PlayerSettings::FILE, PlayerSettings::read);
    faults.warnings.extend(packages.warnings);
    let (pairs, orphan_sidecars) = assets::pair(&files, &tree.folders);
    let addressables = Addressables::find(&pairs, &project_settings, &mut faults);
    let plugin_folders = pairs.iter().filter(|pair| pair.source.is_none() && pair.is_plugin());
    let context = assets::Context {
        has_absent_packages: packages.some_are_absent,
        settings_folder: addressables.as_ref().and_then(Addressables::folder),
        plugin_folders: plugin_folders.map(|pair| pair.path.as_str()).collect(),
        names: Names::new(&pairs),
    };
    let mut stats = ScanStats::default();
    let mut assets = assets::build(&pairs, &context, &mut stats);
    atlases::link_sprites(&pairs, &project_settings, &mut assets);
    let graph = Graph::resolve(assets)?;

    let (bundles, groups) = addressables.as_ref().map(|it| it.bundles(&graph, &mut faults)).unzip();
    let (mut bundles, groups) = (bundles.unwrap_or_default(), addressables.as_ref().zip(groups));
    let loaders = Box::new(LoaderSettings {
        addressables: loaders::addressables(
            packages.addressables_version,
            player,
            &graph,
            &project_settings,
            groups,
        ),
        yooasset: yooasset::add_bundles(
            packages.yooasset_version,
            &graph,
            &pairs,
            &mut bundles,
            &mut faults,
        ),
        variants: bundle_names::variants(&pairs),
    });
    bundle_names::add_bundles(&graph, &pairs, &mut bundles, &mut faults);
    bundles.sort_by(|a, b| a.name.cmp(&b.name));
    let entry_points = entry_points(&graph, &project_settings, &tree.folders);
    let Faults { mut warnings, unreadable } = faults;
    warnings.extend_from_slice(&unreadable);
    let unread = files.iter().filter(|file| file.rare().is_some_and(|rare| rare.hides_references));
    let unread = unread.map(|file| file.path.clone()).collect();
    let settings = EngineSettings {
        own: OwnSettings::Unity(UnitySettings { bundles, unread, loaders }),
        unreadable,
        entry_points,
        orphan_sidecars,
        ..Default::default()
    };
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
