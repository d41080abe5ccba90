//! Tells a bundle that was built again from one that was only imported again.
//!
//! A file is the same as an earlier import's if it has its content and its time of writing. Two
//! builds can write within one tick of the clock, so the exception is two distinct files that are
//! both as they were written. A copy that kept its time is not.

use sqlx::PgConnection;

use crate::error::Result;

/// Gives such bundles of `run` the run that first had them, and returns a note if there are any.
pub(super) async fn trace(db: &mut PgConnection, run: i64) -> Result<Option<String>> {
    let repeated: i64 = sqlx::query_scalar(
        "WITH files AS (
             SELECT own.found_bundle, coalesce(theirs.origin, theirs.run_id) AS origin
             FROM runs earlier
             CROSS JOIN LATERAL (SELECT * FROM outputs WHERE run_id = $1 AND found_bundle <> '' OFFSET 0) own
             CROSS JOIN LATERAL (
                 SELECT * FROM outputs
                 WHERE run_id = earlier.id AND slot = 0 AND found_bundle = own.found_bundle OFFSET 0) theirs
             WHERE earlier.action_id = (SELECT action_id FROM runs WHERE id = $1) AND earlier.id <> $1
                 AND theirs.digest = own.digest AND CASE
                     -- An earlier version sent no times.
                     WHEN own.modified IS NULL THEN true
                     WHEN theirs.modified IS NULL THEN own.modified / 1e9 <= extract(epoch FROM earlier.started_at)
                     ELSE theirs.modified = own.modified AND (theirs.inode <> own.inode) IS NOT TRUE END),
         bundles AS (SELECT found_bundle, min(origin) AS origin FROM files GROUP BY 1),
         traced AS (
             UPDATE outputs o SET origin = b.origin FROM bundles b
             WHERE o.run_id = $1 AND o.slot = 0 AND o.found_bundle = b.found_bundle)
         SELECT count(*) FROM bundles",
    )
    .bind(run)
    .fetch_one(db)
    .await?;
    Ok((repeated > 0).then(|| {
        format!(
            "{repeated} of the bundles were not written since an earlier import of this revision, \
             so they are no rebuild of it"
        )
    }))
}
