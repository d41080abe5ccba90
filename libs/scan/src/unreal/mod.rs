//! Unreal projects: the packages in `Content/` and in plugins, and what was cooked from them.

mod chunk_lists;
mod collections;
mod config;
mod cooked;
mod game_feature;
mod ini;
mod label;
mod layout;
mod manager;
mod names;
mod package;
mod packages;
mod properties;
mod reader;
mod redirects;
mod rules;
mod staleness;
mod summary;
mod uproject;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bundlefarm_model::{
    Asset, AssetPath, ChunkId, CookFault, Engine, EngineSettings, FileRole, Graph, OwnSettings,
    PackageRole, UnrealSettings,
};

use self::config::{Config, PACKAGING, content_path};
use self::cooked::Cook;
use self::layout::{Mounts, below, is_any_of, package_of};
use self::packages::{Packages, facts, loose_asset};
use self::redirects::Redirects;
use self::uproject::ProjectFile;
use crate::project::{Project, holds_extension};
use crate::provenance::Provenance;
use crate::scanner::{Findings, Scanner};
use crate::walk::FileEntry;
use crate::{ScanError, ScanOptions, ScanStats};

/// The project's folder in a pak where no `.uproject` names it.
const UNNAMED: &str = "Game";

pub(crate) const SCANNER: Scanner = Scanner {
    detect,
    scan,
    needs_whole_checkout: None,
    has_cooker: true,
    reads_platform: true,
    lists_both_edge_kinds: true,
};

fn detect(root: &Path) -> bool {
    holds_extension(root, &["uproject", "uplugin"]) || layout::content_holds_a_package(root)
}

fn scan(project: &mut Project, options: &ScanOptions) -> Result<Findings, ScanError> {
    let root = project.root().to_owned();
    if !root.join("Content").is_dir() && !detect(&root) {
        let missing = ".uproject and no Content folder";
        return Err(ScanError::WrongEngine { root, engine: Engine::Unreal, missing });
    }
    let mut files = project.walk(&|folder, name| layout::is_scanned(&root, folder, name))?.files;
    let is_uproject =
        |path: &AssetPath| path.folder().is_empty() && is_any_of(path.extension(), &["uproject"]);
    let uproject = Vec::from_iter(files.extract_if(.., |file| is_uproject(&file.path)).take(1));
    let project_file =
        project.read(&uproject, |_, content| Ok(ProjectFile::parse(content.whole()?)))?;
    let project_file = project_file.into_iter().next().map(|it| it.parsed).unwrap_or_default();
    let mounts = Mounts::of(&files, !uproject.is_empty());
    let name = uproject.first().and_then(|file| file.path.as_str().rsplit_once('.'));
    let name = name.map_or(UNNAMED, |(name, _)| name).to_owned();
    let config_files = files.extract_if(.., |file| config::is_config(&file.path)).collect();
    let config = Config::read(project, config_files, &mounts, options.platform.as_str())?;
    files.retain(|file| mounts.mounted(file.path.as_str()).is_some());
    let (files, others): (Vec<_>, _) =
        files.into_iter().partition(|it| layout::is_package(&it.path));

    let scanned = project.read(&files, package::parse)?;
    let packages = Packages::new(&files, &scanned, &mounts, Redirects::read(&config)?);
    let mut assets = packages.assets();
    add_other_files(project, others, &config, &mounts, &packages, &mut assets)?;
    let cook = Cook::read(project, options, &name)?;
    let mut warnings = Vec::new();
    if let Some(cook) = &cook {
        let mut provenance = Provenance::open(options);
        cook.attach(&name, &mounts, &packages, &mut provenance, &mut assets);
        warnings.extend(provenance.save());
    }
    let entry_points = apply_packaging(&config, &packages, cook.is_some(), &mut assets)?;
    let entry_points = entry_points.into_iter().map(|at| assets[at].path.clone()).collect();

    if let Some((file, _)) = files.iter().zip(&scanned).find(|(_, scanned)| scanned.lfs_pointer) {
        warnings.push(format!(
            "packages such as {} are Git LFS pointers, so their references and labels are \
             unknown; run `git lfs pull`",
            file.path
        ));
    }
    let lists = find_chunk_lists(options, cook.as_ref())?;
    if !lists.is_empty() {
        chunk_lists::apply(&lists, &name, cook.as_ref(), &mut assets, &mut warnings)?;
    }
    let is_ue5 = scanned.iter().any(|scanned| scanned.parsed.is_ue5);
    let is_set = |key| Ok::<_, ScanError>(config.game.flag(PACKAGING, key)? == Some(true));
    let unreal = UnrealSettings {
        project: name,
        other_cooks: match cook {
            Some(_) => Vec::new(),
            None => cooked::subfolders(&root.join("Saved").join("Cooked")),
        },
        cook: cook.map(|cook| cook.platform),
        pak_version: project_file
            .pak_version(scanned.iter().filter_map(|it| it.parsed.ue4_version).max()),
        io_store: config.game.flag(PACKAGING, "bUseIoStore")?.unwrap_or(is_ue5),
        primary_assets: manager::primary_assets(&config, &project_file, &packages, &mut warnings)?,
        chunk_parents: manager::chunk_parents(&config)?,
        has_chunk_lists: !lists.is_empty(),
        hard_references_only: is_set("bChunkHardReferencesOnly")?,
        one_chunk_per_file: is_set("bForceOneChunkPerFile")?,
    };
    let is_ini = |asset: &Asset| is_any_of(asset.path.extension(), &["ini"]);
    let protection = config.protection(assets.iter().any(is_ini))?;
    Ok(Findings {
        graph: Graph::resolve(assets)?,
        settings: EngineSettings {
            entry_points,
            protection,
            own: OwnSettings::Unreal(unreal),
            ..Default::default()
        },
        stats: ScanStats { builtin_refs: packages.builtin_references(), ..Default::default() },
        warnings,
    })
}

/// Of the content that is no package, takes a package's own parts and what is staged as it is.
fn add_other_files(
    project: &mut Project,
    mut files: Vec<FileEntry>,
    config: &Config,
    mounts: &Mounts,
    packages: &Packages,
    assets: &mut Vec<Asset>,
) -> Result<(), ScanError> {
    let staged = config.folders("DirectoriesToAlwaysStageAsUFS")?;
    let name =
        |file: &FileEntry| mounts.mounted(file.path.as_str()).unwrap_or_default().to_lowercase();
    let owner = |file: &FileEntry| {
        packages.find(layout::stem(&name(file))).filter(|_| layout::is_package_part(&file.path))
    };
    files.retain(|file| owner(file).is_some() || is_below_any(&name(file), &staged));
    for (file, scanned) in files.iter().zip(project.read(&files, |_, _| Ok(()))?) {
        let at = owner(file).unwrap_or_else(|| {
            assets.push(loose_asset(&file.path, PackageRole::Staged));
            assets.len() - 1
        });
        assets[at].files.push(scanned.source_file(&file.path, FileRole::Source));
    }
    Ok(())
}

fn is_below_any(key: &str, folders: &[String]) -> bool {
    folders.iter().any(|folder| below(key, folder).is_some())
}

/// Applies the settings that say what is cooked, and returns the packages that always are.
fn apply_packaging(
    config: &Config,
    packages: &Packages,
    is_cooked: bool,
    assets: &mut [Asset],
) -> Result<BTreeSet<usize>, ScanError> {
    let maps = config.game.values(PACKAGING, "MapsToCook")?;
    let mut names: Vec<_> = maps.iter().map(|map| content_path(map.text_of("FilePath"))).collect();
    for key in ["GameDefaultMap", "TransitionMap", "GameInstanceClass", "GlobalDefaultGameMode"] {
        let values = config.engine.values("/Script/EngineSettings.GameMapsSettings", key)?;
        names.extend(values.iter().map(|value| value.text().to_owned()));
    }
    let mut roots: BTreeSet<_> =
        names.iter().filter_map(|name| packages.follow(package_of(name)).last()).collect();
    let always = config.folders("DirectoriesToAlwaysCook")?;
    let never = config.folders("DirectoriesToNeverCook")?;
    for (at, (entry, asset)) in packages.entries.iter().zip(assets).enumerate() {
        let has_payload = asset.files_of(FileRole::Payload).next().is_some();
        let whole = packages.map_of(entry).map_or(entry, |map| &packages.entries[map]);
        asset.ships = (asset.ships || has_payload) && !is_below_any(&whole.key, &never);
        if is_below_any(&entry.key, &always) && *asset.facts.role() == PackageRole::Ordinary {
            roots.insert(at);
        }
        if !asset.ships {
            roots.remove(&at);
        } else if is_cooked && !has_payload && roots.contains(&at) {
            facts(asset).cook_fault = Some(CookFault::Missing);
        }
    }
    Ok(roots)
}

fn find_chunk_lists(
    options: &ScanOptions,
    cook: Option<&Cook>,
) -> Result<Vec<(ChunkId, PathBuf)>, ScanError> {
    let Some(folder) = &options.chunk_lists else {
        let own = cook.map(|cook| cook.project_folder.join("Metadata").join("ChunkManifest"));
        return Ok(own.map(|folder| chunk_lists::find(&folder)).unwrap_or_default());
    };
    let lists = chunk_lists::find(folder);
    if lists.is_empty() { Err(ScanError::NoChunkLists(folder.clone())) } else { Ok(lists) }
}
