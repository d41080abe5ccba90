//! The rows that a submission reads and adds before its build is queued.

mod builders;
pub mod inventory;
mod labels;
pub mod shared_rows;
pub mod snapshot;
pub mod stored;

pub use builders::{builder_hosts, first_unproven, record_builder};
pub use labels::{attach_labels, repeated_build};

use bundlefarm_model::ProjectId;

use super::{Pool, sql};
use crate::domain::error::Result;

pub async fn running_builds(pool: &Pool, project: ProjectId) -> Result<i64> {
    let count = sqlx::query_scalar(sql!(
        "SELECT count(*) FROM builds WHERE project_id = $1 AND state = 'running'"
    ));
    Ok(count.bind(project.0).fetch_one(pool).await?)
}
