//! Reading builds.

pub mod bundles;
pub mod names;

use bundlefarm_model::{Branch, BuildId, Platform, ProjectId};

use super::{Pool, Stored, from_row, sql, storable};
use crate::domain::builds::{Build, BuildFilter, Catalog, RunTally};
use crate::domain::error::{FarmError, Result};

from_row!(Build {
    id, project, platform, state, created_at, seconds, partial, revision, branch, imported, priority,
    sources_lost, notes, bundles, built, cached, failed, to_build, to_verify, levels, level, size;
    troubles, catalog
});
from_row!(Catalog { state, cached, verdict, built_by, verified_by, error });
from_row!(RunTally { count, sum_of_ids });

pub async fn project_of(pool: &Pool, build: BuildId) -> Result<ProjectId> {
    let project =
        sqlx::query_scalar(sql!("SELECT project_id FROM builds WHERE id = $1")).bind(build.0);
    project.fetch_optional(pool).await?.map(ProjectId).ok_or(FarmError::NoSuchBuild(build))
}

/// The project's id and name.
pub async fn owner_of(pool: &Pool, build: BuildId) -> Result<(ProjectId, String)> {
    let found = sqlx::query_as(sql!(
        "SELECT p.id, p.name FROM builds b JOIN projects p ON p.id = b.project_id WHERE b.id = $1"
    ));
    let (Stored(project), name) =
        found.bind(build.0).fetch_optional(pool).await?.ok_or(FarmError::NoSuchBuild(build))?;
    Ok((project, name))
}

pub async fn summary(db: impl sqlx::PgExecutor<'_>, id: BuildId) -> Result<Option<Build>> {
    let build = sqlx::query_as(sql!("SELECT b.id, p.name AS project, b.platform, b.state, b.partial, b.sources_lost, b.notes,
               b.size, b.priority, b.revision, nullif(b.branch, '') AS branch, b.rules_digest IS NULL AS imported,
               rfc3339(coalesce(b.dated_at, b.created_at)) AS created_at,
               extract(epoch FROM coalesce(b.finished_at, now()) - b.created_at)::float8 AS seconds,
               counts.*
           FROM (
               -- Only imports and builders can have rows that stand for several bundles.
               SELECT *, rules_digest IS NULL OR EXISTS (SELECT FROM build_builders WHERE build_id = id) AS may_find
               FROM builds WHERE id = $1 OFFSET 0) b
           JOIN projects p ON p.id = b.project_id
           CROSS JOIN LATERAL (
               SELECT coalesce(sum(bundles), 0)::int8 AS bundles,
                   coalesce(sum(bundles) FILTER (WHERE state = 'built' AND NOT cached), 0)::int8 AS built,
                   coalesce(sum(bundles) FILTER (WHERE state = 'built' AND cached), 0)::int8 AS cached,
                   count(*) FILTER (WHERE error IS NOT NULL) AS failed,
                   count(*) FILTER (WHERE live AND state <> 'built') AS to_build,
                   count(*) FILTER (WHERE live AND verify) AS to_verify,
                   coalesce(max(level) + 1, 0) AS levels,
                   coalesce(min(level) FILTER (WHERE live AND state <> 'built'), max(level), 0) AS level
               FROM (
                   SELECT state, cached, error, live, verify, level, CASE WHEN layout_id IS NULL THEN 0 WHEN b.may_find THEN (
                       SELECT greatest(count(DISTINCT found_bundle), 1)::int4 FROM outputs
                       WHERE run_id = r.run_id AND slot = r.slot AND found_bundle <> '') ELSE 1 END AS bundles
                   FROM build_rows r WHERE build_id = b.id OFFSET 0) r) counts"));
    Ok(build.bind(id.0).fetch_optional(db).await?)
}

/// Newest first.
pub async fn matching(pool: &Pool, filter: &BuildFilter, limit: u32) -> Result<Vec<BuildId>> {
    let typed = |text: &Option<String>| text.as_deref().map(|text| storable(text.trim()));
    let ids = sqlx::query_scalar(sql!("SELECT id FROM builds
             WHERE ($1::text[] IS NULL OR project_id = ANY(ARRAY(SELECT id FROM projects WHERE name = ANY($1))))
                 AND ($2::text IS NULL OR lower(platform) = lower($2)) AND ($3::text IS NULL OR branch = $3)
                 AND ($4::text IS NULL OR starts_with(lower(revision), lower($4)))
                 AND ($5::text IS NULL OR state = $5) AND ($6::int8 IS NULL OR id < $6)
             ORDER BY id DESC LIMIT $7"))
    .bind(&filter.projects)
    .bind(typed(&filter.platform))
    .bind(filter.branch.as_ref().map(Branch::as_str))
    .bind(typed(&filter.revision))
    .bind(Stored(filter.state))
    .bind(Stored(filter.before))
    .bind(Stored(limit));
    Ok(ids.fetch_all(pool).await?.into_iter().map(BuildId).collect())
}

/// The newest whole build before this one on its platform, and on its branch if there is one.
pub async fn predecessor(pool: &Pool, build: BuildId) -> Result<Option<BuildId>> {
    let id = sqlx::query_scalar(sql!("SELECT b.id FROM builds own, LATERAL (
                 (SELECT id FROM builds WHERE (project_id, branch) = (own.project_id, own.branch) AND id < own.id
                     AND lower(platform) = lower(own.platform) AND state = 'succeeded' AND NOT partial ORDER BY id DESC LIMIT 1)
                 UNION ALL
                 (SELECT id FROM builds WHERE project_id = own.project_id AND id < own.id
                     AND lower(platform) = lower(own.platform) AND state = 'succeeded' AND NOT partial ORDER BY id DESC LIMIT 1)
                 LIMIT 1) b
             WHERE own.id = $1"));
    Ok(id.bind(build.0).fetch_optional(pool).await?.map(BuildId))
}

/// A retry changes nothing.
pub async fn set_upload_seconds(pool: &Pool, build: BuildId, seconds: f64) -> Result<()> {
    let update =
        sql!("UPDATE builds SET upload_seconds = $2 WHERE id = $1 AND upload_seconds IS NULL");
    sqlx::query(update).bind(build.0).bind(seconds).execute(pool).await?;
    Ok(())
}

pub async fn upload_seconds(pool: &Pool, build: BuildId) -> Result<Option<f64>> {
    let seconds = sqlx::query_scalar(sql!("SELECT upload_seconds FROM builds WHERE id = $1"));
    Ok(seconds.bind(build.0).fetch_optional(pool).await?.flatten())
}

/// Slow, and so only for builds that are in no history.
pub async fn count_unstable(pool: &Pool, build: BuildId) -> Result<u64> {
    let count = sqlx::query_scalar(sql!(
        "SELECT count(*) FROM judged_bundles WHERE build_id = $1 AND verdict = 'unstable'"
    ));
    let Stored(count) = count.bind(build.0).fetch_one(pool).await?;
    Ok(count)
}

/// Those of the newest 1,000 builds, in order.
pub async fn recent_branches(pool: &Pool, projects: Option<&[String]>) -> Result<Vec<String>> {
    let branches = sqlx::query_scalar(sql!("SELECT DISTINCT branch FROM (
                 SELECT branch FROM builds
                 WHERE $1::text[] IS NULL OR project_id = ANY(ARRAY(SELECT id FROM projects WHERE name = ANY($1)))
                 ORDER BY id DESC LIMIT 1000) recent
             WHERE branch <> '' ORDER BY 1"));
    Ok(branches.bind(projects).fetch_all(pool).await?)
}

/// This build, and the project's newest for each other platform.
pub async fn by_platform(pool: &Pool, build: BuildId) -> Result<Vec<(Platform, BuildId)>> {
    let rows = sqlx::query_as(sql!("SELECT DISTINCT ON (lower(b.platform)) b.platform, b.id
             FROM builds own JOIN builds b USING (project_id)
             WHERE own.id = $1 AND (b.id = own.id OR b.state = 'succeeded' AND NOT b.partial)
             ORDER BY lower(b.platform), b.id = own.id DESC, b.branch = own.branch DESC, b.id DESC LIMIT 30"));
    let rows = rows.bind(build.0).fetch_all(pool).await?;
    Ok(rows.into_iter().map(|(Stored(platform), Stored(id))| (platform, id)).collect())
}

pub async fn catalog(pool: &Pool, build: BuildId) -> Result<Option<Catalog>> {
    // The view takes longer to plan than this takes to run.
    let row = sqlx::query(sql!("SELECT FROM build_rows WHERE build_id = $1 AND position = -1"));
    if row.bind(build.0).fetch_optional(pool).await?.is_none() {
        return Ok(None);
    }
    let catalog = sqlx::query_as(sql!(
        "SELECT state, cached, verdict, built_by, verified_by, error FROM build_catalogs WHERE build_id = $1"
    ));
    Ok(catalog.bind(build.0).fetch_optional(pool).await?)
}

pub async fn missing_bundles(pool: &Pool, build: BuildId) -> Result<Vec<String>> {
    // Only imports and builders find their bundles.
    let may_find = sqlx::query(sql!(
        "SELECT FROM builds WHERE id = $1 AND (rules_digest IS NULL OR EXISTS (SELECT FROM build_builders WHERE build_id = $1))"
    ));
    if may_find.bind(build.0).fetch_optional(pool).await?.is_none() {
        return Ok(Vec::new());
    }
    let missing = sqlx::query_scalar(sql!(
        "SELECT name FROM build_missing_bundles WHERE build_id = $1 ORDER BY name"
    ));
    Ok(missing.bind(build.0).fetch_all(pool).await?)
}

/// Each tool that ready work needs and no worker offers, with the number of bundles that need it.
pub async fn unoffered_tools(pool: &Pool, build: BuildId) -> Result<Vec<(String, i64)>> {
    let tools = sqlx::query_as(sql!("WITH unoffered AS MATERIALIZED (
             SELECT tools FROM (SELECT DISTINCT tools FROM tasks WHERE state = 'ready') wanted
             WHERE NOT EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && wanted.tools))
         SELECT coalesce(u.tools[1], ''), n.bundles FROM unoffered u CROSS JOIN LATERAL (
             SELECT count(*) AS bundles FROM build_rows r
             WHERE r.build_id = $1 AND r.live AND (SELECT tools FROM actions WHERE id = r.action_id) = u.tools) n
         WHERE n.bundles > 0 ORDER BY u.tools"));
    Ok(tools.bind(build.0).fetch_all(pool).await?)
}

pub async fn tally_runs(pool: &Pool, build: BuildId) -> Result<RunTally> {
    let tally = sqlx::query_as(sql!(
        "SELECT count(*), coalesce(sum(id), 0)::text AS sum_of_ids FROM runs
             WHERE action_id = ANY(ARRAY(SELECT action_id FROM build_rows WHERE build_id = $1))"
    ));
    Ok(tally.bind(build.0).fetch_one(pool).await?)
}
