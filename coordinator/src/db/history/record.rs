//! Adding a build to the history of its track. The caller holds the project's history lock.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{BuildId, Digest, ProjectId, Verdict};
use bundlefarm_proto::{decode_entries, encode_entries};
use serde_json::json;
use sqlx::types::Json;

use crate::db::{BATCH_ROWS, Connection, Stored, bytea, column, from_row, look_up, sql};
use crate::domain::compare::{BuiltBundle, Contents, Moves};
use crate::domain::error::Result;
use crate::domain::history::{AssetList, NewVersion, Version, planned_key};
use crate::domain::ids::{TrackId, VersionId};

from_row!(Version { id, name, digest, action_key, verdict, chunk });

pub async fn track_of(db: &mut Connection, build: BuildId) -> Result<TrackId> {
    let id = sqlx::query_scalar(sql!("INSERT INTO history_tracks AS t (project_id, platform, branch)
             SELECT project_id, platform, branch FROM builds WHERE id = $1
             ON CONFLICT (project_id, lower(platform), branch) DO UPDATE SET branch = t.branch RETURNING id"));
    Ok(id.bind(build.0).fetch_one(db).await?)
}

/// History is in the order of submission, so builds that overtook this one are taken out, to be
/// recorded again after it. False if one of them is collected and so cannot be.
pub async fn rewind_to(db: &mut Connection, track: TrackId, build: BuildId) -> Result<bool> {
    let all_remain: Option<bool> = sqlx::query_scalar(sql!("SELECT bool_and((SELECT true FROM build_rows WHERE build_id = h.build_id LIMIT 1) IS NOT NULL)
             FROM history_builds h WHERE track_id = $1 AND build_id > $2"))
    .bind(track)
    .bind(build.0)
    .fetch_one(&mut *db)
    .await?;
    if all_remain == Some(true) {
        sqlx::query(sql!("WITH later AS (DELETE FROM history_builds WHERE track_id = $1 AND build_id > $2 RETURNING build_id),
                 moves AS (DELETE FROM history_moves WHERE track_id = $1 AND build_id > $2),
                 brought AS (DELETE FROM history_versions WHERE track_id = $1 AND build_id > $2),
                 replaced AS (
                     UPDATE history_versions SET until_build = NULL
                     WHERE track_id = $1 AND until_build > $2 AND build_id < $2)
                 UPDATE builds SET history = 'owed' WHERE id = ANY(ARRAY(SELECT build_id FROM later))"))
        .bind(track)
        .bind(build.0)
        .execute(db)
        .await?;
    }
    Ok(all_remain != Some(false))
}

/// Those that held at a build, by name.
pub async fn versions_at(
    db: &mut Connection,
    track: TrackId,
    build: BuildId,
) -> Result<HashMap<String, Version>> {
    let versions = sqlx::query_as(sql!(
        "SELECT id, name, digest, action_key, verdict, chunk FROM history_versions
             WHERE track_id = $1 AND build_id <= $2 AND (until_build IS NULL OR until_build > $2)"
    ));
    let versions: Vec<Version> = versions.bind(track).bind(build.0).fetch_all(db).await?;
    Ok(versions.into_iter().map(|version| (version.name.clone(), version)).collect())
}

/// An unstable version stays so.
pub async fn set_verdicts(
    db: &mut Connection,
    versions: &[VersionId],
    verdict: Verdict,
) -> Result<()> {
    let raise = sqlx::query(sql!(
        "UPDATE history_versions SET verdict = $2 WHERE id = ANY($1) AND verdict <> 'unstable'"
    ));
    raise.bind(versions).bind(Stored(verdict)).execute(db).await?;
    Ok(())
}

/// Returns whether it is partial, and the found keys of the build before it.
pub async fn add_build(
    db: &mut Connection,
    track: TrackId,
    build: BuildId,
    bundles: &[BuiltBundle],
) -> Result<(bool, Vec<Vec<u8>>)> {
    let found = bundles.iter().filter(|bundle| bundle.found_bundle.is_some());
    let mut found_keys: Vec<_> = found.map(|bundle| bundle.action_key.as_slice()).collect();
    found_keys.sort_unstable();
    found_keys.dedup();
    let added = sqlx::query_as(sql!("INSERT INTO history_builds (track_id, build_id, created_at, revision, selection, found_keys)
         SELECT $1, id, coalesce(dated_at, created_at), revision, CASE WHEN partial THEN $3::text[] END, $4 FROM builds WHERE id = $2
         RETURNING selection IS NOT NULL, coalesce((
             SELECT found_keys FROM history_builds WHERE track_id = $1 AND build_id < $2
             ORDER BY build_id DESC LIMIT 1), '{}')"));
    let names = column(bundles, |bundle| bundle.name.as_str());
    Ok(added.bind(track).bind(build.0).bind(names).bind(found_keys).fetch_one(db).await?)
}

pub async fn set_size(db: &mut Connection, build: BuildId, size: u64) -> Result<()> {
    let update = sqlx::query(sql!("UPDATE builds SET size = $2 WHERE id = $1"));
    update.bind(build.0).bind(Stored(size)).execute(db).await?;
    Ok(())
}

pub async fn keep_lists(
    db: &mut Connection,
    project: ProjectId,
    lists: &[AssetList],
) -> Result<()> {
    let known = sqlx::query_scalar(sql!(look_up!("digest", "history_lists", "digest")));
    let known: Vec<Stored<Digest>> =
        known.bind(project.0).bind(column(lists, |list| list.digest.0)).fetch_all(&mut *db).await?;
    let known: HashSet<_> = known.into_iter().map(|digest| digest.0).collect();
    let new = Vec::from_iter(lists.iter().filter(|list| !known.contains(&list.digest)));
    sqlx::query(sql!(
        "INSERT INTO history_lists (project_id, digest, assets, stems)
             SELECT $1, new.digest, list.* FROM unnest($2::bytea[], $3::jsonb[]) AS new (digest, fields),
                 jsonb_to_record(new.fields) AS list (assets text[], stems text[])
             ON CONFLICT DO NOTHING"
    ))
    .bind(project.0)
    .bind(column(&new, |list| list.digest.0))
    .bind(column(&new, Json))
    .execute(db)
    .await?;
    Ok(())
}

/// `lists` are those of `news`, and are kept already.
pub async fn replace_versions(
    db: &mut Connection,
    track: TrackId,
    build: BuildId,
    ended: &[VersionId],
    news: &[NewVersion<'_>],
    lists: &[AssetList],
) -> Result<()> {
    sqlx::query(sql!(
        "WITH ended AS (UPDATE history_versions SET until_build = $2 WHERE id = ANY($3))
             INSERT INTO history_versions (track_id, build_id, digest, action_key, list_id,
                 name, size, verdict, changed, unprovoked, wasted_bytes, edited, edited_sizes, chunk, grown, growth)
             SELECT $1, $2, new.digest, new.key, (
                 SELECT id FROM history_lists
                 WHERE project_id = (SELECT project_id FROM history_tracks WHERE id = $1) AND digest = new.list), v.*
             FROM unnest($4::bytea[], $5::bytea[], $6::jsonb[], $7::bytea[]) AS new (digest, key, fields, list),
                 jsonb_to_record(new.fields) AS v (name text, size int8, verdict text, changed bool,
                     unprovoked bool, wasted_bytes int8, edited text[], edited_sizes int8[], chunk int8, grown text[], growth int8[])"
    ))
    .bind(track)
    .bind(build.0)
    .bind(ended)
    .bind(column(news, |new| new.bundle.digest().0))
    .bind(column(news, |new| planned_key(new.bundle).map(Vec::as_slice)))
    .bind(column(news, Json))
    .bind(column(lists, |list| list.digest.0))
    .execute(db)
    .await?;
    Ok(())
}

pub async fn kept_contents(
    db: &mut Connection,
    project: ProjectId,
    digests: &[Digest],
) -> Result<HashMap<Digest, Contents>> {
    let rows =
        sqlx::query_as(sql!(look_up!("digest, entries, assets", "history_contents", "digest")));
    let rows = rows.bind(project.0).bind(bytea(digests)).fetch_all(db).await?;
    let decode = |(Stored(digest), entries, assets): (_, Vec<u8>, String)| {
        Ok((
            digest,
            Contents { entries: decode_entries(&entries), assets: serde_json::from_str(&assets)? },
        ))
    };
    rows.into_iter().map(decode).collect()
}

pub async fn keep_contents(
    db: &mut Connection,
    project: ProjectId,
    bundles: &[&BuiltBundle],
    contents: &[Contents],
) -> Result<()> {
    let assets = contents.iter().map(|contents| serde_json::to_string(&contents.assets));
    sqlx::query(sql!(
        "INSERT INTO history_contents (project_id, digest, entries, assets)
             SELECT $1, * FROM unnest($2::bytea[], $3::bytea[], $4::text[]) ON CONFLICT DO NOTHING"
    ))
    .bind(project.0)
    .bind(column(bundles, |bundle| bundle.digest().0))
    .bind(column(contents, |contents| encode_entries(&contents.entries)))
    .bind(assets.collect::<Result<Vec<_>, _>>()?)
    .execute(db)
    .await?;
    Ok(())
}

pub async fn add_moves(
    db: &mut Connection,
    track: TrackId,
    build: BuildId,
    moves: &Moves,
) -> Result<()> {
    let row = |(asset, [from, to]): (_, &[_; 2])| json!({"asset": asset, "from_bundles": from, "to_bundles": to});
    for batch in moves.iter().map(row).collect::<Vec<_>>().chunks(BATCH_ROWS) {
        sqlx::query(sql!("INSERT INTO history_moves (track_id, build_id, asset, from_bundles, to_bundles)
                 SELECT $1, $2, m.* FROM jsonb_to_recordset($3) AS m (asset text, from_bundles text[], to_bundles text[])"))
        .bind(track)
        .bind(build.0)
        .bind(Json(batch))
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

/// Forgets the entries of replaced versions that no unrecorded build can come straight after.
pub async fn forget_contents(
    db: &mut Connection,
    project: ProjectId,
    track: TrackId,
) -> Result<()> {
    let released: Vec<Vec<u8>> = sqlx::query_scalar(sql!("UPDATE history_versions SET needs_contents = false
             WHERE track_id = $1 AND needs_contents AND until_build < (
                 SELECT coalesce(min(b.id), 9223372036854775807) FROM history_tracks t
                 JOIN builds b ON b.project_id = t.project_id AND lower(b.platform) = lower(t.platform) AND b.branch = t.branch
                 WHERE t.id = $1 AND b.history = 'owed' AND b.state IN ('running', 'succeeded'))
             RETURNING digest"))
    .bind(track)
    .fetch_all(&mut *db)
    .await?;
    sqlx::query(sql!(concat!(
            "DELETE FROM history_contents c WHERE ctid = ANY(ARRAY(",
            look_up!("ctid", "history_contents", "digest"),
            ")) AND (SELECT true FROM history_versions WHERE digest = c.digest AND needs_contents LIMIT 1) IS NULL",
        )))
        .bind(project.0)
        .bind(released)
        .execute(db)
        .await?;
    Ok(())
}
