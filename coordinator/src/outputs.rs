//! Reading built bundles, and mending the cache when one turns out to be lost.

use std::time::Duration;

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_store::Location;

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
    sqlx::query(
        "WITH lost AS (
             UPDATE outputs SET object = NULL WHERE project_id = $1 AND digest = $2 AND object = $3
             RETURNING run_id)
         UPDATE actions a SET run_id = NULL FROM lost JOIN runs r ON r.id = lost.run_id
         WHERE a.id = r.action_id AND a.run_id = r.id",
    )
    .bind(project.0)
    .bind(digest.0)
    .bind(object)
    .execute(&mut *transaction)
    .await?;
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
