//! Reading a build's bundles and files.

use std::collections::HashMap;

use bundlefarm_model::{Address, BuildId, Digest, Md5, Verdict};
use bundlefarm_proto::v1;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use sqlx::types::Json;
use sqlx::{FromRow, PgPool};

use crate::database::storable;
use crate::error::Result;

#[derive(FromRow)]
struct BundleRow {
    name: String,
    file: String,
    level: i32,
    chunk: i64,
    delivery: String,
    state: String,
    cached: bool,
    verdict: String,
    built_by: Option<String>,
    verified_by: Option<String>,
    warm_match: bool,
    error: Option<String>,
    size: Option<i64>,
    md5: Option<Vec<u8>>,
    digest: Option<Vec<u8>>,
    crc: Option<i64>,
    dependencies: Vec<String>,
    assets: Vec<String>,
    addresses: Json<Vec<Address>>,
    found: bool,
    has_parts: bool,
}

impl From<BundleRow> for v1::Bundle {
    fn from(row: BundleRow) -> Self {
        let crc = row.crc.map(|crc| crc as u32);
        let content = |((digest, md5), size)| v1::Content { digest, md5, size: size as u64, crc };
        Self {
            name: row.name,
            file: row.file,
            level: row.level as u32,
            chunk: row.chunk as u32,
            delivery: row.delivery,
            state: row.state,
            cached: row.cached,
            verdict: row.verdict,
            built_by: row.built_by,
            verified_by: row.verified_by,
            warm_match: row.warm_match,
            error: row.error,
            content: row.digest.zip(row.md5).zip(row.size).map(content),
            dependencies: row.dependencies,
            assets: row.assets,
            addresses: row.addresses.0.into_iter().map(Into::into).collect(),
            parts: Vec::new(),
            explanation: None,
        }
    }
}

/// Sorted by name.
pub(crate) async fn list(
    pool: &PgPool,
    build: BuildId,
    with_contents: bool,
) -> Result<Vec<v1::Bundle>> {
    select(pool, build, None, with_contents).await
}

/// With its contents. A found bundle's level is not worked out.
pub(crate) async fn find(pool: &PgPool, build: BuildId, name: &str) -> Result<Option<v1::Bundle>> {
    Ok(select(pool, build, Some(&storable(name)), true).await?.pop())
}

async fn select(
    pool: &PgPool,
    build: BuildId,
    name: Option<&str>,
    with_contents: bool,
) -> Result<Vec<v1::Bundle>> {
    let mut rows: Vec<BundleRow> = sqlx::query_as(
        "SELECT name, file, level, chunk, delivery, state, cached, verdict, built_by, verified_by,
             warm_match, error, size, md5, digest, crc,
             found_bundle IS NOT NULL AS found, files > 1 IS TRUE AS has_parts,
             CASE WHEN $2 OR found_bundle IS NOT NULL THEN dependencies ELSE '{}' END AS dependencies,
             CASE WHEN $2 THEN assets ELSE '{}' END AS assets,
             CASE WHEN $2 THEN addresses ELSE '[]' END AS addresses
         FROM judged_bundles WHERE build_id = $1 AND ($3::text IS NULL OR name = $3) ORDER BY name",
    )
    .bind(build.0)
    .bind(with_contents)
    .bind(name)
    .fetch_all(pool)
    .await?;
    level_found(rows.iter_mut().filter(|row| row.found).collect());

    let mut files = HashMap::<String, Vec<v1::File>>::new();
    if rows.iter().any(|row| row.has_parts) {
        for (bundle, file) in files_of(pool, build, true).await? {
            files.entry(bundle).or_default().push(file);
        }
    }
    let mut explanations = HashMap::new();
    let unstable = rows.iter().filter(|row| row.verdict == Verdict::Unstable.as_str());
    let unstable: Vec<_> = unstable.map(|row| row.name.as_str()).collect();
    if !unstable.is_empty() {
        explanations = explanations_of(pool, build, &unstable).await?;
    }
    let bundle = |row: BundleRow| {
        let mut parts = files.remove(&row.name).unwrap_or_default();
        parts.retain(|part| part.path != row.file);
        v1::Bundle { parts, explanation: explanations.remove(&row.name), ..row.into() }
    };
    Ok(rows.into_iter().map(bundle).collect())
}

/// Catalogs and the like, sorted by path.
pub(crate) async fn other_files(pool: &PgPool, build: BuildId) -> Result<Vec<v1::File>> {
    Ok(files_of(pool, build, false).await?.into_iter().map(|(_, file)| file).collect())
}

async fn files_of(
    pool: &PgPool,
    build: BuildId,
    in_bundles: bool,
) -> Result<Vec<(String, v1::File)>> {
    let rows: Vec<(String, String, i64, String, String)> = sqlx::query_as(
        "SELECT coalesce(bundle, ''), file, size, md5, blake3 FROM build_files
         WHERE build_id = $1 AND (bundle IS NOT NULL) = $2 ORDER BY file",
    )
    .bind(build.0)
    .bind(in_bundles)
    .fetch_all(pool)
    .await?;
    let file = |(bundle, path, size, md5, digest): (_, _, i64, String, String)| {
        let (digest, md5) = (digest.parse::<Digest>()?.0.into(), md5.parse::<Md5>()?.0.into());
        let content = Some(v1::Content { digest, md5, size: size as u64, crc: None });
        Ok((bundle, v1::File { path, content }))
    };
    rows.into_iter().map(file).collect()
}

/// By bundle name: the earliest diff, and the latest finding, which knew the most.
async fn explanations_of(
    pool: &PgPool,
    build: BuildId,
    unstable: &[&str],
) -> Result<HashMap<String, v1::Explanation>> {
    type Text = Option<String>;
    let rows: Vec<(String, Text, Text, Text)> = sqlx::query_as(
        "WITH unstable AS MATERIALIZED (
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
         GROUP BY u.name HAVING count(u.name) > 0 AND count(e.run_id) + count(absence) > 0",
    )
    .bind(build.0)
    .bind(unstable)
    .fetch_all(pool)
    .await?;
    let explained =
        |(name, variation, finding, diff)| (name, v1::Explanation { variation, finding, diff });
    Ok(rows.into_iter().map(explained).collect())
}

/// No plan gave these a level, so it is worked out from the dependencies that were found.
fn level_found(mut rows: Vec<&mut BundleRow>) {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: HashMap<&str, NodeIndex> =
        rows.iter().map(|row| (row.name.as_str(), graph.add_node(()))).collect();
    for (from, row) in graph.node_indices().zip(&rows) {
        let known = row.dependencies.iter().filter_map(|name| nodes.get(name.as_str()));
        graph.extend_with_edges(known.map(|&to| (from, to)));
    }
    // Dependencies come first, so only the members of the cycle at hand have no level yet.
    let mut levels: Vec<Option<i32>> = vec![None; rows.len()];
    for cycle in kosaraju_scc(&graph) {
        let below = cycle.iter().flat_map(|&node| graph.neighbors(node));
        let level =
            below.filter_map(|node| levels[node.index()]).max().map_or(0, |deepest| deepest + 1);
        for node in cycle {
            levels[node.index()] = Some(level);
            rows[node.index()].level = level;
        }
    }
}
