//! The build that another is measured against.

use bundlefarm_model::{Branch, BuildId};

use crate::db::{Pool, column, sql, storable};
use crate::domain::builds::Label;
use crate::domain::error::Result;

/// SQL for whether the build `b` failed its budget or is not whole, and was not released even so.
macro_rules! has_failed {
    () => {
        "((EXISTS (SELECT FROM budgets WHERE build_id = b.id AND bytes > max_bytes)
             OR (b.facts -> 'faults' ?| '{over-budget,incomplete}') IS TRUE)
           AND NOT EXISTS (SELECT FROM releases WHERE build_id = b.id))"
    };
}

/// Whether `baseline` has failed. None unless it has the project and platform of `build`.
pub async fn judge_baseline(
    pool: &Pool,
    build: BuildId,
    baseline: BuildId,
) -> Result<Option<bool>> {
    let has_failed = sqlx::query_scalar(sql!(concat!(
        "SELECT ",
        has_failed!(),
        " FROM builds b, builds own WHERE b.id = $1 AND own.id = $2 AND b.project_id = own.project_id
             AND lower(b.platform) = lower(own.platform)",
    )));
    Ok(has_failed.bind(baseline.0).bind(build.0).fetch_optional(pool).await?)
}

/// The newest whole build of a branch or revision that came before `build`.
///
/// A branch's builds of the same revision are passed over, or running a failed gate again would
/// measure the build against itself. So are builds that failed, or the next would pass on their
/// backs. One whose patch was never measured, as a branch's first is not, serves only if no other does.
pub async fn newest_baseline(
    pool: &Pool,
    build: BuildId,
    label: &Label,
) -> Result<Option<BuildId>> {
    let id = sqlx::query_scalar(sql!(concat!(
        "SELECT b.id FROM builds own JOIN builds b ON b.project_id = own.project_id AND b.id < own.id
         WHERE own.id = $1 AND lower(b.platform) = lower(own.platform) AND b.state = 'succeeded' AND NOT b.partial
             AND (b.branch = $2 AND (b.branch <> own.branch OR b.revision = own.revision IS NOT TRUE) OR b.revision = $3
                 OR starts_with(b.revision, $4))
             AND NOT ",
        has_failed!(),
        " ORDER BY EXISTS (SELECT FROM budgets WHERE build_id = b.id AND bytes IS NULL), b.id DESC LIMIT 1",
    )));
    let id = id.bind(build.0).bind(label.branch.as_ref().map(Branch::as_str));
    let id = id.bind(label.revision.as_deref().map(storable)).bind(label.commit_start());
    Ok(id.fetch_optional(pool).await?.map(BuildId))
}

/// The newest whole build of the first of some commits that has one, but never of its own commit.
pub async fn nearest_baseline(
    pool: &Pool,
    build: BuildId,
    commits: &[String],
) -> Result<Option<BuildId>> {
    let id = sqlx::query_scalar(sql!(concat!(
        "SELECT b.id FROM builds own JOIN builds b ON b.project_id = own.project_id AND b.id <> own.id
         JOIN unnest($2::text[]) WITH ORDINALITY AS past (commit, distance)
             ON left(b.revision, 7) = left(commit, 7) AND starts_with(commit, b.revision)
         WHERE own.id = $1 AND lower(b.platform) = lower(own.platform) AND b.state = 'succeeded' AND NOT b.partial
             AND starts_with(commit, own.revision) IS NOT TRUE AND NOT ",
        has_failed!(),
        " ORDER BY distance, b.id DESC LIMIT 1",
    )));
    let id = id.bind(build.0).bind(column(commits, |commit| storable(commit)));
    Ok(id.fetch_optional(pool).await?.map(BuildId))
}
