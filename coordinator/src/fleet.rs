//! The workers as an operator sees them, and the logs of builders.

use bundlefarm_model::{BuildId, BundleName, ProjectId, WorkerName};
use bundlefarm_proto::v1;
use sqlx::{FromRow, PgPool};

use crate::database::{self, Lock};
use crate::error::{FarmError, Result};
use crate::signals::Signal;
use crate::{Farm, queue};

/// By name.
pub(crate) async fn workers(pool: &PgPool, all: bool) -> Result<Vec<v1::WorkerStatus>> {
    type Row = (String, Vec<String>, i32, bool, bool, Option<String>, i64);
    let rows: Vec<Row> = sqlx::query_as(
        "SELECT name, coalesce(withheld_offers, offers), jobs, live_until > now(), draining, sickness,
             (SELECT count(*) FROM tasks WHERE worker = name AND state = 'running')
         FROM ((SELECT * FROM workers WHERE live_until > now())
             UNION ALL (SELECT * FROM workers WHERE $1 AND live_until <= now() ORDER BY live_until DESC LIMIT 1000)) w
         ORDER BY name",
    )
    .bind(all)
    .fetch_all(pool)
    .await?;
    let status = |(name, offers, jobs, is_live, is_draining, sickness, tasks): Row| {
        let state = match (is_live, is_draining, tasks) {
            (false, ..) => "gone",
            _ if sickness.is_some() => "sick",
            (_, true, _) => "draining",
            (.., 0) => "idle",
            _ => "busy",
        };
        let (jobs, running_tasks) = (jobs as u32, tasks as u32);
        v1::WorkerStatus { name, state: state.to_owned(), offers, jobs, running_tasks, sickness }
    };
    Ok(rows.into_iter().map(status).collect())
}

/// A line for each of the first sick workers that could do a task of the build which no other can.
pub(crate) async fn sick_workers_for(pool: &PgPool, build: BuildId) -> Result<Vec<String>> {
    let lines = sqlx::query_scalar(
        "SELECT format('worker %s is sick: %s', name, sickness) FROM workers sick
         WHERE live_until > now() AND sickness IS NOT NULL AND EXISTS (
             SELECT FROM (
                 SELECT DISTINCT (SELECT tools FROM actions WHERE id = action_id) FROM build_rows
                 WHERE build_id = $1 AND live) wanted
             WHERE sick.withheld_offers && tools AND NOT EXISTS (
                 SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && tools))
         ORDER BY name LIMIT 3",
    );
    Ok(lines.bind(build.0).fetch_all(pool).await?)
}

pub(crate) async fn drain(pool: &PgPool, name: &WorkerName, draining: bool) -> Result<()> {
    let mut db = pool.acquire().await?;
    let update =
        sqlx::query("UPDATE workers SET draining = $2, revoked = revoked AND $2 WHERE name = $1");
    if update.bind(name.as_str()).bind(draining).execute(&mut *db).await?.rows_affected() == 0 {
        return Err(FarmError::NoSuchWorker(name.clone()));
    }
    Signal::TasksReady.send(&mut db).await
}

pub(crate) async fn revoke(farm: &Farm, name: &WorkerName) -> Result<v1::RevokeWorkerResponse> {
    let drain = sqlx::query("UPDATE workers SET draining = true, revoked = true WHERE name = $1");
    let is_known = drain.bind(name.as_str()).execute(&farm.pool).await?.rows_affected() > 0;
    // What it is working on is as doubtful as what it has finished.
    queue::take_back(farm, name).await?;
    let projects: Vec<i64> =
        sqlx::query_scalar("SELECT id FROM projects").fetch_all(&farm.pool).await?;
    let mut revoked = v1::RevokeWorkerResponse::default();
    for project in projects {
        let mut db = database::lock(&farm.pool, Lock::Queue, ProjectId(project)).await?;
        let (runs, dropped): (i64, i64) = sqlx::query_as(
            "WITH revoked AS (
                 UPDATE runs r SET revoked_at = clock_timestamp() FROM actions a
                 WHERE a.project_id = $1 AND r.action_id = a.id AND r.worker = $2 AND r.revoked_at IS NULL
                 RETURNING r.id, r.action_id),
             dropped AS (
                 UPDATE actions a SET run_id = NULL FROM revoked r WHERE a.id = r.action_id AND a.run_id = r.id
                 RETURNING a.id)
             SELECT (SELECT count(*) FROM revoked), (SELECT count(*) FROM dropped)",
        )
        .bind(project)
        .bind(name.as_str())
        .fetch_one(&mut *db)
        .await?;
        db.commit().await?;
        revoked.runs += runs as u64;
        revoked.dropped += dropped as u64;
    }
    if revoked.runs == 0 && !is_known {
        return Err(FarmError::NoSuchWorker(name.clone()));
    }
    Ok(revoked)
}

#[derive(FromRow)]
struct LaunchRow {
    id: i64,
    builder: String,
    kind: String,
    worker: String,
    outcome: String,
    warm: Option<bool>,
    started_at: String,
    seconds: f64,
    bundles: Vec<String>,
}

/// A build's own launches and those that it shared, or else all of one bundle's. Oldest first,
/// and without their logs.
pub(crate) async fn launches(
    pool: &PgPool,
    build: BuildId,
    bundle: Option<&BundleName>,
) -> Result<Vec<v1::LaunchRecord>> {
    let rows = sqlx::query_as::<_, LaunchRow>(
        "WITH named AS MATERIALIZED (
               SELECT action_id, (SELECT name FROM layouts WHERE id = layout_id) FROM build_rows WHERE build_id = $1)
           SELECT l.id, l.builder, l.kind, l.worker, l.warm,
               coalesce(l.outcome, (SELECT 'running' FROM running_launches WHERE id = l.id), 'abandoned') AS outcome,
               rfc3339(l.started_at) AS started_at,
               extract(epoch FROM coalesce(l.ended_at, now()) - l.started_at)::float8 AS seconds,
               ARRAY(SELECT name FROM named JOIN unnest(l.actions) AS own (action_id) USING (action_id) ORDER BY 1) AS bundles
           FROM builds b JOIN launches l ON l.project_id = b.project_id
           WHERE b.id = $1 AND CASE
               WHEN $2::text IS NOT NULL THEN l.actions && ARRAY(SELECT action_id FROM named WHERE name = $2)
               WHEN l.build_id = b.id THEN true
               WHEN l.ended_at < b.created_at OR l.started_at > b.finished_at THEN false
               ELSE l.actions && ARRAY(SELECT action_id FROM named) END
           ORDER BY l.id",
    );
    let rows = rows.bind(build.0).bind(bundle.map(BundleName::as_str)).fetch_all(pool).await?;
    let record = |row: LaunchRow| v1::LaunchRecord {
        id: row.id.to_string(),
        builder: row.builder,
        kind: row.kind,
        worker: row.worker,
        outcome: row.outcome,
        warm: row.warm,
        started_at: row.started_at,
        seconds: row.seconds,
        bundles: row.bundles,
        log: String::new(),
    };
    Ok(rows.into_iter().map(record).collect())
}

/// Of a launch that [`launches`] listed.
pub(crate) async fn log(pool: &PgPool, launch: &str) -> Result<String> {
    let log = sqlx::query_scalar("SELECT log FROM launches WHERE id = $1::int8").bind(launch);
    Ok(log.fetch_optional(pool).await?.unwrap_or_default())
}
