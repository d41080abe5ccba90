//! Adding a build to the history of its track.

use std::collections::HashMap;

use bundlefarm_model::{BuildId, Digest, ProjectId, Verdict};
use bundlefarm_proto::v1;
use prost::Message;
use serde_json::{Value, json};
use sqlx::{FromRow, PgConnection};

use super::track::Track;
use crate::compare::{BUNDLES_PER_BATCH, BuiltBundle, Contents, Moves};
use crate::database::{BATCH_ROWS, bytea, column, look_up, signed};
use crate::error::Result;

/// When more assets than this change at once, none of them is to blame.
const MAX_EDITED: usize = 16;

#[derive(FromRow)]
struct Version {
    id: i64,
    name: String,
    digest: [u8; 32],
    action_key: Option<Vec<u8>>,
    verdict: String,
}

impl Version {
    /// Those that held at a build, by name.
    async fn at(
        db: &mut PgConnection,
        track: Track,
        build: BuildId,
    ) -> Result<HashMap<String, Self>> {
        let versions = sqlx::query_as(
            "SELECT id, name, digest, action_key, verdict FROM history_versions
             WHERE track_id = $1 AND build_id <= $2 AND (until_build IS NULL OR until_build > $2)",
        );
        let versions: Vec<Self> = versions.bind(track.0).bind(build.0).fetch_all(db).await?;
        Ok(versions.into_iter().map(|version| (version.name.clone(), version)).collect())
    }

    /// The start or end of an instability makes a new version, so that a window can leave it out.
    fn goes_on_as(&self, bundle: &BuiltBundle) -> bool {
        let is_unstable = |verdict: &str| verdict == Verdict::Unstable.as_str();
        self.digest == bundle.digest().0
            && self.action_key.as_ref() == planned_key(bundle)
            && (is_unstable(&self.verdict) == is_unstable(&bundle.verdict)
                || bundle.verdict == Verdict::Unverified.as_str())
    }
}

/// A found bundle's key changes with every edit to the project, so it is kept by build instead.
fn planned_key(bundle: &BuiltBundle) -> Option<&Vec<u8>> {
    bundle.found_bundle.is_none().then_some(&bundle.action_key)
}

struct Recorder<'a> {
    db: &'a mut PgConnection,
    project: ProjectId,
    track: Track,
    build: BuildId,
    previous_found_keys: Vec<Vec<u8>>,
    moves: Moves,
}

pub(super) async fn record(
    db: &mut PgConnection,
    project: ProjectId,
    build: BuildId,
) -> Result<()> {
    let track = Track::of(db, build).await?;
    if !track.rewind_to(db, build).await? {
        return Ok(());
    }
    let bundles = BuiltBundle::all_of(db, build).await?;
    let mut versions = Version::at(db, track, build).await?;
    raise_verdicts(db, &bundles, |bundle| {
        versions.get(&bundle.name).filter(|it| it.goes_on_as(bundle))
    })
    .await?;
    let (partial, previous_found_keys) = add_build(db, track, build, &bundles).await?;

    let paired = bundles.iter().map(|bundle| (versions.remove(&bundle.name), bundle));
    let paired = paired.filter(|(old, new)| !old.as_ref().is_some_and(|old| old.goes_on_as(new)));
    let mut steps: Vec<_> = paired.map(|(old, new)| (old, Some(new))).collect();
    if !partial {
        steps.extend(versions.into_values().map(|dropped| (Some(dropped), None)));
    }
    let mut recorder =
        Recorder { db, project, track, build, previous_found_keys, moves: Moves::default() };
    for batch in steps.chunks(BUNDLES_PER_BATCH) {
        recorder.replace(batch).await?;
    }
    recorder.add_moves().await?;
    track.prune(db, project).await
}

pub(super) async fn update_verdicts(db: &mut PgConnection, build: BuildId) -> Result<()> {
    let track = Track::of(db, build).await?;
    let (versions, bundles) =
        (Version::at(db, track, build).await?, BuiltBundle::all_of(db, build).await?);
    raise_verdicts(db, &bundles, |bundle| {
        versions.get(&bundle.name).filter(|it| it.digest == bundle.digest().0)
    })
    .await
}

/// From unverified to reproducible to unstable, and never back.
async fn raise_verdicts<'a>(
    db: &mut PgConnection,
    bundles: &[BuiltBundle],
    version_of: impl Fn(&BuiltBundle) -> Option<&'a Version>,
) -> Result<()> {
    for verdict in [Verdict::Reproducible, Verdict::Unstable].map(Verdict::as_str) {
        let versions =
            bundles.iter().filter(|bundle| bundle.verdict == verdict).filter_map(&version_of);
        let ids: Vec<_> = versions.filter(|it| it.verdict != verdict).map(|it| it.id).collect();
        let raise = sqlx::query(
            "UPDATE history_versions SET verdict = $2 WHERE id = ANY($1) AND verdict <> 'unstable'",
        );
        raise.bind(ids).bind(verdict).execute(&mut *db).await?;
    }
    Ok(())
}

/// Returns whether it is partial, and the found keys of the build before it.
async fn add_build(
    db: &mut PgConnection,
    track: Track,
    build: BuildId,
    bundles: &[BuiltBundle],
) -> Result<(bool, Vec<Vec<u8>>)> {
    let found = bundles.iter().filter(|bundle| bundle.found_bundle.is_some());
    let mut found_keys: Vec<_> = found.map(|bundle| bundle.action_key.as_slice()).collect();
    found_keys.sort_unstable();
    found_keys.dedup();
    let added = sqlx::query_as(
        "INSERT INTO history_builds (track_id, build_id, created_at, revision, selection, found_keys)
         SELECT $1, id, created_at, revision, CASE WHEN partial THEN $3::text[] END, $4 FROM builds WHERE id = $2
         RETURNING selection IS NOT NULL, coalesce((
             SELECT found_keys FROM history_builds WHERE track_id = $1 AND build_id < $2
             ORDER BY build_id DESC LIMIT 1), '{}')",
    );
    let names = column(bundles, |bundle| bundle.name.as_str());
    Ok(added.bind(track.0).bind(build.0).bind(names).bind(found_keys).fetch_one(db).await?)
}

impl Recorder<'_> {
    async fn replace(&mut self, steps: &[(Option<Version>, Option<&BuiltBundle>)]) -> Result<()> {
        let olds: Vec<_> = steps.iter().filter_map(|(old, _)| old.as_ref()).collect();
        let news: Vec<_> = steps.iter().filter_map(|(_, new)| *new).collect();
        let kept = self.kept_contents(&column(&olds, |old| Digest(old.digest))).await?;
        let contents = Contents::of(self.db, &news).await?;

        let (nothing, mut afters, mut rows) = (Contents::default(), contents.iter(), Vec::new());
        for (old, new) in steps {
            let before = old.as_ref().and_then(|old| kept.get(&old.digest)).unwrap_or(&nothing);
            let after = new.and_then(|_| afters.next()).unwrap_or(&nothing);
            if let Some(name) = new.map(|new| &new.name).or(old.as_ref().map(|old| &old.name)) {
                self.moves.note(name, before, after);
            }
            rows.extend(new.map(|new| self.version_row(old.as_ref(), new, before, after)));
        }
        sqlx::query(
            "WITH ended AS (UPDATE history_versions SET until_build = $2 WHERE id = ANY($3))
             INSERT INTO history_versions (track_id, build_id, digest, action_key,
                 name, size, verdict, changed, unprovoked, wasted_bytes, edited, edited_sizes)
             SELECT $1, $2, new.digest, new.key, v.*
             FROM unnest($4::bytea[], $5::bytea[], $6::jsonb[]) AS new (digest, key, fields),
                 jsonb_to_record(new.fields) AS v (name text, size int8, verdict text, changed bool,
                     unprovoked bool, wasted_bytes int8, edited text[], edited_sizes int8[])",
        )
        .bind(self.track.0)
        .bind(self.build.0)
        .bind(column(&olds, |old| old.id))
        .bind(column(&news, |new| new.digest().0))
        .bind(column(&news, |new| planned_key(new).map(Vec::as_slice)))
        .bind(rows)
        .execute(&mut *self.db)
        .await?;
        self.keep_contents(&news, &contents).await
    }

    fn version_row(
        &self,
        old: Option<&Version>,
        new: &BuiltBundle,
        before: &Contents,
        after: &Contents,
    ) -> Value {
        let replaced = old.filter(|old| old.digest != new.digest().0);
        let edits = replaced.map(|_| after.edits_since(before));
        let few =
            edits.iter().map(|edits| &edits.by_asset).filter(|assets| assets.len() <= MAX_EDITED);
        let (edited, sizes): (Vec<_>, Vec<_>) =
            few.flatten().map(|(asset, &size)| (asset, signed(size))).unzip();
        let same_inputs = |old: &Version| {
            old.action_key.as_ref() == Some(&new.action_key)
                || self.previous_found_keys.contains(&new.action_key)
        };
        json!({
            "name": new.name,
            "size": new.size,
            "verdict": new.verdict,
            "changed": replaced.is_some(),
            "unprovoked": replaced.is_some_and(same_inputs),
            "wasted_bytes": edits.as_ref().map_or(0, |edits| edits.wasted_in(new)),
            "edited": edited,
            "edited_sizes": sizes,
        })
    }

    async fn kept_contents(&mut self, digests: &[Digest]) -> Result<HashMap<[u8; 32], Contents>> {
        let rows =
            sqlx::query_as(look_up!("digest, entries, assets", "history_contents", "digest"));
        let rows: Vec<([u8; 32], Vec<u8>, String)> =
            rows.bind(self.project.0).bind(bytea(digests)).fetch_all(&mut *self.db).await?;
        let decode = |(digest, entries, assets): (_, Vec<u8>, String)| {
            let entries = v1::Entries::decode(entries.as_slice()).unwrap_or_default();
            Ok((digest, Contents { entries, assets: serde_json::from_str(&assets)? }))
        };
        rows.into_iter().map(decode).collect()
    }

    async fn keep_contents(
        &mut self,
        bundles: &[&BuiltBundle],
        contents: &[Contents],
    ) -> Result<()> {
        let assets = contents.iter().map(|contents| serde_json::to_string(&contents.assets));
        sqlx::query(
            "INSERT INTO history_contents (project_id, digest, entries, assets)
             SELECT $1, * FROM unnest($2::bytea[], $3::bytea[], $4::text[]) ON CONFLICT DO NOTHING",
        )
        .bind(self.project.0)
        .bind(column(bundles, |bundle| bundle.digest().0))
        .bind(column(contents, |contents| contents.entries.encode_to_vec()))
        .bind(assets.collect::<Result<Vec<_>, _>>()?)
        .execute(&mut *self.db)
        .await?;
        Ok(())
    }

    async fn add_moves(self) -> Result<()> {
        let row = |(asset, [from, to]): (_, &[_; 2])| json!({"asset": asset, "from_bundles": from, "to_bundles": to});
        for batch in self.moves.iter().map(row).collect::<Vec<_>>().chunks(BATCH_ROWS) {
            sqlx::query(
                "INSERT INTO history_moves (track_id, build_id, asset, from_bundles, to_bundles)
                 SELECT $1, $2, m.* FROM jsonb_to_recordset($3) AS m (asset text, from_bundles text[], to_bundles text[])",
            )
            .bind(self.track.0)
            .bind(self.build.0)
            .bind(sqlx::types::Json(batch))
            .execute(&mut *self.db)
            .await?;
        }
        Ok(())
    }
}
