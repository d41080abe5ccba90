//! The starts of builders, and which of them a reader wants to see.

use bundlefarm_model::{BuilderName, LaunchOutcome, TaskKind, WorkerName};

use crate::domain::ids::LaunchId;

/// Without its log.
#[derive(Debug, Clone)]
pub struct LaunchRecord {
    pub id: LaunchId,
    pub builder: BuilderName,
    pub kind: TaskKind,
    pub worker: WorkerName,
    /// `None` while it runs.
    pub outcome: Option<LaunchOutcome>,
    pub warm: Option<bool>,
    /// RFC 3339.
    pub started_at: String,
    pub seconds: f64,
    /// Those of the build that was asked about.
    pub bundles: Vec<String>,
    /// Those of them that failed in that build, if the launch ran for it.
    pub failed_bundles: Vec<String>,
    /// It made an output that the build has.
    pub is_used: bool,
}

pub struct LogPiece {
    /// The bytes before it, with those that are left out.
    pub start: u64,
    pub text: String,
    /// It stays when the middle of a long log is dropped.
    pub is_kept: bool,
}

/// One that runs, else the one that a bundle finally failed in, else one whose output was used.
/// `launches` are oldest first.
pub fn most_telling<'a>(
    launches: &'a [LaunchRecord],
    bundle: Option<&str>,
) -> Option<&'a LaunchRecord> {
    let failed = || launches.iter().flat_map(|it| &it.failed_bundles).map(String::as_str).min();
    let last_try =
        |name: &str| launches.iter().rfind(|it| it.failed_bundles.iter().any(|own| own == name));
    let running = launches.iter().find(|it| it.outcome.is_none());
    (running.or_else(|| last_try(bundle.or_else(failed)?)))
        .or_else(|| launches.iter().find(|it| it.is_used))
        .or(launches.last())
}
