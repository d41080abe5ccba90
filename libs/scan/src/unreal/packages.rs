//! The project's packages, found by name, and the assets that they become.

use std::collections::HashMap;

use bundlefarm_model::{
    Asset, AssetKey, AssetPath, ChunkId, EdgeKind, Facts, FileRole, PackageFacts, PackageRole,
    Reference,
};

use super::layout::{self, Mounts, package_of};
use super::package::Package;
use super::redirects::Redirects;
use crate::project::Scanned;
use crate::walk::FileEntry;

/// The editor gives up on no chain, but no real one is nearly as long, and loops must end.
const MAX_HOPS: usize = 64;

pub(super) struct Entry<'a> {
    pub file: &'a FileEntry,
    scanned: &'a Scanned<Package>,
    /// Such as `/Game/Maps/Start`.
    pub name: String,
    /// The name in lower case.
    pub key: String,
}

impl<'a> Entry<'a> {
    pub fn package(&self) -> &'a Package {
        &self.scanned.parsed
    }
}

pub(super) struct Packages<'a> {
    /// Sorted by path.
    pub entries: Vec<Entry<'a>>,
    pub redirects: Redirects,
    mounts: &'a Mounts,
    by_key: HashMap<String, usize>,
}

impl<'a> Packages<'a> {
    pub fn new(
        files: &'a [FileEntry],
        scanned: &'a [Scanned<Package>],
        mounts: &'a Mounts,
        redirects: Redirects,
    ) -> Self {
        let entry = |(file, scanned): (&'a FileEntry, _)| {
            let name = mounts.mounted(layout::stem(file.path.as_str())).unwrap_or_default();
            Entry { file, scanned, key: name.to_lowercase(), name }
        };
        let entries: Vec<_> = files.iter().zip(scanned).map(entry).collect();
        let by_key =
            entries.iter().enumerate().rev().map(|(at, it)| (it.key.clone(), at)).collect();
        Self { entries, redirects, mounts, by_key }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_key.get(&name.to_lowercase()).copied()
    }

    /// The name that the engine loads when asked for `name`.
    fn renamed(&self, name: &str) -> Option<String> {
        self.redirects.package(name, self.find(name).is_some())
    }

    /// The package that a name leads to, and on through any redirectors.
    pub fn follow(&self, name: &str) -> impl Iterator<Item = usize> {
        let load = |name: &str| self.find(self.renamed(name).as_deref().unwrap_or(name));
        let next = move |&at: &usize| load(self.entries[at].package().tags.destination.as_ref()?);
        std::iter::successors(load(name), next).take(MAX_HOPS)
    }

    /// For an actor or object in a file of its own, the map that it is a part of.
    pub fn map_of(&self, entry: &Entry) -> Option<usize> {
        let (mount, rest) = entry.key.get(1..)?.split_once('/')?;
        let folders = ["__externalactors__", "__externalobjects__"];
        let rest = folders.iter().find_map(|folder| layout::below(rest, folder))?;
        rest.rmatch_indices('/').find_map(|(slash, _)| {
            let map = self.find(&format!("/{mount}/{}", &rest[..slash]))?;
            layout::is_any_of(self.entries[map].file.path.extension(), &["umap"]).then_some(map)
        })
    }

    /// In the order of the entries.
    pub fn assets(&self) -> Vec<Asset> {
        use rayon::prelude::*;
        let mut assets: Vec<_> = self.entries.par_iter().map(|entry| self.asset(entry)).collect();
        for (at, entry) in self.entries.iter().enumerate() {
            if let Some(map) = self.map_of(entry) {
                assets[map].references.push(reference(&entry.key, EdgeKind::Rule, false));
                facts(&mut assets[at]).role = PackageRole::PartOf(assets[map].path.clone());
            }
        }
        for asset in &mut assets {
            asset.references.sort_unstable();
            asset.references.dedup();
        }
        assets
    }

    fn asset(&self, entry: &Entry) -> Asset {
        let (path, package) = (&entry.file.path, entry.package());
        let mut own = self.facts(package);
        let mut references = Vec::new();
        for (kind, names) in [(EdgeKind::Hard, &package.hard), (EdgeKind::Soft, &package.soft)] {
            for name in names.iter().filter(|name| !is_engine_content(name)) {
                let renamed = self.renamed(name);
                let target = renamed.as_deref().and_then(|name| self.find(name));
                match target.map(|at| &self.entries[at]) {
                    Some(target) if kind == EdgeKind::Soft => {
                        own.renamed_soft.push(target.file.path.clone());
                    }
                    Some(target) => references.push(reference(&target.key, EdgeKind::Rule, false)),
                    None => {}
                }
                references.push(match self.find(name) {
                    Some(at) => reference(&self.entries[at].key, kind, false),
                    // It matches nothing, so it can keep the spelling that a report should show.
                    None => {
                        let is_ours = self.mounts.cover(renamed.as_deref().unwrap_or(name));
                        reference(name, kind, target.is_some() || !is_ours)
                    }
                });
            }
        }
        let package_facts = (own != PackageFacts::default()).then(|| Box::new(own));
        Asset {
            path: path.clone(),
            asset_type: layout::asset_type(&package.class),
            key: Some(AssetKey::Name(entry.key.as_str().into())),
            ships: package.label.as_ref().is_none_or(|label| label.is_runtime),
            files: vec![entry.scanned.source_file(path, FileRole::Source)],
            references,
            facts: Facts { package: package_facts, ..Facts::default() },
        }
    }

    fn facts(&self, package: &Package) -> PackageFacts {
        let current = |name: &str| self.renamed(name).unwrap_or_else(|| name.to_owned());
        let parent = package.tags.parent_class.as_deref();
        let parent = parent.map(|class| current(package_of(self.redirects.class(class))));
        let ids = package.chunks.iter().filter_map(|&id| id.try_into().ok().map(ChunkId));
        let mut chunks: Vec<_> = ids.collect();
        chunks.sort_unstable();
        chunks.dedup();
        PackageFacts {
            role: match (&package.tags.destination, &package.label) {
                (Some(destination), _) => PackageRole::Redirector(current(destination)),
                (_, Some(_)) => PackageRole::Label,
                _ => PackageRole::Ordinary,
            },
            parent: parent.filter(|name| self.mounts.cover(name)),
            chunks,
            ..PackageFacts::default()
        }
    }

    pub fn builtin_references(&self) -> usize {
        let count = |package: &Package| {
            let names = package.hard.iter().chain(&package.soft);
            package.native_references + names.filter(|name| is_engine_content(name)).count()
        };
        self.entries.iter().map(|entry| count(entry.package())).sum()
    }
}

fn is_engine_content(name: &str) -> bool {
    name.starts_with("/Engine/")
}

fn reference(name: &str, kind: EdgeKind, may_be_outside: bool) -> Reference {
    Reference { key: Some(AssetKey::Name(name.into())), path: None, kind, may_be_outside }
}

pub(super) fn facts(asset: &mut Asset) -> &mut PackageFacts {
    asset.facts.package.get_or_insert_default()
}

/// An asset that is no package of the project, as yet without files.
pub(super) fn loose_asset(path: &AssetPath, role: PackageRole) -> Asset {
    let mut asset = Asset {
        path: path.clone(),
        asset_type: crate::media::asset_type(&crate::media::lower_extension(path)),
        key: None,
        // Cooked files have no place in any format but pak, so no rule may claim them.
        ships: role != PackageRole::Unowned,
        files: Vec::new(),
        references: Vec::new(),
        facts: Facts::default(),
    };
    facts(&mut asset).role = role;
    asset
}
