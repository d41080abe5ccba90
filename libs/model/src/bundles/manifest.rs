//! `manifest.json`: what a build made. It holds no time and no build id.

use serde::{Deserialize, Serialize};

use crate::{
    Address, AssetPath, BundleName, ChunkId, Delivery, Digest, Md5, Offer, is_default, word_enum,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// Sorted by name.
    pub bundles: Vec<ManifestBundle>,
    /// Catalogs and the like, which an engine wrote beside the bundles.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_files: Vec<ManifestFile>,
}

impl Manifest {
    pub const FILE_NAME: &str = "manifest.json";
    pub const FORMAT: u32 = 1;

    /// Every file that it lists.
    pub fn files(&self) -> impl Iterator<Item = ManifestFile> {
        self.bundles.iter().flat_map(ManifestBundle::files).chain(self.other_files.iter().cloned())
    }

    /// As `md5sum -c` reads it.
    pub fn md5sums(&self) -> String {
        self.files().map(|file| format!("{}  {}\n", file.md5, file.file)).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ManifestFile {
    pub file: AssetPath,
    pub size: u64,
    pub md5: Md5,
    pub blake3: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ManifestBundle {
    pub name: BundleName,
    pub file: AssetPath,
    pub size: u64,
    pub md5: Md5,
    pub blake3: Digest,
    /// What Unity's loader takes, for formats that have one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub crc: Option<u32>,
    pub level: u32,
    pub chunk: ChunkId,
    pub delivery: Delivery,
    pub dependencies: Vec<BundleName>,
    pub assets: Vec<AssetPath>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub addresses: Vec<Address>,
    #[serde(flatten)]
    pub offer: Offer,
    /// Its files besides `file`, such as a pak's `.utoc` and `.ucas`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parts: Vec<ManifestFile>,
}

impl ManifestBundle {
    /// `file`, then the parts.
    pub fn files(&self) -> impl Iterator<Item = ManifestFile> {
        let Self { size, md5, blake3, .. } = *self;
        let first = ManifestFile { file: self.file.clone(), size, md5, blake3 };
        std::iter::once(first).chain(self.parts.iter().cloned())
    }
}

word_enum!(
    /// What an action's runs say of one of its bundles.
    Verdict, "verdict", {
    /// Rebuilt from its inputs, and every run gave the same bytes.
    Reproducible = "reproducible",
    /// Two runs gave different bytes. No later match undoes this.
    Unstable = "unstable",
    Unverified = "unverified",
});
