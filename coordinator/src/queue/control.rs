//! What users do to a build that exists.

use bundlefarm_model::BuildId;
use sqlx::PgPool;

use super::change::Change;
use super::is_verified;
use crate::builds::project_of;
use crate::error::{FarmError, Result};

/// Returns whether anything was left to cancel. Tasks that other builds want go on.
pub(crate) async fn cancel(pool: &PgPool, build: BuildId) -> Result<bool> {
    let mut change = Change::begin(pool, project_of(pool, build).await?).await?;
    let actions: Vec<i64> = sqlx::query_scalar(
        "WITH ended AS (
             UPDATE builds SET state = 'cancelled', finished_at = clock_timestamp() WHERE id = $1 AND state = 'running')
         UPDATE build_rows SET verify = false, state = CASE state WHEN 'built' THEN state ELSE 'cancelled' END
         WHERE build_id = $1 AND live RETURNING action_id",
    )
    .bind(build.0)
    .fetch_all(&mut *change.db)
    .await?;
    let changed = !actions.is_empty();
    change.actions.extend(actions);
    change.builds.insert(build.0);
    change.commit().await?;
    Ok(changed)
}

/// Returns how many bundles will be rebuilt and compared. These rebuilds are always cold.
pub(crate) async fn verify(pool: &PgPool, build: BuildId, all: bool) -> Result<usize> {
    let mut change = Change::begin(pool, project_of(pool, build).await?).await?;
    crate::collect::refuse_collected(&mut change.db, build).await?;
    let lacks_support = sqlx::query(
        r#"SELECT FROM build_builders bb JOIN builds b ON b.id = bb.build_id
           JOIN documents d ON d.project_id = b.project_id AND d.digest = b.rules_digest
           WHERE b.id = $1 AND bb.support IS NULL AND position('"support":["'::bytea IN d.body) > 0 LIMIT 1"#,
    );
    if lacks_support.bind(build.0).fetch_optional(&mut *change.db).await?.is_some() {
        return Err(FarmError::UnknownSupport(build));
    }
    let actions: Vec<i64> = sqlx::query_scalar(concat!(
        "WITH cold AS (UPDATE build_builders SET verify_warm = false WHERE build_id = $1)
         UPDATE build_rows r SET verify = true, error = NULL
         WHERE build_id = $1 AND state IN ('waiting', 'ready', 'built') AND action_id IS NOT NULL
             AND ($2 OR error IS NOT NULL OR NOT ",
        is_verified!(
            "r.action_id",
            "r.run_id",
            "ARRAY(SELECT basis FROM build_builders WHERE build_id = $1)",
            "'{}'"
        ),
        ") RETURNING action_id",
    ))
    .bind(build.0)
    .bind(all)
    .fetch_all(&mut *change.db)
    .await?;
    let bundles = actions.len();
    change.actions.extend(actions);
    change.commit().await?;
    Ok(bundles)
}
