//! The builds that a name stands for.

use bundlefarm_model::Branch;

use crate::db::{Pool, from_row, sql, storable};
use crate::domain::builds::{BuildScope, Label, NamedBuild};
use crate::domain::error::Result;

from_row!(NamedBuild { id, project, platform });

/// SQL for the build of the release `r` or, under a hotfix, of the last whole release before it.
macro_rules! build_of_release {
    () => {
        "(WITH RECURSIVE under AS (
              SELECT r.sequence, r.hotfix_onto, r.build_id
              UNION ALL
              SELECT old.sequence, old.hotfix_onto, old.build_id FROM under JOIN releases old
                  ON (old.project_id, old.site, old.channel, old.platform, old.line, old.sequence)
                      = (r.project_id, r.site, r.channel, r.platform, r.line, under.hotfix_onto)
              WHERE old.sequence < under.sequence)
          SELECT build_id FROM under WHERE hotfix_onto IS NULL)"
    };
}
pub(in crate::db) use build_of_release;

/// For each project and platform, the newest whole build of a branch or revision.
pub async fn by_source(
    pool: &Pool,
    scope: &BuildScope,
    label: &Label,
    succeeded: bool,
) -> Result<Vec<NamedBuild>> {
    let found = sqlx::query_as(sql!(
        "SELECT max(b.id) AS id, p.name AS project, min(b.platform) AS platform
         FROM builds b JOIN projects p ON p.id = b.project_id
         WHERE ($1::text[] IS NULL OR p.name = ANY($1)) AND ($2::text IS NULL OR lower(b.platform) = lower($2))
             AND NOT b.partial AND (NOT $6 OR b.state = 'succeeded')
             AND (b.branch = $3 OR b.revision = $4 OR starts_with(b.revision, $5))
         GROUP BY p.name, lower(b.platform) ORDER BY 2, 3 LIMIT 2"
    ))
    .bind(&scope.projects)
    .bind(scope.platform.as_deref().map(storable))
    .bind(label.branch.as_ref().map(Branch::as_str))
    .bind(label.revision.as_deref().map(storable))
    .bind(label.commit_start())
    .bind(succeeded);
    Ok(found.fetch_all(pool).await?)
}

/// For each project and platform, the newest release that is live on a channel or has a version.
pub async fn by_release(pool: &Pool, scope: &BuildScope, label: &Label) -> Result<Vec<NamedBuild>> {
    let found = sqlx::query_as(sql!(concat!(
        "SELECT ",
        build_of_release!(),
        " AS id, project, platform FROM (
             SELECT DISTINCT ON (c.project, lower(c.platform)) c.project, own.*
             FROM channel_releases c JOIN projects p ON p.name = c.project JOIN releases own
                 ON (own.project_id, own.site, own.channel, own.platform, own.line, own.sequence)
                     = (p.id, c.site, c.channel, c.platform, c.line, c.sequence)
             WHERE ($1::text[] IS NULL OR c.project = ANY($1)) AND ($2::text IS NULL OR lower(c.platform) = lower($2))
                 AND (lower(c.channel) = lower($3) AND c.age = 0 OR c.version = $4)
             ORDER BY c.project, lower(c.platform), c.published_at DESC, c.sequence DESC LIMIT 2) r",
    )))
    .bind(&scope.projects)
    .bind(scope.platform.as_deref().map(storable))
    .bind(label.channel.as_deref().map(storable))
    .bind(label.version.as_deref().map(storable));
    Ok(found.fetch_all(pool).await?)
}
