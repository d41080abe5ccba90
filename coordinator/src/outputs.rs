//! Reading built bundles, and mending the cache when one turns out to be lost.

use std::time::Duration;

use bundlefarm_model::{BuildId, Digest, ProjectId};
use bundlefarm_store::Location;
use futures::TryStreamExt;
use sqlx::{PgConnection, PgPool};

use crate::Farm;
use crate::database::{self, Lock};
use crate::error::{FarmError, Result};
use crate::signals::Signal;

const REBUILD_POLL: Duration = Duration::from_millis(50);

pub(crate) enum Whereabouts {
    At(Location),
    /// Its rebuild waits for a worker that can do it.
    Queued,
    Lost,
    Collected,
}

/// A stored copy of the content. If none is left, has it rebuilt and waits for that.
pub(crate) async fn locate(farm: &Farm, project: ProjectId, digest: Digest) -> Result<Location> {
    // Nearly always there is one, and this takes a tenth as long to plan.
    let stored = sqlx::query_as(
        "SELECT object, size FROM outputs WHERE project_id = $1 AND digest = $2 AND object IS NOT NULL LIMIT 1",
    );
    if let Some((object, size)) =
        stored.bind(project.0).bind(digest.0).fetch_optional(&farm.pool).await?
    {
        return Ok(location(object, size, digest));
    }
    if let Some(location) = look_again(farm, project, digest).await? {
        return Ok(location);
    }
    let mut copy = await_copy(farm, project, digest).await?;
    if matches!(copy, Whereabouts::Lost) {
        retire(farm, project, digest, None).await?;
        copy = await_copy(farm, project, digest).await?;
    }
    match copy {
        Whereabouts::At(location) => Ok(location),
        Whereabouts::Collected => Err(FarmError::Collected(format!("the bundle {digest}"))),
        Whereabouts::Queued | Whereabouts::Lost => Err(FarmError::OutputLost(digest)),
    }
}

/// A copy that was lost and has turned up whole.
async fn look_again(farm: &Farm, project: ProjectId, digest: Digest) -> Result<Option<Location>> {
    let lost = sqlx::query_as(
        "SELECT DISTINCT lost_object, size FROM outputs
         WHERE project_id = $1 AND digest = $2 AND lost_object <> '' AND NOT collected",
    );
    for (object, size) in lost.bind(project.0).bind(digest.0).fetch_all(&farm.pool).await? {
        let copy = location(object, size, digest);
        if is_whole(farm, &copy).await? {
            let mut db = database::lock(&farm.pool, Lock::Queue, project).await?;
            let is_named = take_back(&mut db, project, &copy).await?;
            db.commit().await?;
            return Ok(is_named.then_some(copy));
        }
    }
    Ok(None)
}

pub(crate) async fn is_whole(farm: &Farm, copy: &Location) -> Result<bool> {
    match farm.store.read(copy.clone()).try_for_each(|_| async { Ok(()) }).await {
        Err(error) if error.lost_object().is_some() => Ok(false),
        read => Ok(read.map(|()| true)?),
    }
}

/// Has the lost outputs with this content name the copy, and makes them cache hits again. False
/// if none is left. The caller holds the project's queue lock.
pub(crate) async fn take_back(
    db: &mut PgConnection,
    project: ProjectId,
    copy: &Location,
) -> Result<bool> {
    let runs: Vec<i64> = sqlx::query_scalar(
        "UPDATE outputs SET object = $3, lost_object = NULL
         WHERE project_id = $1 AND digest = $2 AND lost_object IS NOT NULL AND NOT collected RETURNING run_id",
    )
    .bind(project.0)
    .bind(copy.digest.0)
    .bind(copy.object.as_str())
    .fetch_all(&mut *db)
    .await?;
    // Not if the action has run since, which may have shown this output to be stale.
    sqlx::query(
        "UPDATE actions a SET run_id = r.id FROM runs r
         WHERE r.id = ANY($1) AND a.id = r.action_id AND a.run_id IS NULL AND r.revoked_at IS NULL
             AND (SELECT bool_and(object IS NOT NULL) AND max(cached_until) >= (
                      SELECT max(finished_at) FROM runs WHERE action_id = a.id)
                  FROM outputs WHERE run_id = r.id)",
    )
    .bind(&runs)
    .execute(db)
    .await?;
    Ok(!runs.is_empty())
}

/// The names of a build's bundles and other files of which the store has no copy left.
pub(crate) async fn lost_in(pool: &PgPool, build: BuildId) -> Result<Vec<String>> {
    let lost: Vec<String> = sqlx::query_scalar(
        "SELECT encode(digest, 'hex') FROM lost_outputs
         WHERE project_id = (SELECT project_id FROM builds WHERE id = $1 AND collected_at IS NULL)",
    )
    .bind(build.0)
    .fetch_all(pool)
    .await?;
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let names = sqlx::query_scalar(
        "SELECT DISTINCT coalesce(bundle, file) FROM build_files WHERE build_id = $1 AND blake3 = ANY($2) ORDER BY 1",
    );
    Ok(names.bind(build.0).bind(lost).fetch_all(pool).await?)
}

fn location(object: String, size: i64, digest: Digest) -> Location {
    Location { object: object.as_str().into(), offset: 0, size: size as u64, digest }
}

/// Waits only while a worker is there that can do a rebuild which is queued.
pub(crate) async fn await_copy(
    farm: &Farm,
    project: ProjectId,
    digest: Digest,
) -> Result<Whereabouts> {
    loop {
        let found: Option<(Option<String>, i64, bool, Option<bool>)> = sqlx::query_as(
            "SELECT o.object, o.size, o.collected, CASE WHEN o.object IS NULL THEN (
                 SELECT EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools)
                 FROM runs r JOIN tasks t ON t.action_id = r.action_id
                 WHERE r.id = o.run_id AND t.kind = 'build' AND t.live
             ) END AS has_worker
             FROM outputs o WHERE o.project_id = $1 AND o.digest = $2
             ORDER BY o.object IS NULL, has_worker DESC NULLS LAST, o.collected LIMIT 1",
        )
        .bind(project.0)
        .bind(digest.0)
        .fetch_optional(&farm.pool)
        .await?;
        match found.ok_or(FarmError::NoSuchOutput(digest))? {
            (Some(object), size, ..) => return Ok(Whereabouts::At(location(object, size, digest))),
            (None, _, _, Some(true)) => tokio::time::sleep(REBUILD_POLL).await,
            (None, _, _, Some(false)) => return Ok(Whereabouts::Queued),
            (None, _, true, None) => return Ok(Whereabouts::Collected),
            (None, _, false, None) => return Ok(Whereabouts::Lost),
        }
    }
}

/// Stops offering a lost copy as a cache hit, and queues the actions that are left with none.
pub(crate) async fn retire(
    farm: &Farm,
    project: ProjectId,
    digest: Digest,
    object: Option<&str>,
) -> Result<()> {
    let mut transaction = database::lock(&farm.pool, Lock::Queue, project).await?;
    if let Some(object) = object {
        mark_lost(&mut transaction, project, digest, object).await?;
    }
    // A builder gets its files from the task's build, so that must be one that is not collected.
    sqlx::query(
        "INSERT INTO tasks (project_id, action_id, build_id, cost, tools, builder, priority, level, kind, state)
         SELECT $1, a.id, coalesce(
                 (SELECT id FROM builds WHERE id = t.build_id AND collected_at IS NULL),
                 (SELECT id FROM builds b WHERE project_id = $1 AND collected_at IS NULL
                     AND (SELECT true FROM build_rows WHERE build_id = b.id AND action_id = a.id LIMIT 1)
                  ORDER BY id DESC LIMIT 1),
                 t.build_id),
             a.cost, a.tools, a.builder, t.priority, 0, 'build', 'ready'
         FROM outputs o JOIN tasks t ON t.id = o.run_id JOIN actions a ON a.id = t.action_id
         WHERE o.project_id = $1 AND o.digest = $2 AND a.run_id IS NULL AND NOT o.collected
         ON CONFLICT (action_id, kind) WHERE live DO NOTHING",
    )
    .bind(project.0)
    .bind(digest.0)
    .execute(&mut *transaction)
    .await?;
    Signal::TasksReady.send(&mut transaction).await?;
    Ok(transaction.commit().await?)
}

/// The caller holds the project's queue lock.
pub(crate) async fn mark_lost(
    db: &mut PgConnection,
    project: ProjectId,
    digest: Digest,
    object: &str,
) -> Result<()> {
    sqlx::query(
        "WITH lost AS (
             UPDATE outputs o SET object = NULL, lost_object = object, cached_until = (
                 SELECT clock_timestamp() FROM runs r JOIN actions a ON a.id = r.action_id
                 WHERE r.id = o.run_id AND a.run_id = r.id)
             WHERE project_id = $1 AND digest = $2 AND object = $3
             RETURNING run_id)
         UPDATE actions a SET run_id = NULL FROM lost JOIN runs r ON r.id = lost.run_id
         WHERE a.id = r.action_id AND a.run_id = r.id",
    )
    .bind(project.0)
    .bind(digest.0)
    .bind(object)
    .execute(db)
    .await?;
    Ok(())
}
