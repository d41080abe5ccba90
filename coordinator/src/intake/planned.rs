//! What follows from a submission alone, and a memory of the last few.
//!
//! No row's id or state is remembered, so nothing here can go stale.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bundlefarm_model::{Digest, Graph, Platform, ProjectId, Rules};

use super::builders::{self, Machines};
use super::schedule::{Schedule, Selection};
use super::segments::{self, Origin, Segment};
use crate::error::Result;

/// In bytes of segments. With their graphs and schedules they take about four times as much.
const REMEMBERED_BYTES: usize = 64 << 20;
const REMEMBERED_SUBMISSIONS: usize = 16;

/// Everything that a [`Planned`] depends on.
#[derive(PartialEq)]
pub(super) struct Request {
    pub project: ProjectId,
    pub snapshot: Digest,
    pub rules: Digest,
    pub accepts_commands: bool,
    pub selection: Selection,
    pub machines: Machines,
}

pub(super) struct Planned {
    pub request: Request,
    pub platform: Platform,
    pub graph: Graph,
    pub segments: Vec<Segment>,
    pub schedule: Schedule,
}

impl Planned {
    /// Blocks.
    pub(super) fn new(
        request: Request,
        rules_json: &[u8],
        origins: Vec<(Digest, Origin)>,
    ) -> Result<Self> {
        let rules = read_rules(rules_json, request.accepts_commands)?;
        let (graph, segments) = segments::join(origins)?;
        let schedule = Schedule::new(&graph, &rules, &request.selection, &request.machines)?;
        Ok(Self { request, platform: rules.platform, graph, segments, schedule })
    }

    fn weight(&self) -> usize {
        let segments = self.segments.iter().map(|segment| segment.body.len());
        segments.sum::<usize>().max(self.schedule.encoded_bytes())
    }
}

pub(super) fn read_rules(json: &[u8], accepts_commands: bool) -> Result<Rules> {
    let mut rules = serde_json::from_slice(json)?;
    if !accepts_commands {
        builders::refuse_commands(&mut rules);
    }
    Ok(rules)
}

/// The newest first.
#[derive(Default)]
pub(crate) struct Recent(Mutex<VecDeque<Arc<Planned>>>);

impl Recent {
    fn all(&self) -> MutexGuard<'_, VecDeque<Arc<Planned>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn find(&self, request: &Request) -> Option<Arc<Planned>> {
        self.all().iter().find(|planned| planned.request == *request).cloned()
    }

    pub(super) fn segments(&self, project: ProjectId) -> HashMap<Digest, Origin> {
        let mut found = HashMap::new();
        for planned in self.all().iter().filter(|planned| planned.request.project == project) {
            for (at, segment) in planned.segments.iter().enumerate() {
                found.insert(segment.digest, Origin::Earlier(planned.clone(), at));
            }
        }
        found
    }

    /// It takes the place of its project's last submission for the same platform.
    pub(super) fn remember(&self, new: Arc<Planned>) {
        let mut all = self.all();
        let is_replaced = |old: &Arc<Planned>| {
            (old.request.project, &old.platform) == (new.request.project, &new.platform)
        };
        let (mut forgotten, others): (Vec<_>, Vec<_>) = all.drain(..).partition(is_replaced);
        let mut room = REMEMBERED_BYTES;
        for planned in std::iter::once(new).chain(others) {
            match room.checked_sub(planned.weight()).filter(|_| all.len() < REMEMBERED_SUBMISSIONS)
            {
                Some(left) => {
                    room = left;
                    all.push_back(planned);
                }
                None => forgotten.push(planned),
            }
        }
        // Freeing a graph takes as long as copying it.
        tokio::task::spawn_blocking(move || drop(forgotten));
    }
}
