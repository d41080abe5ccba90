//! Which assets go into which bundles.

use serde::{Deserialize, Serialize};

use crate::{Action, AssetIndex, AssetPath, BundleName, Delivery};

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

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    pub bundles: Vec<PlannedBundle>,
    /// Sets of bundles that are always built, keyed and verified together.
    pub units: Vec<Vec<BundleIndex>>,
    /// One line each, for the build summary.
    pub notes: Vec<String>,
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
    /// Direct ones, sorted.
    pub dependencies: Vec<BundleIndex>,
    /// Sorted.
    pub assets: Vec<AssetIndex>,
    /// Sorted by asset.
    pub addresses: Vec<Address>,
}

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
