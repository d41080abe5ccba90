//! The workers as an operator sees them.

use bundlefarm_model::{BuildId, ProjectId, WorkerName};

use crate::db::{Connection, Pool, from_row, sql};
use crate::domain::error::Result;
use crate::domain::workers::{Revoked, Setups, WorkerStatus};

from_row!(WorkerStatus { name, offers, jobs, is_live, is_draining, sickness, running_tasks });
from_row!(Revoked { runs, dropped });

pub async fn workers(pool: &Pool, all: bool) -> Result<Vec<WorkerStatus>> {
    let workers = sqlx::query_as(sql!(
        "SELECT name, coalesce(withheld_offers, offers) AS offers, jobs, live_until > now() AS is_live,
             draining AS is_draining, sickness,
             (SELECT count(*) FROM tasks WHERE worker = name AND state = 'running') AS running_tasks
         FROM ((SELECT * FROM workers WHERE live_until > now())
             UNION ALL (SELECT * FROM workers WHERE $1 AND live_until <= now() ORDER BY live_until DESC LIMIT 1000)) w
         ORDER BY name"
    ));
    Ok(workers.bind(all).fetch_all(pool).await?)
}

pub async fn setups(pool: &Pool) -> Result<Setups> {
    let offers = sqlx::query_as(sql!(
        "SELECT offer, coalesce(array_agg(name ORDER BY name) FILTER (WHERE is_live), '{}')
         FROM (SELECT *, live_until > now() AND NOT draining AND sickness IS NULL AS is_live
             FROM workers WHERE builders <> '{}') w,
             unnest(coalesce(withheld_offers, offers)) AS offer
         GROUP BY offer
         ORDER BY count(*) FILTER (WHERE is_live) DESC, min(joined_at) FILTER (WHERE is_live), max(live_until) DESC, offer"
    ));
    Ok(Setups::new(offers.fetch_all(pool).await?))
}

pub async fn sick_workers_for(pool: &Pool, build: BuildId) -> Result<Vec<String>> {
    let lines = sqlx::query_scalar(sql!(
        "SELECT format('worker %s is sick: %s', name, sickness) FROM workers sick
         WHERE live_until > now() AND sickness IS NOT NULL AND EXISTS (
             SELECT FROM (
                 SELECT DISTINCT (SELECT tools FROM actions WHERE id = action_id) FROM build_rows
                 WHERE build_id = $1 AND live) wanted
             WHERE sick.withheld_offers && tools AND NOT EXISTS (
                 SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && tools))
         ORDER BY name LIMIT 3"
    ));
    Ok(lines.bind(build.0).fetch_all(pool).await?)
}

/// A line for each of the first few connected workers whose protocol is older than this one.
pub async fn outdated_workers(pool: &Pool, protocol: u32) -> Result<Vec<String>> {
    let lines = sqlx::query_scalar(sql!(
        "SELECT format('worker %s is from an earlier release, and gets only the tasks that it can do; upgrade it', name)
         FROM workers WHERE live_until > now() AND protocol < $1::int8 ORDER BY name LIMIT 3"
    ));
    Ok(lines.bind(i64::from(protocol)).fetch_all(pool).await?)
}

/// Returns whether there is such a worker. The end of its draining also ends a revocation.
pub async fn set_draining(db: &mut Connection, name: &WorkerName, draining: bool) -> Result<bool> {
    let update = sql!("UPDATE workers SET draining = $2, revoked = revoked AND $2 WHERE name = $1");
    Ok(sqlx::query(update).bind(name.as_str()).bind(draining).execute(db).await?.rows_affected()
        > 0)
}

/// Returns whether there is such a worker.
pub async fn mark_revoked(pool: &Pool, name: &WorkerName) -> Result<bool> {
    let update = sql!("UPDATE workers SET draining = true, revoked = true WHERE name = $1");
    Ok(sqlx::query(update).bind(name.as_str()).execute(pool).await?.rows_affected() > 0)
}

/// The caller holds the project's queue lock.
pub async fn revoke_runs(
    db: &mut Connection,
    project: ProjectId,
    name: &WorkerName,
) -> Result<Revoked> {
    let revoked = sqlx::query_as(sql!(
        "WITH revoked AS (
             UPDATE runs r SET revoked_at = clock_timestamp() FROM actions a
             WHERE a.project_id = $1 AND r.action_id = a.id AND r.worker = $2 AND r.revoked_at IS NULL
             RETURNING r.id, r.action_id),
         dropped AS (
             UPDATE actions a SET run_id = NULL FROM revoked r WHERE a.id = r.action_id AND a.run_id = r.id
             RETURNING a.id)
         SELECT (SELECT count(*) FROM revoked) AS runs, (SELECT count(*) FROM dropped) AS dropped"
    ));
    Ok(revoked.bind(project.0).bind(name.as_str()).fetch_one(db).await?)
}
