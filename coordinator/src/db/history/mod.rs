//! The history tables, and which builds are in them.

pub mod assets;
pub mod record;
pub mod stability;
pub mod tracks;

use bundlefarm_model::{BuildId, ProjectId};

use super::{Connection, Pool, Stored, sql};
use crate::domain::error::Result;
use crate::domain::states::HistoryState;

pub async fn projects_behind(pool: &Pool) -> Result<Vec<ProjectId>> {
    let behind = sqlx::query_scalar(sql!(
        "SELECT DISTINCT project_id FROM builds WHERE history <> 'recorded' AND state = 'succeeded'"
    ));
    Ok(behind.fetch_all(pool).await?.into_iter().map(ProjectId).collect())
}

/// Marks the oldest build that history lags behind as recorded, and returns its state until now.
pub async fn take_next(
    db: &mut Connection,
    project: ProjectId,
) -> Result<Option<(BuildId, HistoryState)>> {
    let next = sqlx::query_as(sql!("WITH next AS (
                 SELECT id, history FROM builds b
                 WHERE project_id = $1 AND history <> 'recorded' AND state = 'succeeded'
                     AND (history = 'owed' OR (SELECT true FROM build_rows WHERE build_id = b.id AND live LIMIT 1) IS NULL)
                 ORDER BY id LIMIT 1)
             UPDATE builds b SET history = CASE
                 WHEN EXISTS (SELECT FROM build_rows WHERE build_id = b.id AND live) THEN 'stale' ELSE 'recorded' END
             FROM next WHERE b.id = next.id RETURNING b.id, next.history"));
    Ok(next.bind(project.0).fetch_optional(db).await?.map(|(Stored(build), state)| (build, state)))
}

pub async fn mark_stale(db: &mut Connection, build: BuildId) -> Result<()> {
    sqlx::query(sql!("UPDATE builds SET history = 'stale' WHERE id = $1 AND history = 'recorded'"))
        .bind(build.0)
        .execute(db)
        .await?;
    Ok(())
}
