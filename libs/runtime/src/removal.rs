//! Gives bundles back, with no network.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bundlefarm_model::{BundleName, Delivery};
use bundlefarm_release::ReleaseManifest;
use bundlefarm_release::durable::if_present;
use bundlefarm_release::parallel::lock;

use crate::journal::Journal;
use crate::selection::reached;
use crate::state::State;
use crate::{Client, Error, Selection};

/// What a removal did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Removed {
    /// Sorted, with the dependencies that went too.
    pub bundles: Vec<BundleName>,
    pub freed_bytes: u64,
}

impl Client {
    /// Removes the selected bundles, and the on-demand ones that were taken only because those
    /// need them. Updates no longer bring them. A bundle that the player lacks is no error.
    pub fn remove(&mut self, selection: &Selection) -> Result<Removed, Error> {
        let manifest = self.manifest_of_files()?;
        let leaving = self.leaving(&manifest, selection)?;
        // Or installing a release that waits would bring them back.
        let waiting = if_present(fs_err::read(self.folder.downloaded_file()))?;
        if let Some(mut waiting) = waiting.and_then(|it| serde_json::from_slice::<State>(&it).ok())
        {
            waiting.forget(&leaving);
            self.folder.write(&self.folder.downloaded_file(), &waiting)?;
        }

        let mut state = lock(&self.state);
        self.folder.fold_additions(&state)?;
        let mut journal = Journal { state: state.clone(), ..Journal::default() };
        journal.state.forget(&leaving);
        let bundles = leaving.intersection(&state.bundles).cloned().collect();
        let (gone, kept): (Vec<_>, Vec<_>) =
            manifest.bundles.iter().partition(|bundle| leaving.contains(&bundle.name));
        let mut freed_bytes = 0;
        for file in gone.iter().flat_map(|bundle| &bundle.files) {
            if journal.state.files.remove(&file.path).is_some() {
                journal.removals.push(file.path.clone());
                freed_bytes += file.payload.size;
            }
        }
        let committed = journal.commit(&self.folder).map(|next| *state = next);
        drop(state);
        if let Err(error) = committed {
            // The error may have come after the commit.
            let _ = self.reread();
            return Err(error.into());
        }
        self.sweep(kept.iter().flat_map(|bundle| &bundle.files));
        Ok(Removed { bundles, freed_bytes })
    }

    /// The bundles that [`Self::remove`] would take, for a game that must first unload them.
    pub fn would_remove(&mut self, selection: &Selection) -> Result<Vec<BundleName>, Error> {
        let manifest = self.manifest_of_files()?;
        let (leaving, state) = (self.leaving(&manifest, selection)?, lock(&self.state));
        Ok(leaving.intersection(&state.bundles).cloned().collect())
    }

    /// The game may have been launched on the app's own content, but the files are the release's.
    fn manifest_of_files(&mut self) -> Result<Arc<ReleaseManifest>, Error> {
        self.settle()?;
        let manifest = match self.release() {
            Some(release) => self.read_manifest(release.manifest.blake3)?,
            None => self.manifest.clone(),
        };
        manifest.ok_or(Error::NotInstalled)
    }

    fn leaving(
        &self,
        manifest: &ReleaseManifest,
        selection: &Selection,
    ) -> Result<BTreeSet<BundleName>, Error> {
        let (view, bundles) = (self.view(manifest), &manifest.bundles);
        let (edges, state) = (view.dependencies(), lock(&self.state));
        let mut named = BTreeSet::from_iter(selection.roots(manifest)?);
        named.extend(view.resolve(named.clone()));
        if let Some(&at) = named.iter().find(|&&at| bundles[at].delivery == Delivery::Install) {
            return Err(Error::Required { bundle: bundles[at].name.clone(), by: None });
        }
        let candidates: HashSet<_> = reached(&edges, named.iter().copied()).into_iter().collect();
        let stands_alone = |at: usize| {
            bundles[at].delivery != Delivery::OnDemand || state.asked.contains(&bundles[at].name)
        };
        let stays = |&at: &usize| {
            let is_held = state.bundles.contains(&bundles[at].name);
            is_held && !named.contains(&at) && (!candidates.contains(&at) || stands_alone(at))
        };
        let kept = reached(&edges, (0..bundles.len()).filter(stays));
        for &user in kept.iter().filter(|user| !named.contains(user)) {
            if let Some(&at) = edges[user].iter().find(|at| named.contains(at)) {
                let (bundle, by) = (bundles[at].name.clone(), Some(bundles[user].name.clone()));
                return Err(Error::Required { bundle, by });
            }
        }
        let kept = HashSet::from_iter(kept);
        Ok(candidates.difference(&kept).map(|&at| bundles[at].name.clone()).collect())
    }
}
