//! Finding ready tasks for a worker, and starting its leases on them.

use std::time::Duration;

use bundlefarm_model::{Digest, ProjectId};

use crate::db::{Connection, Pool, Transaction, bytea, from_row, look_up, sql};
use crate::domain::error::Result;
use crate::domain::ids::{LaunchId, TaskId};
use crate::domain::queue::LeasedTask;
use crate::domain::queue::claim::{CANDIDATES, Candidate, Link, MAX_TASKS};
use crate::domain::workers::{Claimant, Session};

/// A shard is taken back after this many leases and the time for its bytes, heartbeats or not.
const DEADLINE_LEASES: u32 = 40;
const SLOWEST_BYTES_PER_SECOND: i64 = 1 << 20;

const NEEDS_PER_CALL: i32 = 5000;

from_row!(Candidate { id, cost, failures });
from_row!(Link { id, after, cost });
from_row!(LeasedTask { id, attempt, kind, action, stored, trace });

/// A claim that a crash forgets is only claimed again, and the first holder is refused.
pub async fn begin_unsynced(pool: &Pool) -> Result<Transaction> {
    Ok(pool.begin_with("BEGIN; SET LOCAL synchronous_commit = off").await?)
}

/// Whether any task is ready: of a built-in format, and of a builder.
pub async fn any_ready(pool: &Pool) -> Result<[bool; 2]> {
    let ready = sqlx::query_scalar(sql!(
        "SELECT ARRAY[
             EXISTS (SELECT FROM tasks WHERE state = 'ready' AND NOT by_builder),
             EXISTS (SELECT FROM tasks WHERE state = 'ready' AND by_builder AND live)]"
    ));
    Ok(ready.fetch_one(pool).await?)
}

/// Those with ready tasks: the most urgent first, and then the one with the fewest shards running.
pub async fn projects_in_turn(db: &mut Connection, worker: &Claimant) -> Result<Vec<ProjectId>> {
    let query = sqlx::query_scalar(sql!(
        "WITH ready AS MATERIALIZED (
             SELECT p.id, t.priority FROM projects p, LATERAL (
                 SELECT priority FROM tasks
                 WHERE project_id = p.id AND state = 'ready' AND NOT by_builder AND tools && $1
                 ORDER BY priority DESC LIMIT 1) t
             WHERE NOT $2),
         running AS MATERIALIZED (
             SELECT project_id, count(DISTINCT started_at) AS shards FROM tasks
             WHERE state = 'running' AND (SELECT count(*) FROM ready) > 1 GROUP BY 1)
         SELECT id FROM ready LEFT JOIN running ON project_id = id
         ORDER BY priority DESC, shards NULLS FIRST, random()"
    ));
    let projects = query.bind(&worker.offers).bind(worker.draining).fetch_all(db).await?;
    Ok(projects.into_iter().map(ProjectId).collect())
}

/// Locks them. They come in the order in which to take them.
pub async fn candidates(
    db: &mut Connection,
    worker: &Claimant,
    project: ProjectId,
) -> Result<Vec<Candidate>> {
    let query = sqlx::query_as(sql!(
        "SELECT id, cost, failures FROM tasks t
         WHERE project_id = $5 AND state = 'ready' AND NOT by_builder AND tools && $2
             AND CASE WHEN failed_on = '{}' THEN
                 (avoid_worker IS DISTINCT FROM $1 OR NOT tools && $3)
                 AND (avoid_too IS DISTINCT FROM $1 OR (
                     SELECT count(*) FROM workers w WHERE w.live_until > now() AND NOT w.draining
                         AND w.offers && t.tools AND w.name NOT IN (t.avoid_worker, t.avoid_too)) = 0)
             ELSE retry_at <= now() AND unfitness($1, failed_on, avoid_worker, avoid_too) <= ALL(
                 SELECT unfitness(w.name, t.failed_on, t.avoid_worker, t.avoid_too) FROM workers w
                 WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools) END
         ORDER BY priority DESC, kind, level, path_cost DESC, id
         LIMIT $4 FOR NO KEY UPDATE OF t SKIP LOCKED"
    ));
    let query =
        query.bind(worker.name.as_str()).bind(&worker.offers).bind(&worker.offered_by_others);
    Ok(query.bind(CANDIDATES as i64).bind(project.0).fetch_all(db).await?)
}

/// Starts the leases. A builder's tasks come with their launch and the time that it may take.
pub async fn take(
    db: &mut Connection,
    session: &Session,
    tasks: &[TaskId],
    lease: Duration,
    launch: Option<(LaunchId, Duration)>,
) -> Result<Vec<LeasedTask>> {
    let tasks = sqlx::query_as(sql!(
        "WITH taken AS (
             UPDATE tasks t SET state = 'running', attempt = attempt + 1, worker = $2, launch_id = $4,
                 started_at = statement_timestamp(), leased_until = statement_timestamp() + $3::interval,
                 deadline = statement_timestamp() + $5::interval + interval '1 second' * (
                     SELECT least(sum(cost) / $6, 1e7)::int FROM tasks WHERE id = ANY($1))
             WHERE id = ANY($1) RETURNING id, attempt, kind, action_id, build_id)
         SELECT t.id, t.attempt, t.kind, (SELECT body FROM actions WHERE id = t.action_id) AS action,
             ARRAY(SELECT o.digest FROM runs r JOIN outputs o ON o.run_id = r.id
                 WHERE t.kind = 'verify' AND r.action_id = t.action_id AND o.object IS NOT NULL) AS stored,
             (SELECT trace FROM builds WHERE id = t.build_id) AS trace
         FROM taken t ORDER BY t.action_id"
    ))
    .bind(tasks)
    .bind(session.worker.as_str())
    .bind(lease)
    .bind(launch.map(|(id, _)| id))
    .bind(lease * DEADLINE_LEASES + launch.map_or(Duration::ZERO, |(_, allowed)| allowed))
    .bind(SLOWEST_BYTES_PER_SECOND);
    Ok(tasks.fetch_all(db).await?)
}

/// The parts that builders' actions name, in any order.
pub async fn parts(db: &mut Connection, project: ProjectId, of: &[Digest]) -> Result<Vec<Vec<u8>>> {
    let bodies = sqlx::query_scalar(sql!(look_up!("body", "documents", "digest")));
    Ok(bodies.bind(project.0).bind(bytea(of)).fetch_all(db).await?)
}

/// The same, and the nearest of those that they need in turn.
pub async fn parts_with_needs(
    pool: &Pool,
    project: ProjectId,
    of: &[Digest],
) -> Result<Vec<Vec<u8>>> {
    // `needs` is a part's last field, and the only one that is worth parsing.
    let bodies = sqlx::query_scalar(sql!(
        r#"WITH RECURSIVE wanted (digest) AS (
             SELECT unnest($2::bytea[])
             UNION SELECT decode(need, 'hex') FROM wanted w,
                 LATERAL (SELECT body FROM documents WHERE project_id = $1 AND digest = w.digest OFFSET 0) d,
                 jsonb_array_elements_text(('{' || convert_from(substr(body, position('"needs":['::bytea IN body)), 'UTF8'))::jsonb -> 'needs') need)
         SELECT body FROM (SELECT digest FROM wanted LIMIT cardinality($2) + $3) w,
             LATERAL (SELECT body FROM documents WHERE project_id = $1 AND digest = w.digest OFFSET 0) d"#
    ));
    Ok(bodies.bind(project.0).bind(bytea(of)).bind(NEEDS_PER_CALL).fetch_all(pool).await?)
}

/// Locks the waiting tasks that follow these in chains, each link of which holds up only the next.
pub async fn chained(
    db: &mut Connection,
    worker: &Claimant,
    tasks: &[TaskId],
) -> Result<Vec<Link>> {
    let links = sqlx::query_as(sql!(
        "WITH RECURSIVE chain AS (
             SELECT t.id, NULL::int8 AS after, r.* FROM tasks t, LATERAL (
                 SELECT build_id, dependants FROM build_rows
                 WHERE action_id = t.action_id AND live AND build_id + 0 = t.build_id LIMIT 1) r
             WHERE t.id = ANY($1) AND t.kind = 'build' AND t.failures = 0
             UNION ALL SELECT t.id, c.id, c.build_id, r.dependants FROM chain c, LATERAL (
                 SELECT action_id, dependants, state, blockers FROM build_rows
                 WHERE build_id = c.build_id AND position = c.dependants[1] OFFSET 0) r, LATERAL (
                 SELECT id FROM tasks WHERE action_id = r.action_id AND kind = 'build' AND live
                     AND state = 'waiting' AND NOT by_builder AND attempt = 0 AND tools && $2 OFFSET 0) t
             WHERE cardinality(c.dependants) = 1 AND r.state = 'waiting' AND r.blockers = 1)
         SELECT c.id, c.after, t.cost FROM (SELECT id, after FROM chain WHERE after IS NOT NULL LIMIT $3) c, LATERAL (
             SELECT cost FROM tasks WHERE id = c.id AND state = 'waiting' FOR NO KEY UPDATE SKIP LOCKED) t"
    ));
    Ok(links.bind(tasks).bind(&worker.offers).bind(MAX_TASKS as i64).fetch_all(db).await?)
}
