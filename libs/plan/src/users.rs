//! Sorts unclaimed assets into sets that exactly the same bundles pull in.
//!
//! Listing every asset's users would take assets × bundles of memory. Instead, bundles go through
//! the graph a block at a time as bit masks, and each block splits the sets it touches. A block
//! costs only what its bundles reach.

use foldhash::HashMap;

use crate::claims::Claims;
use crate::digraph::{Components, Digraph};
use crate::sweep::{BLOCK, Mask, Sweep};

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
    let (mut users, mut sets_made) = (vec![Users::default(); components.len()], 0);
    let entries = |claim: u32| {
        let members = claims.bundles[claim as usize].members.iter();
        let targets = members.flat_map(|&member| pulls.successors(member));
        targets.filter(|&&to| !claimed[to as usize]).map(|&to| components.of(to))
    };

    let families = claims.families();
    for (parent, bundles) in claims.generations() {
        let ancestors = claims.lineage(parent).flat_map(|family| &families[family]);
        sweep.close(ancestors.flat_map(|&claim| entries(claim)));
        for block in bundles.chunks(BLOCK) {
            for (bit, &claim) in block.iter().enumerate() {
                entries(claim).for_each(|component| sweep.start(component, bit));
            }
            let mut refined = HashMap::<(u64, Mask), u64>::default();
            sweep.run(|component, mask| {
                let users = &mut users[component as usize];
                users.set = *refined.entry((users.set, *mask)).or_insert_with(|| {
                    sets_made += 1;
                    sets_made
                });
                for (word, bits) in mask.iter().enumerate().filter(|(_, bits)| **bits != 0) {
                    users.count += bits.count_ones();
                    users.any = block[word * 64 + bits.trailing_zeros() as usize];
                }
            });
        }
    }
    collect(&components, &users, pulls.len())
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
