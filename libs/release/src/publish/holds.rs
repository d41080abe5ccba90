//! How publishers and prunes keep out of each other's way, with no lock that a kill could leave.
//!
//! Each writes down the objects that it is about to count on, or to delete, and only then reads
//! what the other side has written. So at least one sees the other. A prune spares what is held. A
//! publisher waits for a deletion of its objects to end, and then looks whether they are there.

use std::collections::HashSet;
use std::io;
use std::time::{Duration, Instant, SystemTime};

use bundlefarm_model::Digest;

use super::transfer::LOOKUPS;
use super::{Entry, Site, engine};
use crate::{Release, ReleaseManifest, Track, layout, parallel, random_name};

/// Stands for an object in a set of millions. If two objects share one, both are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint([u8; 8]);

impl Fingerprint {
    /// Letter case is ignored, as some file systems do.
    pub fn of(key: &str) -> Self {
        let hash = Digest::of(key.to_lowercase().as_bytes());
        Self(std::array::from_fn(|index| hash.0[index]))
    }
}

/// Every object of a release.
pub(super) fn keys_of(track: &Track, release: &Release, manifest: &ReleaseManifest) -> Vec<String> {
    let mut keys = Vec::from_iter(hashed_keys(manifest));
    keys.extend(release.manifest.patches.iter().map(layout::patch));
    keys.push(layout::manifest(release.manifest.blake3));
    keys.extend(engine::keys(track, release, manifest));
    keys
}

/// The files and patches that a manifest lists.
pub(super) fn hashed_keys(manifest: &ReleaseManifest) -> impl Iterator<Item = String> {
    let patches = (manifest.payloads())
        .flat_map(|gives| gives.patches.iter().map(|patch| layout::patch_to(gives, patch)));
    manifest.files().map(|file| layout::file_of(&file.payload)).chain(patches)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Publish,
    Prune,
}

impl Side {
    /// After this, its writer counts as dead.
    pub fn lifetime(self) -> Duration {
        match self {
            Self::Publish => Duration::from_secs(6 * 3600),
            Self::Prune => Duration::from_secs(60),
        }
    }

    fn prefix(self) -> String {
        format!("{}/{}-", layout::HOLDS, if self == Self::Publish { "publish" } else { "prune" })
    }
}

/// A list of objects on the site. It is removed when dropped.
pub(super) struct Hold<'a> {
    site: &'a dyn Site,
    key: String,
}

/// Someone's hold, as a listing shows it.
pub(super) struct Seen {
    pub key: String,
    pub side: Side,
    /// Of its lifetime. Zero once that is over.
    pub left: Duration,
}

impl<'a> Hold<'a> {
    /// Once this returns, no prune deletes any of `keys`. One may have done so before.
    pub fn take(site: &'a dyn Site, keys: &[String]) -> io::Result<Self> {
        let hold = Self::write(site, Side::Publish, keys)?;
        let (others, listed) = (hold.others()?, Instant::now());
        for prune in others.iter().filter(|it| it.side == Side::Prune && !it.left.is_zero()) {
            let doomed = prune.read(site)?;
            let is_in_the_way = keys.iter().any(|key| doomed.contains(&Fingerprint::of(key)));
            while is_in_the_way && listed.elapsed() < prune.left && site.size(&prune.key)?.is_some()
            {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        Ok(hold)
    }

    pub fn write(site: &'a dyn Site, side: Side, keys: &[String]) -> io::Result<Self> {
        let hold = Self { site, key: format!("{}{}", side.prefix(), random_name()?) };
        let list: Vec<u8> = keys.iter().flat_map(|key| Fingerprint::of(key).0).collect();
        // The name is new, so only a repeat of this very write can have taken it.
        site.swap(&hold.key, None, &list)?;
        Ok(hold)
    }

    /// Their ages are by the site's clock, which has just dated this one.
    pub fn others(&self) -> io::Result<Vec<Seen>> {
        let mut entries = self.site.entries(layout::HOLDS)?;
        let own = entries.iter().position(|entry| entry.key == self.key);
        let unlisted = || io::Error::other(format!("the site does not list {}", self.key));
        let now = entries.swap_remove(own.ok_or_else(unlisted)?).modified;
        Ok(Seen::among(entries, now))
    }

    /// Those of `keys` that the site lacks.
    pub fn missing(&self, keys: Vec<String>) -> io::Result<Vec<String>> {
        let sizes = parallel::map(&keys, LOOKUPS, |key| self.site.size(key))?;
        Ok(keys.into_iter().zip(sizes).filter(|(_, size)| size.is_none()).map(|it| it.0).collect())
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        // If this fails, it lapses.
        let _ = self.site.remove(std::slice::from_ref(&self.key));
    }
}

impl Seen {
    pub fn among(entries: Vec<Entry>, now: SystemTime) -> Vec<Self> {
        let seen = |Entry { key, modified, .. }| {
            let side = [Side::Publish, Side::Prune]
                .into_iter()
                .find(|it| key.starts_with(&it.prefix()))?;
            let age = now.duration_since(modified).unwrap_or_default();
            Some(Self { key, side, left: side.lifetime().saturating_sub(age) })
        };
        entries.into_iter().filter_map(seen).collect()
    }

    pub fn read(&self, site: &dyn Site) -> io::Result<HashSet<Fingerprint>> {
        let list = site.read(&self.key)?.map(|(bytes, _)| bytes).unwrap_or_default();
        Ok(list.as_chunks().0.iter().copied().map(Fingerprint).collect())
    }
}
