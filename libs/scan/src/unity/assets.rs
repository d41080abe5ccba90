//! Joins each file or folder with its meta into an asset.

use bundlefarm_model::{Asset, AssetKey, AssetPath, AssetType, FileRole, Guid, Reference};
use rayon::prelude::*;

use super::links::{self, Link, Provider};
use super::parse::{Parsed, Rare};
use super::settings::SettingsFile;
use super::{layout, packages};
use crate::ScanStats;
use crate::media::lower_extension;
use crate::project::Scanned;
use crate::walk::FileEntry;

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub path: &'a AssetPath,
    scanned: &'a Scanned<Parsed>,
}

impl<'a> File<'a> {
    pub fn new(entry: &'a FileEntry, scanned: &'a Scanned<Parsed>) -> Self {
        Self { path: &entry.path, scanned }
    }

    pub fn parsed(&self) -> &'a Parsed {
        &self.scanned.parsed
    }

    fn rare(&self) -> Option<&'a Rare> {
        self.parsed().rare.as_deref()
    }

    pub fn settings(&self) -> Option<&'a SettingsFile> {
        self.rare()?.settings.as_ref()
    }

    pub fn warning(&self) -> Option<String> {
        Some(format!("{} {}", self.path, self.rare()?.warning.as_ref()?))
    }
}

/// A file or folder, and its meta.
pub(super) struct Pair<'a> {
    pub path: &'a AssetPath,
    /// `None` for a folder.
    pub source: Option<File<'a>>,
    meta: Option<File<'a>>,
}

impl<'a> Pair<'a> {
    pub fn guid(&self) -> Option<Guid> {
        self.meta?.parsed().guid
    }

    pub fn bundle_name(&self) -> Option<&'a str> {
        self.meta?.rare()?.bundle_name.as_deref()
    }

    fn files(&self) -> impl Iterator<Item = (File<'a>, FileRole)> {
        let source = self.source.map(|file| (file, FileRole::Source));
        source.into_iter().chain(self.meta.map(|file| (file, FileRole::Sidecar)))
    }
}

/// Returns the pairs, sorted by path, and the metas that belong to nothing.
pub(super) fn pair<'a>(
    files: &[File<'a>],
    folders: &'a [AssetPath],
) -> (Vec<Pair<'a>>, Vec<AssetPath>) {
    let (mut pairs, mut metas, mut orphans) = (Vec::new(), Vec::new(), Vec::new());
    for &file in files {
        match layout::strip_extension(file.path.as_str(), "meta") {
            None => pairs.push(Pair { path: file.path, source: Some(file), meta: None }),
            Some(owner) => match pairs.last_mut() {
                // Nearly every meta sorts right after its file.
                Some(pair) if pair.path.as_str() == owner && pair.meta.is_none() => {
                    pair.meta = Some(file);
                }
                _ => metas.push((owner, file)),
            },
        }
    }
    let folders = folders.iter().filter(|path| layout::is_asset_folder(path));
    pairs.extend(folders.map(|path| Pair { path, source: None, meta: None }));
    pairs.sort_by_key(|pair| pair.path);
    for (owner, file) in metas {
        match pairs.binary_search_by(|pair| pair.path.as_str().cmp(owner)) {
            Ok(index) if pairs[index].meta.is_none() => pairs[index].meta = Some(file),
            _ => orphans.push(file.path.clone()),
        }
    }
    (pairs, orphans)
}

pub(super) struct Context<'a> {
    pub has_absent_packages: bool,
    /// Where the Addressables settings are.
    pub settings_folder: Option<&'a str>,
}

pub(super) fn build(pairs: &[Pair], context: &Context, stats: &mut ScanStats) -> Vec<Asset> {
    for pair in pairs {
        let is_binary = pair.source.and_then(|file| file.rare()).is_some_and(|rare| rare.is_binary);
        stats.binary_serialized += usize::from(is_binary);
        stats.assets_without_meta += usize::from(pair.source.is_some() && pair.meta.is_none());
        stats.bundle_named += usize::from(pair.bundle_name().is_some());
    }
    let built = pairs.par_iter().map(|pair| asset(pair, context));
    let (assets, builtin_refs): (Vec<_>, Vec<usize>) = built.unzip();
    stats.builtin_refs = builtin_refs.into_iter().sum();
    assets
}

/// Also returns how many built-in resources the asset refers to.
fn asset(pair: &Pair, context: &Context) -> (Asset, usize) {
    let mut links = Vec::new();
    for (file, _) in pair.files() {
        links.extend_from_slice(&file.parsed().links);
    }
    links::tidy(&mut links);
    let builtin_refs = links.extract_if(.., |link| links::is_builtin(link.guid)).count();
    let guid = pair.guid();
    links.retain(|link| Some(link.guid) != guid);
    let mut references: Vec<_> = links.iter().map(|link| reference(link, context)).collect();
    if let Some(rare) = pair.source.and_then(|file| file.rare()) {
        references.extend_from_slice(&rare.references);
        references.sort_unstable();
        references.dedup();
    }

    let (path, extension) = (pair.path, lower_extension(pair.path));
    let is_setting = context.settings_folder.is_some_and(|folder| layout::is_inside(path, folder))
        || pair.source.is_some_and(|file| {
            matches!(file.settings(), Some(SettingsFile::Addressables(_) | SettingsFile::Group(_)))
        });
    let asset = Asset {
        path: path.clone(),
        asset_type: pair.source.map_or(AssetType::Folder, |_| layout::asset_type(&extension)),
        key: guid.map(AssetKey::Guid),
        ships: pair.source.is_some() && !is_setting && layout::ships(path, &extension),
        files: pair.files().map(|(file, role)| file.scanned.source_file(file.path, role)).collect(),
        references,
        facts: pair.source.map(|file| file.parsed().facts.to_facts()).unwrap_or_default(),
    };
    (asset, builtin_refs)
}

fn reference(link: &Link, context: &Context) -> Reference {
    let may_be_outside = match link.provider {
        Provider::Engine => true,
        Provider::Package => context.has_absent_packages,
        Provider::Nobody => context.has_absent_packages && packages::is_stock_art(link.guid),
    };
    Reference { key: Some(AssetKey::Guid(link.guid)), path: None, kind: link.kind, may_be_outside }
}
