//! The transitions that rows, tasks and builds go through. The caller holds the queue's lock.

use std::collections::BTreeMap;

use bundlefarm_model::{BuildId, ProjectId, TaskKind};

use crate::db::{Connection, Stored, column, from_row, sql, storable};
use crate::domain::error::Result;
use crate::domain::ids::ActionId;
use crate::domain::queue::{Lease, MAX_FAILURES, Setback};
use crate::domain::states::TaskState;

/// SQL that picks the rows of build `$1` at the positions `$2`, with one index probe each. No
/// statistics know a new build, so `= ANY` would read all its rows for every report.
macro_rules! at_positions {
    () => {
        "ctid = ANY(ARRAY(
             SELECT (SELECT ctid FROM build_rows WHERE build_id = $1 AND position = wanted) FROM unnest($2::int4[]) AS wanted))"
    };
}

/// A row that has just been built, has failed or was skipped.
pub struct EndedRow {
    pub build_id: BuildId,
    pub action_id: ActionId,
    /// The positions that waited for it.
    pub dependants: Vec<i32>,
    pub verify: bool,
}
from_row!(EndedRow { build_id, action_id, dependants, verify });

pub struct SetBackTask {
    pub action_id: ActionId,
    pub kind: TaskKind,
    pub state: TaskState,
}
from_row!(SetBackTask { action_id, kind, state });

/// Gives every row that waited for these actions the run that the cache now holds.
pub async fn mark_built(db: &mut Connection, actions: &[ActionId]) -> Result<Vec<EndedRow>> {
    // The oldest of the builds that share a task counts it as built, the others as cached.
    // `+ 0` keeps the planner from looking for the minimum along the index on builds.
    let rows = sqlx::query_as(sql!(
        "UPDATE build_rows r SET state = 'built',
             run_id = (SELECT run_id FROM actions WHERE id = r.action_id),
             cached = build_id > (SELECT min(o.build_id + 0) FROM build_rows o
                 WHERE o.action_id = r.action_id AND o.live AND o.state <> 'built')
         WHERE action_id = ANY($1) AND live AND state <> 'built'
         RETURNING build_id, action_id, dependants, verify"
    ));
    Ok(rows.bind(actions).fetch_all(db).await?)
}

/// Takes so many blockers from each position. Returns the actions of the rows that have none left.
pub async fn unblock(
    db: &mut Connection,
    build: BuildId,
    counts: BTreeMap<i32, i32>,
) -> Result<Vec<ActionId>> {
    let (positions, counts): (Vec<i32>, Vec<i32>) = counts.into_iter().unzip();
    let rows: Vec<(ActionId, i32)> = sqlx::query_as(sql!(concat!(
        "UPDATE build_rows SET blockers = blockers - ($3::int4[])[width_bucket(position, $2)],
             state = CASE WHEN blockers = $3[width_bucket(position, $2)] THEN 'ready' ELSE state END
         WHERE state = 'waiting' AND ",
        at_positions!(),
        " RETURNING action_id, blockers",
    )))
    .bind(build.0)
    .bind(positions)
    .bind(counts)
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().filter(|(_, blockers)| *blockers == 0).map(|(action, _)| action).collect())
}

/// Returns the builds of the rows.
pub async fn mark_verified(db: &mut Connection, actions: &[ActionId]) -> Result<Vec<BuildId>> {
    let builds = sqlx::query_scalar(sql!(
        "UPDATE build_rows SET verify = false WHERE action_id = ANY($1) AND live AND state = 'built'
         RETURNING build_id"
    ));
    Ok(builds.bind(actions).fetch_all(db).await?.into_iter().map(BuildId).collect())
}

/// Ends those of the leases that are held. A task is queued again or, out of tries, has failed.
pub async fn set_back(
    db: &mut Connection,
    project: ProjectId,
    leases: &[Lease],
    setback: Setback,
) -> Result<Vec<SetBackTask>> {
    // A shard may have carried a task whose dependencies are still not built.
    let tasks = sqlx::query_as(sql!(
        "UPDATE tasks t SET failures = failures + $4, state = CASE
             WHEN failures + $4 >= $5 THEN 'failed'
             WHEN kind = 'build' AND (
                 SELECT bool_and(state = 'waiting') FROM build_rows
                 WHERE action_id = t.action_id AND live AND state <> 'built') THEN 'waiting'
             ELSE 'ready' END
         WHERE id = ANY($2) AND (id, attempt) IN (SELECT * FROM unnest($2::int8[], $3::int4[]))
             AND project_id = $1 AND state = 'running'
         RETURNING action_id, kind, state"
    ))
    .bind(project.0)
    .bind(column(leases, |lease| lease.task))
    .bind(column(leases, |lease| lease.attempt))
    .bind(setback.failures())
    .bind(MAX_FAILURES);
    Ok(tasks.fetch_all(db).await?)
}

pub async fn mark_failed(
    db: &mut Connection,
    action: ActionId,
    error: &str,
) -> Result<Vec<EndedRow>> {
    let rows = sqlx::query_as(sql!(
        "UPDATE build_rows SET state = 'failed', error = $2 WHERE action_id = $1 AND live AND state <> 'built'
         RETURNING build_id, action_id, dependants, verify"
    ));
    Ok(rows.bind(action).bind(storable(error)).fetch_all(db).await?)
}

pub async fn skip_dependants(db: &mut Connection, row: &EndedRow) -> Result<Vec<EndedRow>> {
    let skipped = sqlx::query_as(sql!(concat!(
        "UPDATE build_rows SET state = 'skipped' WHERE state = 'waiting' AND ",
        at_positions!(),
        " RETURNING build_id, action_id, dependants, verify",
    )));
    Ok(skipped.bind(row.build_id.0).bind(&row.dependants).fetch_all(db).await?)
}

/// Returns the builds of the rows.
pub async fn mark_unverifiable(
    db: &mut Connection,
    action: ActionId,
    error: &str,
) -> Result<Vec<BuildId>> {
    let builds = sqlx::query_scalar(sql!(
        "UPDATE build_rows SET verify = false, error = 'cannot verify: ' || $2
         WHERE action_id = $1 AND live AND state = 'built' RETURNING build_id"
    ));
    let builds = builds.bind(action).bind(storable(error)).fetch_all(db).await?;
    Ok(builds.into_iter().map(BuildId).collect())
}

pub async fn mark_sources_lost(db: &mut Connection, builds: &[BuildId]) -> Result<()> {
    let flag = sqlx::query(sql!("UPDATE builds SET sources_lost = true WHERE id = ANY($1)"));
    flag.bind(Stored(builds.to_vec())).execute(db).await?;
    Ok(())
}

/// For each action and kind: a task exists while a live row wants one, and is ready while any
/// of those rows is. Returns whether one has turned ready.
pub async fn align_tasks(
    db: &mut Connection,
    project: ProjectId,
    actions: &[ActionId],
) -> Result<bool> {
    let states: Vec<TaskState> = sqlx::query_scalar(sql!(
        "WITH unwanted AS (
             UPDATE tasks t SET state = 'cancelled' WHERE action_id = ANY($2) AND live
                 AND (SELECT count(*) FROM build_rows r WHERE r.action_id = t.action_id AND r.live
                     AND (r.state = 'built') = (t.kind = 'verify')) = 0),
         wanted AS (
             SELECT action_id, CASE WHEN state = 'built' THEN 'verify' ELSE 'build' END AS kind,
                 CASE WHEN bool_or(state <> 'waiting') THEN 'ready' ELSE 'waiting' END AS state,
                 min(build_id) AS build_id, min(level) AS level, min(run_id) AS run_id, max(path_cost) AS path_cost,
                 max((SELECT priority FROM builds WHERE id = build_id)) AS priority
             FROM build_rows WHERE action_id = ANY($2) AND live GROUP BY 1, 2)
         INSERT INTO tasks AS t (project_id, action_id, kind, state, build_id, level, priority, first_run_id, avoid_worker, cost, tools, builder, path_cost)
         SELECT $1::int8, w.action_id, w.kind, w.state, w.build_id, w.level, w.priority, w.run_id,
             (SELECT worker FROM runs WHERE id = w.run_id), a.cost, a.tools, a.builder, w.path_cost
         FROM wanted w, LATERAL (SELECT cost, tools, builder FROM actions WHERE id = w.action_id OFFSET 0) a
         ORDER BY w.action_id
         ON CONFLICT (action_id, kind) WHERE live DO UPDATE
             SET state = excluded.state, priority = excluded.priority, build_id = excluded.build_id
             WHERE t.state <> 'running'
                 AND (t.state, t.priority, t.build_id) IS DISTINCT FROM (excluded.state, excluded.priority, excluded.build_id)
         RETURNING state"
    ))
    .bind(project.0)
    .bind(actions)
    .fetch_all(db)
    .await?;
    Ok(states.contains(&TaskState::Ready))
}

/// Ends the builds that have no live row, and returns them. A build's state is
/// set once: a later verification adds runs, but does not reopen it.
pub async fn settle_builds(db: &mut Connection, builds: Vec<BuildId>) -> Result<Vec<BuildId>> {
    let settled = sqlx::query_scalar(sql!(
        "WITH settled AS MATERIALIZED (
             SELECT id FROM unnest($1::int8[]) AS build (id)
             WHERE (SELECT true FROM build_rows WHERE build_id = build.id AND live LIMIT 1) IS NULL),
         finished AS (
             UPDATE builds b SET finished_at = clock_timestamp(), state = CASE
                 WHEN EXISTS (SELECT FROM build_rows WHERE build_id = b.id AND error IS NOT NULL) THEN 'failed'
                 ELSE 'succeeded' END
             WHERE id = ANY(ARRAY(SELECT id FROM settled)) AND state = 'running')
         SELECT id FROM settled"
    ))
    .bind(Stored(builds))
    .fetch_all(db)
    .await?;
    Ok(settled.into_iter().map(BuildId).collect())
}
