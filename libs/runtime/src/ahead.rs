//! Downloads a staged release before it is live. Only a pointer ever makes the client install it.

use bundlefarm_release::durable::sync_folder;
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{Pointer, Staged, layout};

use crate::event::Watch;
use crate::mirrors::Fault;
use crate::update::{Wish, files_of};
use crate::{Client, Downloaded, Error, Observer, Selection};

/// What was fetched ahead outlasts this many releases that come in between.
const RELEASES_IN_BETWEEN: u64 = 3;

impl Client {
    /// Fetches and checks what an update to the staged release would, and changes nothing that the
    /// game reads. `None` if the site offers none that this app can load.
    pub fn fetch_ahead(
        &mut self,
        selection: &Selection,
        observer: &dyn Observer,
    ) -> Result<Option<Downloaded>, Error> {
        let watch = Watch::new(observer);
        self.settle()?;
        let Some(staged) = self.offered_ahead(&watch)? else { return Ok(None) };
        let manifest = self.manifest_of(&staged.release, &watch)?;
        sync_folder(&self.folder.manifests)?;
        let earlier = self.fetched_ahead();
        if earlier.as_ref() != Some(&staged) {
            self.folder.write(&self.folder.ahead_file(), &staged)?;
        }
        if earlier.is_some_and(|earlier| earlier.release.content != staged.release.content) {
            self.sweep(self.manifest.iter().flat_map(|installed| installed.files()));
        }
        let pointer = Pointer::new(staged.project, staged.track, staged.release);
        self.despite_denials(&watch, |client, closed| {
            let wish = Wish { selection, variants: &client.chosen, closed, rehash: false };
            let target = client.target(pointer.clone(), manifest.clone(), wish, &watch)?;
            let wanted = files_of(&manifest, &target.bundles);
            let missing = client.missing(&manifest.routes, &wanted, &target.survey, &watch);
            client.prepare(&missing, &target.removals)?;
            Ok(Some(Downloaded::of(target, &watch)))
        })
    }

    fn offered_ahead(&self, watch: &Watch) -> Result<Option<Staged>, Error> {
        let (track, keys) = (&self.config.track, &self.config.keys);
        let staged =
            self.mirrors.retry(&layout::staged(track), "the staged release", watch, |url| {
                let read = self.read_signed(url, watch, |bytes| Staged::verify(bytes, keys, track));
                let staged = read.map_err(Fault::if_optional)?;
                self.check_project(&staged.project, url).map(|()| staged)
            })?;
        let highest = lock(&self.state).highest(track);
        Ok(staged.filter(|it| it.prefetch && it.after >= highest && self.app_can_load(&it.release)))
    }

    /// The staged release whose downloads are to be kept.
    pub(crate) fn fetched_ahead(&self) -> Option<Staged> {
        let staged: Staged =
            serde_json::from_slice(&fs_err::read(self.folder.ahead_file()).ok()?).ok()?;
        let state = lock(&self.state);
        let is_installed =
            state.pointer.as_ref().is_some_and(|it| it.release.content == staged.release.content);
        let since = state.highest(&staged.track).saturating_sub(staged.after);
        (staged.track == self.config.track && !is_installed && since <= RELEASES_IN_BETWEEN)
            .then_some(staged)
    }
}
