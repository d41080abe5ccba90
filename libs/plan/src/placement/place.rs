//! Places the assets that claims pull in.

use bundlefarm_model::{
    AssetIndex, BundleName, ChunkId, Config, Delivery, Graph, Origin, Reason, Sharing,
};
use foldhash::HashMap;

use crate::PlanError;
use crate::graphs::digraph::{Digraph, Marks};
use crate::placement::claims::Claims;
use crate::placement::draft::{self, Draft, Need, size_of};
use crate::placement::offers::Audiences;
use crate::placement::users::user_sets;

/// A draft for each claim, in the claims' order, then the shared ones.
pub(crate) fn place(
    graph: &Graph,
    pulls: &Digraph,
    claims: &Claims,
    config: &Config,
) -> Result<Vec<Draft>, PlanError> {
    let drafts = claims.bundles.iter().map(|claim| Draft {
        name: claim.name.clone(),
        origin: claim.origin.clone(),
        delivery: claim.delivery,
        chunk: ChunkId::INSTALL,
        max_size: claim.max_size.or(config.max_size),
        contents: (claim.members.iter().copied())
            .zip(claim.reasons.iter().copied().chain(std::iter::repeat(Reason::Explicit)))
            .collect(),
        needs: Vec::new(),
    });
    let mut drafts: Vec<_> = drafts.collect();
    if config.shared.unwrap_or(claims.default_sharing(config)) == Sharing::Extract {
        extract(graph, pulls, claims, config, &mut drafts)?;
    }
    complete(pulls, claims, &mut drafts);
    let mut drafts = merge_cycles(drafts);
    mark_duplicates(pulls.len(), &mut drafts);
    Ok(drafts)
}

/// Gives each pulled-in asset one home, unless its shared bundle would be too small, or would
/// need two guards.
fn extract(
    graph: &Graph,
    pulls: &Digraph,
    claims: &Claims,
    config: &Config,
    drafts: &mut Vec<Draft>,
) -> Result<(), PlanError> {
    let mut claimed = vec![false; pulls.len()];
    drafts.iter().flat_map(Draft::assets).for_each(|asset| claimed[asset as usize] = true);
    let audiences = Audiences::new(pulls, claims, &claimed);
    for set in user_sets(pulls, claims, &claimed) {
        let assets = || set.assets.iter().copied();
        if let Some(user) = set.only_user {
            drafts[user as usize].contents.extend(assets().map(|asset| (asset, Reason::PulledIn)));
        } else if config
            .min_shared_size
            .is_none_or(|min| size_of(graph, &Origin::default(), assets()) >= min)
            && let Some(offer) = audiences.offer(&set.assets)
        {
            let first = &graph[AssetIndex(set.assets[0])].path;
            drafts.push(Draft {
                name: BundleName::new(&format!("shared/{first}"))?,
                origin: Origin { offer, ..Origin::default() },
                delivery: Delivery::OnDemand,
                chunk: ChunkId::INSTALL,
                max_size: config.max_size,
                contents: assets().map(|asset| (asset, Reason::Shared)).collect(),
                needs: Vec::new(),
            });
        }
    }
    Ok(())
}

/// Follows each draft's edges. An asset that an ancestor holds or that has a home becomes a need;
/// any other is copied in.
fn complete(pulls: &Digraph, claims: &Claims, drafts: &mut [Draft]) {
    let mut homes = Marks::new(pulls.len());
    let mut in_variants = HashMap::default();
    // Of several variants that hold an asset, a bundle needs its own, else the fallback.
    let fallbacks = (0..).zip(&*drafts).filter(|(_, draft)| draft.origin.offer.fallback);
    for (index, draft) in fallbacks.chain((0..).zip(&*drafts)) {
        draft.assets().for_each(|asset| _ = homes.insert(asset, index));
        if let Some(variant) = &draft.origin.offer.variant {
            in_variants.extend(draft.assets().map(|asset| ((variant.clone(), asset), index)));
        }
    }
    let (mut inherited, mut seen) = (Marks::new(pulls.len()), Marks::new(pulls.len()));
    let families = claims.families();
    let shared = (claims.bundles.len() as u32..drafts.len() as u32).collect();
    for (parent, bundles) in claims.generations().into_iter().chain([(None, shared)]) {
        inherited.clear();
        for &ancestor in claims.lineage(parent).flat_map(|family| &families[family]) {
            let held = drafts[ancestor as usize].assets();
            held.for_each(|asset| _ = inherited.insert(asset, ancestor));
        }
        for bundle in bundles {
            let draft = &mut drafts[bundle as usize];
            seen.clear();
            draft.assets().for_each(|asset| _ = seen.mark(asset));
            let mut next = 0;
            while let Some(&(user, _)) = draft.contents.get(next) {
                next += 1;
                for &asset in pulls.successors(user).iter().filter(|&&asset| seen.mark(asset)) {
                    let variant = draft.origin.offer.variant.clone();
                    let own = variant.and_then(|it| in_variants.get(&(it, asset)).copied());
                    match inherited.get(asset).or(own).or(homes.get(asset)) {
                        Some(from) => draft.needs.push(Need { asset, from }),
                        None => draft.contents.push((asset, Reason::PulledIn)),
                    }
                }
            }
            draft.contents.sort_unstable();
            draft.needs.sort_unstable();
        }
    }
}

/// Shared bundles in a cycle with exactly one claimed bundle merge into it.
fn merge_cycles(mut drafts: Vec<Draft>) -> Vec<Draft> {
    let mut merged_into: Vec<u32> = (0..drafts.len() as u32).collect();
    let mut hosts = Vec::new();
    for cycle in draft::dependencies(&drafts).components().iter() {
        // Claimed drafts come first.
        let [host, guests @ ..] = cycle else { continue };
        if guests.first().is_none_or(|&guest| !drafts[guest as usize].is_shared()) {
            continue;
        }
        for &guest in guests {
            merged_into[guest as usize] = *host;
            let contents = std::mem::take(&mut drafts[guest as usize].contents);
            let needs = std::mem::take(&mut drafts[guest as usize].needs);
            let host = &mut drafts[*host as usize];
            host.needs.extend(needs);
            host.contents.extend(contents.into_iter().map(|(asset, reason)| {
                (asset, if reason == Reason::Shared { Reason::Merged } else { reason })
            }));
        }
        hosts.push(*host);
    }
    for host in hosts {
        let host = &mut drafts[host as usize];
        host.contents.sort_unstable();
        host.contents.dedup_by_key(|(asset, _)| *asset);
        let mut needs = std::mem::take(&mut host.needs);
        needs.retain(|need| host.position_of(need.asset).is_none());
        needs.sort_unstable();
        needs.dedup_by_key(|need| need.asset);
        host.needs = needs;
    }

    for need in drafts.iter_mut().flat_map(|draft| &mut draft.needs) {
        need.from = merged_into[need.from as usize];
    }
    draft::without_empty(drafts)
}

fn mark_duplicates(assets: usize, drafts: &mut [Draft]) {
    let mut copies = vec![0_u32; assets];
    drafts.iter().flat_map(Draft::assets).for_each(|asset| copies[asset as usize] += 1);
    for (asset, reason) in drafts.iter_mut().flat_map(|draft| &mut draft.contents) {
        if *reason == Reason::PulledIn && copies[*asset as usize] > 1 {
            *reason = Reason::Duplicated;
        }
    }
}
