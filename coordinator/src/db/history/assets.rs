//! Finding an asset in history.

use bundlefarm_model::BuildId;

use crate::db::builds::names::build_of_release;
use crate::db::{Pool, from_row, sql, storable};
use crate::domain::error::Result;
use crate::domain::history::{Holding, LiveHolding};
use crate::domain::ids::TrackId;

from_row!(Holding { bundle, build_id, until_build });
from_row!(LiveHolding { channel, version, build_id, bundles, is_hotfix });

/// SQL for the project's lists that hold the asset `$3`, whose stem is `$2`.
macro_rules! lists_with_asset {
    () => {
        "lists AS MATERIALIZED (
             SELECT id FROM history_lists WHERE stems @> ARRAY[$2::text] AND $3 = ANY(assets)
                 AND project_id = (SELECT project_id FROM history_tracks WHERE id = $1))"
    };
}

/// Those of the track's project whose file names have this stem, and a few more.
pub async fn paths_near(pool: &Pool, track: TrackId, stem: &str) -> Result<Vec<String>> {
    let paths = sqlx::query_scalar(sql!(
        "SELECT DISTINCT unnest(assets) FROM history_lists
         WHERE stems @> ARRAY[$2::text] AND project_id = (SELECT project_id FROM history_tracks WHERE id = $1) ORDER BY 1"
    ));
    Ok(paths.bind(track).bind(storable(stem)).fetch_all(pool).await?)
}

/// Those of its newest build.
pub async fn current_paths(pool: &Pool, track: TrackId) -> Result<Vec<String>> {
    let paths = sqlx::query_scalar(sql!(
        "SELECT DISTINCT unnest(l.assets) FROM history_versions v JOIN history_lists l ON l.id = v.list_id
         WHERE v.track_id = $1 AND v.until_build IS NULL"
    ));
    Ok(paths.bind(track).fetch_all(pool).await?)
}

/// One for each version of a bundle that held the asset.
pub async fn holdings(
    pool: &Pool,
    track: TrackId,
    stem: &str,
    asset: &str,
) -> Result<Vec<Holding>> {
    let holdings = sqlx::query_as(sql!(concat!(
        "WITH ",
        lists_with_asset!(),
        " SELECT v.* FROM lists, LATERAL (
             SELECT name AS bundle, build_id, until_build FROM history_versions
             WHERE list_id = lists.id AND track_id = $1 OFFSET 0) v",
    )));
    Ok(holdings.bind(track).bind(stem).bind(asset).fetch_all(pool).await?)
}

/// Whether history knows the assets of a build.
pub async fn are_known(pool: &Pool, track: TrackId, build: BuildId) -> Result<bool> {
    let known = sqlx::query_scalar(sql!(
        "SELECT NOT EXISTS (SELECT FROM history_versions
             WHERE list_id IS NULL AND track_id = $1 AND (until_build IS NULL OR until_build > $2))"
    ));
    Ok(known.bind(track).bind(build.0).fetch_one(pool).await?)
}

/// For each live release of the track's project and platform, whatever its branch.
pub async fn live(
    pool: &Pool,
    track: TrackId,
    stem: &str,
    asset: &str,
) -> Result<Vec<LiveHolding>> {
    let live = sqlx::query_as(sql!(concat!(
        "WITH ",
        lists_with_asset!(),
        ", live AS MATERIALIZED (
             SELECT r.channel, r.version, r.hotfix_onto IS NOT NULL AS is_hotfix, ",
        build_of_release!(),
        " AS build_id
             FROM history_tracks t JOIN projects p ON p.id = t.project_id
             JOIN channel_releases c ON c.project = p.name AND lower(c.platform) = lower(t.platform) AND c.age = 0
             JOIN releases r ON (r.project_id, r.site, r.channel, r.platform, r.line, r.sequence)
                 = (p.id, c.site, c.channel, c.platform, c.line, c.sequence)
             WHERE t.id = $1)
         SELECT DISTINCT channel, version, is_hotfix, known.build_id, ARRAY(
             SELECT name FROM lists, LATERAL (
                 SELECT name FROM history_versions WHERE list_id = lists.id AND track_id = known.track_id
                     AND int8range(build_id, until_build) @> known.build_id OFFSET 0) v ORDER BY 1) AS bundles
         FROM live LEFT JOIN LATERAL (
             SELECT h.track_id, h.build_id FROM builds b
             JOIN history_tracks t ON (t.project_id, lower(t.platform), t.branch) = (b.project_id, lower(b.platform), b.branch)
             JOIN history_builds h ON (h.track_id, h.build_id) = (t.id, b.id)
             WHERE b.id = live.build_id AND NOT EXISTS (
                 SELECT FROM history_versions
                 WHERE list_id IS NULL AND track_id = t.id AND (until_build IS NULL OR until_build > b.id))) known ON true
         ORDER BY channel, version",
    )));
    Ok(live.bind(track).bind(stem).bind(asset).fetch_all(pool).await?)
}
