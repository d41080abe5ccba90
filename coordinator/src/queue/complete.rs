//! Accepting a worker's results.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use bundlefarm_model::{Lease, ProjectId};
use bundlefarm_proto::{required, v1};
use sqlx::PgPool;

use super::change::{Change, Setback};
use super::convoy::Convoy;
use super::leases::{check_all_in, retry_elsewhere};
use super::runs::succeed;
use super::shards;
use crate::error::Result;
use crate::{Farm, sources};

/// After a task's first failure. It doubles with each further one.
const FIRST_DELAY: Duration = Duration::from_secs(1);

type Report = Arc<v1::CompleteRequest>;
/// How many results came under a lease that was still held. The rest change nothing.
type Accepted = Result<usize>;

/// A project's reports take turns, so those that wait are recorded in one change.
#[derive(Default)]
pub(crate) struct Reporters(Mutex<HashMap<i64, Weak<Convoy<Report, Accepted>>>>);

impl Reporters {
    fn of(&self, project: i64) -> Arc<Convoy<Report, Accepted>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, convoy| convoy.strong_count() > 0);
        let convoy = all.get(&project).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(project, Arc::downgrade(&convoy));
        convoy
    }
}

pub(crate) async fn complete(farm: &Farm, report: v1::CompleteRequest) -> Accepted {
    let (convoy, project) = (farm.reporters.of(report.project_id), ProjectId(report.project_id));
    let (report, record) = (Arc::new(report), |reports| record(&farm.pool, project, reports));
    match convoy.ask(report.clone(), record).await {
        Ok(Some(accepted)) => accepted,
        // Another report may have been at fault.
        Ok(None) | Err(_) => record(vec![report]).await?.pop().unwrap_or(Ok(0)),
    }
}

async fn record(pool: &PgPool, project: ProjectId, reports: Vec<Report>) -> Result<Vec<Accepted>> {
    let sessions = reports.iter().map(|report| required(report.session.as_ref(), "session"));
    let sessions: Vec<_> = sessions.collect::<Result<_, _>>()?;
    let mut change = Change::begin(pool, project).await?;
    let standings = check_all_in(&mut change.db, &sessions).await?;
    let leases = reports.iter().flat_map(|report| &report.results).flat_map(|result| result.lease);
    let held: Vec<(String, i64, i32)> = sqlx::query_as(
        "SELECT worker, id, attempt FROM tasks WHERE id = ANY($1) AND project_id = $2 AND state = 'running'",
    )
    .bind(leases.map(|lease| lease.task).collect::<Vec<_>>())
    .bind(project.0)
    .fetch_all(&mut *change.db)
    .await?;
    let held = held
        .iter()
        .map(|(worker, task, attempt)| (worker.as_str(), Lease { task: *task, attempt: *attempt }));
    let mut held: BTreeSet<_> = held.collect();

    let (mut answers, mut done) = (Vec::new(), HashMap::new());
    for ((report, session), standing) in reports.iter().zip(sessions).zip(standings) {
        if let Err(superseded) = standing {
            answers.push(Err(superseded));
            continue;
        }
        if let Some(launch) = &report.launch {
            shards::end_launch(&mut change, session, launch).await?;
        }
        let (mut accepted, mut failed) = (0, Vec::<(_, Vec<_>)>::new());
        for result in &report.results {
            let lease = Lease::from(required(result.lease, "lease")?);
            if !held.remove(&(session.worker.as_str(), lease)) {
                continue;
            }
            accepted += 1;
            match (&result.failure, failed.last_mut()) {
                (None, _) => drop(done.insert(lease.task, result)),
                (Some(failure), Some((same, leases))) if failure == *same => leases.push(lease),
                (Some(failure), _) => failed.push((failure, vec![lease])),
            }
        }
        for (failure, leases) in failed {
            fail(&mut change, &leases, &session.worker, failure).await?;
        }
        answers.push(Ok(accepted));
    }
    if !done.is_empty() {
        succeed(&mut change, &done).await?;
    }
    change.commit().await?;
    Ok(answers)
}

async fn fail(
    change: &mut Change,
    leases: &[Lease],
    worker: &str,
    failure: &v1::Failure,
) -> Result<()> {
    tracing::warn!(tasks = leases.len(), worker, "tasks failed: {}", failure.message);
    let reason = format!("on {worker}: {}", failure.message);
    let setback = match failure.kind() {
        v1::FailureKind::Permanent => Setback::Permanent,
        v1::FailureKind::Transient | v1::FailureKind::Unspecified => Setback::Transient,
        v1::FailureKind::SourcesLost => Setback::SourcesLost,
        v1::FailureKind::TryLater => Setback::HandedBack,
        v1::FailureKind::Launch => {
            retry_elsewhere(change, leases, Duration::ZERO).await?;
            return shards::launch_failed(change, leases, &reason).await;
        }
    };
    if setback == Setback::Transient {
        retry_elsewhere(change, leases, FIRST_DELAY).await?;
    }
    if let Some(object) = &failure.lost_object {
        sources::retire(&mut change.db, change.project, object).await?;
    }
    change.set_back(leases, setback, &reason).await
}
