//! Which bundles differ between two builds, and why.

mod causes;
mod contents;
mod deltas;
mod inputs;

use std::collections::BTreeMap;

use bundlefarm_model::{BuildId, BuildState, Digest, ProjectId, word_enum};
pub use causes::{CauseKind, ChangeCause, Evidence, MAX_CAUSES};
pub use contents::{BUNDLES_PER_BATCH, BuiltBundle, Contents, Moves};
pub use deltas::{DeltaSize, FileStep, file_steps};
pub use inputs::{Files, Inputs};

use super::error::{FarmError, Result};

word_enum!(ChangeKind, "change", {
    Added = "added",
    Removed = "removed",
    Changed = "changed",
});

#[derive(Debug, Clone)]
pub struct BundleChange {
    pub name: String,
    pub change: ChangeKind,
    pub old_size: Option<u64>,
    pub new_size: Option<u64>,
    /// If it changed: the new size, less the stored sizes of added and changed entries.
    pub wasted_bytes: u64,
    /// The largest few.
    pub causes: Vec<ChangeCause>,
    pub omitted_causes: u32,
}

impl BundleChange {
    /// With nothing known of its causes.
    pub fn of(name: &str, [old, new]: Pair) -> Self {
        Self {
            name: name.to_owned(),
            change: match (old, new) {
                (Some(_), Some(_)) => ChangeKind::Changed,
                (Some(_), None) => ChangeKind::Removed,
                (None, _) => ChangeKind::Added,
            },
            old_size: old.map(|bundle| bundle.size),
            new_size: new.map(|bundle| bundle.size),
            wasted_bytes: 0,
            causes: Vec::new(),
            omitted_causes: 0,
        }
    }
}

/// One of the two builds.
pub struct Side {
    pub id: BuildId,
    pub project_id: ProjectId,
    pub state: BuildState,
    pub partial: bool,
    /// None for an import.
    pub rules_digest: Option<Digest>,
}

impl Side {
    pub fn require_complete(self) -> Result<Self> {
        match self.state {
            BuildState::Succeeded => Ok(self),
            state => Err(FarmError::Incomplete(self.id, state.to_string())),
        }
    }
}

/// A bundle in the old build and in the new.
pub type Pair<'a> = [Option<&'a BuiltBundle>; 2];

/// Sorted by name. What a partial new build left out was not removed.
pub fn differing<'a>(
    old: &'a [BuiltBundle],
    new: &'a [BuiltBundle],
    is_partial: bool,
) -> Vec<(&'a str, Pair<'a>)> {
    let mut pairs = BTreeMap::<&str, Pair>::new();
    for (side, bundles) in [old, new].into_iter().enumerate() {
        bundles.iter().for_each(|it| pairs.entry(&it.name).or_default()[side] = Some(it));
    }
    pairs.retain(|_, [a, b]| {
        a.map(BuiltBundle::digest) != b.map(BuiltBundle::digest) && (b.is_some() || !is_partial)
    });
    pairs.into_iter().collect()
}
