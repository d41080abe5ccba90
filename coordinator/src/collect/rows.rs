//! Deleting the rows that only collected builds use.

use bundlefarm_model::ProjectId;
use sqlx::{PgConnection, PgPool};

use super::Retention;
use crate::database::{self, Lock};
use crate::error::Result;

/// Each of these takes the project and the builds to strip. They go from the roots down, and each
/// reads holds and builds at one moment, so that it sees a submission as the one or the other.
const GRAPH: &[&str] = &[
    "UPDATE builds SET snapshot_id = NULL WHERE project_id = $1 AND id = ANY($2)",
    "UPDATE build_builders SET parts = '{}' WHERE build_id = ANY($2)",
    "UPDATE launches SET log = '' WHERE project_id = $1 AND build_id = ANY($2)",
    "DELETE FROM documents WHERE project_id = $1 AND digest = ANY(ARRAY(
         SELECT digest FROM documents WHERE project_id = $1
         EXCEPT SELECT rules_digest FROM builds WHERE project_id = $1 AND snapshot_id IS NOT NULL
         EXCEPT SELECT unnest(parts) FROM build_builders JOIN builds ON id = build_id WHERE project_id = $1
         EXCEPT SELECT digest FROM held_digests WHERE project_id = $1))",
    "DELETE FROM snapshots WHERE project_id = $1 AND digest = ANY(ARRAY(
         SELECT digest FROM snapshots WHERE project_id = $1
         EXCEPT SELECT s.digest FROM builds b JOIN snapshots s ON s.id = b.snapshot_id WHERE b.project_id = $1
         EXCEPT SELECT digest FROM held_digests WHERE project_id = $1))",
    "WITH doomed AS (
         DELETE FROM edge_sets WHERE id = ANY(ARRAY(
             SELECT id FROM edge_sets WHERE project_id = $1
             EXCEPT SELECT unnest(edge_set_ids) FROM snapshots WHERE project_id = $1))
         RETURNING id)
     DELETE FROM edge_lists WHERE edge_set_id = ANY(ARRAY(SELECT id FROM doomed))",
    "WITH doomed AS (
         DELETE FROM segments WHERE id = ANY(ARRAY(
             SELECT id FROM segments WHERE project_id = $1
             EXCEPT SELECT unnest(segment_ids) FROM snapshots WHERE project_id = $1))
         RETURNING id)
     DELETE FROM segment_assets WHERE segment_id = ANY(ARRAY(SELECT id FROM doomed))",
    "DELETE FROM paths WHERE id = ANY(ARRAY(
         SELECT id FROM paths WHERE project_id = $1
         EXCEPT SELECT path_id FROM segment_assets
         WHERE segment_id = ANY(ARRAY(SELECT id FROM segments WHERE project_id = $1))))",
];

const RECORDS: &[&str] = &[
    "DELETE FROM build_rows WHERE build_id = ANY($2)",
    "DELETE FROM build_builders WHERE build_id = ANY($2)",
    "DELETE FROM launches WHERE project_id = $1 AND build_id = ANY($2)",
    "DELETE FROM builds WHERE id = ANY($2)",
    "DELETE FROM layouts WHERE id = ANY(ARRAY(
         SELECT id FROM layouts WHERE project_id = $1
         EXCEPT SELECT layout_id FROM build_rows WHERE build_id = ANY(ARRAY(SELECT id FROM builds WHERE project_id = $1))
         EXCEPT SELECT id FROM layouts WHERE project_id = $1
             AND digest = ANY(ARRAY(SELECT digest FROM held_digests WHERE project_id = $1))))",
    // An action stays while one of its outputs is stored, which another action's row may rely on.
    "WITH doomed AS (
         DELETE FROM actions WHERE id = ANY(ARRAY(
             SELECT id FROM actions WHERE project_id = $1
             EXCEPT SELECT action_id FROM build_rows
                 WHERE build_id = ANY(ARRAY(SELECT id FROM builds WHERE project_id = $1))
             EXCEPT SELECT action_id FROM tasks WHERE project_id = $1 AND live
             EXCEPT SELECT action_id FROM runs
                 WHERE id = ANY(ARRAY(SELECT run_id FROM outputs WHERE project_id = $1 AND object IS NOT NULL))
             EXCEPT SELECT id FROM actions WHERE project_id = $1
                 AND key = ANY(ARRAY(SELECT digest FROM held_digests WHERE project_id = $1))))
         RETURNING id),
     tasks AS (DELETE FROM tasks WHERE action_id IN (SELECT id FROM doomed)),
     runs AS (DELETE FROM runs WHERE action_id = ANY(ARRAY(SELECT id FROM doomed)) RETURNING id),
     explanations AS (DELETE FROM explanations WHERE run_id = ANY(ARRAY(SELECT id FROM runs)))
     DELETE FROM outputs WHERE run_id = ANY(ARRAY(SELECT id FROM runs))",
];

/// Returns about how many rows went, and how many builds were forgotten altogether.
pub(super) async fn sweep(
    pool: &PgPool,
    project: ProjectId,
    just_collected: &[i64],
    retention: &Retention,
) -> Result<(u64, u64)> {
    // Submissions wait for this lock, but running builds do not.
    let mut db = database::lock(pool, Lock::Intake, project).await?;
    // Those of a dry run are not marked as collected, and an earlier collection may have been cut short.
    // The history may yet need every build that is later than one it has not recorded.
    let (to_strip, to_forget): (Vec<i64>, Vec<i64>) = sqlx::query_as(
        "SELECT coalesce(array_agg(id) FILTER (WHERE snapshot_id IS NOT NULL), '{}'),
             coalesce(array_agg(id) FILTER (WHERE finished_at <= now() - $3 AND id < ALL(
                 SELECT id FROM builds WHERE project_id = $1 AND history <> 'recorded' AND state IN ('running', 'succeeded'))), '{}')
         FROM builds WHERE project_id = $1 AND (collected_at IS NOT NULL OR id = ANY($2))",
    )
    .bind(project.0)
    .bind(just_collected)
    .bind(retention.keep_records)
    .fetch_one(&mut *db)
    .await?;
    let mut rows = run(&mut db, GRAPH, project, &to_strip).await?;
    if !to_forget.is_empty() {
        database::also_lock(&mut db, Lock::Queue, project).await?;
        rows += run(&mut db, RECORDS, project, &to_forget).await?;
    }
    retention.end(db).await?;
    Ok((rows, to_forget.len() as u64))
}

async fn run(
    db: &mut PgConnection,
    statements: &[&'static str],
    project: ProjectId,
    builds: &[i64],
) -> Result<u64> {
    let mut deleted = 0;
    for &statement in statements {
        let done = sqlx::query(statement).bind(project.0).bind(builds).execute(&mut *db).await?;
        deleted += if statement.starts_with("UPDATE") { 0 } else { done.rows_affected() };
    }
    Ok(deleted)
}
