//! Reading builds.

use bundlefarm_model::{BuildId, ProjectId};
use bundlefarm_proto::v1;
use sqlx::{FromRow, PgPool};

use crate::error::{FarmError, Result};

pub(crate) async fn project_of(pool: &PgPool, build: BuildId) -> Result<ProjectId> {
    let project = sqlx::query_scalar("SELECT project_id FROM builds WHERE id = $1").bind(build.0);
    project.fetch_optional(pool).await?.map(ProjectId).ok_or(FarmError::NoSuchBuild(build))
}

#[derive(FromRow)]
struct BuildRow {
    id: i64,
    project: String,
    platform: String,
    state: String,
    created_at: String,
    seconds: f64,
    partial: bool,
    revision: Option<String>,
    branch: Option<String>,
    imported: bool,
    sources_lost: bool,
    notes: Vec<String>,
    bundles: i64,
    built: i64,
    cached: i64,
    failed: i64,
    to_build: i64,
    to_verify: i64,
    levels: i32,
    level: i32,
}

impl From<BuildRow> for v1::Build {
    fn from(row: BuildRow) -> Self {
        Self {
            id: row.id.to_string(),
            project: row.project,
            platform: row.platform,
            state: row.state,
            created_at: row.created_at,
            seconds: row.seconds,
            partial: row.partial,
            revision: row.revision,
            branch: row.branch,
            imported: row.imported,
            bundles: row.bundles as u32,
            built: row.built as u32,
            cached: row.cached as u32,
            failed: row.failed as u32,
            to_build: row.to_build as u32,
            to_verify: row.to_verify as u32,
            levels: row.levels as u32,
            level: row.level as u32,
            sources_lost: row.sources_lost,
            notes: row.notes,
            ..Self::default()
        }
    }
}

/// Newest first.
pub(crate) async fn list(
    pool: &PgPool,
    id: Option<BuildId>,
    projects: Option<&[String]>,
    limit: u32,
) -> Result<Vec<v1::Build>> {
    let rows: Vec<BuildRow> = sqlx::query_as(
        "SELECT b.id, p.name AS project, b.platform, b.state, b.partial, b.sources_lost, b.notes,
               b.revision, nullif(b.branch, '') AS branch, b.rules_digest IS NULL AS imported,
               rfc3339(b.created_at) AS created_at,
               extract(epoch FROM coalesce(b.finished_at, now()) - b.created_at)::float8 AS seconds,
               counts.*
           FROM (
               -- Only imports and builders can have rows that stand for several bundles.
               SELECT *, rules_digest IS NULL OR EXISTS (SELECT FROM build_builders WHERE build_id = id) AS may_find
               FROM builds
               WHERE ($1::int8 IS NULL OR id = $1)
                   AND ($2::text[] IS NULL OR project_id = ANY(ARRAY(SELECT id FROM projects WHERE name = ANY($2))))
               ORDER BY id DESC LIMIT $3) b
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
                   SELECT state, cached, error, live, verify, level, CASE WHEN b.may_find THEN (
                       SELECT greatest(count(DISTINCT found_bundle), 1)::int4 FROM outputs
                       WHERE run_id = r.run_id AND slot = r.slot AND found_bundle <> '') ELSE 1 END AS bundles
                   FROM build_rows r WHERE build_id = b.id OFFSET 0) r) counts
           ORDER BY b.id DESC",
    )
    .bind(id.map(|id| id.0))
    .bind(projects)
    .bind(i64::from(limit))
    .fetch_all(pool)
    .await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

pub(crate) async fn get(pool: &PgPool, id: BuildId) -> Result<v1::Build> {
    let mut build = list(pool, Some(id), None, 1).await?.pop().ok_or(FarmError::NoSuchBuild(id))?;
    build.lost_bundles = crate::outputs::lost_in(pool, id).await?;
    if build.to_build + build.to_verify > 0 {
        build.stalls = stalls(pool, id).await?;
        if !build.stalls.is_empty() {
            let sick = crate::fleet::sick_workers_for(pool, id).await?;
            build.awaits_sick_workers = !sick.is_empty();
            build.stalls.extend(sick);
        }
        build.stalls.extend(crate::queue::shards::stalls(pool, id).await?);
    } else {
        let missing = sqlx::query_scalar(
            "SELECT name FROM build_missing_bundles WHERE build_id = $1 ORDER BY name",
        );
        build.missing_bundles = missing.bind(id.0).fetch_all(pool).await?;
    }
    Ok(build)
}

async fn stalls(pool: &PgPool, build: BuildId) -> Result<Vec<String>> {
    let unoffered: Vec<(Vec<String>, i64)> = sqlx::query_as(
        "WITH unoffered AS MATERIALIZED (
             SELECT tools FROM (SELECT DISTINCT tools FROM tasks WHERE state = 'ready') wanted
             WHERE NOT EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && wanted.tools))
         SELECT u.tools, n.bundles FROM unoffered u CROSS JOIN LATERAL (
             SELECT count(*) AS bundles FROM build_rows r
             WHERE r.build_id = $1 AND r.live AND (SELECT tools FROM actions WHERE id = r.action_id) = u.tools) n
         WHERE n.bundles > 0 ORDER BY 1",
    )
    .bind(build.0)
    .fetch_all(pool)
    .await?;
    let line = |(tools, bundles): (Vec<String>, i64)| {
        let tool = tools.into_iter().next().unwrap_or_default();
        format!("no worker offers {tool}, which {bundles} of the bundles need")
    };
    Ok(unoffered.into_iter().map(line).collect())
}
