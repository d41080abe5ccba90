//! Going on without the guarded bundles that a site will not give this player.

use std::collections::BTreeSet;

use bundlefarm_model::{BundleName, Guard};
use bundlefarm_release::ReleaseManifest;
use bundlefarm_release::parallel::lock;

use crate::event::Watch;
use crate::update::files_of;
use crate::{Client, Error, Event, selection};

impl Client {
    /// The bundles that the last update wanted and had to leave out, since the site refused them or
    /// one that they need. Updates ask again for those that the player had, until they are removed.
    pub fn denied(&self) -> Vec<BundleName> {
        lock(&self.state).denied.iter().cloned().collect()
    }

    /// Does `work` again, with one more guard to do without, each time that a site refuses one.
    pub(crate) fn despite_denials<T>(
        &mut self,
        watch: &Watch,
        work: impl Fn(&mut Self, &BTreeSet<Guard>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut closed = BTreeSet::new();
        loop {
            match work(self, &closed) {
                Err(Error::Denied { guard, status, .. }) if closed.insert(guard.clone()) => {
                    watch.tell(Event::Denied { guard: guard.as_str(), status });
                    watch.count(|counts| counts.total = counts.done);
                }
                outcome => return outcome,
            }
        }
    }

    /// The bundles that would take a download from behind the `closed` guards, and their users.
    pub(crate) fn out_of_reach(
        &self,
        manifest: &ReleaseManifest,
        closed: &BTreeSet<Guard>,
        rehash: bool,
        watch: &Watch,
    ) -> Result<BTreeSet<BundleName>, Error> {
        if closed.is_empty() {
            return Ok(BTreeSet::new());
        }
        let is_closed =
            |at: &usize| manifest.bundles[*at].guard().is_some_and(|it| closed.contains(it));
        let mut lacking = Vec::from_iter((0..manifest.bundles.len()).filter(is_closed));
        let survey =
            self.survey(&manifest.routes, &files_of(manifest, &lacking), &[], rehash, watch)?;
        lacking
            .retain(|&at| manifest.bundles[at].files.iter().any(|it| survey.locate(it).is_none()));
        let users = selection::inverse(&selection::dependencies(manifest));
        let lost = selection::reached(&users, lacking).into_iter();
        Ok(lost.map(|at| manifest.bundles[at].name.clone()).collect())
    }
}
