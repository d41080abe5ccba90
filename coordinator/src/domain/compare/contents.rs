//! What a build's bundles are and hold, as far as comparing them needs it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bundlefarm_model::{ChunkId, Digest, StoredEntry, Verdict};

use crate::domain::ids::{LayoutId, RunId};

/// Bundles whose entries are in memory at once.
pub const BUNDLES_PER_BATCH: usize = 500;

pub struct BuiltBundle {
    pub name: String,
    pub size: u64,
    pub chunk: ChunkId,
    pub verdict: Verdict,
    /// Empty once its action is collected.
    pub action_key: Vec<u8>,
    pub found_bundle: Option<String>,
    pub slot: i32,
    pub run_id: RunId,
    pub layout_id: LayoutId,
    /// Of each of its files.
    pub digests: Vec<u8>,
}

impl BuiltBundle {
    /// Of its file or, if it has several, of their digests.
    pub fn digest(&self) -> Digest {
        self.digests.as_slice().try_into().unwrap_or_else(|_| Digest::of(&self.digests))
    }
}

#[derive(Default)]
pub struct Contents {
    /// A file whose entries are unknown counts as one entry with no path.
    pub entries: Vec<StoredEntry>,
    pub assets: BTreeSet<String>,
}

/// What is new in a bundle.
#[derive(Default)]
pub struct Edits {
    /// The stored bytes of added and changed entries, by a name that Postgres can hold.
    /// A Unity bundle's own tables are no asset's.
    pub by_asset: BTreeMap<String, u64>,
    pub stored_bytes: u64,
}

impl Contents {
    /// Each entry, with the asset that it counts for. Where entries name their assets, the rest are
    /// the container's own tables, or the files of a pak that goes with it.
    fn with_assets(&self) -> impl Iterator<Item = (&StoredEntry, Option<&String>)> {
        let holds_objects = self.entries.iter().any(|entry| entry.asset.is_some());
        self.entries.iter().map(move |entry| {
            let is_asset = !holds_objects || self.assets.contains(&entry.path);
            let asset = entry.asset.as_ref().or(is_asset.then_some(&entry.path));
            (entry, asset.filter(|asset| !asset.is_empty()))
        })
    }

    /// By asset. A Unity bundle has their paths in lower case, so a listed spelling is preferred.
    pub fn stored_sizes(&self) -> BTreeMap<String, u64> {
        let listed: HashMap<_, _> = self.assets.iter().map(|it| (it.to_lowercase(), it)).collect();
        let mut sizes = BTreeMap::<String, u64>::new();
        for (entry, asset) in self.with_assets() {
            let Some(asset) = asset else { continue };
            let name = self.assets.get(asset).or(listed.get(asset).copied()).unwrap_or(asset);
            let size = sizes.entry(name.clone()).or_default();
            *size = size.saturating_add(entry.stored_size);
        }
        sizes
    }

    pub fn edits_since(&self, old: &Self) -> Edits {
        let before: HashSet<_> = old.entries.iter().map(|it| (&it.path, &it.digest)).collect();
        let mut edits = Edits::default();
        for (entry, asset) in
            self.with_assets().filter(|(it, _)| !before.contains(&(&it.path, &it.digest)))
        {
            edits.stored_bytes = edits.stored_bytes.saturating_add(entry.stored_size);
            if let Some(asset) = asset {
                let bytes = edits.by_asset.entry(asset.replace('\0', "\u{fffd}")).or_default();
                *bytes = bytes.saturating_add(entry.stored_size);
            }
        }
        edits
    }
}

impl Edits {
    /// What a player downloads again, though it has not changed.
    pub fn wasted_in(&self, bundle: &BuiltBundle) -> u64 {
        bundle.size.saturating_sub(self.stored_bytes)
    }
}

/// For each asset, the bundles that it left and those that it entered.
#[derive(Default)]
pub struct Moves(BTreeMap<String, [Vec<String>; 2]>);

impl Moves {
    pub fn note(&mut self, bundle: &str, old: &Contents, new: &Contents) {
        for (side, (here, there)) in [(old, new), (new, old)].into_iter().enumerate() {
            for asset in here.assets.difference(&there.assets) {
                self.0.entry(asset.clone()).or_default()[side].push(bundle.to_owned());
            }
        }
    }

    /// From where and to where, if the asset both left a bundle and entered one.
    pub fn of(&self, asset: &str) -> Option<&[Vec<String>; 2]> {
        self.0.get(asset).filter(|ends| ends.iter().all(|end| !end.is_empty()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &[Vec<String>; 2])> {
        self.0.keys().filter_map(|asset| Some((asset, self.of(asset)?)))
    }
}
