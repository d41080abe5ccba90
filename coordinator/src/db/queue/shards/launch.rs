//! Recording the start and the end of a launch.

use bundlefarm_model::{ProjectId, TaskKind};

use crate::db::{Connection, Pool, column, from_row, sql, storable};
use crate::domain::error::Result;
use crate::domain::ids::{ActionId, TaskId};
use crate::domain::queue::shards::{Batch, LaunchReport, StartedLaunch};
use crate::domain::workers::Session;

/// After this many failed launches and no sound one, the fault is the builder's and no bundle's.
const HOPELESS_LAUNCHES: i64 = 8;
const LONGEST_REST_SECONDS: i32 = 60;

from_row!(StartedLaunch { id, deadline_seconds, generation, was_stale });

/// Notes the worker's warm workspaces, and that it has no launch running.
pub async fn arrive(pool: &Pool, session: &Session, warm: &[String]) -> Result<()> {
    sqlx::query(sql!(
        "WITH me AS (UPDATE workers SET warm = $3 WHERE name = $1 AND session = $2 RETURNING name)
         UPDATE launches SET outcome = 'abandoned', ended_at = clock_timestamp()
         WHERE worker = (SELECT name FROM me) AND outcome IS NULL"
    ))
    .bind(session.worker.as_str())
    .bind(session.number)
    .bind(column(warm, |workspace| storable(workspace)))
    .execute(pool)
    .await?;
    Ok(())
}

/// Those of the tasks that are still open and that nobody is changing, with their actions.
pub async fn lock_open(db: &mut Connection, tasks: &[TaskId]) -> Result<Vec<(TaskId, ActionId)>> {
    let open = sqlx::query_as(sql!(
        "SELECT id, action_id FROM tasks WHERE id = ANY($1) AND state IN ('waiting', 'ready')
         FOR NO KEY UPDATE SKIP LOCKED"
    ));
    Ok(open.bind(tasks).fetch_all(db).await?)
}

pub async fn start(
    db: &mut Connection,
    session: &Session,
    batch: &Batch,
    kind: TaskKind,
    actions: &[ActionId],
) -> Result<StartedLaunch> {
    let started = sqlx::query_as(sql!(
        "INSERT INTO launches (project_id, build_id, builder, workspace, kind, worker, session, actions)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         RETURNING id, (SELECT (builders -> $3 ->> 'deadline_seconds')::int FROM workers WHERE name = $6) AS deadline_seconds,
             (SELECT generation FROM workspace_generations WHERE workspace = $4) AS generation,
             EXISTS (SELECT FROM unnest($8) AS own (id), LATERAL (SELECT FROM runs WHERE action_id = own.id AND stale LIMIT 1) run) AS was_stale"
    ))
    .bind(batch.project_id.0)
    .bind(batch.build_id.0)
    .bind(batch.builder.as_str())
    .bind(&batch.workspace)
    .bind(kind.as_str())
    .bind(session.worker.as_str())
    .bind(session.number)
    .bind(actions);
    Ok(started.fetch_one(db).await?)
}

/// A worker that is told to try later rests, twice as long each time.
pub async fn end(
    db: &mut Connection,
    project: ProjectId,
    session: &Session,
    report: &LaunchReport,
) -> Result<()> {
    sqlx::query(sql!(
        "WITH ended AS (
             UPDATE launches SET outcome = $4, warm = $5, seconds = $6, spread = $9, cold = $10, log = $7,
                 bundle_seconds = $11, ended_at = clock_timestamp()
             WHERE id = $1 AND project_id = $2 AND worker = $3 AND warm IS NULL RETURNING worker)
         UPDATE workers SET rests = CASE WHEN $4 = 'try-later' THEN least(rests + 1, 30) ELSE 0 END,
             resting_until = CASE WHEN $4 = 'try-later'
                 THEN clock_timestamp() + least(2 ^ rests, $8) * interval '1 second' ELSE '-infinity' END
         WHERE name = (SELECT worker FROM ended)"
    ))
    .bind(report.id)
    .bind(project.0)
    .bind(session.worker.as_str())
    .bind(report.outcome.as_str())
    .bind(report.warm)
    .bind(report.seconds)
    .bind(storable(&report.log))
    .bind(LONGEST_REST_SECONDS)
    .bind(report.spread)
    .bind(report.cold)
    .bind(sqlx::types::Json(&report.bundle_seconds))
    .execute(db)
    .await?;
    Ok(())
}

/// Whether the builder of these tasks, which have just failed together, never works in this build.
pub async fn is_hopeless(db: &mut Connection, tasks: &[TaskId]) -> Result<bool> {
    let is_hopeless: Option<bool> = sqlx::query_scalar(sql!(
        "SELECT count(*) FILTER (WHERE other.outcome = 'failed') >= $2 AND NOT bool_or(other.outcome = 'done')
         FROM launches own JOIN launches other USING (build_id, builder, kind)
         WHERE own.id = (SELECT launch_id FROM tasks WHERE id = ($1::int8[])[1] AND attempt >= 3)"
    ))
    .bind(tasks)
    .bind(HOPELESS_LAUNCHES)
    .fetch_one(db)
    .await?;
    Ok(is_hopeless == Some(true))
}

pub async fn limit_company(db: &mut Connection, tasks: &[TaskId], most: usize) -> Result<()> {
    let limit = sqlx::query(sql!("UPDATE tasks SET max_company = $2 WHERE id = ANY($1)"));
    limit.bind(tasks).bind(most as i32).execute(db).await?;
    Ok(())
}
