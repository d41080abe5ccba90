//! The start of a launch.

use bundlefarm_proto::v1;
use sqlx::PgConnection;

use super::secrets::Values;
use super::situation::{Batch, Task};
use crate::Farm;
use crate::database::{column, storable};
use crate::error::Result;
use crate::queue::claim::take;

/// A verification that finds a difference starts the builder about this often to explain it.
const MOST_STARTS: u32 = 20;

/// A worker that asks for a launch has none running, whatever became of its last report.
pub(crate) async fn arrive(farm: &Farm, session: &v1::Session, warm: &[String]) -> Result<()> {
    sqlx::query(
        "WITH me AS (UPDATE workers SET warm = $3 WHERE name = $1 AND session = $2 RETURNING name)
         UPDATE launches SET outcome = 'abandoned', ended_at = clock_timestamp()
         WHERE worker = (SELECT name FROM me) AND outcome IS NULL",
    )
    .bind(&session.worker)
    .bind(session.number)
    .bind(column(warm, |workspace| storable(workspace)))
    .execute(&farm.pool)
    .await?;
    Ok(())
}

/// With its id. `None` if a task changed meanwhile: its dependants must not start without it.
pub(super) async fn launch(
    db: &mut PgConnection,
    farm: &Farm,
    session: &v1::Session,
    batch: &Batch,
    chosen: &[&Task],
    secrets: Values,
) -> Result<Option<(i64, v1::Shard)>> {
    let (ids, actions): (Vec<i64>, Vec<i64>) = sqlx::query_as::<_, (i64, i64)>(
        "SELECT id, action_id FROM tasks WHERE id = ANY($1) AND state IN ('waiting', 'ready')
         FOR NO KEY UPDATE SKIP LOCKED",
    )
    .bind(column(chosen, |task| task.id))
    .fetch_all(&mut *db)
    .await?
    .into_iter()
    .unzip();
    if ids.len() < chosen.len() {
        return Ok(None);
    }
    let first = chosen[0];
    let (id, deadline, generation, was_stale): (i64, Option<i32>, Option<i32>, bool) = sqlx::query_as(
        "INSERT INTO launches (project_id, build_id, builder, workspace, kind, worker, session, actions)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         RETURNING id, (SELECT (builders -> $3 ->> 'deadline_seconds')::int FROM workers WHERE name = $6),
             (SELECT generation FROM workspace_generations WHERE workspace = $4),
             EXISTS (SELECT FROM unnest($8) AS own (id), LATERAL (SELECT FROM runs WHERE action_id = own.id AND stale LIMIT 1) run)",
    )
    .bind(batch.project_id)
    .bind(batch.build_id)
    .bind(&batch.builder)
    .bind(&batch.workspace)
    .bind(if first.is_verification { "verify" } else { "build" })
    .bind(&session.worker)
    .bind(session.number)
    .bind(&actions)
    .fetch_one(&mut *db)
    .await?;
    let keeps_its_company = first.first_company == Some(chosen.len() as i32)
        && chosen.iter().all(|task| task.first_launch == first.first_launch);
    // Its first build saw every file. Only alone can it show that it read none of a companion's.
    let goes_alone = chosen.len() == 1 && batch.support.as_ref() != Some(&batch.unkeyed);
    let companion = match keeps_its_company && !goes_alone && first.max_company.is_none() {
        true => batch.companion(db, &actions, false).await?,
        false => None,
    };
    let seconds = batch.deadline_seconds.or(deadline).unwrap_or(0).unsigned_abs();
    let starts = if first.is_verification { MOST_STARTS } else { 1 };
    let allowance = std::time::Duration::from_secs(seconds.into()) * starts;
    let tasks = take(db, farm, session, &ids, Some((id, allowance))).await?;
    let launch = v1::Launch {
        id,
        workspace: batch.workspace.clone(),
        unkeyed: batch.unkeyed.clone(),
        support: batch.support.clone(),
        // What replaces a stale output is made cold, so that it cannot be stale in turn.
        may_be_warm: if first.is_verification { batch.verify_warm } else { !was_stale },
        generation: generation.unwrap_or(0).unsigned_abs(),
        settings: batch.settings.clone(),
        host: batch.host.clone(),
        secrets,
        companions: companion.into_iter().collect(),
    };
    Ok(Some((id, v1::Shard { project_id: batch.project_id, tasks, launch: Some(launch) })))
}
