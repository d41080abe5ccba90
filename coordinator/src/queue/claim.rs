//! Handing a worker a shard of ready tasks, lowest level first.

use std::time::Duration;

use bundlefarm_proto::v1;
use sqlx::{FromRow, PgConnection};

use super::leases::{Worker, check_in};
use crate::Farm;
use crate::error::Result;

/// A shard ends at either limit: enough to spread a claim's cost, too little to hold up a build.
const MAX_TASKS: usize = 256;
const MAX_BYTES: i64 = 16 << 20;
/// A shard is taken back after this many leases and the time for its bytes, heartbeats or not.
const DEADLINE_LEASES: u32 = 40;
const SLOWEST_BYTES_PER_SECOND: i64 = 1 << 20;

#[derive(FromRow)]
struct Candidate {
    id: i64,
    cost: i64,
    failures: i32,
}

pub(crate) async fn claim(farm: &Farm, session: &v1::Session) -> Result<Option<v1::Shard>> {
    let _turn = farm.claiming.lock().await;
    // A claim that a crash forgets is only claimed again, and the first holder is refused.
    let mut db = farm.pool.begin_with("BEGIN; SET LOCAL synchronous_commit = off").await?;
    let worker = check_in(&mut db, session).await?;
    for project_id in projects_in_turn(&mut db, &worker).await? {
        let ready = candidates(&mut db, &worker, project_id).await?;
        if !ready.is_empty() {
            let tasks = take(&mut db, farm, session, &choose(&ready, worker.peers), None).await?;
            db.commit().await?;
            return Ok(Some(v1::Shard { project_id, tasks, launch: None }));
        }
    }
    Ok(None)
}

/// Starts the leases. A builder's tasks come with their launch and the time that it may take.
pub(super) async fn take(
    db: &mut PgConnection,
    farm: &Farm,
    session: &v1::Session,
    ids: &[i64],
    launch: Option<(i64, Duration)>,
) -> Result<Vec<v1::Task>> {
    let tasks = sqlx::query_as(
        "WITH taken AS (
             UPDATE tasks t SET state = 'running', attempt = attempt + 1, worker = $2, launch_id = $4,
                 started_at = statement_timestamp(), leased_until = statement_timestamp() + $3,
                 deadline = statement_timestamp() + $5 + interval '1 second' * (
                     SELECT least(sum(cost) / $6, 1e7)::int FROM tasks WHERE id = ANY($1))
             WHERE id = ANY($1) RETURNING id, attempt, kind, action_id, build_id)
         SELECT t.id, t.attempt, t.kind, (SELECT body FROM actions WHERE id = t.action_id),
             ARRAY(SELECT o.digest FROM runs r JOIN outputs o ON o.run_id = r.id
                 WHERE t.kind = 'verify' AND r.action_id = t.action_id AND o.object IS NOT NULL),
             (SELECT trace FROM builds WHERE id = t.build_id)
         FROM taken t ORDER BY t.action_id",
    )
    .bind(ids)
    .bind(&session.worker)
    .bind(farm.lease)
    .bind(launch.map(|(id, _)| id))
    .bind(farm.lease * DEADLINE_LEASES + launch.map_or(Duration::ZERO, |(_, allowed)| allowed))
    .bind(SLOWEST_BYTES_PER_SECOND)
    .fetch_all(db)
    .await?;
    let task = |(task, attempt, kind, action, stored, trace)| v1::Task {
        trace,
        lease: Some(v1::Lease { task, attempt }),
        kind,
        action,
        stored,
    };
    Ok(tasks.into_iter().map(task).collect())
}

/// Those with ready tasks: the most urgent first, and then the one with the fewest shards running.
async fn projects_in_turn(db: &mut PgConnection, worker: &Worker) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar(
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
         ORDER BY priority DESC, shards NULLS FIRST, random()",
    );
    Ok(query.bind(&worker.offers).bind(worker.draining).fetch_all(db).await?)
}

async fn candidates(
    db: &mut PgConnection,
    worker: &Worker,
    project: i64,
) -> Result<Vec<Candidate>> {
    let query = sqlx::query_as(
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
         LIMIT $4 FOR NO KEY UPDATE OF t SKIP LOCKED",
    );
    let query = query.bind(&worker.name).bind(&worker.offers).bind(&worker.offered_by_others);
    Ok(query.bind(2 * MAX_TASKS as i64).bind(project).fetch_all(db).await?)
}

/// The first tasks, up to the limits and to a share that leaves work for the other workers.
fn choose(ready: &[Candidate], peers: usize) -> Vec<i64> {
    let scarce = ready.len() < 2 * MAX_TASKS;
    let share = if scarce { ready.len().div_ceil(peers + 1).min(MAX_TASKS) } else { MAX_TASKS };
    let (mut chosen, mut bytes) = (Vec::new(), 0_i64);
    for task in ready.iter().take(share) {
        // A task that has failed before goes alone, so that it takes no others down with it.
        let alone = task.failures > 0;
        bytes = bytes.saturating_add(task.cost);
        if !chosen.is_empty() && (alone || bytes > MAX_BYTES) {
            break;
        }
        chosen.push(task.id);
        if alone {
            break;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(tasks: &[(i64, i32)], peers: usize) -> Vec<i64> {
        let candidate = |(id, &(cost, failures))| Candidate { id, cost, failures };
        let candidates: Vec<_> = (0..).zip(tasks).map(candidate).collect();
        choose(&candidates, peers)
    }

    #[test]
    fn a_shard_leaves_work_for_other_workers() {
        assert_eq!(chosen(&[(1, 0); 5], 1), [0, 1, 2]);
        assert_eq!(chosen(&[(1, 0); 2 * MAX_TASKS], 9).len(), MAX_TASKS);
    }

    #[test]
    fn large_and_failing_tasks_go_alone() {
        assert_eq!(chosen(&[(1 << 30, 0), (1, 0)], 0), [0]);
        assert_eq!(chosen(&[(1, 1), (1, 0)], 0), [0]);
        assert_eq!(chosen(&[(1, 0), (1, 1), (1, 0)], 0), [0]);
    }
}
