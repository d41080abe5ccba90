//! How bundles changed from build to build, kept as differences so that it stays small and quick.

mod record;
mod stability;
mod track;

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::{BuildId, ProjectId};
use sqlx::PgPool;
pub(crate) use stability::{Window, stability};

use crate::Farm;
use crate::database::{self, Lock};
use crate::error::Result;
use crate::signals::Signal;

const POLL: Duration = Duration::from_secs(30);

pub(crate) async fn record_forever(farm: Arc<Farm>) {
    let mut settled = farm.signals.subscribe(Signal::BuildSettled);
    loop {
        if let Err(error) = catch_up_all(&farm.pool).await {
            tracing::warn!("cannot record the history of builds: {error}");
        }
        settled.wait(POLL).await;
    }
}

async fn catch_up_all(pool: &PgPool) -> Result<()> {
    let behind = sqlx::query_scalar(
        "SELECT DISTINCT project_id FROM builds WHERE history <> 'recorded' AND state = 'succeeded'",
    );
    let mut outcome = Ok(());
    for project in behind.fetch_all(pool).await? {
        outcome = outcome.and(catch_up(pool, ProjectId(project)).await);
    }
    outcome
}

/// Records the builds that have succeeded, oldest first. To be called before any is collected.
pub(crate) async fn catch_up(pool: &PgPool, project: ProjectId) -> Result<()> {
    loop {
        let mut db = database::lock(pool, Lock::History, project).await?;
        let next: Option<(i64, bool)> = sqlx::query_as(
            "WITH next AS (
                 SELECT id, history FROM builds b
                 WHERE project_id = $1 AND history <> 'recorded' AND state = 'succeeded'
                     AND (history = 'owed' OR (SELECT true FROM build_rows WHERE build_id = b.id AND live LIMIT 1) IS NULL)
                 ORDER BY id LIMIT 1)
             UPDATE builds b SET history = CASE
                 WHEN EXISTS (SELECT FROM build_rows WHERE build_id = b.id AND live) THEN 'stale' ELSE 'recorded' END
             FROM next WHERE b.id = next.id RETURNING b.id, next.history = 'owed'",
        )
        .bind(project.0)
        .fetch_optional(&mut *db)
        .await?;
        match next {
            Some((build, true)) => record::record(&mut db, project, BuildId(build)).await?,
            Some((build, false)) => record::update_verdicts(&mut db, BuildId(build)).await?,
            None => return Ok(db.commit().await?),
        }
        db.commit().await?;
    }
}

/// For a build that is being verified after it ended.
pub(crate) async fn expect_new_verdicts(
    pool: &PgPool,
    project: ProjectId,
    build: BuildId,
) -> Result<()> {
    let mut db = database::lock(pool, Lock::History, project).await?;
    let mark =
        sqlx::query("UPDATE builds SET history = 'stale' WHERE id = $1 AND history = 'recorded'");
    mark.bind(build.0).execute(&mut *db).await?;
    Ok(db.commit().await?)
}
