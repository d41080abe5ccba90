//! What a build's bundles are and hold, as far as comparing them needs it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bundlefarm_model::{BuildId, Digest};
use bundlefarm_proto::v1;
use prost::Message;
use sqlx::{FromRow, PgConnection};

use crate::database::{column, storable};
use crate::error::Result;

/// Bundles whose entries are in memory at once.
pub(crate) const BUNDLES_PER_BATCH: usize = 500;

#[derive(FromRow)]
pub(crate) struct BuiltBundle {
    pub name: String,
    pub size: i64,
    pub verdict: String,
    /// Empty once its action is collected.
    pub action_key: Vec<u8>,
    pub found_bundle: Option<String>,
    pub slot: i32,
    run_id: i64,
    layout_id: i64,
    digests: Vec<u8>,
}

impl BuiltBundle {
    /// Sorted by name.
    pub(crate) async fn all_of(db: &mut PgConnection, build: BuildId) -> Result<Vec<Self>> {
        Self::made_by(db, build, None).await
    }

    /// Only those from `runs`, if given.
    pub(super) async fn made_by(
        db: &mut PgConnection,
        build: BuildId,
        runs: Option<&[i64]>,
    ) -> Result<Vec<Self>> {
        let bundles = sqlx::query_as(
            "SELECT name, total_size AS size, verdict, found_bundle, slot, run_id, layout_id, digests,
                 coalesce((SELECT key FROM actions WHERE id = action_id), '') AS action_key
             FROM judged_bundles WHERE build_id = $1 AND digests IS NOT NULL
                 AND ($2::int8[] IS NULL OR run_id = ANY($2)) ORDER BY name",
        );
        Ok(bundles.bind(build.0).bind(runs).fetch_all(db).await?)
    }

    /// Of its file or, if it has several, of their digests.
    pub(crate) fn digest(&self) -> Digest {
        self.digests.as_slice().try_into().unwrap_or_else(|_| Digest::of(&self.digests))
    }
}

#[derive(Default)]
pub(crate) struct Contents {
    /// A file whose entries are unknown counts as one entry with no path.
    pub entries: v1::Entries,
    pub assets: BTreeSet<String>,
}

/// What is new in a bundle.
#[derive(Default)]
pub(crate) struct Edits {
    /// The stored bytes of added and changed entries. A Unity bundle's own tables are no asset's.
    pub by_asset: BTreeMap<String, u64>,
    pub stored_bytes: u64,
}

impl Contents {
    /// In the order of `bundles`.
    pub(crate) async fn of(db: &mut PgConnection, bundles: &[&BuiltBundle]) -> Result<Vec<Self>> {
        type File = (i64, Vec<u8>, i64, Option<Vec<u8>>, Vec<String>);
        let files: Vec<File> = sqlx::query_as(
            "SELECT wanted.number, o.digest, o.size, o.entries, CASE
                 WHEN wanted.found IS NULL THEN (SELECT assets FROM layouts WHERE id = wanted.layout)
                 ELSE coalesce(o.found_assets, '{}') END
             FROM unnest($1::int8[], $2::int4[], $3::text[], $4::int8[])
                 WITH ORDINALITY AS wanted (run, slot, found, layout, number),
             LATERAL (
                 SELECT * FROM outputs WHERE run_id = wanted.run AND slot = wanted.slot AND wanted.found IS NULL
                 UNION ALL
                 SELECT * FROM outputs WHERE run_id = wanted.run AND slot = wanted.slot AND found_bundle = wanted.found
                 OFFSET 0) o",
        )
        .bind(column(bundles, |bundle| bundle.run_id))
        .bind(column(bundles, |bundle| bundle.slot))
        .bind(column(bundles, |bundle| bundle.found_bundle.as_deref()))
        .bind(column(bundles, |bundle| bundle.layout_id))
        .fetch_all(db)
        .await?;
        let mut all = column(bundles, |_| Self::default());
        for (number, digest, size, entries, assets) in files {
            let (contents, size) = (&mut all[number as usize - 1], size as u64);
            match entries.and_then(|bytes| v1::Entries::decode(bytes.as_slice()).ok()) {
                Some(known) if !known.entries.is_empty() => {
                    contents.entries.entries.extend(known.entries)
                }
                _ => contents.entries.entries.push(v1::Entry {
                    digest,
                    size,
                    stored_size: size,
                    ..Default::default()
                }),
            }
            contents.assets.extend(assets);
        }
        Ok(all)
    }

    pub(crate) fn edits_since(&self, old: &Self) -> Edits {
        let before: HashSet<_> =
            old.entries.entries.iter().map(|it| (&it.path, &it.digest)).collect();
        let entries = &self.entries.entries;
        let holds_objects = entries.iter().any(|entry| entry.asset.is_some());
        let mut edits = Edits::default();
        for entry in entries.iter().filter(|it| !before.contains(&(&it.path, &it.digest))) {
            edits.stored_bytes = edits.stored_bytes.saturating_add(entry.stored_size);
            let asset = if holds_objects { entry.asset.as_ref() } else { Some(&entry.path) };
            if let Some(asset) = asset.filter(|asset| !asset.is_empty()) {
                let bytes = edits.by_asset.entry(storable(asset)).or_default();
                *bytes = bytes.saturating_add(entry.stored_size);
            }
        }
        edits
    }
}

impl Edits {
    /// What a player downloads again, though it has not changed.
    pub(crate) fn wasted_in(&self, bundle: &BuiltBundle) -> u64 {
        (bundle.size as u64).saturating_sub(self.stored_bytes)
    }
}

/// For each asset, the bundles that it left and those that it entered.
#[derive(Default)]
pub(crate) struct Moves(BTreeMap<String, [Vec<String>; 2]>);

impl Moves {
    pub(crate) fn note(&mut self, bundle: &str, old: &Contents, new: &Contents) {
        for (side, (here, there)) in [(old, new), (new, old)].into_iter().enumerate() {
            for asset in here.assets.difference(&there.assets) {
                self.0.entry(asset.clone()).or_default()[side].push(bundle.to_owned());
            }
        }
    }

    /// From where and to where, if the asset both left a bundle and entered one.
    pub(crate) fn of(&self, asset: &str) -> Option<&[Vec<String>; 2]> {
        self.0.get(asset).filter(|ends| ends.iter().all(|end| !end.is_empty()))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &[Vec<String>; 2])> {
        self.0.keys().filter_map(|asset| Some((asset, self.of(asset)?)))
    }
}
