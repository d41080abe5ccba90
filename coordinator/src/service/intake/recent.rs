//! A memory of the last few submissions, so that they need not be decoded or planned again.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bundlefarm_model::{Digest, ProjectId};

use super::snapshot::SegmentSource;
use crate::domain::intake::{PlanInputs, Planned};

/// In bytes of segments. With their graphs and schedules they take about four times as much.
const REMEMBERED_BYTES: usize = 64 << 20;
const REMEMBERED_SUBMISSIONS: usize = 16;

/// The newest first.
#[derive(Default)]
pub struct RecentPlans(Mutex<VecDeque<Arc<Planned>>>);

impl RecentPlans {
    fn all(&self) -> MutexGuard<'_, VecDeque<Arc<Planned>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn find(&self, inputs: &PlanInputs) -> Option<Arc<Planned>> {
        self.all().iter().find(|planned| planned.inputs == *inputs).cloned()
    }

    pub(super) fn segments(&self, project: ProjectId) -> HashMap<Digest, SegmentSource> {
        let mut found = HashMap::new();
        for planned in self.all().iter().filter(|planned| planned.inputs.project == project) {
            for (at, segment) in planned.segments.iter().enumerate() {
                found.insert(segment.digest, SegmentSource::Earlier(planned.clone(), at));
            }
        }
        found
    }

    /// It takes the place of its project's last submission for the same platform.
    pub(super) fn remember(&self, new: Arc<Planned>) {
        let mut all = self.all();
        let is_replaced = |old: &Arc<Planned>| {
            (old.inputs.project, &old.platform) == (new.inputs.project, &new.platform)
                && old.schedule.is_early_step == new.schedule.is_early_step
        };
        let (mut forgotten, others): (Vec<_>, Vec<_>) = all.drain(..).partition(is_replaced);
        let mut room = REMEMBERED_BYTES;
        for planned in std::iter::once(new).chain(others) {
            match room
                .checked_sub(planned.encoded_bytes())
                .filter(|_| all.len() < REMEMBERED_SUBMISSIONS)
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
