//! What a release holds: files that belong to bundles, and the ways to get each.

mod stored;

use std::collections::HashSet;

use bundlefarm_model::{
    Address, AssetPath, BundleName, ChunkId, Delivery, Digest, Guard, InvalidValue, Manifest,
    ManifestBundle, ManifestFile, Md5, Variant,
};
use serde::{Deserialize, Serialize};

use crate::Routes;
use crate::grouping::Grouping;
use crate::layout::STATE_FOLDER;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReleaseManifest {
    pub format: u32,
    /// Sorted by name.
    pub bundles: Vec<ReleaseBundle>,
    /// For the next publisher. It is no part of the [content](Self::content).
    pub grouping: Option<Grouping>,
    /// No part of the content either.
    pub routes: Routes,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleaseBundle {
    pub name: BundleName,
    /// The one that the engine opens comes first.
    pub files: Vec<ReleaseFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crc: Option<u32>,
    pub chunk: ChunkId,
    pub delivery: Delivery,
    pub dependencies: Vec<BundleName>,
    pub assets: Vec<AssetPath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,
    /// Its variant stands in for what the chosen one lacks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fallback: bool,
}

impl ReleaseBundle {
    /// That of its files.
    pub fn guard(&self) -> Option<&Guard> {
        self.files.first()?.payload.guard.as_ref()
    }

    /// Whichever patches bring its files.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let Self {
            name,
            files,
            crc,
            chunk,
            delivery,
            dependencies,
            assets,
            addresses,
            variant,
            fallback,
        } = self;
        let others = other.files.iter().map(|file| (&file.path, file.payload.blake3));
        files.iter().map(|file| (&file.path, file.payload.blake3)).eq(others)
            && (name, crc, chunk, delivery)
                == (&other.name, &other.crc, &other.chunk, &other.delivery)
            && (dependencies, assets, addresses)
                == (&other.dependencies, &other.assets, &other.addresses)
            && (self.guard(), variant, fallback) == (other.guard(), &other.variant, &other.fallback)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleaseFile {
    pub path: AssetPath,
    pub md5: Md5,
    #[serde(flatten)]
    pub payload: Payload,
}

impl From<ManifestFile> for ReleaseFile {
    fn from(ManifestFile { file, size, md5, blake3 }: ManifestFile) -> Self {
        Self {
            path: file,
            md5,
            payload: Payload { size, blake3, patches: Vec::new(), guard: None },
        }
    }
}

/// Some content, and the smaller downloads that it can be made from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payload {
    pub size: u64,
    pub blake3: Digest,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// The content and its patches lie in this guard's folder of the site.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Guard>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    /// The content that this is a delta from. With none, the patch is plain zstd.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Digest>,
    pub size: u64,
    pub blake3: Digest,
}

impl Payload {
    /// The smallest download for someone who `has` some older contents.
    pub fn download_size(&self, has: impl Fn(Digest) -> bool) -> u64 {
        let usable = self.patches.iter().filter(|patch| patch.base.is_none_or(&has));
        usable.map(|patch| patch.size).fold(self.size, u64::min)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("the manifest cannot be read: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the manifest has format {0}, which only a newer program can read")]
    NewerFormat(u32),
    #[error(transparent)]
    Name(#[from] InvalidValue),
    #[error("bundle {0} {1}")]
    Bundle(BundleName, &'static str),
    #[error("file {0} {1}")]
    File(AssetPath, &'static str),
}

impl ReleaseManifest {
    pub const FORMAT: u32 = 1;
    /// The bundle of the catalogs and the like that an engine wrote beside its bundles.
    pub const OTHER_FILES: &str = ".other-files";

    /// `bundles` are sorted by name.
    pub fn new(bundles: Vec<ReleaseBundle>) -> Self {
        Self { format: Self::FORMAT, bundles, grouping: None, routes: Routes::default() }
    }

    pub fn of_build(build: &Manifest) -> Result<Self, ManifestError> {
        let bundles = build.bundles.iter().filter(|bundle| !is_editors_report(bundle));
        let bundles = bundles.map(|bundle| ReleaseBundle {
            name: bundle.name.clone(),
            files: (bundle.files().map(ReleaseFile::from))
                .map(|file| ReleaseFile {
                    payload: Payload { guard: bundle.offer.guard.clone(), ..file.payload },
                    ..file
                })
                .collect(),
            crc: bundle.crc,
            chunk: bundle.chunk,
            delivery: bundle.delivery,
            dependencies: bundle.dependencies.clone(),
            assets: bundle.assets.clone(),
            addresses: bundle.addresses.clone(),
            variant: bundle.offer.variant.clone(),
            fallback: bundle.offer.fallback,
        });
        let mut manifest = Self::new(bundles.collect());
        let others = build.other_files.iter().filter(|it| !is_for_the_editor(&it.file));
        let files: Vec<_> = others.cloned().map(Into::into).collect();
        if !files.is_empty() {
            manifest.bundles.push(ReleaseBundle {
                name: Self::OTHER_FILES.parse()?,
                files,
                crc: None,
                chunk: ChunkId::INSTALL,
                delivery: Delivery::Install,
                dependencies: Vec::new(),
                assets: Vec::new(),
                addresses: Vec::new(),
                variant: None,
                fallback: false,
            });
        }
        manifest.bundles.sort_by(|a, b| a.name.cmp(&b.name));
        manifest.check()?;
        Ok(manifest)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, ManifestError> {
        let manifest: Self = serde_json::from_slice(bytes)?;
        manifest.check()?;
        Ok(manifest)
    }

    pub fn files(&self) -> impl Iterator<Item = &ReleaseFile> {
        self.bundles.iter().flat_map(|bundle| &bundle.files)
    }

    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut ReleaseFile> {
        self.bundles.iter_mut().flat_map(|bundle| &mut bundle.files)
    }

    /// Of the files, and of the earlier contents that chains pass through.
    pub fn payloads(&self) -> impl Iterator<Item = &Payload> {
        self.files().map(|file| &file.payload).chain(&self.routes.waypoints)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.bundles.binary_search_by(|bundle| bundle.name.as_str().cmp(name)).ok()
    }

    pub fn bundle(&self, name: &str) -> Option<&ReleaseBundle> {
        self.position(name).map(|position| &self.bundles[position])
    }

    /// The identity of what players end up with, whichever patches bring it.
    pub fn content(&self) -> serde_json::Result<Digest> {
        Ok(Digest::of(&self.without_patches()?))
    }

    /// The same bytes as the manifest of a build's own bundles has.
    pub(crate) fn without_patches(&self) -> serde_json::Result<Vec<u8>> {
        let mut bare = Self { format: self.format, ..Self::new(self.bundles.clone()) };
        bare.files_mut().for_each(|file| file.payload.patches.clear());
        serde_json::to_vec(&bare)
    }

    pub(crate) fn check(&self) -> Result<(), ManifestError> {
        if self.format > Self::FORMAT {
            return Err(ManifestError::NewerFormat(self.format));
        }
        if let Some(pair) = self.bundles.windows(2).find(|pair| pair[0].name >= pair[1].name) {
            return Err(ManifestError::Bundle(pair[1].name.clone(), "is repeated or out of order"));
        }
        let lacks = |name: &BundleName| self.position(name.as_str()).is_none();
        let mut dependencies = self.bundles.iter().flat_map(|bundle| &bundle.dependencies);
        if let Some(name) = dependencies.find(|name| lacks(name)) {
            return Err(ManifestError::Bundle(name.clone(), "is needed by another, but absent"));
        }
        let open = self.bundles.iter().filter(|bundle| bundle.guard().is_none());
        let mut needed =
            open.flat_map(|it| &it.dependencies).flat_map(|it| self.bundle(it.as_str()));
        if let Some(guarded) = needed.find(|bundle| bundle.guard().is_some()) {
            let problem = "is guarded, but needed by one that is open to all";
            return Err(ManifestError::Bundle(guarded.name.clone(), problem));
        }
        self.check_paths()
    }

    /// Every player's file system must be able to hold all the files, inside the install.
    fn check_paths(&self) -> Result<(), ManifestError> {
        let refuse = |file: &ReleaseFile, why| Err(ManifestError::File(file.path.clone(), why));
        let mut taken = HashSet::new();
        for file in self.files() {
            let path = file.path.as_str().to_lowercase();
            if path.split('/').next() == Some(STATE_FOLDER) {
                return refuse(file, "lies in the update client's own folder");
            }
            if !file.path.is_portable() {
                return refuse(file, "has a name that some file systems cannot hold");
            }
            if !taken.insert(path) {
                return refuse(file, "has the name of another, where letter case is ignored");
            }
        }
        for file in self.files() {
            let path = file.path.as_str().to_lowercase();
            if path.match_indices('/').any(|(end, _)| taken.contains(&path[..end])) {
                return refuse(file, "lies in a folder that has the name of another file");
            }
        }
        Ok(())
    }
}

/// No player reads these, and they tell of the studio's sources and machines.
fn is_for_the_editor(file: &AssetPath) -> bool {
    const STARTS: [&str; 4] =
        ["addressables_content_state", "buildlayout", "buildlogtep", "link.xml"];
    let name = file.file_name().to_ascii_lowercase();
    STARTS.iter().any(|start| name.starts_with(start))
        || [".log", ".meta"].iter().any(|end| name.ends_with(end))
        || file.as_str().split('/').any(|part| part.starts_with('.'))
}

/// A whole-project builder's loose files are bundles, named by their paths, to get verdicts.
fn is_editors_report(bundle: &ManifestBundle) -> bool {
    let file = &bundle.file;
    let extension = file.extension().to_ascii_lowercase();
    let is_no_container = matches!(&*extension, "bin" | "json" | "log" | "meta" | "txt" | "xml")
        || file.file_name().starts_with('.');
    bundle.name.as_str() == file.as_str()
        && bundle.assets.is_empty()
        && is_no_container
        && is_for_the_editor(file)
}
