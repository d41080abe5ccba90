//! An install folder, held open.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};

use bundlefarm_model::{Digest, Manifest};
use bundlefarm_release::durable::if_present;
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{ManifestError, Release, ReleaseManifest};
use fs_err as fs;

use crate::apk::Apk;
use crate::event::Watch;
use crate::local::{Extent, Local};
use crate::mirrors::Mirrors;
use crate::state::{AppIdentity, Folder, State};
use crate::variants::Choices;
use crate::{Config, Error, Selection, device, holding, journal, selection};

/// Only one client at a time, in any process, can hold a folder.
pub struct Client {
    pub(crate) config: Config,
    pub(crate) folder: Folder,
    pub(crate) mirrors: Mirrors,
    pub(crate) state: Mutex<State>,
    pub(crate) manifest: Option<Arc<ReleaseManifest>>,
    /// What the app's own `manifest.json` lists.
    pub(crate) shipped: Option<Arc<ReleaseManifest>>,
    pub(crate) app: AppIdentity,
    /// For the next update.
    pub(crate) chosen: Choices,
    /// Contents that some thread is fetching on demand.
    pub(crate) claimed: Mutex<HashSet<Digest>>,
    pub(crate) released: Condvar,
    /// The folder's lock.
    pub(crate) held: Mutex<fs::File>,
}

impl Client {
    /// Finishes any commit that was interrupted. It needs no network.
    pub fn open(mut config: Config) -> Result<Self, Error> {
        config.parallel = config.parallel.clamp(1, 64);
        device::check(config.device.as_deref())?;
        let mirrors = Mirrors::new(&config)?;
        if let (Some(shipped), None) = (&config.shipped, &config.package) {
            config.package = Apk::around(shipped)?.map(|apk| Arc::new(apk) as _);
        }
        let shipped = read_shipped(&config)?;
        let content = shipped.as_ref().map(|manifest| manifest.content()).transpose();
        let content = content.map_err(ManifestError::from)?;
        let app = AppIdentity { version: config.app_version.clone(), content };
        let folder = Folder::create(&config.folder)?;
        let held = Mutex::new(holding::hold(&folder)?);
        let mut client = Self {
            state: Mutex::default(),
            config,
            folder,
            mirrors,
            manifest: None,
            shipped,
            app,
            chosen: Choices::new(),
            claimed: Mutex::default(),
            released: Condvar::new(),
            held,
        };
        client.reread()?;
        Ok(client)
    }

    /// `None` until the first update.
    pub fn release(&self) -> Option<Release> {
        lock(&self.state).pointer.as_ref().map(|pointer| pointer.release.clone())
    }

    /// The installed release's or, until the first update, that of the bundles in the app.
    pub fn manifest(&self) -> Option<&Arc<ReleaseManifest>> {
        self.manifest.as_ref()
    }

    /// Where the checked files of a bundle are, if all are on this device.
    pub fn locate(&self, bundle: &str) -> Result<Option<Vec<PathBuf>>, Error> {
        let manifest = self.manifest.as_ref().ok_or(Error::NotInstalled)?;
        let index = manifest
            .position(bundle)
            .ok_or_else(|| Error::Unknown(format!("bundle {bundle:?}")))?;
        let files: Vec<_> = manifest.bundles[index].files.iter().collect();
        let survey = self.survey(&manifest.routes, &files, &[], false, &Watch::new(&()))?;
        Ok(files.iter().map(|file| survey.locate(file)).collect())
    }

    /// Where the bytes of a located file lie on disk, for an engine that cannot open a path that
    /// leads into the app's package.
    pub fn extent(&self, file: &Path) -> Result<Extent, Error> {
        let is_shipped = self.config.shipped.as_ref().is_some_and(|it| file.starts_with(it));
        Ok(match self.config.package.as_ref().filter(|_| is_shipped) {
            Some(package) => package.extent(file)?,
            None => Extent { file: file.into(), offset: 0, length: fs::metadata(file)?.len() },
        })
    }

    /// Whether the game can do without the network for these bundles.
    pub fn has(&self, selection: &Selection) -> Result<bool, Error> {
        let Some(manifest) = &self.manifest else { return Ok(false) };
        let view = self.view(manifest);
        let bundles =
            selection::reached(&view.dependencies(), view.resolve(selection.roots(manifest)?));
        let files: Vec<_> =
            bundles.iter().flat_map(|&index| &manifest.bundles[index].files).collect();
        let survey = self.survey(&manifest.routes, &files, &[], false, &Watch::new(&()))?;
        Ok(files.iter().all(|file| survey.locate(file).is_some()))
    }

    /// Makes up for a commit that failed earlier in this run.
    pub(crate) fn settle(&mut self) -> Result<(), Error> {
        self.restore()?;
        if self.manifest.is_none() || journal::is_open(&self.folder) {
            self.reread()?;
        }
        Ok(())
    }

    /// Completes an open journal, and reads the manifest of whatever is then installed.
    pub(crate) fn reread(&mut self) -> Result<(), Error> {
        // If this fails, no bundle may be handed out: the folder is between two releases.
        self.manifest = None;
        *lock(&self.state) = match journal::recover(&self.folder)? {
            Some(state) => state,
            None => self.folder.read_state()?,
        };
        self.manifest = match self.release() {
            Some(release) => self.read_manifest(release.manifest.blake3)?,
            None => self.shipped.clone(),
        };
        Ok(())
    }

    pub(crate) fn manifest_file(&self, digest: Digest) -> PathBuf {
        self.folder.manifests.join(digest.to_string())
    }

    /// `None` if it is missing or damaged.
    pub(crate) fn read_manifest(
        &self,
        digest: Digest,
    ) -> Result<Option<Arc<ReleaseManifest>>, Error> {
        let bytes = if_present(fs::read(self.manifest_file(digest)))?;
        let bytes = bytes.filter(|bytes| Digest::of(bytes) == digest);
        Ok(bytes.map(|bytes| ReleaseManifest::parse(&bytes)).transpose()?.map(Arc::new))
    }
}

fn read_shipped(config: &Config) -> Result<Option<Arc<ReleaseManifest>>, Error> {
    let Some(folder) = &config.shipped else { return Ok(None) };
    let listing =
        Local { path: folder.join(Manifest::FILE_NAME), package: config.package.as_deref() };
    let Some(mut reader) = if_present(listing.open())? else { return Ok(None) };
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    let build: Manifest = serde_json::from_slice(&bytes).map_err(ManifestError::from)?;
    Ok(Some(Arc::new(ReleaseManifest::of_build(&build)?)))
}
