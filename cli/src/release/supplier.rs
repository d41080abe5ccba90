//! Hands the publisher a build's files from the farm.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use bundlefarm_model::{AssetPath, Digest};
use bundlefarm_release::publish::{Content, Draft, Supplier};
use tokio::runtime::Handle;

use crate::client::Client;
use crate::failure::{Exit, Failure};
use crate::progress::Progress;

pub struct FarmSupplier<'a> {
    farm: &'a Client,
    project: &'a str,
    files: HashMap<Digest, &'a AssetPath>,
    progress: &'a Progress,
    runtime: Handle,
    lzma: OnceLock<()>,
}

impl<'a> FarmSupplier<'a> {
    pub fn new(farm: &'a Client, draft: &'a Draft, progress: &'a Progress) -> Self {
        let files = draft.manifest.files().map(|file| (file.payload.blake3, &file.path)).collect();
        let (project, runtime) = (draft.project.as_str(), Handle::current());
        Self { farm, project, files, progress, runtime, lzma: OnceLock::new() }
    }

    /// Once is enough, since an engine packs a whole build the same way.
    fn warn_of_lzma(&self, name: &AssetPath, path: &Path) {
        if self.lzma.get().is_none()
            && bundlefarm_formats::is_lzma(path).unwrap_or(false)
            && self.lzma.set(()).is_ok()
        {
            self.progress.remark(format_args!(
                "warning: {name} is packed with LZMA, which patches badly: a small edit costs players most of the bundle; build with LZ4 or no compression"
            ));
        }
    }
}

impl Supplier for FarmSupplier<'_> {
    fn save(&self, content: Content, path: &Path) -> io::Result<bool> {
        let Some(name) = self.files.get(&content.blake3) else { return Ok(false) };
        let fetching = self.farm.fetch(self.project, content.blake3, path, self.progress);
        if !self.runtime.block_on(fetching).map_err(io::Error::other)? {
            let problem = format!(
                "the store has lost {name}, and the farm could not make the same bytes again"
            );
            return Err(io::Error::other(Failure::new(Exit::Failed, problem)));
        }
        self.warn_of_lzma(name, path);
        Ok(true)
    }
}
