//! Tasks that make a release's patches. They serve no build, so they have a table of their own.
//!
//! A task can be claimed while a publisher keeps asking for it and nobody holds its lease. What
//! the farm cannot make it declines, and the publisher makes that itself.

use std::time::Duration;

use bundlefarm_model::{Digest, Lease, ProjectId};
use bundlefarm_proto::{required, v1};
use bundlefarm_release::patch::TOOL;
use bundlefarm_store::{Location, ObjectKey, ObjectKind};
use sqlx::{FromRow, PgPool};

use super::leases::check_in;
use crate::Farm;
use crate::database::{self, Lock, column, signed};
use crate::error::{FarmError, Result};
use crate::signals::Signal;

const MAX_JOBS: usize = 1000;
const MAX_ATTEMPTS: i32 = 3;
/// How long a task outlives the last publisher that asked for it.
const INTEREST: Duration = Duration::from_secs(60);
/// For each of a worker's threads, a shard holds one task or several small ones.
const TASKS_PER_THREAD: i64 = 16;
const BYTES_PER_THREAD: i64 = 1 << 20;
/// A task is taken back after this long and the time for its bytes, renewed or not.
const DEADLINE: Duration = Duration::from_secs(600);
const SLOWEST_BYTES_PER_SECOND: i64 = 100 << 10;

/// Queues the jobs that are new, and says where each stands.
pub(crate) async fn request(
    pool: &PgPool,
    project: ProjectId,
    jobs: &[v1::PatchJob],
) -> Result<Vec<v1::PatchOutcome>> {
    if jobs.len() > MAX_JOBS {
        return Err(FarmError::TooLarge { what: "patch jobs", limit: MAX_JOBS });
    }
    let targets = column(jobs, |job| job.target.as_slice());
    let bases = column(jobs, |job| job.base.as_deref().unwrap_or_default());
    let mut db = database::lock(pool, Lock::Patches, project).await?;
    // A result is kept for a day, so that a dry run spares the real one its work.
    sqlx::query(
        "DELETE FROM patch_tasks WHERE id = ANY(ARRAY(
             SELECT id FROM patch_tasks WHERE project_id = $1
                 AND wanted_until < now() - CASE WHEN done THEN interval '1 day' ELSE interval '0' END
             FOR UPDATE SKIP LOCKED))",
    )
    .bind(project.0)
    .execute(&mut *db)
    .await?;
    let added: Vec<bool> = sqlx::query_scalar(
        "INSERT INTO patch_tasks AS t (project_id, tool, target, base, cost, wanted_until)
         SELECT DISTINCT $1, $2, target, base, stored.size, now() + $5
         FROM unnest($3::bytea[], $4::bytea[]) AS job (target, base), LATERAL (
             SELECT size FROM outputs WHERE project_id = $1 AND digest = target AND object IS NOT NULL LIMIT 1) stored
         WHERE base = '' OR (
             SELECT true FROM outputs WHERE project_id = $1 AND digest = base AND object IS NOT NULL LIMIT 1)
         ON CONFLICT (project_id, tool, target, base) DO UPDATE SET wanted_until = excluded.wanted_until
             WHERE t.wanted_until < now() + $5 / 2
         RETURNING attempt = 0",
    )
    .bind(project.0)
    .bind(TOOL)
    .bind(&targets)
    .bind(&bases)
    .bind(INTEREST)
    .fetch_all(&mut *db)
    .await?;
    if added.contains(&true) {
        Signal::PatchesReady.send(&mut db).await?;
    }
    db.commit().await?;

    let rows: Vec<(bool, bool, Option<Vec<u8>>, i64)> = sqlx::query_as(
        "SELECT t.done IS TRUE,
             (t.leased_until > now() OR t.attempt < $5 AND t.wanted_until > now() AND EXISTS (
                 SELECT FROM workers WHERE live_until > now() AND NOT draining AND $2 = ANY(offers))) IS TRUE,
             t.digest, coalesce(t.size, 0)
         FROM unnest($3::bytea[], $4::bytea[]) WITH ORDINALITY AS job (target, base, position)
         LEFT JOIN patch_tasks t ON (t.project_id, t.tool, t.target, t.base) = ($1, $2, job.target, job.base)
         ORDER BY position",
    )
    .bind(project.0)
    .bind(TOOL)
    .bind(&targets)
    .bind(&bases)
    .bind(MAX_ATTEMPTS)
    .fetch_all(pool)
    .await?;
    let outcome = |(done, has_a_chance, digest, size): (_, _, _, i64)| {
        let state = match (done, has_a_chance) {
            (true, _) => v1::PatchState::Done,
            (false, true) => v1::PatchState::Pending,
            (false, false) => v1::PatchState::Declined,
        };
        v1::PatchOutcome { state: state.into(), digest, size: size as u64 }
    };
    Ok(rows.into_iter().map(outcome).collect())
}

#[derive(FromRow)]
struct Claimed {
    id: i64,
    attempt: i32,
    project_id: i64,
    target: Vec<u8>,
    target_size: Option<i64>,
    target_object: Option<String>,
    base: Vec<u8>,
    base_size: Option<i64>,
    base_object: Option<String>,
}

impl From<Claimed> for v1::PatchTask {
    fn from(row: Claimed) -> Self {
        let stored = |digest, size: Option<i64>, object: Option<String>| {
            Some(v1::StoredFile { digest, size: size? as u64, object: object? })
        };
        Self {
            lease: Some(v1::Lease { task: row.id, attempt: row.attempt }),
            project_id: row.project_id,
            target: stored(row.target, row.target_size, row.target_object),
            has_base: !row.base.is_empty(),
            base: stored(row.base, row.base_size, row.base_object),
        }
    }
}

/// The largest first, so that none is left to run alone at the end.
pub(crate) async fn claim(
    farm: &Farm,
    session: &v1::Session,
    threads: u32,
) -> Result<Vec<v1::PatchTask>> {
    let mut db = farm.pool.begin().await?;
    let worker = check_in(&mut db, session).await?;
    let claimed: Vec<Claimed> = sqlx::query_as(
        "WITH free AS MATERIALIZED (
             SELECT id, cost FROM patch_tasks
             WHERE NOT done AND leased_until < now() AND wanted_until > now() AND attempt < $3 AND tool = ANY($2)
             ORDER BY cost DESC LIMIT $4 * $5 FOR NO KEY UPDATE SKIP LOCKED),
         ranked AS (
             SELECT id, count(*) OVER earlier AS tasks, sum(cost) OVER earlier AS bytes
             FROM free WINDOW earlier AS (ORDER BY cost DESC, id)),
         taken AS (
             UPDATE patch_tasks SET attempt = attempt + 1, worker = $1, leased_until = now() + $7,
                 deadline = now() + $8 + interval '1 second' * least(cost / $9, 1e7)::int
             WHERE id = ANY(ARRAY(SELECT id FROM ranked WHERE tasks <= $4 OR bytes <= $4 * $6))
             RETURNING id, attempt, project_id, target, base)
         SELECT t.*, new.size AS target_size, new.object AS target_object,
             old.size AS base_size, old.object AS base_object
         FROM taken t
         LEFT JOIN LATERAL (SELECT size, object FROM outputs
             WHERE project_id = t.project_id AND digest = t.target AND object IS NOT NULL LIMIT 1) new ON true
         LEFT JOIN LATERAL (SELECT size, object FROM outputs
             WHERE project_id = t.project_id AND digest = t.base AND object IS NOT NULL LIMIT 1) old ON true",
    )
    .bind(&worker.name)
    .bind(if worker.draining { &[][..] } else { &worker.offers })
    .bind(MAX_ATTEMPTS)
    .bind(i64::from(threads.clamp(1, 64)))
    .bind(TASKS_PER_THREAD)
    .bind(BYTES_PER_THREAD)
    .bind(farm.lease)
    .bind(DEADLINE)
    .bind(SLOWEST_BYTES_PER_SECOND)
    .fetch_all(&mut *db)
    .await?;
    db.commit().await?;
    Ok(claimed.into_iter().map(Into::into).collect())
}

/// Whatever comes under a lease that has passed to another worker changes nothing.
pub(crate) async fn report(farm: &Farm, request: v1::ReportPatchesRequest) -> Result<()> {
    let mut db = farm.pool.acquire().await?;
    let worker = check_in(&mut db, &required(request.session, "session")?).await?.name;
    // One row a statement, so that a publisher who renews many cannot deadlock with this.
    for lease in request.running {
        let renew = sqlx::query(
            "UPDATE patch_tasks SET leased_until = least(now() + $4, deadline)
             WHERE (id, attempt, worker) = ($1, $2, $3) AND NOT done",
        );
        renew
            .bind(lease.task)
            .bind(lease.attempt)
            .bind(&worker)
            .bind(farm.lease)
            .execute(&mut *db)
            .await?;
    }
    for v1::PatchResult { lease, patch, failure } in request.results {
        let Lease { task, attempt } = required(lease, "lease")?.into();
        if let Some(failure) = &failure {
            tracing::warn!(worker, "a patch failed: {failure}");
        }
        let patch = patch.as_ref().filter(|_| failure.is_none());
        sqlx::query(
            "UPDATE patch_tasks SET done = $4, leased_until = '-infinity', digest = $5, size = $6, object = $7
             WHERE (id, attempt, worker) = ($1, $2, $3) AND NOT done",
        )
        .bind(task)
        .bind(attempt)
        .bind(&worker)
        .bind(failure.is_none())
        .bind(patch.map(|patch| Digest::try_from(&patch.digest[..])).transpose()?.map(|it| it.0))
        .bind(patch.map(|patch| signed(patch.size)))
        .bind(patch.map(|patch| database::storable(&patch.object)))
        .execute(&mut *db)
        .await?;
    }
    Signal::PatchesMade.send(&mut db).await
}

pub(crate) async fn locate(pool: &PgPool, project: ProjectId, digest: Digest) -> Result<Location> {
    let found = sqlx::query_as(
        "SELECT object, size FROM patch_tasks WHERE project_id = $1 AND digest = $2 LIMIT 1",
    );
    let found: Option<(String, i64)> =
        found.bind(project.0).bind(digest.0).fetch_optional(pool).await?;
    let found = found.map(|(object, size)| (ObjectKey::from(object.as_str()), size as u64));
    let found = found.filter(|(object, _)| object.belongs_to(project, ObjectKind::Output));
    let (object, size) = found.ok_or(FarmError::OutputLost(digest))?;
    Ok(Location { object, offset: 0, size, digest })
}

/// The next publisher that wants the patch has it made again.
pub(crate) async fn forget(pool: &PgPool, project: ProjectId, digest: Digest) -> Result<()> {
    let lost = sqlx::query("DELETE FROM patch_tasks WHERE project_id = $1 AND digest = $2");
    lost.bind(project.0).bind(digest.0).execute(pool).await?;
    Ok(())
}
