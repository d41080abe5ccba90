//! A new build's rows: which are cache hits, which wait for others, and which are to be verified.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use bundlefarm_model::{BuildId, BundleState, Digest, Platform, ProjectId, VerifyMode};
use bundlefarm_release::gate::BuildFacts;

use crate::domain::ids::{ActionId, LayoutId, RunId, SnapshotId};
use crate::domain::intake::{BuilderUse, Labels};

pub struct NewBuild<'a> {
    pub project: ProjectId,
    pub platform: &'a Platform,
    pub snapshot: SnapshotId,
    pub rules_digest: Digest,
    pub partial: bool,
    /// It makes no bundles, and so has no place in their history.
    pub is_early_step: bool,
    pub priority: i32,
    pub notes: &'a [String],
    pub facts: &'a BuildFacts,
    pub verify: VerifyMode,
    pub labels: Labels,
    pub rows: Vec<NewRow>,
    pub builders: &'a [BuilderUse],
    /// The pages of its catalog's outline. Empty if it has no catalog.
    pub catalog: &'a [(Digest, Vec<u8>)],
}

pub struct NewRow {
    pub layout: LayoutId,
    pub action: ActionId,
    pub slot: i32,
    pub level: i32,
    pub cost: u64,
    /// Positions in the same build.
    pub waits_for: Vec<usize>,
}

/// What a build wants made.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub rows: &'a [NewRow],
    pub builders: &'a [BuilderUse],
    pub verify: VerifyMode,
}

#[derive(Clone, Copy)]
pub struct CacheHit {
    pub run: RunId,
    pub is_verified: bool,
}

/// A row as it enters the queue.
pub struct QueuedRow<'a> {
    pub new: &'a NewRow,
    pub position: i32,
    pub cached_run: Option<RunId>,
    pub verify: bool,
    /// How many rows it waits for, and the positions that wait for it.
    pub blockers: i32,
    pub dependants: Vec<usize>,
    /// The bytes of input along the longest chain of rows that starts with this one.
    pub path_cost: u64,
}

impl QueuedRow<'_> {
    pub fn state(&self) -> BundleState {
        match (self.cached_run, self.blockers) {
            (Some(_), _) => BundleState::Built,
            (None, 0) => BundleState::Ready,
            (None, _) => BundleState::Waiting,
        }
    }

    pub fn needs_a_task(&self) -> bool {
        self.cached_run.is_none() || self.verify
    }
}

impl<'a> Rows<'a> {
    pub fn against_cache(
        self,
        build: BuildId,
        cache: &HashMap<ActionId, CacheHit>,
    ) -> Vec<QueuedRow<'a>> {
        let row = |(position, new): (i32, &'a NewRow)| {
            let hit = cache.get(&new.action);
            let verify = match self.verify {
                VerifyMode::Changed => !hit.is_some_and(|hit| hit.is_verified),
                VerifyMode::All => true,
                VerifyMode::Off | VerifyMode::Sample(_) => false,
            };
            QueuedRow {
                new,
                position,
                cached_run: hit.map(|hit| hit.run),
                verify,
                blockers: 0,
                dependants: Vec::new(),
                path_cost: new.cost,
            }
        };
        let mut rows: Vec<_> = (0..).zip(self.rows).map(row).collect();
        let mut users_first: Vec<_> = self.rows.iter().enumerate().collect();
        users_first.sort_by_key(|(_, new)| Reverse(new.level));
        for (position, new) in users_first {
            for &dependency in &new.waits_for {
                if rows[position].cached_run.is_none() && rows[dependency].cached_run.is_none() {
                    rows[position].blockers += 1;
                    rows[dependency].dependants.push(position);
                    let through =
                        rows[position].path_cost.saturating_add(self.rows[dependency].cost);
                    rows[dependency].path_cost = rows[dependency].path_cost.max(through);
                }
            }
        }
        if let VerifyMode::Sample(percent) = self.verify {
            sample(&mut rows, percent, build);
        }
        rows
    }
}

/// Each build draws other actions, so that over time all are checked.
fn sample(rows: &mut [QueuedRow<'_>], percent: u8, build: BuildId) {
    let lot = |action: ActionId| Digest::of(&[build.0, action.0].map(i64::to_le_bytes).concat());
    let lots: BTreeSet<_> = rows.iter().map(|row| lot(row.new.action)).collect();
    let drawn = (lots.len() * usize::from(percent)).div_ceil(100);
    let last = lots.into_iter().take(drawn).next_back();
    rows.iter_mut().for_each(|row| row.verify = Some(lot(row.new.action)) <= last);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each waits for the one before.
    fn chain(length: usize) -> Vec<NewRow> {
        let row = |at: usize| NewRow {
            layout: LayoutId(at as i64),
            action: ActionId(at as i64),
            slot: 0,
            level: at as i32,
            cost: 10,
            waits_for: at.checked_sub(1).into_iter().collect(),
        };
        (0..length).map(row).collect()
    }

    #[test]
    fn a_cache_hit_holds_up_nothing_and_is_verified_once() {
        let (rows, hit) = (chain(5), |is_verified| CacheHit { run: RunId(1), is_verified });
        let cache = HashMap::from([(ActionId(0), hit(true)), (ActionId(1), hit(false))]);
        let wanted = Rows { rows: &rows, builders: &[], verify: VerifyMode::Changed };
        let queued = wanted.against_cache(BuildId(1), &cache);
        let seen = queued.iter().map(|row| (row.state().as_str(), row.verify, row.path_cost));
        assert_eq!(
            Vec::from_iter(seen),
            [
                ("built", false, 10),
                ("built", true, 10),
                ("ready", true, 30),
                ("waiting", true, 20),
                ("waiting", true, 10)
            ]
        );
    }

    #[test]
    fn a_sample_is_rounded_up_and_differs_between_builds() {
        let rows = chain(101);
        let drawn = |build| {
            let wanted = Rows { rows: &rows, builders: &[], verify: VerifyMode::Sample(10) };
            let queued = wanted.against_cache(BuildId(build), &HashMap::new());
            Vec::from_iter(queued.iter().filter(|row| row.verify).map(|row| row.position))
        };
        assert_eq!(drawn(1).len(), 11);
        assert_ne!(drawn(1), drawn(2));
    }
}
