//! What collection keeps, what it has taken, and what a check of the store finds.

mod check;
mod marks;

use std::time::Duration;

use bundlefarm_model::BuildId;
pub use check::{
    Affected, CheckOptions, Contents, Fault, FaultReport, Finding, NamedObject, Outcome, Problem,
};
pub use marks::{Marks, ROWS_PER_TURN, Roots, StoredPack, packs_by_turn};

use super::ledger::Doubt;

/// The longest time that a [`Retention`] may name. Postgres can still subtract it from today.
pub const FOR_EVER: Duration = Duration::from_secs(1000 * 365 * 24 * 3600);
pub const DAY: Duration = Duration::from_secs(24 * 3600);
pub const MAX_PIN_REASON_CHARACTERS: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub struct Retention {
    /// Builds that ended within this time are kept.
    pub keep: Duration,
    /// So are this many of the newest whole builds of each platform and branch.
    pub keep_last: u32,
    /// A branch that was not built for this long no longer has its newest builds kept.
    pub keep_branches: Duration,
    /// The farm cannot make an import again, so they go only if this is set.
    pub imports: bool,
    /// After this, a collected build is forgotten but for its part in the stability history.
    pub keep_records: Duration,
    /// How long uploads are spared that no build uses.
    pub grace: Duration,
    /// It does all the work and rolls that back, so its counts are exact.
    pub dry_run: bool,
}

impl Retention {
    /// With the default for all else.
    pub fn keeping(keep: Duration) -> Self {
        Self {
            keep,
            keep_last: 1,
            keep_branches: FOR_EVER,
            imports: false,
            keep_records: FOR_EVER,
            grace: DAY,
            dry_run: false,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Amount {
    pub objects: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn of(sizes: impl IntoIterator<Item = u64>) -> Self {
        sizes.into_iter().fold(Self::default(), |sum, size| Self {
            objects: sum.objects + 1,
            bytes: sum.bytes.saturating_add(size),
        })
    }
}

/// What became of one project.
#[derive(Debug, Clone, PartialEq)]
pub enum Collection {
    Done(Collected),
    Withheld(Doubt),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Collected {
    pub kept_builds: u64,
    pub builds: u64,
    pub forgotten_builds: u64,
    pub outputs: Amount,
    pub packs: Amount,
    /// The packs that were mostly unused, and the bytes that were copied out of them.
    pub repacked: Amount,
    /// None if another database uses the store too, whose objects would all look like orphans.
    pub orphans: Option<Amount>,
    /// About how many.
    pub rows: u64,
}

/// A build that collection must keep.
#[derive(Debug, Clone, PartialEq)]
pub struct Pin {
    pub build_id: BuildId,
    pub project: String,
    pub reason: String,
    pub pinned_by: String,
    /// RFC 3339.
    pub pinned_at: String,
}
