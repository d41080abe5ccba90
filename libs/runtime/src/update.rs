//! From whatever is installed straight to the live release.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bundlefarm_model::{AssetPath, BundleName, Delivery, Guard};
use bundlefarm_release::durable::sync_folder;
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{Pointer, Release, ReleaseFile, ReleaseManifest, Routes, layout};

use crate::event::Watch;
use crate::install::Survey;
use crate::local::Local;
use crate::state::State;
use crate::variants::{Choices, View};
use crate::{Client, Error, Observer, Selection, selection};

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
    /// As [`Client::denied`].
    pub denied: Vec<BundleName>,
    /// Every response body, the pointer and the manifest too.
    pub downloaded_bytes: u64,
    pub requests: u64,
}

/// What to have of a release, besides what the install has already.
#[derive(Clone, Copy)]
pub(crate) struct Wish<'a> {
    pub selection: &'a Selection,
    /// Laid over the install's.
    pub variants: &'a Choices,
    /// Nothing is to be downloaded from behind these.
    pub closed: &'a BTreeSet<Guard>,
    pub rehash: bool,
}

pub(crate) struct Target {
    pub pointer: Pointer,
    pub manifest: Arc<ReleaseManifest>,
    /// Positions of the bundles to have.
    pub bundles: Vec<usize>,
    /// These three are as in the [`State`].
    pub asked: BTreeSet<BundleName>,
    pub denied: BTreeSet<BundleName>,
    pub variants: Choices,
    pub survey: Survey,
    pub removals: Vec<AssetPath>,
}

impl Target {
    pub fn record(&self, state: &mut State, client: &Client) {
        let Self { pointer, manifest, bundles, .. } = self;
        state.sequences.insert(pointer.track.to_string(), pointer.release.sequence);
        // A bundle that the player took, and that this release drops, comes back with one that has it.
        state.bundles.retain(|name| {
            let had = client.manifest.as_ref().and_then(|it| it.bundle(name.as_str()));
            let is_dropped = manifest.position(name.as_str()).is_none()
                && had.is_none_or(|bundle| bundle.delivery != Delivery::Install);
            is_dropped || self.denied.contains(name)
        });
        state.bundles.extend(bundles.iter().map(|&it| manifest.bundles[it].name.clone()));
        state.asked.extend(self.asked.iter().cloned());
        state.asked.retain(|name| state.bundles.contains(name));
        (state.denied, state.variants) = (self.denied.clone(), self.variants.clone());
        (state.pointer, state.app) = (Some(pointer.clone()), client.app.clone());
    }

    pub fn lacking(&self) -> impl Iterator<Item = &ReleaseFile> {
        self.manifest.files().filter(|file| self.survey.locate(file).is_none())
    }

    /// If not, the client's own folder may hold downloads for a release that a cache has yet to see.
    pub fn is_new_to(&self, client: &Client) -> bool {
        client.release().is_none_or(|installed| installed.manifest != self.pointer.release.manifest)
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
        self.with_target(selection, false, &watch, |client, target| {
            let wanted = files_of(&target.manifest, &target.bundles);
            let missing = client.missing(&target.manifest.routes, &wanted, &target.survey, &watch);
            Ok(Pending {
                release: target.pointer.release.clone(),
                files: missing.files().count(),
                download_bytes: missing.download_size(),
                disk_bytes: missing.space(client.config.parallel),
            })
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
        self.with_target(selection, rehash, &watch, |client, target| client.reach(target, &watch))
    }

    pub(crate) fn reach(&mut self, mut target: Target, watch: &Watch) -> Result<Updated, Error> {
        let removals = std::mem::take(&mut target.removals);
        let Target { manifest, bundles, survey, .. } = &target;
        let wanted = files_of(manifest, bundles);
        let missing = self.missing(&manifest.routes, &wanted, survey, watch);
        let (installed, removed) = (missing.files().count(), removals.len());
        let is_new = target.is_new_to(self);
        if is_new {
            self.sweep(target.lacking());
        }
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
        if is_new {
            let taken: HashSet<_> = wanted.iter().map(|file| &file.path).collect();
            self.sweep(target.lacking().filter(|file| !taken.contains(&file.path)));
            self.sweep_manifests();
        }
        let Target { pointer, manifest, denied, .. } = target;
        self.manifest = Some(manifest);
        let counts = watch.counts();
        let (downloaded_bytes, requests) = (counts.received, counts.requests);
        let (release, denied) = (pointer.release, Vec::from_iter(denied));
        Ok(Updated { release, installed, removed, denied, downloaded_bytes, requests })
    }

    /// Does `work` for this device's release. If that fails to download and the site has moved on,
    /// the release may have been pruned, and the work starts again with the new one.
    pub(crate) fn with_target<T>(
        &mut self,
        selection: &Selection,
        rehash: bool,
        watch: &Watch,
        work: impl Fn(&mut Self, Target) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.settle()?;
        let mut pointer = self.live_pointer(watch)?;
        loop {
            let Release { sequence, version, min_app_version, .. } = pointer.release.clone();
            if let Some(needed) = min_app_version.filter(|_| !self.app_can_load(&pointer.release)) {
                let found = self.config.app_version.clone();
                return Err(Error::AppTooOld { version, needed, found });
            }
            let outcome = self.manifest_of(&pointer.release, watch).and_then(|manifest| {
                self.despite_denials(watch, |client, closed| {
                    let wish = Wish { selection, variants: &client.chosen, closed, rehash };
                    let target = client.target(pointer.clone(), manifest.clone(), wish, watch)?;
                    work(client, target)
                })
            });
            pointer = match outcome {
                Err(error @ (Error::Damaged { .. } | Error::Undelivered { .. })) => {
                    let next = self.live_pointer(watch).ok();
                    next.filter(|next| next.release.sequence > sequence).ok_or(error)?
                }
                Err(Error::Io(_)) if matches!(self.restore(), Ok(true)) => pointer,
                outcome => return outcome,
            };
            watch.count(|counts| counts.total = counts.done);
        }
    }

    pub(crate) fn target(
        &self,
        pointer: Pointer,
        manifest: Arc<ReleaseManifest>,
        Wish { selection, variants, closed, rehash }: Wish,
        watch: &Watch,
    ) -> Result<Target, Error> {
        let lost = self.out_of_reach(&manifest, closed, rehash, watch)?;
        let state = lock(&self.state);
        let position = |name: &BundleName| manifest.position(name.as_str());
        let name = |at: usize| &manifest.bundles[at].name;
        let (mut roots, mut asked) = (selection.roots(&manifest)?, selection.named(&manifest)?);
        roots.extend(state.bundles.iter().filter_map(position));
        asked.extend(state.asked.iter().filter_map(position));
        let variants =
            Choices::from_iter(state.variants.clone().into_iter().chain(variants.clone()));
        let ours: Vec<AssetPath> = state.files.keys().cloned().collect();
        drop(state);

        let without = |lost: &BTreeSet<BundleName>| {
            let view = View::new(&manifest, &variants, lost);
            let roots = view.resolve(roots.iter().copied()).into_iter();
            selection::reached(&view.dependencies(), roots.filter(|&at| !lost.contains(name(at))))
        };
        let (mut bundles, mut denied) = (without(&BTreeSet::new()), BTreeSet::new());
        if !lost.is_empty() {
            denied
                .extend(bundles.iter().map(|&at| name(at).clone()).filter(|it| lost.contains(it)));
            bundles = without(&lost);
        }
        let asked = View::new(&manifest, &variants, &BTreeSet::new()).resolve(asked);
        let asked = asked.into_iter().map(|at| name(at).clone()).collect();
        let wanted = files_of(&manifest, &bundles);
        let mut survey = self.survey(&manifest.routes, &wanted, &ours, rehash, watch)?;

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
        Ok(Target { pointer, manifest, bundles, asked, denied, variants, survey, removals })
    }

    pub(crate) fn manifest_of(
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
        let no_chains = Routes::default();
        let stager = self.stager(&no_chains, local, watch);
        stager.stage(&release.manifest, layout::manifest(digest), "the manifest", None)?;
        bundlefarm_system::rename(stager.staged(&release.manifest), self.manifest_file(digest))?;
        self.read_manifest(digest)?.ok_or(Error::NotInstalled)
    }
}
