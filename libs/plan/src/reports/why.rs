//! Why an asset is in the bundles that hold it, or in none.

use std::collections::{BTreeMap, VecDeque};

use bundlefarm_model::{
    AssetIndex, AssetPath, AssetType, BundleIndex, BundleName, ChunkId, Delivery, EdgeKind, Graph,
    Plan, Reason, RuleSource,
};
use foldhash::{HashMap, HashMapExt};
use serde::Serialize;

use crate::engines::unreal::explain::{self, ManagedBy};
use crate::graphs::digraph::Digraph;
use crate::placement::index::{Chain, PlanIndex};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Why {
    pub asset: AssetPath,
    #[serde(rename = "type")]
    pub asset_type: AssetType,
    pub size: u64,
    pub bundles: Vec<Placement>,
    /// In words, if no bundle holds it.
    pub left_out: Option<String>,
    /// Under Unreal's Asset Manager.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managers: Vec<ManagedBy>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Placement {
    pub bundle: BundleName,
    pub chunk: ChunkId,
    pub delivery: Delivery,
    pub reason: Reason,
    /// One, or where the bundle serves others, one for each of those. Shortest first.
    pub chains: Vec<Chain>,
    /// How many more there are than were asked for.
    #[serde(skip)]
    pub omitted_chains: usize,
}

/// Spells out `most_chains` for each bundle, since all of them can be the square of the graph.
pub fn why(graph: &Graph, plan: &Plan, asset: AssetIndex, most_chains: usize) -> Why {
    let layout = PlanIndex::new(graph, plan);
    let tracer = Tracer { users: layout.pulls.reversed(), layout: &layout, most_chains };
    let managers = explain::managers(graph, plan, asset);
    let bundles = layout.holders(asset).filter_map(|index| {
        let bundle = &plan[index];
        let reason = bundle.reason_for(asset)?;
        // Parts of a split bundle were placed as one.
        let inside = |user: AssetIndex| {
            bundle.reason_for(user).is_some()
                || (bundle.origin.split_from.is_some()
                    && layout
                        .holders(user)
                        .any(|other| plan[other].whole_name() == bundle.whole_name()))
        };
        let (mut chains, mut count) = (Vec::new(), 0);
        if plan.source == RuleSource::Engine {
            chains = explain::chains(&managers, &bundle.name, bundle.chunk);
            count = chains.len();
            chains.truncate(most_chains);
        }
        let traces = count == 0 && reason != Reason::Unassigned;
        if traces && bundle.origin.rule.is_some() && reason != Reason::Merged {
            (chains, count) = tracer.chains(asset, inside, Some(bundle.whole_name()));
        }
        if traces && count == 0 {
            (chains, count) = tracer.chains(asset, |_| true, None);
        }
        let (chunk, delivery, omitted_chains) =
            (bundle.chunk, bundle.delivery, count - chains.len());
        Some(Placement {
            bundle: bundle.name.clone(),
            chunk,
            delivery,
            reason,
            chains,
            omitted_chains,
        })
    });
    Why {
        asset: graph[asset].path.clone(),
        asset_type: graph[asset].asset_type,
        size: graph[asset].size(),
        bundles: bundles.collect(),
        left_out: (!layout.is_bundled(asset)).then(|| left_out(&layout, asset)),
        managers,
    }
}

pub fn in_words(reason: Reason) -> &'static str {
    match reason {
        Reason::Explicit => "explicit: a rule names it",
        Reason::PulledIn => "pulled in: this bundle needs it",
        Reason::Shared => "pulled in and shared: several bundles need it",
        Reason::Merged => {
            "pulled in and merged: several bundles need it, and a shared one would form a cycle with this"
        }
        Reason::Unassigned => "unassigned: nothing gives it a chunk, so it goes to chunk 0",
        Reason::Duplicated => {
            "pulled in and duplicated: several bundles need it, and each has a copy"
        }
    }
}

struct Tracer<'a> {
    layout: &'a PlanIndex<'a>,
    users: Digraph,
    most_chains: usize,
}

impl Tracer<'_> {
    /// Walks back from `target` through `allowed` assets, stopping at each that a rule names.
    /// Returns the shortest chains, from any bundle or only `from` one, and how many there are.
    fn chains(
        &self,
        target: AssetIndex,
        allowed: impl Fn(AssetIndex) -> bool,
        from: Option<&BundleName>,
    ) -> (Vec<Chain>, usize) {
        let PlanIndex { graph, plan, .. } = *self.layout;
        let mut toward_target = HashMap::new();
        let mut starts = BTreeMap::<&BundleName, (u32, BundleIndex, AssetIndex)>::new();
        let mut queue = VecDeque::from([(0, target)]);
        while let Some((length, asset)) = queue.pop_front() {
            let names =
                |&bundle: &BundleIndex| plan[bundle].reason_for(asset) == Some(Reason::Explicit);
            // An asset that a rule names is in no bundle for any other reason.
            let mut claimants = self.layout.holders(asset).take_while(names).peekable();
            if claimants.peek().is_some() {
                claimants.for_each(|at| {
                    _ = starts.entry(plan[at].whole_name()).or_insert((length, at, asset))
                });
                continue;
            }
            for user in self.users.successors(asset.0).iter().copied().map(AssetIndex) {
                if user != target && !toward_target.contains_key(&user) && allowed(user) {
                    toward_target.insert(user, asset);
                    queue.push_back((length + 1, user));
                }
            }
        }
        starts.retain(|&name, &mut (_, bundle, _)| {
            plan[bundle].origin.rule.is_some() && from.is_none_or(|from| from == name)
        });
        let mut starts = Vec::from_iter(starts.into_values());
        starts.sort_by_key(|&(length, ..)| length);
        let chains = starts.iter().take(self.most_chains).filter_map(|&(_, bundle, start)| {
            let links = std::iter::successors(Some(start), |link| toward_target.get(link).copied());
            Some(Chain {
                rule: plan[bundle].origin.rule.clone()?,
                bundle: plan[bundle].name.clone(),
                assets: links.map(|link| graph[link].path.clone()).collect(),
            })
        });
        (chains.collect(), starts.len())
    }
}

fn left_out(layout: &PlanIndex<'_>, asset: AssetIndex) -> String {
    let graph = layout.graph;
    if let Some(cause) = explain::left_out(layout.plan, asset) {
        return cause.to_owned();
    }
    if !graph[asset].ships {
        return match graph[asset].asset_type {
            AssetType::Folder => "it is a folder, and only its contents can ship",
            AssetType::Script => "it is code, which goes into the player",
            _ => "only the editor uses it",
        }
        .to_owned();
    }
    let referrers = graph.iter().filter_map(|(from, user)| {
        let edge = graph.edges_from(from).iter().find(|edge| edge.to == asset)?;
        Some((!layout.is_bundled(from), edge.kind, user))
    });
    let cause = match referrers.min_by_key(|&(unbundled, kind, _)| (unbundled, kind)) {
        None => "nothing refers to it".to_owned(),
        Some((_, EdgeKind::Soft, user)) => {
            format!("the reference from {} is soft, which pulls nothing in", user.path)
        }
        Some((.., user)) => format!("what refers to it, such as {}, is in no bundle", user.path),
    };
    format!("no rule claims it, and {cause}")
}
