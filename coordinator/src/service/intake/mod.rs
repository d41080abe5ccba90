//! From a submitted snapshot and rules to a queued build.

mod budget;
mod inventory;
mod recent;
mod shared_rows;
mod snapshot;
mod stored;
mod submit;

pub use budget::DEFAULT_SUBMISSION_MEMORY;
pub(super) use budget::MemoryBudget;
use bundlefarm_model::ProjectId;
pub use inventory::{keep_inventory, send_inventory};
pub(super) use recent::RecentPlans;
pub use snapshot::send_snapshot;
pub use stored::{Submitted, adopt_stranded, resubmit};
pub use submit::{AwaitingSegments, AwaitingSources, submit};

use super::Farm;
use crate::db;
use crate::domain::access::Caller;
use crate::domain::error::Result;
use crate::domain::intake::check_queue;

/// Comes before the graph or any source is sent, so that a refusal is quick.
async fn admit(farm: &Farm, caller: &Caller, project: &str) -> Result<ProjectId> {
    let project = db::projects::ensure_project(&farm.pool, &caller.project(project)?).await?;
    check_queue(db::intake::running_builds(&farm.pool, project).await?)?;
    Ok(project)
}
