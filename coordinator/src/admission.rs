//! Whether a project may queue another build.

use bundlefarm_model::ProjectId;
use sqlx::PgPool;

use crate::access::Caller;
use crate::database;
use crate::error::{FarmError, Result};

/// Submissions that start together can overshoot this by their number.
const MAX_QUEUED_BUILDS: i64 = 1000;

/// Comes before the graph or any source is sent, so that a refusal is quick.
pub(crate) async fn admit(pool: &PgPool, caller: &Caller, project: &str) -> Result<ProjectId> {
    let project = database::ensure_project(pool, &caller.project(project)?).await?;
    let queued = sqlx::query_scalar(
        "SELECT count(*) FROM builds WHERE project_id = $1 AND state = 'running'",
    );
    match queued.bind(project.0).fetch_one(pool).await? {
        MAX_QUEUED_BUILDS.. => Err(FarmError::QueueFull(MAX_QUEUED_BUILDS)),
        _ => Ok(project),
    }
}
