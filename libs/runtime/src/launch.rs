//! For a game that keeps its bundles open: download now, and change them when it can.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bundlefarm_model::{BundleName, Delivery, Variant};
use bundlefarm_release::durable::{if_present, sync_folder};
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{Pointer, Release, ReleaseBundle, ReleaseManifest};
use fs_err as fs;

use crate::event::Watch;
use crate::state::State;
use crate::update::{Target, Wish, files_of};
use crate::variants::View;
use crate::{Client, Error, Event, Observer, Selection, selection};

/// A release that waits for [`Client::install_downloaded`].
#[derive(Debug, Clone)]
pub struct Downloaded {
    pub release: Release,
    pub manifest: Arc<ReleaseManifest>,
    /// What [`Client::variants`] and [`Client::denied`] give once it is installed.
    pub variants: Vec<Variant>,
    pub denied: Vec<BundleName>,
    /// Every response body, the pointer and the manifest too.
    pub downloaded_bytes: u64,
}

impl Downloaded {
    pub(crate) fn of(
        Target { pointer, manifest, variants, denied, .. }: Target,
        watch: &Watch,
    ) -> Self {
        Self {
            release: pointer.release,
            variants: View::new(&manifest, &variants, &denied).variants(),
            denied: denied.into_iter().collect(),
            manifest,
            downloaded_bytes: watch.counts().received,
        }
    }
}

impl Client {
    /// Fetches and checks all that [`Self::update`] would, and changes nothing that the game reads.
    pub fn download(
        &mut self,
        selection: &Selection,
        observer: &dyn Observer,
    ) -> Result<Downloaded, Error> {
        let watch = Watch::new(observer);
        self.with_target(selection, false, &watch, |client, target| {
            let wanted = files_of(&target.manifest, &target.bundles);
            if target.is_new_to(client) {
                client.sweep(target.lacking());
            }
            let missing = client.missing(&target.manifest.routes, &wanted, &target.survey, &watch);
            client.prepare(&missing, &target.removals)?;
            sync_folder(&client.folder.manifests)?;
            let mut waiting = State::default();
            target.record(&mut waiting, client);
            client.folder.write(&client.folder.downloaded_file(), &waiting)?;
            drop(missing);
            Ok(Downloaded::of(target, &watch))
        })
    }

    /// Of a release that is downloaded, and later than the installed one.
    pub(crate) fn waiting_pointer(&self) -> Option<Pointer> {
        let waiting: State =
            serde_json::from_slice(&fs::read(self.folder.downloaded_file()).ok()?).ok()?;
        let highest = lock(&self.state).highest(&self.config.track);
        let is_for_this_app = self.is_of_this_app(&waiting);
        waiting.pointer.filter(|it| is_for_this_app && it.release.sequence > highest)
    }

    /// Installs what [`Self::download`] fetched, in this run or an earlier one, with no network.
    /// `None` if nothing waits, or if it is no longer all that this app needs.
    pub fn install_downloaded(&mut self) -> Result<Option<Release>, Error> {
        let file = self.folder.downloaded_file();
        let Some(bytes) = if_present(fs::read(&file))? else { return Ok(None) };
        let installed = self.install_waiting(serde_json::from_slice(&bytes).unwrap_or_default());
        let installed = match installed {
            Err(Error::Cancelled) => None,
            other => other?,
        };
        fs::remove_file(file)?;
        Ok(installed)
    }

    fn install_waiting(&mut self, waiting: State) -> Result<Option<Release>, Error> {
        let is_for_this_app = self.is_of_this_app(&waiting);
        let Some(pointer) = waiting.pointer.filter(|_| is_for_this_app) else { return Ok(None) };
        let is_stale = pointer.release.sequence < lock(&self.state).highest(&pointer.track);
        let manifest = self.read_manifest(pointer.release.manifest.blake3)?;
        let Some(manifest) = manifest.filter(|_| !is_stale) else { return Ok(None) };
        let bundles = waiting.bundles.iter().map(ToString::to_string).collect();
        let selection = Selection { bundles, ..Selection::NOTHING };
        let denied = waiting.denied.iter().filter_map(|name| manifest.bundle(name.as_str()));
        let closed = denied.filter_map(|bundle| bundle.guard().cloned()).collect();
        let install = |client: &mut Self| {
            let offline = Offline::default();
            let watch = Watch::new(&offline);
            let wish = Wish {
                selection: &selection,
                variants: &waiting.variants,
                closed: &closed,
                rehash: false,
            };
            let mut target = client.target(pointer.clone(), manifest.clone(), wish, &watch)?;
            target.asked.clone_from(&waiting.asked);
            target.denied.extend(waiting.denied.iter().cloned());
            Ok(Some(client.reach(target, &watch)?.release))
        };
        match install(self) {
            // A bundle that was taken since the download has changed too, and must be taken again.
            Err(Error::Cancelled) => {
                lock(&self.state).bundles.retain(|name| {
                    waiting.bundles.contains(name)
                        || waiting.denied.contains(name)
                        || manifest.position(name.as_str()).is_none()
                });
                install(self)
            }
            outcome => outcome,
        }
    }

    /// Chooses what a game starts on, with no network: a downloaded release, else the installed
    /// one. `None` means the app's own content. That is chosen if the release was installed by
    /// another version of the app, or lacks a bundle that the game may need in order to update.
    pub fn launch(&mut self) -> Result<Option<Release>, Error> {
        // One that cannot be installed must not keep the game from starting.
        let _ = self.install_downloaded();
        let fits = self.is_of_this_app(&lock(&self.state));
        if fits && self.has(&Selection::up_to(Delivery::Install))? {
            return Ok(self.release());
        }
        self.manifest = self.shipped.clone();
        Ok(None)
    }

    /// The bundles that are on this device with their checked files, each after its dependencies,
    /// except that variants which the player has not chosen come first.
    pub fn present(&self) -> Result<Vec<(&ReleaseBundle, Vec<PathBuf>)>, Error> {
        let Some(manifest) = &self.manifest else { return Ok(Vec::new()) };
        let view = self.view(manifest);
        let mut order = selection::reached(&view.dependencies(), 0..manifest.bundles.len());
        // For an engine in which a later mount hides an earlier one.
        order.sort_by_key(|&index| view.ranks[index]);
        let survey = self.survey(
            &manifest.routes,
            &files_of(manifest, &order),
            &[],
            false,
            &Watch::new(&()),
        )?;
        let located =
            order.into_iter().map(|index| &manifest.bundles[index]).filter_map(|bundle| {
                Some((
                    bundle,
                    bundle.files.iter().map(|file| survey.locate(file)).collect::<Option<_>>()?,
                ))
            });
        Ok(located.collect())
    }

    fn is_of_this_app(&self, state: &State) -> bool {
        state.app == self.app
            && state.pointer.as_ref().is_some_and(|it| it.track == self.config.track)
    }
}

/// Stops a job at its first download.
#[derive(Default)]
struct Offline(AtomicBool);

impl Observer for Offline {
    fn event(&self, event: Event) {
        self.0.fetch_or(matches!(event, Event::Downloading { .. }), Ordering::Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
