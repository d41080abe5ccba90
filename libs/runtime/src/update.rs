//! From whatever is installed straight to the live release.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bundlefarm_model::{AssetPath, Digest};
use bundlefarm_release::durable::sync_folder;
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{Pointer, PointerError, Release, ReleaseFile, ReleaseManifest, layout};

use crate::event::Watch;
use crate::install::Survey;
use crate::local::Local;
use crate::mirrors::Fault;
use crate::state::State;
use crate::{Client, Error, Observer, Selection, journal, selection};

/// What an update would do.
#[derive(Debug, Clone)]
pub struct Pending {
    pub release: Release,
    pub files: usize,
    pub download_bytes: u64,
    pub disk_bytes: u64,
}

/// What an update did.
#[derive(Debug, Clone)]
pub struct Updated {
    pub release: Release,
    pub installed: usize,
    pub removed: usize,
    /// Every response body, the pointer and the manifest too.
    pub downloaded_bytes: u64,
    pub requests: u64,
}

pub(crate) struct Target {
    pub pointer: Pointer,
    pub manifest: Arc<ReleaseManifest>,
    /// Positions of the bundles to have.
    pub bundles: Vec<usize>,
    pub survey: Survey,
    pub removals: Vec<AssetPath>,
}

impl Target {
    pub fn record(&self, state: &mut State, client: &Client) {
        let Self { pointer, manifest, bundles, .. } = self;
        state.sequences.insert(pointer.track.to_string(), pointer.release.sequence);
        state.bundles = bundles.iter().map(|&it| manifest.bundles[it].name.clone()).collect();
        (state.pointer, state.app) = (Some(pointer.clone()), client.app.clone());
    }
}

pub(crate) fn files_of<'a>(
    manifest: &'a ReleaseManifest,
    bundles: &[usize],
) -> Vec<&'a ReleaseFile> {
    bundles.iter().flat_map(|&index| &manifest.bundles[index].files).collect()
}

impl Client {
    /// Fetches the pointer and the manifest, and changes nothing that the game reads.
    pub fn check(
        &mut self,
        selection: &Selection,
        observer: &dyn Observer,
    ) -> Result<Pending, Error> {
        let watch = Watch::new(observer);
        let target = self.live_target(selection, false, &watch)?;
        let missing =
            self.missing(&files_of(&target.manifest, &target.bundles), &target.survey, &watch);
        Ok(Pending {
            release: target.pointer.release.clone(),
            files: missing.files().count(),
            download_bytes: missing.download_size(),
            disk_bytes: missing.space(self.config.parallel),
        })
    }

    /// Installs the live release's selected bundles, and those that were installed before.
    pub fn update(
        &mut self,
        selection: &Selection,
        observer: &dyn Observer,
    ) -> Result<Updated, Error> {
        self.run(selection, false, observer)
    }

    /// An update that hashes every file, whatever its size and times say.
    pub fn repair(
        &mut self,
        selection: &Selection,
        observer: &dyn Observer,
    ) -> Result<Updated, Error> {
        self.run(selection, true, observer)
    }

    fn run(
        &mut self,
        selection: &Selection,
        rehash: bool,
        observer: &dyn Observer,
    ) -> Result<Updated, Error> {
        let watch = Watch::new(observer);
        let target = self.live_target(selection, rehash, &watch)?;
        self.reach(target, &watch)
    }

    pub(crate) fn reach(&mut self, mut target: Target, watch: &Watch) -> Result<Updated, Error> {
        let removals = std::mem::take(&mut target.removals);
        let Target { manifest, bundles, survey, .. } = &target;
        let wanted = files_of(manifest, bundles);
        let missing = self.missing(&wanted, survey, watch);
        let (installed, removed) = (missing.files().count(), removals.len());
        self.sweep(manifest, survey);
        // The state will name the manifest, which an earlier run may have fetched.
        sync_folder(&self.folder.manifests)?;
        let outcome =
            self.install(&wanted, survey, &missing, removals, |state| target.record(state, self));
        drop(missing);
        if let Err(error) = outcome {
            // The error may have come after the commit. If so, finish it or hand out nothing.
            let _ = self.reread();
            return Err(error);
        }
        let Target { pointer, manifest, .. } = target;
        self.manifest = Some(manifest);
        keep_only(&self.folder.manifests, &HashSet::from([pointer.release.manifest.blake3]));
        let counts = watch.counts();
        let (downloaded_bytes, requests) = (counts.received, counts.requests);
        Ok(Updated { release: pointer.release, installed, removed, downloaded_bytes, requests })
    }

    pub(crate) fn live_target(
        &mut self,
        selection: &Selection,
        rehash: bool,
        watch: &Watch,
    ) -> Result<Target, Error> {
        if self.manifest.is_none() || journal::is_open(&self.folder) {
            self.reread()?;
        }
        let pointer = self.live_pointer(watch)?;
        let Release { version, min_app_version, .. } = &pointer.release;
        if let Some(needed) =
            min_app_version.clone().filter(|_| self.config.app_version < *min_app_version)
        {
            let found = self.config.app_version.clone();
            return Err(Error::AppTooOld { version: version.clone(), needed, found });
        }
        let manifest = self.live_manifest(&pointer.release, watch)?;
        self.target(pointer, manifest, selection, rehash, watch)
    }

    pub(crate) fn target(
        &self,
        pointer: Pointer,
        manifest: Arc<ReleaseManifest>,
        selection: &Selection,
        rehash: bool,
        watch: &Watch,
    ) -> Result<Target, Error> {
        let state = lock(&self.state);
        let mut roots = selection.roots(&manifest)?;
        roots.extend(state.bundles.iter().filter_map(|name| manifest.position(name.as_str())));
        let ours: Vec<AssetPath> = state.files.keys().cloned().collect();
        drop(state);
        let bundles = selection::reached(&selection::dependencies(&manifest), roots);
        let wanted = files_of(&manifest, &bundles);
        let mut survey = self.survey(&wanted, &ours, rehash, watch)?;

        // A file stays if it is wanted here: not if the app itself has the right one by now.
        let in_app = |file: &ReleaseFile| {
            survey.installed.locate(file).is_none() && survey.locate(file).is_some()
        };
        let kept: HashSet<_> =
            wanted.iter().filter(|file| !in_app(file)).map(|file| &file.path).collect();
        let removals: Vec<_> = ours.into_iter().filter(|path| !kept.contains(path)).collect();
        // Where letter case is ignored, a file that seems in place may be about to be removed
        // under its old name. It is then installed anew, from itself.
        let retired: HashSet<_> =
            removals.iter().map(|path| path.as_str().to_lowercase()).collect();
        for path in kept.into_iter().filter(|path| retired.contains(&path.as_str().to_lowercase()))
        {
            survey.installed.files.remove(path);
        }
        Ok(Target { pointer, manifest, bundles, survey, removals })
    }

    fn live_pointer(&self, watch: &Watch) -> Result<Pointer, Error> {
        let track = &self.config.track;
        let key = layout::pointer(track);
        let pointer = self.mirrors.retry(&key, "the release pointer", watch, |url| {
            let mut bytes = Vec::new();
            let body = self.mirrors.get(url, 0, true, watch)?.body;
            body.take(Pointer::MAX_BYTES).read_to_end(&mut bytes).map_err(Fault::broken)?;
            watch.count(|counts| counts.received += bytes.len() as u64);
            self.accept(&bytes, &url.to_string())
        })?;
        pointer.ok_or_else(|| Error::NoRelease {
            url: self.mirrors.url(0, &key).to_string(),
            track: track.clone(),
        })
    }

    fn accept(&self, bytes: &[u8], url: &str) -> Result<Pointer, Fault> {
        let refuse = |problem| {
            // Damage on the way may not happen twice.
            let damaged = matches!(problem, PointerError::Malformed | PointerError::BadSignature);
            let error = Error::Refused { url: url.to_owned(), problem };
            if damaged { Fault::Suspect(error) } else { Fault::Final(error) }
        };
        let pointer =
            Pointer::verify(bytes, &self.config.keys, &self.config.track).map_err(refuse)?;
        let state = lock(&self.state);
        let installed = state.pointer.as_ref();
        if let Some(project) = self.config.project.as_ref().or(installed.map(|it| &it.project)) {
            pointer.check_project(project).map_err(refuse)?;
        }
        let offered = pointer.release.sequence;
        let highest = state.highest(&pointer.track);
        let rival = installed.is_some_and(|it| {
            (&it.track, it.release.sequence) == (&pointer.track, offered)
                && it.release.content != pointer.release.content
        });
        if offered < highest || rival {
            return Err(Fault::Final(Error::Stale {
                url: url.to_owned(),
                offered,
                installed: highest,
            }));
        }
        Ok(pointer)
    }

    fn live_manifest(
        &self,
        release: &Release,
        watch: &Watch,
    ) -> Result<Arc<ReleaseManifest>, Error> {
        let digest = release.manifest.blake3;
        if let Some(manifest) = self.read_manifest(digest)? {
            return Ok(manifest);
        }
        let installed =
            self.release().filter(|_| self.manifest.is_some()).map(|it| it.manifest.blake3);
        // A site may have a delta from the manifest of the app's own bundles.
        let shipped = self.shipped.as_ref().zip(self.app.content).filter(|(_, content)| {
            release.manifest.patches.iter().any(|patch| patch.base == Some(*content))
        });
        if let Some((manifest, content)) = shipped {
            self.folder.write(&self.manifest_file(content), manifest)?;
        }
        let bases = installed.into_iter().chain(shipped.map(|(_, content)| content));
        let local = bases.map(|old| (old, Local::file(self.manifest_file(old)))).collect();
        let stager = self.stager(local, watch);
        stager.stage(&release.manifest, layout::manifest(digest), "the manifest", None)?;
        fs_err::rename(stager.staged(&release.manifest), self.manifest_file(digest))?;
        self.read_manifest(digest)?.ok_or(Error::NotInstalled)
    }

    /// Frees what earlier tries left, unless this release can still use it.
    pub(crate) fn sweep(&self, manifest: &ReleaseManifest, survey: &Survey) {
        let lacking = manifest.files().filter(|file| survey.locate(file).is_none());
        let useful: HashSet<Digest> = (lacking.map(|file| &file.payload))
            .flat_map(|it| it.patches.iter().map(|patch| patch.blake3).chain([it.blake3]))
            .collect();
        keep_only(&self.folder.partials, &useful);
        keep_only(&self.folder.staged, &useful);
    }
}

/// Best effort: what stays is only waste.
fn keep_only(folder: &Path, useful: &HashSet<Digest>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let digest = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if !digest.is_some_and(|digest| useful.contains(&digest)) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
