//! Workers: their sessions, what they offer, and how an operator sees them.

mod launches;
mod setups;

use bundlefarm_model::{WorkerName, word_enum};
pub use launches::{LaunchRecord, LogPiece, most_telling};
pub use setups::Setups;

use super::error::FarmError;
use super::ids::SessionId;

pub struct Registration {
    pub name: WorkerName,
    /// The tools it has, such as `zip/1`.
    pub offers: Vec<String>,
    /// Shards that it works on at once.
    pub jobs: u32,
    pub builders: Vec<BuilderLimits>,
    pub protocol: u32,
}

pub struct BuilderLimits {
    pub name: String,
    /// Launches at once on the whole farm. The lowest that a live worker states holds.
    pub seats: Option<u32>,
    pub deadline_seconds: u32,
}

/// Only the newest under a name can do anything.
#[derive(Debug, Clone)]
pub struct Session {
    pub worker: WorkerName,
    pub number: SessionId,
}

impl Session {
    pub fn superseded(&self) -> FarmError {
        FarmError::Superseded(self.worker.to_string())
    }
}

/// A worker that asks for tasks, beside the others.
pub struct Claimant {
    pub name: WorkerName,
    pub offers: Vec<String>,
    pub draining: bool,
    pub offered_by_others: Vec<String>,
    /// Other live workers that can do some of what this one can.
    pub peers: u32,
}

word_enum!(WorkerState, "worker state", {
    Idle = "idle",
    Busy = "busy",
    /// It finishes what it holds, and takes nothing new.
    Draining = "draining",
    /// It cannot read or write, and offers nothing until it can.
    Sick = "sick",
    Gone = "gone",
});

#[derive(Debug)]
pub struct WorkerStatus {
    pub name: WorkerName,
    pub offers: Vec<String>,
    pub jobs: u32,
    pub is_live: bool,
    pub is_draining: bool,
    pub sickness: Option<String>,
    pub running_tasks: u32,
}

impl WorkerStatus {
    pub fn state(&self) -> WorkerState {
        match self {
            Self { is_live: false, .. } => WorkerState::Gone,
            Self { sickness: Some(_), .. } => WorkerState::Sick,
            Self { is_draining: true, .. } => WorkerState::Draining,
            Self { running_tasks: 0, .. } => WorkerState::Idle,
            _ => WorkerState::Busy,
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Revoked {
    pub runs: u64,
    /// Actions that are no longer cache hits.
    pub dropped: u64,
}
