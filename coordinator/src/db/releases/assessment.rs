//! What is on record against a build: its facts, its budgets, its runs and their workers.

use bundlefarm_model::BuildId;
use bundlefarm_release::gate::{BuildFacts, Check};
use sqlx::types::Json;

use crate::db::verdicts::is_verified;
use crate::db::{Connection, Pool, Stored, from_row, sql, storable};
use crate::domain::error::{FarmError, Result};
use crate::domain::releases::{Budget, FaultyBundles, Provenance};

from_row!(Budget { baseline, max_bytes, bytes });
from_row!(FaultyBundles { fault, bundles, name, worker });

pub async fn provenance(pool: &Pool, build: BuildId) -> Result<Provenance> {
    let row = sqlx::query_as(sql!(
        "SELECT partial, rules_digest IS NULL, facts FROM builds WHERE id = $1"
    ));
    let row: Option<(bool, bool, Option<Json<BuildFacts>>)> =
        row.bind(build.0).fetch_optional(pool).await?;
    let (is_partial, is_imported, facts) = row.ok_or(FarmError::NoSuchBuild(build))?;
    Ok(Provenance { is_partial, is_imported, facts: facts.map(|facts| facts.0) })
}

pub async fn keep_facts(db: &mut Connection, build: BuildId, facts: &BuildFacts) -> Result<()> {
    let update = sqlx::query(sql!("UPDATE builds SET facts = $2 WHERE id = $1"));
    update.bind(build.0).bind(Json(facts)).execute(db).await?;
    Ok(())
}

/// A measurement also settles a baseline that was misspelt before.
pub async fn set_budget(pool: &Pool, build: BuildId, budget: &Budget) -> Result<()> {
    sqlx::query(sql!("WITH settled AS (
             DELETE FROM budgets WHERE build_id = $1 AND baseline <> $2 AND bytes IS NULL AND $4::int8 IS NOT NULL)
         INSERT INTO budgets (build_id, baseline, max_bytes, bytes) VALUES ($1, $2, $3, $4)
         ON CONFLICT (build_id, baseline) DO UPDATE SET max_bytes = $3, bytes = $4 WHERE $4 IS NOT NULL"))
    .bind(build.0)
    .bind(storable(budget.baseline.trim()))
    .bind(Stored(budget.max_bytes))
    .bind(Stored(budget.bytes))
    .execute(pool)
    .await?;
    Ok(())
}

/// Building the same submission again is no way around its budget.
pub async fn inherit_budgets(pool: &Pool, from: BuildId, to: BuildId) -> Result<()> {
    let copy = sqlx::query(sql!(
        "INSERT INTO budgets SELECT $2, baseline, max_bytes, bytes FROM budgets WHERE build_id = $1 ON CONFLICT DO NOTHING"
    ));
    copy.bind(from.0).bind(to.0).execute(pool).await?;
    Ok(())
}

/// One that was exceeded, or else one that was never measured.
pub async fn broken_budget(pool: &Pool, build: BuildId) -> Result<Option<Budget>> {
    let broken = sqlx::query_as(sql!(
        "SELECT baseline, max_bytes, bytes FROM budgets
         WHERE build_id = $1 AND bytes <= max_bytes IS NOT TRUE ORDER BY bytes, baseline LIMIT 1"
    ));
    Ok(broken.bind(build.0).fetch_optional(pool).await?)
}

pub async fn faulty_bundles(pool: &Pool, build: BuildId) -> Result<Vec<FaultyBundles>> {
    // The view keeps the verdicts that a build had when a worker was revoked. A release cannot.
    let faulty = sqlx::query_as(sql!(concat!(
        "WITH judged AS MATERIALIZED (
             SELECT name, verdict, action_id, run_id, built_by, verified_by, ARRAY(
                 SELECT id FROM runs WHERE action_id = j.action_id AND revoked_at IS NOT NULL) AS revoked
             FROM judged_bundles j WHERE build_id = $1),
         faulty AS (
             SELECT verdict AS fault, name, NULL AS worker FROM judged WHERE verdict <> 'reproducible'
             UNION ALL
             SELECT 'revoked-output', name, built_by FROM judged WHERE run_id = ANY(revoked)
             UNION ALL
             SELECT 'revoked-verdict', name, verified_by FROM judged j
             WHERE CASE WHEN verdict = 'reproducible' AND revoked <> '{}' AND run_id <> ALL(revoked) THEN NOT ",
        is_verified!("j.action_id", "j.run_id", "ARRAY(SELECT basis FROM build_builders WHERE build_id = $1)", "'{}'"),
        " END)
         SELECT DISTINCT ON (fault) fault, count(*) OVER (PARTITION BY fault) AS bundles, name, worker
         FROM faulty ORDER BY fault, name",
    )));
    Ok(faulty.bind(build.0).fetch_all(pool).await?)
}

/// The first thing that is wrong with its catalog, if it was to have one.
pub async fn catalog_fault(pool: &Pool, build: BuildId) -> Result<Option<Check>> {
    let fault = sqlx::query_scalar(sql!(concat!(
        "SELECT CASE
             WHEN c.run_id IS NULL THEN 'incomplete'
             WHEN verdict = 'unstable' THEN verdict
             WHEN (SELECT revoked_at FROM runs WHERE id = c.run_id) IS NOT NULL THEN 'revoked-output'
             WHEN verdict = 'unverified' THEN verdict
             WHEN NOT ",
        is_verified!("c.action_id", "c.run_id", "'{}'", "'{}'"),
        " THEN 'revoked-verdict' END
         FROM builds b LEFT JOIN build_catalogs c ON c.build_id = $1 WHERE b.id = $1 AND b.catalog IS NOT NULL",
    )));
    let fault: Option<Stored<Option<Check>>> = fault.bind(build.0).fetch_optional(pool).await?;
    Ok(fault.and_then(|fault| fault.0))
}

pub async fn first_missing_bundle(pool: &Pool, build: BuildId) -> Result<Option<String>> {
    let missing =
        sqlx::query_scalar(sql!("SELECT min(name) FROM build_missing_bundles WHERE build_id = $1"));
    Ok(missing.bind(build.0).fetch_one(pool).await?)
}
