//! Handing a worker a shard of ready tasks, lowest level first.

use bundlefarm_proto::v1;
use sqlx::{FromRow, PgConnection};

use super::leases::{Worker, check_in};
use crate::Farm;
use crate::error::Result;

/// A shard ends at either limit: enough to spread a claim's cost, too little to hold up a build.
const MAX_TASKS: usize = 128;
const MAX_BYTES: i64 = 4 << 20;

#[derive(FromRow)]
struct Candidate {
    id: i64,
    project_id: i64,
    cost: i64,
    failures: i32,
}

pub(crate) async fn claim(farm: &Farm, session: &v1::Session) -> Result<Option<v1::Shard>> {
    let _turn = farm.claiming.lock().await;
    // A claim that a crash forgets is only claimed again, and the first holder is refused.
    let mut db = farm.pool.begin_with("BEGIN; SET LOCAL synchronous_commit = off").await?;
    let worker = check_in(&mut db, session).await?;
    let candidates = candidates(&mut db, &worker).await?;
    let Some(project_id) = candidates.first().map(|first| first.project_id) else {
        return Ok(None);
    };
    let ready: Vec<_> = candidates.iter().filter(|task| task.project_id == project_id).collect();
    let chosen = choose(&ready, worker.peers);

    let tasks: Vec<(i64, i32, String, Vec<u8>, Vec<Vec<u8>>)> = sqlx::query_as(
        "WITH taken AS (
             UPDATE tasks t SET state = 'running', attempt = attempt + 1, worker = $2,
                 started_at = clock_timestamp(), leased_until = now() + $3
             WHERE id = ANY($1) RETURNING id, attempt, kind, action_id)
         SELECT t.id, t.attempt, t.kind, (SELECT body FROM actions WHERE id = t.action_id),
             ARRAY(SELECT o.digest FROM runs r JOIN outputs o ON o.run_id = r.id
                 WHERE t.kind = 'verify' AND r.action_id = t.action_id AND o.object IS NOT NULL)
         FROM taken t ORDER BY t.action_id",
    )
    .bind(chosen)
    .bind(&session.worker)
    .bind(farm.lease)
    .fetch_all(&mut *db)
    .await?;
    db.commit().await?;
    let task = |(task, attempt, kind, action, stored)| v1::Task {
        lease: Some(v1::Lease { task, attempt }),
        kind,
        action,
        stored,
    };
    Ok(Some(v1::Shard { project_id, tasks: tasks.into_iter().map(task).collect() }))
}

async fn candidates(db: &mut PgConnection, worker: &Worker) -> Result<Vec<Candidate>> {
    let query = sqlx::query_as(
        "SELECT id, project_id, cost, failures FROM tasks
         WHERE state = 'ready' AND tools && $2 AND (avoid_worker IS DISTINCT FROM $1 OR NOT tools && $3)
         ORDER BY priority DESC, kind, level, cost DESC, id
         LIMIT $4 FOR NO KEY UPDATE SKIP LOCKED",
    );
    let query = query.bind(&worker.name).bind(&worker.offers).bind(&worker.offered_by_others);
    Ok(query.bind(2 * MAX_TASKS as i64).fetch_all(db).await?)
}

/// The first tasks, up to the limits and to a share that leaves work for the other workers.
fn choose(ready: &[&Candidate], peers: usize) -> Vec<i64> {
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
        let candidate = |(id, &(cost, failures))| Candidate { id, project_id: 1, cost, failures };
        let candidates: Vec<_> = (0..).zip(tasks).map(candidate).collect();
        choose(&candidates.iter().collect::<Vec<_>>(), peers)
    }

    #[test]
    fn a_shard_leaves_work_for_other_workers() {
        assert_eq!(chosen(&[(1, 0); 5], 1), [0, 1, 2]);
        assert_eq!(chosen(&[(1, 0); 256], 9).len(), MAX_TASKS);
    }

    #[test]
    fn large_and_failing_tasks_go_alone() {
        assert_eq!(chosen(&[(1 << 30, 0), (1, 0)], 0), [0]);
        assert_eq!(chosen(&[(1, 1), (1, 0)], 0), [0]);
        assert_eq!(chosen(&[(1, 0), (1, 1), (1, 0)], 0), [0]);
    }
}
