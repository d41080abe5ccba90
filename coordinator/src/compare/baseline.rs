//! The build that another is measured against.

use bundlefarm_model::{Branch, BuildId};
use sqlx::PgPool;

use crate::database::storable;
use crate::error::Result;
use crate::report_error::ReportError;

/// SQL for whether the build `b` failed its budget or is not whole, and was not released even so.
macro_rules! has_failed {
    () => {
        "((EXISTS (SELECT FROM budgets WHERE build_id = b.id AND bytes > max_bytes)
             OR (b.facts -> 'faults' ?| '{over-budget,incomplete}') IS TRUE)
           AND NOT EXISTS (SELECT FROM releases WHERE build_id = b.id))"
    };
}

/// By id, or the newest whole build of a branch or revision that came before `build`.
///
/// A branch's builds of the same revision are passed over, or running a failed gate again would
/// measure the build against itself. So are builds that failed, or the next would pass on their
/// backs. One whose patch was never measured, as a branch's first is not, serves only if no other does.
pub(crate) async fn find_baseline(
    pool: &PgPool,
    build: BuildId,
    baseline: &str,
) -> Result<Option<BuildId>> {
    let baseline = storable(baseline.trim());
    if let Ok(id) = baseline.parse::<BuildId>() {
        let fits = sqlx::query_as(concat!(
            "SELECT lower(b.platform) = lower(own.platform), ",
            has_failed!(),
            " FROM builds b, builds own WHERE b.id = $1 AND own.id = $2 AND b.project_id = own.project_id",
        ));
        return match fits.bind(id.0).bind(build.0).fetch_optional(pool).await? {
            Some((true, false)) => Ok(Some(id)),
            Some((true, true)) => Err(ReportError::FailedBaseline(id).into()),
            _ => Err(ReportError::ForeignBaseline(id).into()),
        };
    }
    let (branch, revision) = match baseline.split_once(':') {
        Some(("branch", name)) => (Branch::as_typed(name)?, None),
        Some(("revision", name)) => (None, Some(name)),
        _ => (Branch::as_typed(&baseline)?, Some(baseline.as_str())),
    };
    let id = sqlx::query_scalar(concat!(
        "SELECT b.id FROM builds own JOIN builds b ON b.project_id = own.project_id AND b.id < own.id
         WHERE own.id = $1 AND lower(b.platform) = lower(own.platform) AND b.state = 'succeeded' AND NOT b.partial
             AND (b.branch = $2 AND (b.branch <> own.branch OR b.revision = own.revision IS NOT TRUE) OR b.revision = $3)
             AND NOT ",
        has_failed!(),
        " ORDER BY EXISTS (SELECT FROM budgets WHERE build_id = b.id AND bytes IS NULL), b.id DESC LIMIT 1",
    ));
    let id = id.bind(build.0).bind(branch.as_ref().map(Branch::as_str)).bind(revision);
    Ok(id.fetch_optional(pool).await?.map(BuildId))
}
