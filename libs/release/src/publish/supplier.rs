//! Where a release's bytes come from.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use bundlefarm_model::Digest;

use crate::{Patch, Payload, ReleaseManifest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Content {
    pub blake3: Digest,
    pub size: u64,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        Self { blake3: Digest::of(bytes), size: bytes.len() as u64 }
    }
}

impl From<&Payload> for Content {
    fn from(payload: &Payload) -> Self {
        Self { blake3: payload.blake3, size: payload.size }
    }
}

impl From<&Patch> for Content {
    fn from(patch: &Patch) -> Self {
        Self { blake3: patch.blake3, size: patch.size }
    }
}

/// One call of [`crate::patch::make`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PatchJob {
    pub target: Content,
    pub base: Option<Content>,
}

/// A job's patch, or `None` where it does not pay.
pub type Made = Option<Patch>;

pub trait Supplier: Sync {
    /// Writes a file of the build, or a patch from [`Self::make_patches`], to `path`, and says
    /// whether it had it. The publisher checks the hash.
    fn save(&self, content: Content, path: &Path) -> io::Result<bool>;

    /// Does the jobs that it can. The publisher does the rest itself.
    fn make_patches(&self, _jobs: &[PatchJob]) -> io::Result<HashMap<PatchJob, Made>> {
        Ok(HashMap::new())
    }
}

/// A build that lies in a folder, as `--out` writes it.
#[derive(Debug, Default)]
pub struct BuildFolder(HashMap<Digest, PathBuf>);

impl BuildFolder {
    pub fn new(folder: &Path, manifest: &ReleaseManifest) -> Self {
        let files = manifest.files();
        Self(files.map(|file| (file.payload.blake3, folder.join(file.path.as_str()))).collect())
    }
}

impl Supplier for BuildFolder {
    fn save(&self, content: Content, path: &Path) -> io::Result<bool> {
        Ok(self.0.get(&content.blake3).map(|file| fs_err::copy(file, path)).transpose()?.is_some())
    }
}
