//! Reading a track's history build by build.

use std::collections::HashMap;

use bundlefarm_model::BuildId;

use crate::db::{Pool, Stored, column, from_row, sql, storable};
use crate::domain::error::Result;
use crate::domain::history::{BundleVersion, HistoryTrack, PastBuild, SizedVersion, VersionSpan};
use crate::domain::ids::TrackId;

from_row!(HistoryTrack { id, project, platform, branch });
from_row!(PastBuild { id, revision, created_at, is_kept, selection });
from_row!(VersionSpan { name, build_id, until_build, changed, verdict });
from_row!(SizedVersion { name, build_id, until_build, size, chunk, grown, growth });
from_row!(BundleVersion {
    build,
    is_kept,
    revision,
    created_at,
    size,
    verdict,
    changed,
    without_input,
    wasted_bytes,
    edited_assets
});

/// The most recently built first, except that one with `branch` comes before all others.
pub async fn list(
    pool: &Pool,
    projects: Option<&[String]>,
    platform: Option<&str>,
    branch: Option<&str>,
) -> Result<Vec<HistoryTrack>> {
    let tracks = sqlx::query_as(sql!("SELECT t.id, p.name AS project, platform, branch
             FROM history_tracks t JOIN projects p ON p.id = t.project_id
             WHERE ($1::text[] IS NULL OR p.name = ANY($1)) AND ($2::text IS NULL OR lower(platform) = lower($2))
             ORDER BY branch = $3 DESC, (SELECT max(build_id) FROM history_builds WHERE track_id = t.id) DESC NULLS LAST
             LIMIT 200"));
    let tracks = tracks.bind(projects).bind(platform.map(storable)).bind(branch.map(storable));
    Ok(tracks.fetch_all(pool).await?)
}

/// Newest first.
pub async fn last_builds(
    pool: &Pool,
    track: TrackId,
    bundles: &[&str],
    limit: u32,
) -> Result<Vec<PastBuild>> {
    let builds = sqlx::query_as(sql!("SELECT build_id AS id, revision, rfc3339(created_at) AS created_at,
                 EXISTS (SELECT FROM builds WHERE id = build_id) AS is_kept,
                 CASE WHEN selection IS NOT NULL THEN ARRAY(SELECT unnest(selection) INTERSECT SELECT unnest($2::text[])) END AS selection
             FROM history_builds WHERE track_id = $1 ORDER BY build_id DESC LIMIT $3"));
    Ok(builds.bind(track).bind(bundles).bind(Stored(limit)).fetch_all(pool).await?)
}

/// Those that still held at the build `since`, or came after it.
pub async fn spans(
    pool: &Pool,
    track: TrackId,
    bundles: &[&str],
    since: Option<BuildId>,
) -> Result<Vec<VersionSpan>> {
    let spans = sqlx::query_as(sql!(
        "SELECT name, build_id, until_build, changed, verdict FROM history_versions
             WHERE track_id = $1 AND name = ANY($2) AND (until_build IS NULL OR until_build > $3)"
    ));
    Ok(spans.bind(track).bind(bundles).bind(Stored(since)).fetch_all(pool).await?)
}

/// Of all bundles or one: those that still held at the build `since`, or came after it.
pub async fn sizes(
    pool: &Pool,
    track: TrackId,
    bundle: Option<&str>,
    since: BuildId,
) -> Result<Vec<SizedVersion>> {
    // Two scans of the index, since the planner takes their OR for most of the table.
    let versions = sqlx::query_as(sql!(
        "SELECT name, build_id, until_build, size, chunk, grown, growth FROM (
             (SELECT * FROM history_versions WHERE track_id = $1 AND until_build IS NULL)
             UNION ALL (SELECT * FROM history_versions WHERE track_id = $1 AND until_build > $3) OFFSET 0) held
         WHERE $2::text IS NULL OR name = $2"
    ));
    Ok(versions.bind(track).bind(bundle.map(storable)).bind(since.0).fetch_all(pool).await?)
}

/// The one that was built last, where `main` and `master` come first unless a branch is given.
pub async fn choose(
    pool: &Pool,
    projects: Option<&[String]>,
    platform: Option<&str>,
    branch: Option<&str>,
) -> Result<Option<HistoryTrack>> {
    let track = sqlx::query_as(sql!("SELECT t.id, p.name AS project, platform, branch
             FROM history_tracks t JOIN projects p ON p.id = t.project_id
             WHERE ($1::text[] IS NULL OR p.name = ANY($1)) AND ($2::text IS NULL OR lower(platform) = lower($2))
                 AND ($3::text IS NULL OR branch = $3)
             ORDER BY branch IN ('main', 'master') DESC,
                 (SELECT max(build_id) FROM history_builds WHERE track_id = t.id) DESC NULLS LAST LIMIT 1"));
    let track = track.bind(projects).bind(platform.map(storable)).bind(branch.map(storable));
    Ok(track.fetch_optional(pool).await?)
}

/// The newest that came before a build, or the newest of all.
pub async fn build_before(
    pool: &Pool,
    track: TrackId,
    end: Option<BuildId>,
) -> Result<Option<PastBuild>> {
    let build = sqlx::query_as(sql!("SELECT build_id AS id, revision, rfc3339(created_at) AS created_at,
                 EXISTS (SELECT FROM builds WHERE id = build_id) AS is_kept, NULL::text[] AS selection
             FROM history_builds WHERE track_id = $1 AND build_id < $2 ORDER BY build_id DESC LIMIT 1"));
    Ok(build.bind(track).bind(end.map_or(i64::MAX, |end| end.0)).fetch_optional(pool).await?)
}

/// The newest 50, newest first.
pub async fn versions(pool: &Pool, track: TrackId, bundle: &str) -> Result<Vec<BundleVersion>> {
    let versions = sqlx::query_as(sql!(
        "SELECT build_id AS build, EXISTS (SELECT FROM builds WHERE id = build_id) AS is_kept,
                 revision, rfc3339(created_at) AS created_at, size, verdict, changed,
                 unprovoked AS without_input, wasted_bytes, edited AS edited_assets
             FROM history_versions JOIN history_builds USING (track_id, build_id)
             WHERE track_id = $1 AND name = $2 ORDER BY build_id DESC LIMIT 50"
    ));
    Ok(versions.bind(track).bind(bundle).fetch_all(pool).await?)
}

/// By build. History has this at hand, where judging each bundle again would take long.
pub async fn unstable_counts(pool: &Pool, builds: &[BuildId]) -> Result<HashMap<BuildId, u64>> {
    let counts = sqlx::query_as(sql!("SELECT b.id, (
             SELECT count(*) FROM history_versions v
             WHERE v.track_id = t.id AND v.verdict = 'unstable' AND int8range(v.build_id, v.until_build) @> b.id
                 AND (h.selection IS NULL OR v.name = ANY(h.selection)))
         FROM builds b
         JOIN history_tracks t ON t.project_id = b.project_id AND lower(t.platform) = lower(b.platform) AND t.branch = b.branch
         JOIN history_builds h ON h.track_id = t.id AND h.build_id = b.id
         WHERE b.id = ANY($1)"));
    let counts = counts.bind(column(builds, |build| build.0)).fetch_all(pool).await?;
    Ok(counts.into_iter().map(|(Stored(build), Stored(count))| (build, count)).collect())
}
