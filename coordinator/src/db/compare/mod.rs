//! What comparing builds reads.

mod baseline;

use std::collections::HashSet;

pub use baseline::{judge_baseline, nearest_baseline, newest_baseline};
use bundlefarm_model::{BuildId, ProjectId, StoredEntry, is_io_store_data, is_io_store_index};
use bundlefarm_proto::decode_entries;

use super::{Connection, Stored, column, from_row, sql};
use crate::domain::compare::{BuiltBundle, Contents, Side};
use crate::domain::error::{FarmError, Result};
use crate::domain::ids::RunId;

from_row!(Side { id, project_id, state, partial, rules_digest });
from_row!(BuiltBundle {
    name,
    size,
    chunk,
    verdict,
    action_key,
    found_bundle,
    slot,
    run_id,
    layout_id,
    digests
});

pub async fn side(db: &mut Connection, id: BuildId) -> Result<Side> {
    let build = sqlx::query_as(sql!(
        "SELECT id, project_id, state, partial, rules_digest FROM builds WHERE id = $1"
    ));
    build.bind(id.0).fetch_optional(db).await?.ok_or(FarmError::NoSuchBuild(id))
}

/// What both builds have from one run cannot differ, so the cost follows the change.
pub async fn unshared_runs(db: &mut Connection, old: BuildId, new: BuildId) -> Result<Vec<RunId>> {
    let runs = sqlx::query_scalar(sql!(
        "SELECT run_id FROM build_rows WHERE build_id IN ($1, $2) AND run_id IS NOT NULL
         GROUP BY run_id, slot, layout_id HAVING count(*) = 1"
    ));
    Ok(runs.bind(old.0).bind(new.0).fetch_all(db).await?)
}

/// Sorted by name. Only those from `runs`, if given.
pub async fn built_bundles(
    db: &mut Connection,
    build: BuildId,
    runs: Option<&[RunId]>,
) -> Result<Vec<BuiltBundle>> {
    let bundles = sqlx::query_as(sql!(
        "SELECT name, total_size AS size, chunk, verdict, found_bundle, slot, run_id, layout_id, digests,
                 coalesce((SELECT key FROM actions WHERE id = action_id), '') AS action_key
             FROM judged_bundles WHERE build_id = $1 AND digests IS NOT NULL
                 AND ($2::int8[] IS NULL OR run_id = ANY($2)) ORDER BY name"
    ));
    Ok(bundles.bind(build.0).bind(runs).fetch_all(db).await?)
}

/// In the order of `bundles`.
pub async fn contents(db: &mut Connection, bundles: &[&BuiltBundle]) -> Result<Vec<Contents>> {
    type File = (i64, String, Vec<u8>, Stored<u64>, Option<Vec<u8>>, Vec<String>);
    let files: Vec<File> = sqlx::query_as(sql!("SELECT wanted.number, o.file, o.digest, o.size, o.entries, CASE
                 WHEN wanted.found IS NULL THEN (SELECT assets FROM layouts WHERE id = wanted.layout)
                 ELSE coalesce(o.found_assets, '{}') END
             FROM unnest($1::int8[], $2::int4[], $3::text[], $4::int8[])
                 WITH ORDINALITY AS wanted (run, slot, found, layout, number),
             LATERAL (
                 SELECT * FROM outputs WHERE run_id = wanted.run AND slot = wanted.slot AND wanted.found IS NULL
                 UNION ALL
                 SELECT * FROM outputs WHERE run_id = wanted.run AND slot = wanted.slot AND found_bundle = wanted.found
                 OFFSET 0) o"))
    .bind(column(bundles, |bundle| bundle.run_id))
    .bind(column(bundles, |bundle| bundle.slot))
    .bind(column(bundles, |bundle| bundle.found_bundle.as_deref()))
    .bind(column(bundles, |bundle| bundle.layout_id))
    .fetch_all(db)
    .await?;
    let mut all = column(bundles, |_| Contents::default());
    // An IoStore container's entries come with its index, and account for its data.
    let has_entries = |file: &&File| file.4.as_ref().is_some_and(|entries| !entries.is_empty());
    let indexes = files.iter().filter(has_entries).filter(|file| is_io_store_index(&file.1));
    let indexed: HashSet<_> = indexes.map(|file| file.0).collect();
    for (number, path, digest, Stored(size), entries, assets) in files {
        let contents = &mut all[number as usize - 1];
        let known = decode_entries(&entries.unwrap_or_default());
        if known.is_empty() && !(is_io_store_data(&path) && indexed.contains(&number)) {
            contents.entries.push(StoredEntry {
                digest,
                size,
                stored_size: size,
                ..Default::default()
            });
        }
        contents.entries.extend(known);
        contents.assets.extend(assets);
    }
    Ok(all)
}

pub async fn action_body(
    db: &mut Connection,
    project: ProjectId,
    key: &[u8],
) -> Result<Option<Vec<u8>>> {
    let body =
        sqlx::query_scalar(sql!("SELECT body FROM actions WHERE project_id = $1 AND key = $2"));
    Ok(body.bind(project.0).bind(key).fetch_optional(db).await?)
}
