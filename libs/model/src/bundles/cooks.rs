//! Cooking: a builder converts assets one by one, and a built-in format packs the results.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{BundleName, Digest};

/// Where a submission stands with its cook rules.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cooks {
    /// The submission is for the cooks themselves. Each is a bundle, named for its asset.
    Wanted,
    Known(BTreeMap<BundleName, Cooked>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cooked {
    pub digest: Digest,
    pub size: u64,
}

impl Default for Cooks {
    fn default() -> Self {
        Self::Known(BTreeMap::new())
    }
}

impl Cooks {
    pub fn of(&self, cook: &BundleName) -> Option<Cooked> {
        match self {
            Self::Wanted => None,
            Self::Known(cooked) => cooked.get(cook).copied(),
        }
    }
}
