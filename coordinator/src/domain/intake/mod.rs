//! What follows from a submitted snapshot and rules, before any row exists.

mod builders;
mod labels;
mod planned;
mod schedule;
mod selection;
mod shared_rows;
mod snapshot;
mod submission;

pub use builders::{BuilderUse, ClaimedOutput, Machines};
pub use labels::{GivenLabels, Labels};
pub use planned::{PlanInputs, Planned, read_rules};
pub use schedule::{Schedule, ScheduledAction, ScheduledRow};
pub use selection::Selection;
pub use shared_rows::{KnownAction, KnownRows};
pub use snapshot::{
    GraphHashes, MAX_ASSETS, Segment, join_segments, named_assets, snapshot_digest,
};
pub use submission::{
    BuildOptions, StoredSubmission, Submission, check_opening, check_queue, check_snapshot_bytes,
    memory_to_plan, memory_to_upload,
};
