//! The limits that were set on a build's patch, and whether it kept to them.

use bundlefarm_model::{BuildId, Size};
use bundlefarm_proto::v1;
use bundlefarm_release::gate::{Check, Fault};
use sqlx::PgPool;

use crate::database::{signed, storable};
use crate::error::{FarmError, Result};

const MAX_BASELINE_BYTES: usize = 1024;

pub(crate) async fn set(
    pool: &PgPool,
    build: BuildId,
    budget: &v1::SetBudgetRequest,
) -> Result<()> {
    if budget.baseline.len() > MAX_BASELINE_BYTES {
        let what = "bytes in a baseline's name";
        return Err(FarmError::TooLarge { what, limit: MAX_BASELINE_BYTES });
    }
    // A measurement also settles a baseline that was misspelt before.
    sqlx::query(
        "WITH settled AS (
             DELETE FROM budgets WHERE build_id = $1 AND baseline <> $2 AND bytes IS NULL AND $4::int8 IS NOT NULL)
         INSERT INTO budgets (build_id, baseline, max_bytes, bytes) VALUES ($1, $2, $3, $4)
         ON CONFLICT (build_id, baseline) DO UPDATE SET max_bytes = $3, bytes = $4 WHERE $4 IS NOT NULL",
    )
    .bind(build.0)
    .bind(storable(budget.baseline.trim()))
    .bind(signed(budget.max_bytes))
    .bind(budget.bytes.map(signed))
    .execute(pool)
    .await?;
    Ok(())
}

/// Building the same submission again is no way around its budget.
pub(crate) async fn inherit(pool: &PgPool, from: BuildId, to: BuildId) -> Result<()> {
    let copy = sqlx::query(
        "INSERT INTO budgets SELECT $2, baseline, max_bytes, bytes FROM budgets WHERE build_id = $1",
    );
    copy.bind(from.0).bind(to.0).execute(pool).await?;
    Ok(())
}

pub(super) async fn fault(pool: &PgPool, build: BuildId) -> Result<Option<Fault>> {
    let failed = sqlx::query_as(
        "SELECT baseline, max_bytes, bytes FROM budgets
         WHERE build_id = $1 AND bytes <= max_bytes IS NOT TRUE ORDER BY bytes, baseline LIMIT 1",
    );
    let failed: Option<(String, i64, Option<i64>)> =
        failed.bind(build.0).fetch_optional(pool).await?;
    Ok(failed.map(|(baseline, max, bytes)| {
        let max = Size(max as u64);
        let outcome = match bytes {
            Some(bytes) => format!("is {}, over its budget of {max}", Size(bytes as u64)),
            None => format!("has a budget of {max}, but was never measured"),
        };
        Fault::new(Check::OverBudget, format_args!("the build's patch from {baseline} {outcome}"))
    }))
}
