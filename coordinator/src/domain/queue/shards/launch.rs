//! One start of a builder's command: what it is given, and how it ended.

use std::collections::HashMap;
use std::time::Duration;

use bundlefarm_model::{Digest, LaunchOutcome, TaskKind};

use super::batch::Batch;
use super::situation::OpenTask;
use crate::domain::ids::LaunchId;

/// A verification that finds a difference starts the builder about this often to explain it.
const MOST_STARTS: u32 = 20;

/// Values by the names of their variables.
pub type Secrets = HashMap<String, String>;

#[derive(Clone)]
pub struct Launch {
    pub id: LaunchId,
    /// Alike for launches that can share an import cache.
    pub workspace: String,
    pub unkeyed: Digest,
    pub support: Option<Digest>,
    /// It may start from what earlier launches left in the kept folders.
    pub may_be_warm: bool,
    /// Changes when the kept folders of such a workspace are found stale.
    pub generation: u32,
    pub settings: Option<Vec<u8>>,
    pub host: Option<Vec<u8>>,
    pub secrets: Secrets,
    /// An action to build along with a verification, only to change its company.
    pub companion: Option<Vec<u8>>,
}

/// Without the secrets.
impl std::fmt::Debug for Launch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Launch").field("id", &self.id).finish_non_exhaustive()
    }
}

/// What the database knows of a launch that it has just recorded.
pub struct StartedLaunch {
    pub id: LaunchId,
    /// As its worker states it.
    pub deadline_seconds: Option<i32>,
    pub generation: Option<i32>,
    /// One of its actions has had an output that was found stale.
    pub was_stale: bool,
}

#[derive(Debug, Clone)]
pub struct LaunchReport {
    pub id: LaunchId,
    pub outcome: LaunchOutcome,
    pub warm: bool,
    /// Its results came of empty kept folders and, for a verification, of keyed and support files alone.
    pub cold: bool,
    pub seconds: f64,
    /// Seconds from its first output to its last.
    pub spread: f64,
    /// What it has not sent in pieces.
    pub log: String,
    /// By bundle name, as far as the builder reported them.
    pub bundle_seconds: HashMap<String, f64>,
}

impl Batch {
    /// A verification of just the tasks that were first built together needs one more action.
    pub fn needs_companion(&self, chosen: &[&OpenTask]) -> bool {
        let Some(first) = chosen.first() else { return false };
        let keeps_its_company = first.first_company == Some(chosen.len() as i32)
            && chosen.iter().all(|task| task.first_launch == first.first_launch);
        // Its first build saw every file. Only alone can it show that it read none of a companion's.
        let goes_alone = chosen.len() == 1 && self.support != Some(self.unkeyed);
        keeps_its_company && !goes_alone && first.max_company.is_none()
    }

    /// The time that the builder may take.
    pub fn allowance(&self, started: &StartedLaunch, kind: TaskKind) -> Duration {
        let seconds = self.deadline_seconds.or(started.deadline_seconds).unwrap_or(0);
        let starts = if kind == TaskKind::Verify { MOST_STARTS } else { 1 };
        Duration::from_secs(seconds.unsigned_abs().into()) * starts
    }

    pub fn launch(
        &self,
        started: &StartedLaunch,
        kind: TaskKind,
        secrets: Secrets,
        companion: Option<Vec<u8>>,
    ) -> Launch {
        Launch {
            id: started.id,
            workspace: self.workspace.clone(),
            unkeyed: self.unkeyed,
            support: self.support,
            may_be_warm: match kind {
                TaskKind::Verify => self.verify_warm,
                // What replaces a stale output is made cold, so that it cannot be stale in turn.
                TaskKind::Build => !started.was_stale,
            },
            generation: started.generation.unwrap_or(0).unsigned_abs(),
            settings: self.settings.clone(),
            host: self.host.clone(),
            secrets,
            companion,
        }
    }
}
