//! Deletes from a site what nobody needs any more.
//!
//! It marks what the kept releases need, and sweeps the site in batches. Each batch is announced in
//! a [hold](super::holds), and the marks are brought up to date before it goes. No pointer is
//! written, so it needs no key, and a kill leaves only more to delete.

mod needed;

use std::io;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant, SystemTime};

use bundlefarm_model::Digest;
use needed::Needed;
use serde::Serialize;

use super::holds::{Hold, Seen, Side};
use super::{Entry, PublishError, Site, engine};
use crate::{Track, layout};

/// What S3 deletes in one request.
const BATCH: usize = 1000;
/// A batch that is not on its way by then is announced anew, so that it ends within its lifetime.
const TIME_TO_START: Duration = Duration::from_secs(10);
const TRIES_TO_START: usize = 5;

pub struct Prune<'a> {
    pub site: &'a dyn Site,
    /// Of each track's latest contents, counted from the live one.
    pub keep: NonZeroUsize,
    /// No younger object goes, and no release that was live within this time.
    pub older_than: Duration,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    pub deleted: Amount,
    /// What a kept release needs.
    pub kept: Amount,
    /// What nothing needs, and is too young to go.
    pub too_young: Amount,
    pub tracks: Vec<KeptReleases>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    pub objects: u64,
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct KeptReleases {
    #[serde(flatten)]
    pub track: Track,
    /// Their numbers, newest first.
    pub releases: Vec<u64>,
}

impl Amount {
    fn add(&mut self, entry: &Entry) {
        self.objects += 1;
        self.bytes += entry.size;
    }
}

/// A folder, and which of its keys a publisher wrote. Anything else there is left alone.
type Pass = (&'static str, fn(&str) -> bool);

/// What lists other objects goes before them, so that a kill leaves no release that only seems whole.
const PASSES: [Pass; 8] = [
    ("manifests", |key| is_hashed(key, ".json")),
    (engine::CHUNKS, engine::is_chunk_listing),
    (engine::CHUNKS, |key| key.matches('/').count() == 3 && !is_draft(key)),
    (engine::NAMED, |key| key.matches('/').count() >= 3 && !is_draft(key)),
    ("patches", is_patch),
    ("files", |key| is_hashed(key, "")),
    (layout::GUARDED, |key| {
        layout::guard_of(key).is_some_and(|(_, key)| is_patch(key) || is_hashed(key, ""))
    }),
    ("history", |key| is_hashed(key, ".json")),
];

fn is_hashed(key: &str, ending: &str) -> bool {
    let name = key.split_once('/').and_then(|(_, name)| name.strip_suffix(ending));
    name.is_some_and(|name| name.parse::<Digest>().is_ok())
}

fn is_patch(key: &str) -> bool {
    is_hashed(key, ".zst") || is_hashed(key, ".delta")
}

fn is_draft(key: &str) -> bool {
    key.contains("/.")
}

impl Prune<'_> {
    pub const OLDER_THAN: Duration = Duration::from_secs(7 * 24 * 3600);

    /// `progress` is called after each batch.
    pub fn run(&self, progress: &dyn Fn(&Pruned)) -> Result<Pruned, PublishError> {
        let now = SystemTime::now();
        // With no age, no clock has a say.
        let cutoff = (!self.older_than.is_zero())
            .then(|| now.checked_sub(self.older_than).unwrap_or(SystemTime::UNIX_EPOCH));
        let mut needed = Needed::new(self.site, self.keep, cutoff);
        needed.refresh(&Seen::among(self.site.entries(layout::HOLDS)?, now))?;
        if needed.is_empty() {
            return Err(PublishError::NoSite);
        }
        let mut sweep = Sweep { prune: self, needed, batch: Vec::new(), done: Pruned::default() };
        for (folder, is_ours) in PASSES {
            let walked = self.site.walk(folder, &mut |entry| {
                if !is_ours(&entry.key) {
                    return Ok(());
                }
                if sweep.needed.has(&entry.key) {
                    sweep.done.kept.add(&entry);
                } else if cutoff.is_some_and(|cutoff| entry.modified > cutoff) {
                    sweep.done.too_young.add(&entry);
                } else {
                    sweep.batch.push(entry);
                }
                if sweep.batch.len() == BATCH {
                    sweep.delete_batch().map_err(io::Error::other)?;
                    progress(&sweep.done);
                }
                Ok(())
            });
            walked.map_err(|error| error.downcast().unwrap_or_else(PublishError::Io))?;
            sweep.delete_batch()?;
        }
        Ok(Pruned { tracks: sweep.needed.into_tracks(), ..sweep.done })
    }
}

struct Sweep<'a> {
    prune: &'a Prune<'a>,
    needed: Needed<'a>,
    batch: Vec<Entry>,
    done: Pruned,
}

impl Sweep<'_> {
    fn delete_batch(&mut self) -> Result<(), PublishError> {
        let (site, batch) = (self.prune.site, std::mem::take(&mut self.batch));
        let mut keys: Vec<_> = batch.iter().map(|entry| entry.key.clone()).collect();
        let mut tries = 0..TRIES_TO_START;
        while !self.prune.dry_run && !keys.is_empty() {
            tries.next().ok_or(PublishError::TooSlowToPrune)?;
            // Not an `Instant` alone, which stands still while a machine sleeps.
            let (started, started_at) = (Instant::now(), SystemTime::now());
            let hold = Hold::write(site, Side::Prune, &keys)?;
            let others = hold.others()?;
            self.needed.refresh(&others)?;
            keys.retain(|key| !self.needed.has(key));
            if started.elapsed().max(started_at.elapsed().unwrap_or_default()) < TIME_TO_START {
                keys.extend(others.into_iter().filter(|it| it.left.is_zero()).map(|it| it.key));
                site.remove(&std::mem::take(&mut keys))?;
            }
        }
        for entry in &batch {
            let Pruned { kept, deleted, .. } = &mut self.done;
            if self.needed.has(&entry.key) { kept } else { deleted }.add(entry);
        }
        Ok(())
    }
}
