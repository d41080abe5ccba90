//! Deleting the rows that only collected builds use.
//!
//! The statements go from the roots down, and each reads holds and builds at one moment, so that
//! it sees a submission as the one or the other.

use std::time::Duration;

use bundlefarm_model::{BuildId, ProjectId};
use sqlx::Postgres;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;

use crate::db::{Connection, Pool, Statement, column, from_row, sql};
use crate::domain::error::Result;
use crate::domain::ids::ActionId;

/// Collected builds with rows to delete.
pub struct Due {
    pub to_strip: Vec<BuildId>,
    pub to_forget: Vec<BuildId>,
}

from_row!(Due { to_strip, to_forget });

pub async fn due(
    db: &mut Connection,
    project: ProjectId,
    just_collected: &[BuildId],
    keep_records: Duration,
) -> Result<Due> {
    // Those of a dry run are not marked as collected, and an earlier collection may have been cut short.
    // The history may yet need every build that is later than one it has not recorded.
    let due = sqlx::query_as(sql!(
        "SELECT coalesce(array_agg(id) FILTER (WHERE snapshot_id IS NOT NULL), '{}') AS to_strip,
             coalesce(array_agg(id) FILTER (WHERE finished_at <= now() - $3::interval AND id < ALL(
                 SELECT id FROM builds WHERE project_id = $1 AND history <> 'recorded' AND state IN ('running', 'succeeded'))), '{}') AS to_forget
         FROM builds WHERE project_id = $1 AND (collected_at IS NOT NULL OR id = ANY($2))"
    ));
    let due = due.bind(project.0).bind(column(just_collected, |build| build.0));
    Ok(due.bind(keep_records).fetch_one(db).await?)
}

/// Takes their graphs and logs, and returns about how many rows went. The caller holds the
/// project's intake lock.
pub async fn strip(db: &mut Connection, project: ProjectId, builds: &[BuildId]) -> Result<u64> {
    let of_project = |statement: Statement| sqlx::query(statement).bind(project.0);
    let of_builds =
        |statement: Statement| sqlx::query(statement).bind(column(builds, |build| build.0));
    let of_both = |statement| of_project(statement).bind(column(builds, |build| build.0));
    let updates = [
        of_both(sql!(
            "UPDATE builds SET snapshot_id = NULL WHERE project_id = $1 AND id = ANY($2)"
        )),
        of_builds(sql!("UPDATE build_builders SET parts = '{}' WHERE build_id = ANY($1)")),
        of_both(sql!("UPDATE launches SET log = '' WHERE project_id = $1 AND build_id = ANY($2)")),
    ];
    let deletes = [
        of_builds(sql!("DELETE FROM log_pieces WHERE launch_id = ANY(ARRAY(SELECT id FROM launches WHERE build_id = ANY($1)))")),
        of_builds(sql!("DELETE FROM inventories WHERE build_id = ANY($1)")),
        of_project(sql!("DELETE FROM documents WHERE project_id = $1 AND digest = ANY(ARRAY(
             SELECT digest FROM documents WHERE project_id = $1
             EXCEPT SELECT rules_digest FROM builds WHERE project_id = $1 AND snapshot_id IS NOT NULL
             EXCEPT SELECT unnest(catalog) FROM builds WHERE project_id = $1 AND snapshot_id IS NOT NULL
             EXCEPT SELECT unnest(pages) FROM inventories WHERE project_id = $1
             EXCEPT SELECT unnest(parts) FROM build_builders JOIN builds ON id = build_id WHERE project_id = $1
             EXCEPT SELECT digest FROM held_digests WHERE project_id = $1))")),
        of_project(sql!("DELETE FROM snapshots WHERE project_id = $1 AND digest = ANY(ARRAY(
             SELECT digest FROM snapshots WHERE project_id = $1
             EXCEPT SELECT s.digest FROM builds b JOIN snapshots s ON s.id = b.snapshot_id WHERE b.project_id = $1
             EXCEPT SELECT digest FROM held_digests WHERE project_id = $1))")),
        of_project(sql!("WITH doomed AS (
             DELETE FROM edge_sets WHERE id = ANY(ARRAY(
                 SELECT id FROM edge_sets WHERE project_id = $1
                 EXCEPT SELECT unnest(edge_set_ids) FROM snapshots WHERE project_id = $1))
             RETURNING id)
         DELETE FROM edge_lists WHERE edge_set_id = ANY(ARRAY(SELECT id FROM doomed))")),
        of_project(sql!("WITH doomed AS (
             DELETE FROM segments WHERE id = ANY(ARRAY(
                 SELECT id FROM segments WHERE project_id = $1
                 EXCEPT SELECT unnest(segment_ids) FROM snapshots WHERE project_id = $1))
             RETURNING id)
         DELETE FROM segment_assets WHERE segment_id = ANY(ARRAY(SELECT id FROM doomed))")),
        of_project(sql!("DELETE FROM paths WHERE id = ANY(ARRAY(
             SELECT id FROM paths WHERE project_id = $1
             EXCEPT SELECT path_id FROM segment_assets
             WHERE segment_id = ANY(ARRAY(SELECT id FROM segments WHERE project_id = $1))))")),
    ];
    run(db, updates.into()).await?;
    run(db, deletes.into()).await
}

/// Takes all else of them but their actions, and returns about how many rows went. The caller holds
/// the project's intake lock.
pub async fn forget(db: &mut Connection, project: ProjectId, builds: &[BuildId]) -> Result<u64> {
    let of_project = |statement: Statement| sqlx::query(statement).bind(project.0);
    let of_builds =
        |statement: Statement| sqlx::query(statement).bind(column(builds, |build| build.0));
    let of_both = |statement| of_project(statement).bind(column(builds, |build| build.0));
    let deletes = [
        of_builds(sql!("DELETE FROM build_rows WHERE build_id = ANY($1)")),
        of_builds(sql!("DELETE FROM build_builders WHERE build_id = ANY($1)")),
        of_both(sql!("DELETE FROM launches WHERE project_id = $1 AND build_id = ANY($2)")),
        of_builds(sql!("DELETE FROM builds WHERE id = ANY($1)")),
        of_project(sql!("DELETE FROM layouts WHERE id = ANY(ARRAY(
             SELECT id FROM layouts WHERE project_id = $1
             EXCEPT SELECT layout_id FROM build_rows WHERE build_id = ANY(ARRAY(SELECT id FROM builds WHERE project_id = $1))
             EXCEPT SELECT id FROM layouts WHERE project_id = $1
                 AND digest = ANY(ARRAY(SELECT digest FROM held_digests WHERE project_id = $1))))")),
    ];
    run(db, deletes.into()).await
}

/// The actions that no build used at one moment, and the builds that had ended by then.
pub struct UnusedActions {
    pub actions: Vec<ActionId>,
    pub ended_builds: Vec<BuildId>,
}

/// As if `forgotten` were gone, which after a dry run they are not.
pub async fn unused_actions(
    pool: &Pool,
    project: ProjectId,
    forgotten: &[BuildId],
) -> Result<UnusedActions> {
    let found = sqlx::query_as(sql!(
        "SELECT ARRAY(
             SELECT id FROM actions WHERE project_id = $1
             EXCEPT SELECT action_id FROM build_rows WHERE build_id = ANY(ARRAY(
                 SELECT id FROM builds WHERE project_id = $1 EXCEPT SELECT unnest($2::int8[])))
             ORDER BY 1),
             ARRAY(SELECT id FROM builds WHERE project_id = $1 AND state <> 'running')"
    ));
    let (actions, crate::db::Stored(ended_builds)) =
        found.bind(project.0).bind(column(forgotten, |build| build.0)).fetch_one(pool).await?;
    Ok(UnusedActions { actions, ended_builds })
}

/// Takes those of them that nothing has come to use, and returns about how many rows went. The
/// caller holds the project's intake and queue locks.
pub async fn forget_actions(
    db: &mut Connection,
    project: ProjectId,
    actions: &[ActionId],
    ended_builds: &[BuildId],
) -> Result<u64> {
    // An action stays while one of its outputs is stored, which another action's row may rely on.
    let delete = sqlx::query(sql!(
        "WITH doomed AS (
             DELETE FROM actions WHERE id = ANY(ARRAY(
                 SELECT id FROM unnest($2::int8[]) AS unused (id)
                 WHERE (SELECT true FROM tasks WHERE action_id = unused.id AND live LIMIT 1) IS NULL
                     AND (SELECT true FROM runs r WHERE action_id = unused.id
                         AND (SELECT true FROM outputs WHERE run_id = r.id AND object IS NOT NULL LIMIT 1) LIMIT 1) IS NULL
                 EXCEPT SELECT action_id FROM build_rows WHERE build_id = ANY(ARRAY(
                     SELECT id FROM builds WHERE project_id = $1 EXCEPT SELECT unnest($3::int8[])))
                 EXCEPT SELECT id FROM actions WHERE project_id = $1
                     AND key = ANY(ARRAY(SELECT digest FROM held_digests WHERE project_id = $1))))
             RETURNING id),
         runs AS (DELETE FROM runs WHERE action_id = ANY(ARRAY(SELECT id FROM doomed)) RETURNING id),
         explanations AS (DELETE FROM explanations WHERE run_id = ANY(ARRAY(SELECT id FROM runs)))
         DELETE FROM outputs WHERE run_id = ANY(ARRAY(SELECT id FROM runs))"
    ));
    run(db, vec![delete.bind(project.0).bind(actions).bind(column(ended_builds, |build| build.0))])
        .await
}

/// Nothing changes an ended task, so this needs no lock.
pub async fn forget_tasks(pool: &Pool, project: ProjectId) -> Result<()> {
    let delete = sqlx::query(sql!(
        "DELETE FROM tasks WHERE project_id = $1 AND NOT live AND (SELECT true FROM actions WHERE id = action_id) IS NULL"
    ));
    delete.bind(project.0).execute(pool).await?;
    Ok(())
}

async fn run(db: &mut Connection, queries: Vec<Query<'_, Postgres, PgArguments>>) -> Result<u64> {
    let mut rows = 0;
    for query in queries {
        rows += query.execute(&mut *db).await?.rows_affected();
    }
    Ok(rows)
}
