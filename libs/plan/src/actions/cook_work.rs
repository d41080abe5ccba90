//! The action of each asset's cook.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::{
    Action, AssetIndex, AssetPath, BuildSpec, Cooked, Cooks, Digest, Graph, JobBundle, Part, Plan,
    PlannedAction, PlannedBundle, Rules, WantedBundle,
};

use crate::PlanError;
use crate::actions::builder_files::FileUse::{Keyed, Unkeyed};
use crate::actions::builder_files::FileUses;
use crate::actions::builder_work::BuilderWork;
use crate::actions::cooks::{CookList, CookRules, cook_bundle};
use crate::entries::{entry, in_order};
use crate::graphs::digraph::Digraph;
use crate::placement::pulls::pulls;

/// What a submitter says that an asset's cook made.
pub struct ClaimedCook {
    pub asset: AssetPath,
    /// The cook of these very files.
    pub action: PlannedAction,
    pub cooked: Cooked,
}

impl BuilderWork {
    /// As work if the cooks are wanted, else as claims for the farm to check.
    pub(super) fn add_cooks(
        &mut self,
        graph: &Graph,
        rules: &Rules,
        plan: &Plan,
    ) -> Result<(), PlanError> {
        let (config, are_wanted) =
            (rules.config.for_platform(&rules.platform), rules.cooks == Cooks::Wanted);
        let cook_rules = CookRules::new(&config)?;
        let cooks = match are_wanted {
            true => cook_rules.in_bundles(graph, plan.bundles.iter())?,
            false => cook_rules.in_plan(graph, plan)?,
        };
        let pulls = pulls(graph);
        let referred = self.add_referred(graph, &pulls, &cooks)?;
        let mut specs = BTreeMap::new();
        for name in BTreeSet::from_iter(cooks.values().map(|(_, rule)| &rule.builder)) {
            let uses = FileUses::of(graph, &config.builders[name])?;
            let spec = self.common_spec(graph, rules, name, uses.files(&[Keyed]))?;
            specs.insert(name, BuildSpec { is_cook: true, ..spec });
            self.lay_out(graph, name, &uses, &[], &[Unkeyed])?;
        }
        for &(asset, rule) in cooks.values() {
            let (path, PlannedBundle { name, file, .. }) =
                (&graph[asset].path, cook_bundle(graph, asset, rule)?);
            let targets = pulls.successors(asset.0).iter().filter(|_| !rule.alone);
            let needs = BTreeSet::from_iter(targets.filter_map(|&to| referred[to as usize]));
            let part = self.add(Part {
                bundles: vec![JobBundle {
                    options: Some(rule.options.clone()),
                    ..JobBundle::new(name.clone(), vec![path.clone()])
                }],
                files: in_order(graph[asset].files.iter().map(entry)),
                needs: needs.into_iter().collect(),
            })?;
            let bundles = Vec::from_iter(plan.find(name.as_str()).filter(|_| are_wanted));
            let cooked = rules.cooks.of(&name);
            let wanted = WantedBundle { name, file, part, materials: None, hashes: None };
            let spec = BuildSpec { bundles: vec![wanted], ..specs[&rule.builder].clone() };
            let action = PlannedAction { action: Action::Build(Box::new(spec)), bundles };
            if are_wanted {
                self.actions.push(action);
            } else {
                let cooked = cooked.ok_or_else(|| PlanError::NotCooked(path.clone()))?;
                self.cooks.push(ClaimedCook { asset: path.clone(), action, cooked });
            }
        }
        Ok(())
    }

    /// For each asset that a cook refers to, a part with it and all that it refers to in turn.
    fn add_referred(
        &mut self,
        graph: &Graph,
        pulls: &Digraph,
        cooks: &CookList<'_>,
    ) -> Result<Vec<Option<Digest>>, PlanError> {
        let readers = cooks.values().filter(|(_, rule)| !rule.alone);
        let mut pending = Vec::from_iter(readers.flat_map(|(asset, _)| pulls.successors(asset.0)));
        let (mut is_read, mut parts) = (vec![false; pulls.len()], vec![None; pulls.len()]);
        while let Some(&asset) = pending.pop() {
            if !std::mem::replace(&mut is_read[asset as usize], true) {
                pending.extend(pulls.successors(asset));
            }
        }
        // Lowest first, so that only a cycle's own members have no part yet.
        for cycle in pulls.components().iter().filter(|cycle| is_read[cycle[0] as usize]) {
            let targets = cycle.iter().flat_map(|&asset| pulls.successors(asset));
            let needs = BTreeSet::from_iter(targets.filter_map(|&to| parts[to as usize]));
            let files = cycle.iter().flat_map(|&asset| &graph[AssetIndex(asset)].files);
            let part = self.add(Part {
                files: in_order(files.map(entry)),
                needs: needs.into_iter().collect(),
                ..Part::default()
            })?;
            cycle.iter().for_each(|&asset| parts[asset as usize] = Some(part));
        }
        Ok(parts)
    }
}
