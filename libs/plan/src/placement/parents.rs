//! Makes the bundles of a group's `parent` dependencies of its own.

use bundlefarm_model::{BundleIndex, Config, GroupName, Plan};
use foldhash::HashMap;

use crate::graphs::digraph::Digraph;

/// It comes last, since levels have a say in which builder a shared bundle gets.
pub(crate) fn link(config: &Config, plan: &mut Plan) {
    let children = config.groups.iter().filter_map(|it| Some((&it.name, it.parent.as_ref()?)));
    let parents: HashMap<_, _> = children.collect();
    if parents.is_empty() {
        return;
    }
    let mut families = HashMap::<GroupName, Vec<BundleIndex>>::default();
    for (index, bundle) in plan.iter() {
        if let Some(group) = &bundle.origin.group {
            families.entry(group.clone()).or_default().push(index);
        }
    }
    for bundle in &mut plan.bundles {
        let own = bundle.origin.group.as_ref();
        let lineage = std::iter::successors(own, |group| parents.get(group).copied());
        // A parent may claim nothing on this platform.
        let nearest = lineage.skip(1).find_map(|group| families.get(group));
        let is_new = |other: &&BundleIndex| bundle.dependencies.binary_search(other).is_err();
        bundle.parents = nearest.into_iter().flatten().filter(is_new).copied().collect();
    }
    let needs = Digraph::build(plan.bundles.len(), |bundle, out| {
        out.extend(plan[BundleIndex(bundle)].needs().iter().map(|other| other.0));
    });
    let cycles = needs.components();
    let levels = needs.condensed(&cycles).heights();
    for (index, bundle) in (0..).zip(&mut plan.bundles) {
        bundle.level = levels[cycles.of(index) as usize];
    }
}
