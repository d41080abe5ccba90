//! What follows from how a launch ended, and why none can start.

use bundlefarm_model::{BuildId, LaunchOutcome, Lease};
use bundlefarm_proto::v1;
use sqlx::PgPool;

use super::situation::free_seats;
use crate::database::{column, storable};
use crate::error::Result;
use crate::queue::change::{Change, Setback};

/// After this many failed launches and no sound one, the fault is the builder's and no bundle's.
const HOPELESS_LAUNCHES: i64 = 8;
const LONGEST_REST_SECONDS: i32 = 60;

/// Frees the seat and keeps the log, even if nobody wants the results any more.
pub(in crate::queue) async fn end_launch(
    change: &mut Change,
    session: &v1::Session,
    report: &v1::LaunchReport,
) -> Result<()> {
    let outcome: LaunchOutcome = report.outcome.parse()?;
    sqlx::query(
        "WITH ended AS (
             UPDATE launches SET outcome = $4, warm = $5, seconds = $6, spread = $9, cold = $10, log = $7, ended_at = clock_timestamp()
             WHERE id = $1 AND project_id = $2 AND worker = $3 AND warm IS NULL RETURNING worker)
         UPDATE workers SET rests = CASE WHEN $4 = 'try-later' THEN least(rests + 1, 30) ELSE 0 END,
             resting_until = CASE WHEN $4 = 'try-later'
                 THEN clock_timestamp() + least(2 ^ rests, $8) * interval '1 second' ELSE '-infinity' END
         WHERE name = (SELECT worker FROM ended)",
    )
    .bind(report.id)
    .bind(change.project.0)
    .bind(&session.worker)
    .bind(outcome.as_str())
    .bind(report.warm)
    .bind(f64::from(report.milliseconds) / 1000.0)
    .bind(storable(&report.log))
    .bind(LONGEST_REST_SECONDS)
    .bind(f64::from(report.spread_milliseconds) / 1000.0)
    .bind(report.cold)
    .execute(&mut *change.db)
    .await?;
    // Other workers may have been waiting for this very launch.
    change.tasks_ready = true;
    Ok(())
}

/// The command does not say which bundle it failed on, so the shard is halved until one is alone.
pub(in crate::queue) async fn launch_failed(
    change: &mut Change,
    leases: &[Lease],
    reason: &str,
) -> Result<()> {
    let tasks = column(leases, |lease| lease.task);
    let is_hopeless: Option<bool> = sqlx::query_scalar(
        "SELECT count(*) FILTER (WHERE other.outcome = 'failed') >= $2 AND NOT bool_or(other.outcome = 'done')
         FROM launches own JOIN launches other USING (build_id, builder, kind)
         WHERE own.id = (SELECT launch_id FROM tasks WHERE id = $1[1] AND attempt >= 3)",
    )
    .bind(&tasks)
    .bind(HOPELESS_LAUNCHES)
    .fetch_one(&mut *change.db)
    .await?;
    sqlx::query("UPDATE tasks SET max_company = $2 WHERE id = ANY($1)")
        .bind(&tasks)
        .bind(tasks.len().div_ceil(2) as i32)
        .execute(&mut *change.db)
        .await?;
    let setback = match leases {
        _ if is_hopeless == Some(true) => Setback::Permanent,
        [_] => Setback::BuilderFailed,
        _ => Setback::HandedBack,
    };
    change.set_back(leases, setback, reason).await
}

/// Why a build's builders are not running although it has ready tasks for them.
pub(crate) async fn stalls(pool: &PgPool, build: BuildId) -> Result<Vec<String>> {
    let mut db = pool.acquire().await?;
    let idle: Vec<(String, Option<i32>, bool, Option<bool>)> = sqlx::query_as(
        "SELECT builder, seats, awaits_secrets, (
                 SELECT outcome = 'try-later' FROM launches
                 WHERE build_id = $1 AND builder = b.builder ORDER BY id DESC LIMIT 1)
         FROM build_builders b WHERE build_id = $1
             AND NOT EXISTS (SELECT FROM running_launches WHERE build_id = $1 AND builder = b.builder)
             AND EXISTS (SELECT FROM tasks WHERE by_builder AND live AND build_id = $1 AND state = 'ready')",
    )
    .bind(build.0)
    .fetch_all(&mut *db)
    .await?;
    let mut lines = Vec::new();
    for (builder, seats, awaits_secrets, try_later) in idle {
        if awaits_secrets {
            lines.push(format!(
                "builder {builder} needs its secrets; set them and run `bundlefarm status {build} --wait`"
            ));
        } else if free_seats(&mut db, &builder, seats).await? == 0 {
            lines.push(format!("other builds hold every seat of builder {builder}"));
        } else if try_later == Some(true) {
            lines.push(format!(
                "builder {builder} said to try later; `bundlefarm logs {build}` shows why"
            ));
        }
    }
    Ok(lines)
}
