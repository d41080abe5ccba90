//! Where built bundles lie, and which are lost. Whoever changes that holds the project's queue lock.

use std::collections::HashMap;

use bundlefarm_model::{BuildId, Digest, ProjectId};

use super::{Connection, Pool, Stored, bytea, sql};
use crate::domain::error::{FarmError, Result};
use crate::domain::ids::RunId;
use crate::domain::outputs::{Availability, OutputCopy};

fn copy((object, size): (String, Stored<u64>), digest: Digest) -> OutputCopy {
    OutputCopy { object, size: size.0, digest }
}

/// One of each content that has any.
pub async fn find_copies(
    pool: &Pool,
    project: ProjectId,
    digests: &[Digest],
) -> Result<HashMap<Digest, OutputCopy>> {
    let stored = sqlx::query_as(sql!(
        "SELECT wanted, o.* FROM unnest($2::bytea[]) AS wanted, LATERAL (
             SELECT object, size FROM outputs WHERE project_id = $1 AND digest = wanted AND object IS NOT NULL LIMIT 1) o"
    ));
    let stored = stored.bind(project.0).bind(bytea(digests)).fetch_all(pool).await?;
    let found = |(Stored(digest), object, size)| (digest, copy((object, size), digest));
    Ok(stored.into_iter().map(found).collect())
}

/// Those that were found missing or damaged.
pub async fn lost_copies(
    pool: &Pool,
    project: ProjectId,
    digest: Digest,
) -> Result<Vec<OutputCopy>> {
    let lost = sqlx::query_as(sql!(
        "SELECT DISTINCT lost_object, size FROM outputs
         WHERE project_id = $1 AND digest = $2 AND lost_object <> '' AND NOT collected"
    ));
    let lost = lost.bind(project.0).bind(digest.0).fetch_all(pool).await?;
    Ok(lost.into_iter().map(|row| copy(row, digest)).collect())
}

pub async fn availability(pool: &Pool, project: ProjectId, digest: Digest) -> Result<Availability> {
    let found: Option<(_, Stored<u64>, bool, Option<bool>)> = sqlx::query_as(sql!(
        "SELECT o.object, o.size, o.collected, CASE WHEN o.object IS NULL THEN (
             SELECT EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools)
             FROM runs r JOIN tasks t ON t.action_id = r.action_id
             WHERE r.id = o.run_id AND t.kind = 'build' AND t.live
         ) END AS has_worker
         FROM outputs o WHERE o.project_id = $1 AND o.digest = $2
         ORDER BY o.object IS NULL, has_worker DESC NULLS LAST, o.collected LIMIT 1"
    ))
    .bind(project.0)
    .bind(digest.0)
    .fetch_optional(pool)
    .await?;
    Ok(match found.ok_or(FarmError::NoSuchOutput(digest))? {
        (Some(object), size, ..) => Availability::Stored(copy((object, size), digest)),
        (None, _, _, Some(true)) => Availability::Rebuilding,
        (None, _, _, Some(false)) => Availability::Queued,
        (None, _, true, None) => Availability::Collected,
        (None, _, false, None) => Availability::Lost,
    })
}

/// The names of a build's bundles and other files of which the store has no copy left.
pub async fn lost_in(pool: &Pool, build: BuildId) -> Result<Vec<String>> {
    let lost = sqlx::query_scalar(sql!(
        "SELECT encode(digest, 'hex') FROM lost_outputs
         WHERE project_id = (SELECT project_id FROM builds WHERE id = $1 AND collected_at IS NULL)"
    ));
    let lost: Vec<String> = lost.bind(build.0).fetch_all(pool).await?;
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let names = sqlx::query_scalar(sql!(
        "SELECT DISTINCT coalesce(bundle, file) FROM build_files WHERE build_id = $1 AND blake3 = ANY($2) ORDER BY 1"
    ));
    Ok(names.bind(build.0).bind(lost).fetch_all(pool).await?)
}

/// Stops offering a copy as a cache hit.
pub async fn mark_lost(
    db: &mut Connection,
    project: ProjectId,
    digest: Digest,
    object: &str,
) -> Result<()> {
    let lost = sqlx::query(sql!(
        "WITH lost AS (
             UPDATE outputs o SET object = NULL, lost_object = object, cached_until = (
                 SELECT clock_timestamp() FROM runs r JOIN actions a ON a.id = r.action_id
                 WHERE r.id = o.run_id AND a.run_id = r.id)
             WHERE project_id = $1 AND digest = $2 AND object = $3
             RETURNING run_id)
         UPDATE actions a SET run_id = NULL FROM lost JOIN runs r ON r.id = lost.run_id
         WHERE a.id = r.action_id AND a.run_id = r.id"
    ));
    lost.bind(project.0).bind(digest.0).bind(object).execute(db).await?;
    Ok(())
}

/// Queues the actions that made this content, and have no cache hit left.
pub async fn queue_rebuilds(db: &mut Connection, project: ProjectId, digest: Digest) -> Result<()> {
    // A builder gets its files from the task's build, so that must be one that is not collected.
    let queue = sqlx::query(sql!(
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
         ON CONFLICT (action_id, kind) WHERE live DO NOTHING"
    ));
    queue.bind(project.0).bind(digest.0).execute(db).await?;
    Ok(())
}

/// Has the lost outputs with this content name the copy, and makes them cache hits again. False
/// if none is left.
pub async fn take_back(db: &mut Connection, project: ProjectId, copy: &OutputCopy) -> Result<bool> {
    let runs: Vec<RunId> = sqlx::query_scalar(sql!(
        "UPDATE outputs SET object = $3, lost_object = NULL
         WHERE project_id = $1 AND digest = $2 AND lost_object IS NOT NULL AND NOT collected RETURNING run_id"
    ))
    .bind(project.0)
    .bind(copy.digest.0)
    .bind(&copy.object)
    .fetch_all(&mut *db)
    .await?;
    // Not if the action has run since, which may have shown this output to be stale.
    let cached = sqlx::query(sql!(
        "UPDATE actions a SET run_id = r.id FROM runs r
         WHERE r.id = ANY($1) AND a.id = r.action_id AND a.run_id IS NULL AND r.revoked_at IS NULL
             AND (SELECT bool_and(object IS NOT NULL) AND max(cached_until) >= (
                      SELECT max(finished_at) FROM runs WHERE action_id = a.id)
                  FROM outputs WHERE run_id = r.id)"
    ));
    cached.bind(&runs).execute(db).await?;
    Ok(!runs.is_empty())
}
