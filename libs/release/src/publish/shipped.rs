//! Marks on the releases that are inside an app. Players start from those for as long as the app is
//! in a store, so every later release gets deltas from them, and pruning keeps them.

use std::cmp::Reverse;

use bundlefarm_model::{Digest, ProjectName};
use serde::{Deserialize, Serialize};

use super::holds::{Hold, keys_of};
use super::{PublishError, Site};
use crate::{Release, Track, layout};

/// It counts for every channel of the track's platform and line. It is not signed: no client reads
/// it, and a delta is right whichever file it starts from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shipped {
    pub project: ProjectName,
    /// The one whose release was marked.
    pub track: Track,
    pub release: Release,
}

impl Shipped {
    /// All of a site's, the newest release first.
    pub fn all(site: &dyn Site) -> Result<Vec<Self>, PublishError> {
        Self::under(site, layout::SHIPPED)
    }

    pub(super) fn of_track(
        site: &dyn Site,
        project: &ProjectName,
        track: &Track,
    ) -> Result<Vec<Self>, PublishError> {
        let mut marks = Self::under(site, &layout::shipped_marks(track))?;
        marks.retain(|mark| mark.project == *project);
        Ok(marks)
    }

    fn under(site: &dyn Site, folder: &str) -> Result<Vec<Self>, PublishError> {
        let mut marks: Vec<Self> = Vec::new();
        for key in site.list(folder)?.into_iter().filter(|key| is_mark(key)) {
            if let Some((bytes, _)) = site.read(&key)? {
                marks.push(serde_json::from_slice(&bytes).map_err(|_| PublishError::BadMark(key))?);
            }
        }
        marks.sort_by_key(|it| (Reverse((it.release.published_at, it.release.sequence)), it.key()));
        Ok(marks)
    }

    /// False if the content was marked already. The site must still have the release.
    pub fn add(&self, site: &dyn Site) -> Result<bool, PublishError> {
        let manifest = self.release.read_kept_manifest(site)?;
        let hold = Hold::take(site, &keys_of(&self.track, &self.release, &manifest))?;
        let files = manifest.files().map(|file| layout::file_of(&file.payload));
        let needed = files.chain([layout::manifest(self.release.manifest.blake3)]).collect();
        if let Some(key) = hold.missing(needed)?.pop() {
            return Err(PublishError::Damaged(key));
        }
        Ok(site.swap(&self.key(), None, &serde_json::to_vec(self)?)?)
    }

    /// False if the content was not marked.
    pub fn remove(&self, site: &dyn Site) -> Result<bool, PublishError> {
        let was_there = site.size(&self.key())?.is_some();
        site.remove(&[self.key()])?;
        Ok(was_there)
    }

    fn key(&self) -> String {
        format!("{}/{}.json", layout::shipped_marks(&self.track), self.release.content)
    }
}

fn is_mark(key: &str) -> bool {
    let name = key.rsplit('/').next().and_then(|name| name.strip_suffix(".json"));
    name.is_some_and(|name| name.parse::<Digest>().is_ok())
}
