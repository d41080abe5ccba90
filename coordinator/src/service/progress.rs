//! Following a build's work, and giving it more.

use std::time::Duration;

use bundlefarm_model::{BuildId, ProjectId};

use super::{Farm, builds, history, queue};
use crate::db::signals::Signal;
use crate::domain::builds::Build;
use crate::domain::error::{FarmError, Result};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// The upkeep that follows a build waits this long, while its submitter reads the result.
pub(super) const SUBMITTERS_TURN: Duration = Duration::from_millis(300);

/// Gives `report` the build time and again, until nothing in it is left to do.
pub async fn watch<Sent: Future<Output = Result<()>>>(
    farm: &Farm,
    id: BuildId,
    mut report: impl FnMut(Build) -> Sent,
) -> Result<()> {
    let mut settled = farm.signals.subscribe(Signal::BuildSettled);
    loop {
        let started = tokio::time::Instant::now();
        let build = builds::get(farm, id).await?;
        // Counting a large build's rows should not take the database from its workers.
        let pause = PROGRESS_INTERVAL.max(started.elapsed() * 20);
        let is_done = !build.has_work_left();
        report(build).await?;
        if is_done {
            return Ok(());
        }
        settled.wait(pause).await;
    }
}

/// Returns how many bundles will be rebuilt and compared.
pub async fn verify(farm: &Farm, project: ProjectId, id: BuildId, all: bool) -> Result<usize> {
    if builds::summary(farm, id).await?.imported {
        return Err(FarmError::Imported(id));
    }
    let bundles = queue::verify(farm, id, all).await?;
    history::expect_new_verdicts(farm, project, id).await?;
    Ok(bundles)
}
