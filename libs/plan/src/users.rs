//! Sorts unclaimed assets into sets that exactly the same bundles pull in.
//!
//! Listing every asset's users would take assets × bundles of memory. Instead, bundles go through
//! the graph a block at a time as bit masks, and each block splits the sets it touches. A block
//! costs only what its bundles reach.

use foldhash::HashMap;

use crate::claims::Claims;
use crate::digraph::{Components, Digraph, Marks};

const WORDS: usize = 8;
type Mask = [u64; WORDS];

pub(crate) struct UserSet {
    /// The claim that pulls these assets in, if just one does.
    pub only_user: Option<u32>,
    /// Sorted.
    pub assets: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Users {
    /// Equal for two components exactly when their users so far are.
    set: u64,
    count: u32,
    any: u32,
}

/// In the order of their first assets. A bundle is no user of what its ancestors reach.
pub(crate) fn user_sets(pulls: &Digraph, claims: &Claims, claimed: &[bool]) -> Vec<UserSet> {
    let unclaimed = Digraph::build(pulls.len(), |from, out| {
        if !claimed[from as usize] {
            out.extend(pulls.successors(from).iter().filter(|&&to| !claimed[to as usize]));
        }
    });
    let components = unclaimed.components();
    let mut sweep = Sweep::new(unclaimed.condensed(&components));
    drop(unclaimed);
    let entries = |claim: u32| {
        let members = claims.bundles[claim as usize].members.iter();
        let targets = members.flat_map(|&member| pulls.successors(member));
        targets.filter(|&&to| !claimed[to as usize]).map(|&to| components.of(to))
    };

    let families = claims.families();
    for (parent, bundles) in claims.generations() {
        let ancestors = claims.lineage(parent).flat_map(|family| &families[family]);
        sweep.inherit(ancestors.flat_map(|&claim| entries(claim)));
        for block in bundles.chunks(WORDS * 64) {
            for (bit, &claim) in block.iter().enumerate() {
                let mut mask = Mask::default();
                mask[bit / 64] = 1 << (bit % 64);
                entries(claim).for_each(|component| sweep.front.reach(component, &mask));
            }
            sweep.spread(block);
        }
    }
    collect(&components, &sweep.users, pulls.len())
}

fn collect(components: &Components, users: &[Users], assets: usize) -> Vec<UserSet> {
    let (mut sets, mut positions) = (Vec::new(), HashMap::default());
    for asset in 0..assets as u32 {
        let Users { set, count, any } = users[components.of(asset) as usize];
        if count > 0 {
            let position = *positions.entry(set).or_insert_with(|| {
                sets.push(UserSet { only_user: (count == 1).then_some(any), assets: Vec::new() });
                sets.len() - 1
            });
            sets[position].assets.push(asset);
        }
    }
    sets
}

struct Sweep {
    dag: Digraph,
    front: Front,
    users: Vec<Users>,
    sets_made: u64,
}

/// The components that the current block has reached and not yet passed.
struct Front {
    masks: Vec<Mask>,
    /// A bit for each component.
    pending: Vec<u64>,
    inherited: Marks,
}

impl Front {
    fn reach(&mut self, component: u32, mask: &Mask) {
        if self.inherited.get(component).is_none() {
            let index = component as usize;
            self.masks[index].iter_mut().zip(mask).for_each(|(own, new)| *own |= new);
            self.pending[index / 64] |= 1 << (index % 64);
        }
    }
}

impl Sweep {
    fn new(dag: Digraph) -> Self {
        let front = Front {
            masks: vec![Mask::default(); dag.len()],
            pending: vec![0; dag.len().div_ceil(64)],
            inherited: Marks::new(dag.len()),
        };
        Self { front, users: vec![Users::default(); dag.len()], dag, sets_made: 0 }
    }

    /// Closes all that `entries` lead to, and only that, to the blocks that follow.
    fn inherit(&mut self, entries: impl Iterator<Item = u32>) {
        self.front.inherited.clear();
        let mut stack: Vec<u32> = entries.collect();
        while let Some(component) = stack.pop() {
            if self.front.inherited.mark(component) {
                stack.extend(self.dag.successors(component));
            }
        }
    }

    /// Edges lead to lower numbers, so going downward finds each mask complete.
    fn spread(&mut self, block: &[u32]) {
        let mut refined = HashMap::<(u64, Mask), u64>::default();
        for word in (0..self.front.pending.len()).rev() {
            while let Some(bit) = self.front.pending[word].checked_ilog2() {
                self.front.pending[word] ^= 1 << bit;
                let component = word * 64 + bit as usize;
                let mask = std::mem::take(&mut self.front.masks[component]);
                for &next in self.dag.successors(component as u32) {
                    self.front.reach(next, &mask);
                }
                let users = &mut self.users[component];
                users.set = *refined.entry((users.set, mask)).or_insert_with(|| {
                    self.sets_made += 1;
                    self.sets_made
                });
                for (position, bits) in mask.iter().enumerate().filter(|(_, bits)| **bits != 0) {
                    users.count += bits.count_ones();
                    users.any = block[position * 64 + bits.trailing_zeros() as usize];
                }
            }
        }
    }
}
