//! What can be reached from a project's roots.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{Action, BuildId, Digest, Part, ProjectId};

use crate::domain::error::Result;
use crate::domain::ids::{ActionId, PackId};

/// Less is not worth a copy.
const LEAST_WASTED_BYTES: u64 = 64 << 10;

/// How many rows a sweep changes before it lets running builds have the lock.
pub const ROWS_PER_TURN: usize = 2000;

/// Takes each pack with the number of its sources.
pub fn packs_by_turn(packs: Vec<(PackId, i64)>) -> Vec<Vec<PackId>> {
    let mut rows = 0;
    let turns = packs.split_inclusive(|(_, sources)| {
        rows += 1 + *sources as usize;
        let is_full = rows >= ROWS_PER_TURN;
        rows = if is_full { 0 } else { rows };
        is_full
    });
    turns.map(|turn| turn.iter().map(|(pack, _)| *pack).collect()).collect()
}

pub struct StoredPack {
    pub id: PackId,
    pub object: String,
    pub size: u64,
    /// A submitter uploaded it or was told of it lately.
    pub is_pinned: bool,
}

/// What is kept for its own sake.
pub struct Roots {
    pub builds: Vec<BuildId>,
    /// Those that a task or a submission wants.
    pub actions: Vec<ActionId>,
    /// A submission is under way.
    pub held: bool,
}

/// Marks are only ever added, so marking again is cheap and can only spare more.
pub struct Marks {
    pub project: ProjectId,
    pub builds: HashSet<BuildId>,
    pub actions: HashSet<ActionId>,
    pub parts: HashSet<Digest>,
    pub sources: HashSet<Digest>,
    /// Packs with no source that is needed. Sources move only into new packs, which are not here.
    pub unused_packs: HashSet<PackId>,
    /// Of the marked sources in each pack.
    pub needed_bytes: HashMap<PackId, u64>,
    /// A submission was under way, which may rely on any pinned pack.
    pub held: bool,
}

impl Marks {
    pub fn new(project: ProjectId, packs: HashSet<PackId>) -> Self {
        Self {
            project,
            builds: HashSet::new(),
            actions: HashSet::new(),
            parts: HashSet::new(),
            sources: HashSet::new(),
            unused_packs: packs,
            needed_bytes: HashMap::new(),
            held: false,
        }
    }

    /// Some of it is needed, but less than half.
    pub fn is_mostly_unused(&self, pack: &StoredPack) -> bool {
        let Some(&needed) = self.needed_bytes.get(&pack.id) else { return false };
        let wasted = pack.size.saturating_sub(needed);
        wasted > needed && wasted >= LEAST_WASTED_BYTES && !(self.held && pack.is_pinned)
    }

    /// Marks the inputs of an encoded action, and returns those that were not marked.
    ///
    /// A body that cannot be read ends the collection, since its sources would go unmarked.
    pub fn mark_inputs(&mut self, action: &[u8]) -> Result<Vec<Digest>> {
        let action = Action::decode(action)?;
        Ok(self.mark_sources(action.inputs().into_iter().map(|entry| entry.digest)))
    }

    /// The same for the files of a builder's part.
    pub fn mark_files(&mut self, part: &[u8]) -> Result<Vec<Digest>> {
        let part: Part = serde_json::from_slice(part)?;
        Ok(self.mark_sources(part.files.into_iter().map(|file| file.digest)))
    }

    fn mark_sources(&mut self, digests: impl Iterator<Item = Digest>) -> Vec<Digest> {
        digests.filter(|&digest| self.sources.insert(digest)).collect()
    }
}
