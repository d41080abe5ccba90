//! The workers as an operator sees them.

use bundlefarm_model::{BuildId, WorkerName};
use serde_json::json;

use crate::db::signals::Signal;
use crate::db::workers::fleet as queries;
use crate::db::{self, Lock};
use crate::domain::access::Caller;
use crate::domain::error::{FarmError, Result};
use crate::domain::queue::Setback;
use crate::domain::workers::{Revoked, Setups, WorkerStatus};
use crate::service::{Farm, queue};

/// By name. With `all`, also the thousand that left last.
pub async fn workers(farm: &Farm, all: bool) -> Result<Vec<WorkerStatus>> {
    queries::workers(&farm.pool, all).await
}

pub async fn setups(farm: &Farm) -> Result<Setups> {
    queries::setups(&farm.pool).await
}

/// A line for each of the first sick workers that could do a task of the build which no other can.
pub async fn sick_workers_for(farm: &Farm, build: BuildId) -> Result<Vec<String>> {
    queries::sick_workers_for(&farm.pool, build).await
}

pub async fn drain(farm: &Farm, name: &WorkerName, draining: bool) -> Result<()> {
    let mut db = farm.pool.acquire().await?;
    if !queries::set_draining(&mut db, name, draining).await? {
        return Err(FarmError::NoSuchWorker(name.clone()));
    }
    Signal::TasksReady.send(&mut db).await
}

/// Drops the worker's outputs from the cache, and its runs from the verdicts of later builds.
pub async fn revoke(farm: &Farm, caller: &Caller, name: &WorkerName) -> Result<Revoked> {
    let is_known = queries::mark_revoked(&farm.pool, name).await?;
    // What it is working on is as doubtful as what it has finished.
    queue::take_back(farm, name, Setback::HandedBack).await?;
    let mut all = Revoked::default();
    for project in db::projects::all(&farm.pool).await? {
        let mut db = db::lock(&farm.pool, Lock::Queue, project).await?;
        let revoked = queries::revoke_runs(&mut db, project, name).await?;
        db.commit().await?;
        all.runs += revoked.runs;
        all.dropped += revoked.dropped;
    }
    if all.runs == 0 && !is_known {
        return Err(FarmError::NoSuchWorker(name.clone()));
    }
    let (mut db, detail) =
        (farm.pool.acquire().await?, json!({ "worker": name, "runs": all.runs }));
    db::access::audit(&mut db, caller, "worker.revoke", None, detail).await?;
    Ok(all)
}
