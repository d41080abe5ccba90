//! What a build adds to the history of its track.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use bundlefarm_model::{ChunkId, Digest, Verdict};
use serde::Serialize;

use crate::domain::compare::{BuiltBundle, Contents};
use crate::domain::ids::VersionId;

/// When more assets than this change at once, none of them is to blame.
const MAX_EDITED: usize = 16;
const MAX_GROWN: usize = 3;

/// A bundle, from the build that brought it up to the one that replaced or dropped it.
pub struct Version {
    pub id: VersionId,
    pub name: String,
    pub digest: Digest,
    pub action_key: Option<Vec<u8>>,
    pub verdict: Verdict,
    /// Unknown if an earlier release recorded it.
    pub chunk: Option<ChunkId>,
}

impl Version {
    /// The start or end of an instability makes a new version, so that a window can leave it out.
    pub fn goes_on_as(&self, bundle: &BuiltBundle) -> bool {
        self.digest == bundle.digest()
            && self.chunk == Some(bundle.chunk)
            && self.action_key.as_ref() == planned_key(bundle)
            && ((self.verdict == Verdict::Unstable) == (bundle.verdict == Verdict::Unstable)
                || bundle.verdict == Verdict::Unverified)
    }
}

/// A found bundle's key changes with every edit to the project, so it is kept by build instead.
pub fn planned_key(bundle: &BuiltBundle) -> Option<&Vec<u8>> {
    bundle.found_bundle.is_none().then_some(&bundle.action_key)
}

/// The version that a build ends, and the bundle that it starts one with.
pub type Step<'a> = (Option<Version>, Option<&'a BuiltBundle>);

/// `versions` are those that held before the build, by name. A partial build drops none.
pub fn steps(
    mut versions: HashMap<String, Version>,
    bundles: &[BuiltBundle],
    partial: bool,
) -> Vec<Step<'_>> {
    let paired = bundles.iter().map(|bundle| (versions.remove(&bundle.name), bundle));
    let paired = paired.filter(|(old, new)| !old.as_ref().is_some_and(|old| old.goes_on_as(new)));
    let mut steps: Vec<_> = paired.map(|(old, new)| (old, Some(new))).collect();
    if !partial {
        steps.extend(versions.into_values().map(|dropped| (Some(dropped), None)));
    }
    steps
}

#[derive(Serialize)]
pub struct NewVersion<'a> {
    #[serde(skip)]
    pub bundle: &'a BuiltBundle,
    name: &'a str,
    size: u64,
    verdict: Verdict,
    /// It replaced other bytes, and did so though its inputs were the same.
    changed: bool,
    unprovoked: bool,
    wasted_bytes: u64,
    edited: Vec<String>,
    edited_sizes: Vec<i64>,
    chunk: ChunkId,
    /// The assets whose stored size changed most, and by how much.
    grown: Vec<String>,
    growth: Vec<i64>,
}

/// The assets of a bundle, as history finds them again.
#[derive(Serialize)]
pub struct AssetList {
    #[serde(skip)]
    pub digest: Digest,
    assets: Vec<String>,
    stems: BTreeSet<String>,
}

impl AssetList {
    /// A bundle that lists none is known by its entries.
    pub fn of(contents: &Contents) -> Self {
        let assets = match contents.assets.is_empty() {
            true => Vec::from_iter(contents.stored_sizes().keys().map(|it| printable(it))),
            false => Vec::from_iter(contents.assets.iter().cloned()),
        };
        let stems = assets.iter().map(|path| Self::stem(path)).collect();
        Self { digest: Digest::of(assets.join("\0").as_bytes()), assets, stems }
    }

    /// Short enough for an index.
    pub fn stem(path: &str) -> String {
        bundlefarm_plan::stem(path).chars().take(255).collect()
    }
}

fn printable(name: &str) -> String {
    name.replace('\0', "\u{fffd}")
}

fn most_grown(before: &Contents, after: &Contents) -> (Vec<String>, Vec<i64>) {
    let mut growth = BTreeMap::<String, i64>::new();
    for (contents, sign) in [(before, -1), (after, 1)] {
        for (asset, size) in contents.stored_sizes() {
            let sum = growth.entry(printable(&asset)).or_default();
            *sum = sum.saturating_add(i64::try_from(size).unwrap_or(i64::MAX) * sign);
        }
    }
    let mut growth = Vec::from_iter(growth.into_iter().filter(|&(_, bytes)| bytes != 0));
    growth.sort_by_key(|(_, bytes)| Reverse(bytes.unsigned_abs()));
    growth.into_iter().take(MAX_GROWN).unzip()
}

impl<'a> NewVersion<'a> {
    pub fn of(
        old: Option<&Version>,
        new: &'a BuiltBundle,
        [before, after]: [&Contents; 2],
        previous_found_keys: &[Vec<u8>],
    ) -> Self {
        let replaced = old.filter(|old| old.digest != new.digest());
        let edits = replaced.map(|_| after.edits_since(before));
        let few =
            edits.iter().map(|edits| &edits.by_asset).filter(|assets| assets.len() <= MAX_EDITED);
        let (edited, edited_sizes) = few
            .flatten()
            .map(|(asset, &size)| (asset.clone(), i64::try_from(size).unwrap_or(i64::MAX)))
            .unzip();
        let same_inputs = |old: &Version| {
            old.action_key.as_ref() == Some(&new.action_key)
                || previous_found_keys.contains(&new.action_key)
        };
        let (grown, growth) = most_grown(before, after);
        Self {
            chunk: new.chunk,
            grown,
            growth,
            bundle: new,
            name: &new.name,
            size: new.size,
            verdict: new.verdict,
            changed: replaced.is_some(),
            unprovoked: replaced.is_some_and(same_inputs),
            wasted_bytes: edits.as_ref().map_or(0, |edits| edits.wasted_in(new)),
            edited,
            edited_sizes,
        }
    }
}
