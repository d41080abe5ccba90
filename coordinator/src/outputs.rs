//! Reading built bundles, and mending the cache when one turns out to be lost.

use std::time::Duration;

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_store::Location;

use crate::Farm;
use crate::database::{self, Lock};
use crate::error::{FarmError, Result};
use crate::signals::Signal;

const REBUILD_POLL: Duration = Duration::from_millis(50);

/// A stored copy of the content. If none is left, has it rebuilt and waits for that.
pub(crate) async fn locate(farm: &Farm, project: ProjectId, digest: Digest) -> Result<Location> {
    let mut requeued = false;
    loop {
        let found: Option<(Option<String>, i64, bool)> = sqlx::query_as(
            "SELECT o.object, o.size, o.object IS NULL AND EXISTS (
                 SELECT FROM runs r JOIN tasks t ON t.action_id = r.action_id
                 WHERE r.id = o.run_id AND t.kind = 'build' AND t.live
                     AND EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND w.offers && t.tools)
             ) AS rebuilding
             FROM outputs o WHERE o.project_id = $1 AND o.digest = $2
             ORDER BY o.object IS NULL, rebuilding DESC LIMIT 1",
        )
        .bind(project.0)
        .bind(digest.0)
        .fetch_optional(&farm.pool)
        .await?;
        match found.ok_or(FarmError::NoSuchOutput(digest))? {
            (Some(object), size, _) => {
                return Ok(Location {
                    object: object.as_str().into(),
                    offset: 0,
                    size: size as u64,
                    digest,
                });
            }
            (None, _, true) => tokio::time::sleep(REBUILD_POLL).await,
            (None, _, false) if requeued => return Err(FarmError::OutputLost(digest)),
            (None, _, false) => {
                retire(farm, project, digest, None).await?;
                requeued = true;
            }
        }
    }
}

/// Stops offering a lost copy as a cache hit, and queues the actions that are left with none.
pub(crate) async fn retire(
    farm: &Farm,
    project: ProjectId,
    digest: Digest,
    object: Option<&str>,
) -> Result<()> {
    let mut transaction = database::lock(&farm.pool, Lock::Queue, project).await?;
    sqlx::query(
        "WITH lost AS (
             UPDATE outputs SET object = NULL WHERE project_id = $1 AND digest = $2 AND object = $3
             RETURNING run_id)
         UPDATE actions a SET run_id = NULL FROM lost JOIN runs r ON r.id = lost.run_id
         WHERE a.id = r.action_id AND a.run_id = r.id",
    )
    .bind(project.0)
    .bind(digest.0)
    .bind(object)
    .execute(&mut *transaction)
    .await?;
    sqlx::query(
        "INSERT INTO tasks (project_id, action_id, build_id, cost, tools, priority, level, kind, state)
         SELECT $1, a.id, t.build_id, a.cost, a.tools, t.priority, 0, 'build', 'ready'
         FROM outputs o JOIN tasks t ON t.id = o.run_id JOIN actions a ON a.id = t.action_id
         WHERE o.project_id = $1 AND o.digest = $2 AND a.run_id IS NULL
         ON CONFLICT (action_id, kind) WHERE live DO NOTHING",
    )
    .bind(project.0)
    .bind(digest.0)
    .execute(&mut *transaction)
    .await?;
    Signal::TasksReady.send(&mut transaction).await?;
    Ok(transaction.commit().await?)
}
