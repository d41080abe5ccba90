//! Which assets go into which bundles.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Action, AssetIndex, AssetPath, BundleName, Delivery, GroupName, word_enum};

/// A bundle's position in its plan. Bundles are sorted by name, so indices are too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BundleIndex(pub u32);

impl BundleIndex {
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ChunkId(pub u32);

impl ChunkId {
    pub const INSTALL: Self = Self(0);
    pub const FIRST_AUTO: Self = Self(1000);
    /// Engines keep chunk ids in signed 32-bit numbers.
    pub const MAX: Self = Self(i32::MAX as u32);
}

impl fmt::Display for ChunkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    pub bundles: Vec<PlannedBundle>,
    /// Sets of bundles that are always built, keyed and verified together.
    pub units: Vec<Vec<BundleIndex>>,
    /// One line each, for the build summary.
    pub notes: Vec<String>,
    pub source: RuleSource,
    /// The parent of every chunk but the install.
    pub chunk_parents: BTreeMap<ChunkId, ChunkId>,
    /// Automatic chunk ids that the lock does not hold yet.
    pub unlocked_chunks: BTreeMap<BundleName, ChunkId>,
    pub unreal: Option<crate::UnrealPlan>,
}

word_enum!(
    /// Where a plan's rules came from.
    #[derive(Default)]
    RuleSource, "rule source", {
    Groups = "groups",
    Engine = "engine",
    #[default]
    Default = "default",
});

impl Plan {
    pub fn iter(&self) -> impl Iterator<Item = (BundleIndex, &PlannedBundle)> {
        (0..).map(BundleIndex).zip(&self.bundles)
    }

    pub fn find(&self, name: &str) -> Option<BundleIndex> {
        let found = self.bundles.binary_search_by(|bundle| bundle.name.as_str().cmp(name));
        found.ok().map(|index| BundleIndex(index as u32))
    }
}

impl std::ops::Index<BundleIndex> for Plan {
    type Output = PlannedBundle;

    fn index(&self, index: BundleIndex) -> &PlannedBundle {
        &self.bundles[index.get()]
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlannedBundle {
    pub name: BundleName,
    /// Its name in the output folder.
    pub file: AssetPath,
    pub level: u32,
    pub chunk: ChunkId,
    pub delivery: Delivery,
    /// Those that its assets refer to directly, sorted.
    pub dependencies: Vec<BundleIndex>,
    /// The bundles of its group's `parent` that are not among those, sorted. They reach no key.
    pub parents: Vec<BundleIndex>,
    /// Sorted.
    pub assets: Vec<AssetIndex>,
    /// Sorted by asset.
    pub addresses: Vec<Address>,
    pub origin: Origin,
    /// Why each of `assets` is here, in the same order.
    pub reasons: Vec<Reason>,
}

impl PlannedBundle {
    /// Installed, with no assets and no dependencies.
    pub fn empty(file: AssetPath, name: BundleName, origin: Origin) -> Self {
        Self {
            name,
            file,
            level: 0,
            chunk: ChunkId::INSTALL,
            delivery: Delivery::Install,
            dependencies: Vec::new(),
            parents: Vec::new(),
            assets: Vec::new(),
            addresses: Vec::new(),
            origin,
            reasons: Vec::new(),
        }
    }

    /// The direct dependencies that a manifest lists, sorted.
    pub fn needs(&self) -> Vec<BundleIndex> {
        let mut needs = [&self.dependencies[..], &self.parents].concat();
        needs.sort_unstable();
        needs
    }

    /// Its name before any move or split.
    pub fn whole_name(&self) -> &BundleName {
        self.origin.split_from.as_ref().unwrap_or(&self.name)
    }

    /// `None` if the bundle does not hold the asset.
    pub fn reason_for(&self, asset: AssetIndex) -> Option<Reason> {
        self.reasons.get(self.assets.binary_search(&asset).ok()?).copied()
    }
}

/// What asked for a bundle.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Origin {
    /// The rule in words, such as `group "heroes"`. `None` for a shared bundle.
    pub rule: Option<Arc<str>>,
    pub group: Option<GroupName>,
    /// A shared bundle has what all its users agree on.
    pub offer: crate::Offer,
    /// What makes it, if no built-in format does.
    pub builder: Option<crate::BuilderName>,
    /// The bundle that this one came out of, by its size or by a move.
    pub split_from: Option<BundleName>,
    /// The name that a move gave it, or gave the oversized bundle that it is a part of.
    pub moved_to: Option<BundleName>,
    /// It holds its assets' cooked files, so their sizes are the ones that count.
    pub is_cooked: bool,
    /// It holds no assets, and takes deleted files out of installed apps.
    pub removes: bool,
    /// Its file is the report of a builder's hash step, which no player gets.
    pub is_hash_step: bool,
    /// It holds no assets, but these shaders of the engine and its packages.
    pub shaders: Vec<crate::ShaderId>,
}

word_enum!(
    /// Why a bundle holds an asset.
    Reason, "reason", {
    /// The bundle's rule names it.
    Explicit = "explicit",
    /// The bundle's assets need it, and so do no others but those of descendant groups.
    PulledIn = "pulled-in",
    /// Several bundles need it, and this one serves them all.
    Shared = "shared",
    /// Several bundles need it, but a shared bundle would form a cycle with this one.
    Merged = "merged",
    /// Several bundles need it, and each has a copy.
    Duplicated = "duplicated",
    /// Nothing gives it a chunk, so Unreal puts it in chunk 0.
    Unassigned = "unassigned",
});

/// The name and labels by which a game asks for an asset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub asset: AssetPath,
    pub address: String,
    pub labels: Vec<String>,
}

/// An action, and the bundles that its outputs are, in the action's order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlannedAction {
    pub action: Action,
    pub bundles: Vec<BundleIndex>,
}
