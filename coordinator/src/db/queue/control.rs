//! Changing what a build that exists still wants.

use bundlefarm_model::BuildId;

use crate::db::verdicts::is_verified;
use crate::db::{Connection, sql};
use crate::domain::error::Result;
use crate::domain::ids::ActionId;

/// Returns the action of each row that was live.
pub async fn cancel(db: &mut Connection, build: BuildId) -> Result<Vec<ActionId>> {
    let actions = sqlx::query_scalar(sql!(
        "WITH ended AS (
             UPDATE builds SET state = 'cancelled', finished_at = clock_timestamp() WHERE id = $1 AND state = 'running')
         UPDATE build_rows SET verify = false, state = CASE state WHEN 'built' THEN state ELSE 'cancelled' END
         WHERE build_id = $1 AND live RETURNING action_id"
    ));
    Ok(actions.bind(build.0).fetch_all(db).await?)
}

/// Asks for a cold rebuild of every bundle, or else of those that have had none that counts.
/// Returns the action of each.
pub async fn verify(db: &mut Connection, build: BuildId, all: bool) -> Result<Vec<ActionId>> {
    let actions = sqlx::query_scalar(sql!(concat!(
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
    )));
    Ok(actions.bind(build.0).bind(all).fetch_all(db).await?)
}

pub async fn packs_unverified_cooks(db: &mut Connection, build: BuildId) -> Result<bool> {
    let found = sqlx::query(sql!(
        "SELECT FROM builds WHERE id = $1 AND verify_mode = 'off' AND facts->>'packs_cooks' = 'true'"
    ));
    Ok(found.bind(build.0).fetch_optional(db).await?.is_some())
}

/// Its rules name support files, but the release that made it did not record which those were.
pub async fn lacks_support(db: &mut Connection, build: BuildId) -> Result<bool> {
    let found = sqlx::query(sql!(
        r#"SELECT FROM build_builders bb JOIN builds b ON b.id = bb.build_id
           JOIN documents d ON d.project_id = b.project_id AND d.digest = b.rules_digest
           WHERE b.id = $1 AND bb.support IS NULL AND position('"support":["'::bytea IN d.body) > 0 LIMIT 1"#
    ));
    Ok(found.bind(build.0).fetch_optional(db).await?.is_some())
}
