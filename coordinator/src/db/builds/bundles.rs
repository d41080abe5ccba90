//! Reading a build's bundles and files.

use std::collections::HashMap;

use bundlefarm_model::{
    Address, BuildId, BundleState, ChunkId, Delivery, Digest, Md5, Offer, Verdict,
};
use sqlx::FromRow;
use sqlx::types::Json;

use crate::db::{Pool, Stored, from_row, sql, storable};
use crate::domain::builds::{Bundle, Content, Explanation, File, Unbuilt};
use crate::domain::error::Result;

from_row!(Unbuilt { name, state, is_running, position, dependants });

#[derive(FromRow)]
struct BundleRow {
    name: String,
    file: String,
    level: Stored<u32>,
    chunk: Stored<ChunkId>,
    delivery: Stored<Delivery>,
    state: Stored<BundleState>,
    cached: bool,
    verdict: Stored<Verdict>,
    built_by: Option<String>,
    verified_by: Option<String>,
    warm_match: bool,
    error: Option<String>,
    size: Stored<Option<u64>>,
    md5: Stored<Option<Md5>>,
    digest: Stored<Option<Digest>>,
    crc: Stored<Option<u32>>,
    dependencies: Vec<String>,
    assets: Vec<String>,
    addresses: Json<Vec<Address>>,
    offer: Option<Json<Offer>>,
    found: bool,
    has_parts: bool,
}

impl From<BundleRow> for Bundle {
    fn from(row: BundleRow) -> Self {
        let content = |((digest, md5), size)| Content { digest, md5, size, crc: row.crc.0 };
        Self {
            name: row.name,
            file: row.file,
            level: row.level.0,
            chunk: row.chunk.0,
            delivery: row.delivery.0,
            state: row.state.0,
            cached: row.cached,
            verdict: row.verdict.0,
            built_by: row.built_by,
            verified_by: row.verified_by,
            warm_match: row.warm_match,
            error: row.error,
            content: row.digest.0.zip(row.md5.0).zip(row.size.0).map(content),
            dependencies: row.dependencies,
            assets: row.assets,
            addresses: row.addresses.0,
            offer: row.offer.map(|offer| offer.0).unwrap_or_default(),
            is_found: row.found,
            has_parts: row.has_parts,
            parts: Vec::new(),
            explanation: None,
            building: false,
            reason: None,
        }
    }
}

/// Sorted by name, without their parts and explanations.
pub async fn list(
    pool: &Pool,
    build: BuildId,
    name: Option<&str>,
    with_contents: bool,
) -> Result<Vec<Bundle>> {
    let rows: Vec<BundleRow> = sqlx::query_as(sql!("SELECT name, file, level, chunk, delivery, state, cached, verdict, built_by, verified_by,
             warm_match, error, size, md5, digest, crc,
             found_bundle IS NOT NULL AS found, files > 1 IS TRUE AS has_parts,
             CASE WHEN $2 OR found_bundle IS NOT NULL THEN dependencies ELSE '{}' END AS dependencies,
             CASE WHEN $2 THEN assets ELSE '{}' END AS assets,
             CASE WHEN $2 THEN addresses ELSE '[]' END AS addresses,
             (SELECT offer FROM layouts WHERE id = layout_id) AS offer
         FROM judged_bundles WHERE build_id = $1 AND ($3::text IS NULL OR name = $3) ORDER BY name"))
    .bind(build.0)
    .bind(with_contents)
    .bind(name.map(storable))
    .fetch_all(pool)
    .await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

pub async fn unbuilt(pool: &Pool, build: BuildId) -> Result<Vec<Unbuilt>> {
    let rows = sqlx::query_as(sql!(
        "SELECT (SELECT name FROM layouts WHERE id = layout_id), state, position, dependants,
             r.live AND (SELECT true FROM tasks WHERE action_id = r.action_id AND live AND state = 'running' LIMIT 1) IS TRUE AS is_running
         FROM build_rows r WHERE build_id = $1 AND state <> 'built' AND layout_id IS NOT NULL ORDER BY position"
    ));
    Ok(rows.bind(build.0).fetch_all(pool).await?)
}

/// Of those that it planned.
pub async fn names(pool: &Pool, build: BuildId) -> Result<Vec<String>> {
    let names = sqlx::query_scalar(sql!(
        "SELECT (SELECT name FROM layouts WHERE id = layout_id) FROM build_rows WHERE build_id = $1 AND layout_id IS NOT NULL"
    ));
    Ok(names.bind(build.0).fetch_all(pool).await?)
}

/// Those in bundles or those in none, sorted by path, each with its bundle's name.
pub async fn files(pool: &Pool, build: BuildId, in_bundles: bool) -> Result<Vec<(String, File)>> {
    let rows: Vec<(String, String, Stored<u64>, String, String)> = sqlx::query_as(sql!(
        "SELECT coalesce(bundle, ''), file, size, md5, blake3 FROM build_files
         WHERE build_id = $1 AND (bundle IS NOT NULL) = $2 ORDER BY file"
    ))
    .bind(build.0)
    .bind(in_bundles)
    .fetch_all(pool)
    .await?;
    let file = |(bundle, path, Stored(size), md5, digest): (_, _, _, String, String)| {
        let content = Content { digest: digest.parse()?, md5: md5.parse()?, size, crc: None };
        Ok((bundle, File { path, content }))
    };
    rows.into_iter().map(file).collect()
}

/// By bundle name: the earliest diff, and the latest finding, which knew the most.
pub async fn explanations(
    pool: &Pool,
    build: BuildId,
    unstable: &[&str],
) -> Result<HashMap<String, Explanation>> {
    let rows = sqlx::query_as(sql!("WITH unstable AS MATERIALIZED (
             SELECT name, action_id, slot, found_bundle, (
                 SELECT worker || ' made no bundle of this name' FROM runs run
                 WHERE run.action_id = j.action_id AND j.found_bundle IS NOT NULL AND (
                     SELECT true FROM outputs
                     WHERE run_id = run.id AND slot = j.slot AND found_bundle = j.found_bundle LIMIT 1) IS NULL
                 LIMIT 1) AS absence
             FROM judged_bundles j WHERE build_id = $1 AND name = ANY($2)),
         explained AS MATERIALIZED (
             SELECT run.action_id, e.*, (
                 SELECT found_bundle FROM runs maker JOIN outputs o ON o.run_id = maker.id
                 WHERE maker.action_id = run.action_id AND o.slot = e.slot AND o.file = e.file LIMIT 1)
             FROM runs run JOIN explanations e ON e.run_id = run.id
             WHERE run.action_id = ANY(ARRAY(SELECT DISTINCT action_id FROM unstable))
                 AND (run.revoked_at IS NULL OR run.revoked_at >= (SELECT created_at FROM builds WHERE id = $1)))
         -- A full join is never a nested loop, whatever the planner expects of these two.
         SELECT u.name,
             (array_agg(variation ORDER BY variation IS NULL, run_id DESC))[1],
             coalesce((array_agg(finding ORDER BY finding IS NULL, variation IS NULL, run_id DESC))[1], min(absence)),
             (array_agg(diff::text ORDER BY diff IS NULL, run_id, file))[1]
         FROM unstable u FULL JOIN explained e ON e.action_id = u.action_id AND e.slot = u.slot
             AND coalesce(e.found_bundle, '') = coalesce(u.found_bundle, '')
         GROUP BY u.name HAVING count(u.name) > 0 AND count(e.run_id) + count(absence) > 0"))
    .bind(build.0)
    .bind(unstable)
    .fetch_all(pool)
    .await?;
    let explained =
        |(name, variation, finding, diff)| (name, Explanation { variation, finding, diff });
    Ok(rows.into_iter().map(explained).collect())
}
