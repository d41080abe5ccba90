//! Workers' sessions and the leases they hold, all timed by the database's clock.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::{Lease, ProjectId, WorkerName};
use bundlefarm_proto::v1;
use serde_json::json;
use sqlx::{FromRow, PgConnection};

use super::change::{Change, Setback};
use crate::Farm;
use crate::database::{column, storable};
use crate::error::{FarmError, Result};
use crate::signals::Signal;

const REAP_INTERVAL: Duration = Duration::from_millis(500);

#[derive(FromRow)]
pub(super) struct Worker {
    pub name: String,
    pub offers: Vec<String>,
    pub draining: bool,
    pub offered_by_others: Vec<String>,
    /// Other live workers that can do some of what this one can.
    #[sqlx(try_from = "i64")]
    pub peers: usize,
}

/// Fails unless the session is the newest under its name.
pub(super) async fn check_in(db: &mut PgConnection, session: &v1::Session) -> Result<Worker> {
    let worker = sqlx::query_as(
        "WITH others AS (SELECT offers FROM workers WHERE name <> $1 AND live_until > now() AND NOT draining)
         SELECT name, offers, draining, ARRAY(SELECT DISTINCT unnest(offers) FROM others) AS offered_by_others,
             (SELECT count(*) FROM others WHERE others.offers && me.offers) AS peers
         FROM workers me WHERE name = $1 AND session = $2",
    );
    let worker = worker.bind(&session.worker).bind(session.number).fetch_optional(db).await?;
    worker.ok_or_else(|| FarmError::Superseded(session.worker.clone()))
}

/// What each offers, or the error for a session that is not the newest under its name.
pub(super) async fn check_all_in(
    db: &mut PgConnection,
    sessions: &[&v1::Session],
) -> Result<Vec<Result<Vec<String>>>> {
    let offers = sqlx::query_scalar(
        "SELECT (SELECT offers FROM workers WHERE name = worker AND session = number)
         FROM unnest($1::text[], $2::int8[]) WITH ORDINALITY AS asker (worker, number) ORDER BY ordinality",
    );
    let offers = offers.bind(column(sessions, |session| storable(&session.worker)));
    let offers: Vec<Option<_>> =
        offers.bind(column(sessions, |session| session.number)).fetch_all(db).await?;
    let checked = |(offers, session): (Option<_>, &&v1::Session)| {
        offers.ok_or_else(|| FarmError::Superseded(session.worker.clone()))
    };
    Ok(offers.into_iter().zip(sessions).map(checked).collect())
}

pub(crate) async fn register(farm: &Farm, request: v1::RegisterRequest) -> Result<v1::Session> {
    let name: WorkerName = request.worker.parse()?;
    let limits = request.builders.iter().map(|builder| {
        let seats = builder.seats.map(|seats| seats.min(1 << 16));
        let deadline = builder.deadline_seconds.min(1 << 24);
        (storable(&builder.name), json!({ "seats": seats, "deadline_seconds": deadline }))
    });
    let number = sqlx::query_scalar(
        "INSERT INTO workers AS w (name, offers, jobs, live_until, builders) VALUES ($1, $2, $3, now() + $4, $5)
         ON CONFLICT (name) DO UPDATE SET session = w.session + 1, offers = excluded.offers,
             jobs = excluded.jobs, live_until = excluded.live_until, builders = excluded.builders,
             draining = w.revoked, warm = '{}', rests = 0, resting_until = '-infinity',
             sickness = NULL, withheld_offers = NULL
         RETURNING session",
    )
    .bind(name.as_str())
    .bind(column(&request.offers, |offer| storable(offer)))
    .bind(request.jobs.min(1 << 16) as i32)
    .bind(farm.lease)
    .bind(serde_json::Value::from_iter(limits))
    .fetch_one(&farm.pool)
    .await?;
    // It did not leave in good order, and one of these tasks may be why.
    release(farm, Some(name.as_str()), Setback::Transient).await?;
    tracing::info!(worker = %name, "worker registered");
    Ok(v1::Session { worker: request.worker, number })
}

/// Renews the leases, and returns those that have ended.
pub(crate) async fn heartbeat(
    farm: &Farm,
    session: &v1::Session,
    leases: &[Lease],
    sickness: Option<&str>,
) -> Result<Vec<Lease>> {
    stay_until(farm, session, farm.lease, sickness).await?;
    if leases.is_empty() {
        return Ok(Vec::new());
    }
    // Waiting for a row could deadlock with a queue change; the next heartbeat renews it.
    let held: Vec<(i64, i32)> = sqlx::query_as(
        "WITH held AS (
             SELECT id, attempt FROM tasks WHERE worker = $1 AND state = 'running'
                 AND (id, attempt) IN (SELECT * FROM unnest($2::int8[], $3::int4[]))),
         renewed AS (
             UPDATE tasks SET leased_until = least(now() + $4, deadline) WHERE id = ANY(ARRAY(
                 SELECT id FROM tasks WHERE id = ANY(ARRAY(SELECT id FROM held)) AND worker = $1 AND state = 'running'
                 FOR NO KEY UPDATE SKIP LOCKED)))
         SELECT * FROM held",
    )
    .bind(&session.worker)
    .bind(column(leases, |lease| lease.task))
    .bind(column(leases, |lease| lease.attempt))
    .bind(farm.lease)
    .fetch_all(&farm.pool)
    .await?;
    let held: BTreeSet<_> = held.into_iter().collect();
    Ok(leases
        .iter()
        .copied()
        .filter(|lease| !held.contains(&(lease.task, lease.attempt)))
        .collect())
}

pub(crate) async fn leave(farm: &Farm, session: &v1::Session) -> Result<()> {
    stay_until(farm, session, Duration::ZERO, None).await?;
    release(farm, Some(&session.worker), Setback::HandedBack).await?;
    // Verifications that were kept for this worker may now go to the one that built them.
    Signal::TasksReady.send(&mut *farm.pool.acquire().await?).await
}

/// Queues again what a worker holds. Its results for those tasks will be dropped.
pub(crate) async fn take_back(farm: &Farm, worker: &WorkerName) -> Result<()> {
    release(farm, Some(worker.as_str()), Setback::HandedBack).await
}

/// Leaves the tasks to other workers than the one that holds them, if there are any. The delay
/// doubles with each try that they have had. Call it before they are set back.
pub(super) async fn retry_elsewhere(
    change: &mut Change,
    leases: &[Lease],
    delay: Duration,
) -> Result<()> {
    sqlx::query(
        "UPDATE tasks SET failed_on = failed_on || worker, retry_at = clock_timestamp() + $3 * 2 ^ failures
         WHERE id = ANY($1) AND (id, attempt) IN (SELECT * FROM unnest($1::int8[], $2::int4[])) AND state = 'running'",
    )
    .bind(column(leases, |lease| lease.task))
    .bind(column(leases, |lease| lease.attempt))
    .bind(delay)
    .execute(&mut *change.db)
    .await?;
    Ok(())
}

/// A sick worker offers nothing, so no claim, verification or download counts on it.
async fn stay_until(
    farm: &Farm,
    session: &v1::Session,
    from_now: Duration,
    sickness: Option<&str>,
) -> Result<()> {
    let updated = sqlx::query(
        "UPDATE workers SET live_until = now() + $3, sickness = left($4, 1000),
             offers = CASE WHEN $4 IS NULL THEN coalesce(withheld_offers, offers) ELSE '{}' END,
             withheld_offers = CASE WHEN $4 IS NOT NULL THEN coalesce(withheld_offers, offers) END
         WHERE name = $1 AND session = $2",
    )
    .bind(&session.worker)
    .bind(session.number)
    .bind(from_now)
    .bind(sickness.map(storable))
    .execute(&farm.pool)
    .await?;
    match updated.rows_affected() {
        0 => Err(FarmError::Superseded(session.worker.clone())),
        _ => Ok(()),
    }
}

/// Every coordinator runs this. Fencing makes it harmless when two find the same lease.
pub(crate) async fn reap_forever(farm: Arc<Farm>) {
    loop {
        // Workers could not renew while the database or every coordinator was away.
        tokio::time::sleep(farm.lease / 2).await;
        let outage = loop {
            match release(&farm, None, Setback::Transient).await {
                Ok(()) => tokio::time::sleep(REAP_INTERVAL).await,
                Err(error) => break error,
            }
        };
        tracing::warn!("cannot look for expired leases: {outage}");
    }
}

/// Takes back one worker's tasks, or else all whose lease has expired.
async fn release(farm: &Farm, worker: Option<&str>, setback: Setback) -> Result<()> {
    type Holder = (i64, String, bool, Vec<i64>, Vec<i32>);
    let holders: Vec<Holder> = sqlx::query_as(
        "SELECT project_id, worker, deadline <= now() + $2, array_agg(id), array_agg(attempt) FROM tasks
         WHERE state = 'running' AND coalesce(worker = $1, leased_until < now() + $2) GROUP BY 1, 2, 3",
    )
    .bind(worker)
    // A little early, so that the task runs again within a lease of the last heartbeat.
    .bind(Duration::from_millis(farm.lease.as_millis() as u64 / 15))
    .fetch_all(&farm.pool)
    .await?;
    for (project, holder, is_overdue, tasks, attempts) in holders {
        tracing::info!(worker = holder, tasks = tasks.len(), "taking tasks back");
        let leases: Vec<_> = tasks
            .into_iter()
            .zip(attempts)
            .map(|(task, attempt)| Lease { task, attempt })
            .collect();
        let mut change = Change::begin(&farm.pool, ProjectId(project)).await?;
        let fault = if is_overdue { "passed the task's deadline" } else { "died or fell silent" };
        if setback == Setback::Transient {
            retry_elsewhere(&mut change, &leases, Duration::ZERO).await?;
        }
        change.set_back(&leases, setback, &format!("worker {holder} {fault}")).await?;
        change.commit().await?;
    }
    Ok(())
}
