//! What a client sends to start a build, and the limits on that.

use std::collections::BTreeMap;

use bundlefarm_model::{BuilderName, Digest, Host, ProjectId, VerifyMode};
use bytes::Bytes;

use super::GivenLabels;
use crate::domain::error::{FarmError, Result};
use crate::domain::ids::SnapshotId;

const MAX_SEGMENTS: usize = 500_000;
const MAX_RULES_BYTES: usize = 512 << 20;
const MAX_SNAPSHOT_BYTES: usize = 4000 << 20;
/// Submissions that start together can overshoot this by their number.
const MAX_QUEUED_BUILDS: i64 = 1000;

/// At its peak a submission takes this many times the bytes of its segments and rules: for the
/// graph, the plan, the actions and the statements that store them.
const PEAK_MEMORY_FACTOR: u64 = 12;
/// The packs that an upload's four streams are filling and storing.
const MAX_UPLOAD_MEMORY: u64 = 80 << 20;

/// The memory to set aside for planning and storing a submission.
pub fn memory_to_plan(snapshot_bytes: u64, rules_bytes: usize) -> u64 {
    snapshot_bytes.saturating_add(rules_bytes as u64).saturating_mul(PEAK_MEMORY_FACTOR)
}

/// What it still needs once its graph is stored, however long its sources take to come.
pub fn memory_to_upload(schedule_bytes: usize, source_bytes: u64) -> u64 {
    2 * schedule_bytes as u64 + source_bytes.min(MAX_UPLOAD_MEMORY)
}

/// All that a client says before the farm asks for what it lacks.
#[derive(Default)]
pub struct Submission {
    pub options: BuildOptions,
    /// In the order of their assets' paths.
    pub segments: Vec<Digest>,
    pub rules_json: Bytes,
    pub hosts: BTreeMap<BuilderName, Host>,
}

#[derive(Debug, Clone, Default)]
pub struct BuildOptions {
    pub project: String,
    /// Globs over bundle names.
    pub only: Vec<String>,
    /// As it was sent, since a retry must repeat it. Empty for the default.
    pub verify: String,
    pub allow_lfs_pointers: bool,
    /// Ask for every needed source, even those that the farm believes it has.
    pub resend_sources: bool,
    pub priority: i32,
    pub labels: GivenLabels,
    /// Of all its segments, encoded.
    pub snapshot_bytes: u64,
}

impl BuildOptions {
    pub fn verify_mode(&self) -> Result<VerifyMode> {
        match self.verify.as_str() {
            "" => Ok(VerifyMode::default()),
            mode => Ok(mode.parse()?),
        }
    }
}

/// What a build's row keeps of its submission.
pub struct StoredSubmission {
    pub project: String,
    pub project_id: ProjectId,
    pub snapshot_id: SnapshotId,
    pub snapshot_digest: Digest,
    pub rules_digest: Digest,
    pub priority: i32,
    pub revision: String,
    pub branch: String,
    /// The names of its bundles, or none if it has them all.
    pub selected: Vec<String>,
    pub verify_mode: String,
}

pub fn check_opening(segments: usize, rules_bytes: usize) -> Result<()> {
    within("segments", segments, MAX_SEGMENTS)?;
    within("bytes of rules", rules_bytes, MAX_RULES_BYTES)
}

pub fn check_snapshot_bytes(stated: u64) -> Result<()> {
    let stated = usize::try_from(stated).unwrap_or(usize::MAX);
    within("bytes of assets and references", stated, MAX_SNAPSHOT_BYTES)
}

/// Whether a project with this many running builds may queue another.
pub fn check_queue(running: i64) -> Result<()> {
    if running < MAX_QUEUED_BUILDS { Ok(()) } else { Err(FarmError::QueueFull(MAX_QUEUED_BUILDS)) }
}

fn within(what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit { Err(FarmError::TooLarge { what, limit }) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_may_be_reached_but_not_passed() {
        assert!(check_opening(MAX_SEGMENTS, MAX_RULES_BYTES).is_ok());
        let refusal = check_opening(MAX_SEGMENTS + 1, 0).unwrap_err();
        assert_eq!(refusal.to_string(), "a submission may hold 500000 segments at most");
        assert!(check_opening(0, MAX_RULES_BYTES + 1).is_err());
        assert!(check_queue(999).is_ok());
        assert!(matches!(check_queue(1000), Err(FarmError::QueueFull(1000))));
    }
}
