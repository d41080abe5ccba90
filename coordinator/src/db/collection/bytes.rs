//! Letting go of the bundles and source packs that are not marked.
//!
//! Whoever lets go holds the project's queue lock, and has marked since taking it.

use std::collections::HashSet;

use bundlefarm_model::{BuildId, Digest};

use crate::db::{Connection, Pool, Stored, bytea, from_row, look_up, sql};
use crate::domain::collection::{Marks, Retention};
use crate::domain::error::Result;
use crate::domain::ids::{ActionId, PackId};

/// An object to delete, once no row names it.
pub struct Unwanted {
    pub object: String,
    pub size: u64,
}

from_row!(Unwanted { object, size });

/// Returns those that were not collected before.
pub async fn builds(db: &mut Connection, marks: &Marks) -> Result<Vec<BuildId>> {
    let builds = sqlx::query_scalar(sql!(
        "UPDATE builds SET collected_at = now(),
             notes = notes || format('collected on %s: its digests and verdicts remain, its files may not', current_date)
         WHERE id = ANY(ARRAY(
             SELECT id FROM builds WHERE project_id = $1 AND collected_at IS NULL EXCEPT SELECT unnest($2::int8[])))
         RETURNING id"
    ));
    let kept = Vec::from_iter(marks.builds.iter().map(|build| build.0));
    let builds = builds.bind(marks.project.0).bind(kept).fetch_all(db).await?;
    Ok(builds.into_iter().map(BuildId).collect())
}

/// What [`outputs`] may take, oldest first. It needs no lock.
pub async fn unmarked_contents(pool: &Pool, marks: &Marks) -> Result<Vec<Digest>> {
    let digests = sqlx::query_scalar(sql!(
        "SELECT digest FROM (
             SELECT digest, run_id FROM outputs WHERE project_id = $1 AND NOT collected
             UNION ALL SELECT digest, NULL FROM outputs
             WHERE run_id = ANY(ARRAY(SELECT id FROM runs WHERE action_id = ANY($2)))) copies
         GROUP BY digest HAVING count(run_id) = count(*) ORDER BY min(run_id)"
    ));
    let digests = digests.bind(marks.project.0).bind(Vec::from_iter(&marks.actions));
    Ok(digests.fetch_all(pool).await?.into_iter().map(Digest).collect())
}

/// By digest, since a download takes any copy of the content, and a row may rely on another's.
pub async fn outputs(
    db: &mut Connection,
    marks: &Marks,
    contents: &[Digest],
) -> Result<Vec<Unwanted>> {
    let makers = sqlx::query_as::<_, (Stored<Digest>, Option<ActionId>)>(sql!(look_up!(
        "digest, (SELECT action_id FROM runs WHERE id = run_id)",
        "outputs",
        "digest"
    )));
    let makers = makers.bind(marks.project.0).bind(bytea(contents)).fetch_all(&mut *db).await?;
    let marked =
        makers.iter().filter(|(_, action)| action.is_some_and(|it| marks.actions.contains(&it)));
    let marked = HashSet::<_>::from_iter(marked.map(|(digest, _)| digest.0));
    let unmarked = Vec::from_iter(contents.iter().copied().filter(|it| !marked.contains(it)));
    let query = sqlx::query_as(sql!(
        "WITH doomed AS MATERIALIZED (
             SELECT o.* FROM (SELECT unnest($2::bytea[]) EXCEPT SELECT digest FROM held_digests WHERE project_id = $1) AS unheld (digest),
                 LATERAL (SELECT ctid AS place, run_id, object, size FROM outputs
                     WHERE project_id = $1 AND digest = unheld.digest AND NOT collected OFFSET 0) o),
         cleared AS (
             UPDATE outputs SET object = NULL, collected = true WHERE ctid = ANY(ARRAY(SELECT place FROM doomed))),
         uncached AS (
             UPDATE actions SET run_id = NULL WHERE id = ANY(ARRAY(
                 SELECT a.id FROM doomed d, LATERAL (
                     SELECT id, run_id FROM actions WHERE id = (SELECT action_id FROM runs WHERE id = d.run_id) OFFSET 0) a
                 WHERE a.run_id = d.run_id)))
         SELECT DISTINCT object, size FROM doomed WHERE object IS NOT NULL"
    ));
    Ok(query.bind(marks.project.0).bind(bytea(&unmarked)).fetch_all(db).await?)
}

/// What [`packs`] may take, each with the number of its sources. It needs no lock.
pub async fn unmarked_packs(pool: &Pool, marks: &Marks) -> Result<Vec<(PackId, i64)>> {
    let packs = sqlx::query_as(sql!(
        "SELECT id, (SELECT count(*) FROM sources WHERE pack_id = id) FROM unnest($1::int8[]) AS id ORDER BY id"
    ));
    Ok(packs.bind(Vec::from_iter(&marks.unused_packs)).fetch_all(pool).await?)
}

/// A pack goes whole or not at all.
pub async fn packs(
    db: &mut Connection,
    marks: &Marks,
    packs: &[PackId],
    retention: &Retention,
) -> Result<Vec<Unwanted>> {
    // A pin lasts a day from the last answer; with no submission under way, the grace can cut it short.
    // A running task may have been sent to a pack for a source that has since moved to a newer one.
    let query = sqlx::query_as(sql!(
        "WITH doomed AS (
             DELETE FROM packs p WHERE id = ANY($2)
                 AND pinned_until - interval '1 day' + $3::interval <= now() AND (NOT $4 OR pinned_until <= now())
                 AND (NOT EXISTS (SELECT FROM tasks WHERE project_id = $1 AND state = 'running')
                     OR size = (SELECT sum(size) FROM sources WHERE pack_id = p.id))
             RETURNING id, object, size),
         forgotten AS (DELETE FROM sources WHERE pack_id = ANY(ARRAY(SELECT id FROM doomed)))
         SELECT object, size FROM doomed"
    ));
    let unmarked = packs.iter().filter(|pack| marks.unused_packs.contains(pack));
    let query = query.bind(marks.project.0).bind(Vec::from_iter(unmarked));
    Ok(query.bind(retention.grace).bind(marks.held).fetch_all(db).await?)
}
