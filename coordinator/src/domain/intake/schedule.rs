//! From a plan to the rows of a build: which bundles, by which actions, waiting for which others.

use std::collections::{BTreeSet, HashSet};

use bundlefarm_model::{
    Action, Address, AssetPath, BuilderName, BundleIndex, BundleName, ChunkId, Delivery, Digest,
    Graph, Offer, Plan, PlannedAction, PlannedBundle, Rules,
};
use bundlefarm_plan::{BuilderWork, PlanError};
use bundlefarm_release::gate::BuildFacts;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rayon::prelude::*;
use serde::Serialize;

use super::{BuilderUse, ClaimedOutput, Machines, Selection};
use crate::domain::error::{FarmError, Result};

pub struct Schedule {
    pub actions: Vec<ScheduledAction>,
    /// Sorted by bundle name.
    pub rows: Vec<ScheduledRow>,
    pub builders: Vec<BuilderUse>,
    /// The pages of its catalog's outline, by their hashes. Empty if it has no catalog.
    pub catalog: Vec<(Digest, Vec<u8>)>,
    pub hashes: Vec<(BuilderName, ClaimedOutput)>,
    pub cooks: Vec<(AssetPath, ClaimedOutput)>,
    /// See [`Rules::is_early_step`].
    pub is_early_step: bool,
    pub partial: bool,
    pub notes: Vec<String>,
    pub facts: BuildFacts,
}

pub struct ScheduledAction {
    pub key: Digest,
    pub body: Vec<u8>,
    pub tools: Vec<String>,
    pub builder: Option<BuilderName>,
    pub bundles: usize,
    pub cost: u64,
    pub inputs: Vec<Digest>,
}

pub struct ScheduledRow {
    /// A [`BundleDescription`] as JSON, and its hash.
    pub layout: String,
    pub layout_digest: Digest,
    pub level: u32,
    pub action: usize,
    pub slot: usize,
    /// Positions of the rows that must be built first.
    pub waits_for: Vec<usize>,
}

/// What a row of `layouts` holds.
#[derive(Serialize)]
struct BundleDescription<'a> {
    name: &'a BundleName,
    file: &'a AssetPath,
    level: u32,
    chunk: ChunkId,
    delivery: Delivery,
    dependencies: Vec<&'a BundleName>,
    assets: Vec<&'a AssetPath>,
    addresses: &'a [Address],
    #[serde(skip_serializing_if = "Option::is_none")]
    offer: Option<&'a Offer>,
}

impl Schedule {
    /// The plan is always that of the whole graph, so a bundle is the same in any selection.
    pub fn new(
        graph: &Graph,
        rules: &Rules,
        selection: &Selection,
        machines: &Machines,
    ) -> Result<Self> {
        let mut plan = bundlefarm_plan::plan(graph, rules)?;
        let mut planned = bundlefarm_plan::actions(graph, rules, &plan)?;
        let mut work = BuilderWork::new(graph, rules, &plan)?;
        planned.append(&mut work.actions);
        let ties = ties(&plan, &planned);
        let chosen = selection.choose(&plan, &ties)?;
        let mut component = vec![0; plan.bundles.len()];
        for (number, members) in kosaraju_scc(&ties).into_iter().enumerate() {
            members.into_iter().for_each(|node| component[node.index()] = number);
        }
        let positions: Vec<usize> = chosen
            .iter()
            .scan(0, |next, &chosen| Some(std::mem::replace(next, *next + usize::from(chosen))))
            .collect();

        let catalog = catalog_pages(graph, rules, &mut plan, &chosen)?;
        planned.retain(|planned| planned.bundles.iter().any(|bundle| chosen[bundle.get()]));
        plan.notes.extend(machines.key(&mut planned));
        let scheduled = |(action, planned): (usize, &PlannedAction)| {
            // One task makes all of these bundles, so each waits for what any of them needs.
            let outside = planned.bundles.iter().flat_map(|&bundle| {
                let (own, component) = (component[bundle.get()], &component);
                plan[bundle].dependencies.iter().filter(move |other| component[other.get()] != own)
            });
            let mut waits_for: Vec<usize> = outside.map(|other| positions[other.get()]).collect();
            waits_for.sort_unstable();
            waits_for.dedup();
            let row = |(slot, &bundle): (usize, &BundleIndex)| {
                let layout =
                    serde_json::to_string(&BundleDescription::of(graph, &plan, &plan[bundle]))?;
                let row = ScheduledRow {
                    layout_digest: Digest::of(layout.as_bytes()),
                    layout,
                    level: plan[bundle].level,
                    action,
                    slot,
                    waits_for: waits_for.clone(),
                };
                Ok((bundle, row))
            };
            let rows: Result<Vec<_>> = planned.bundles.iter().enumerate().map(row).collect();
            Ok((ScheduledAction::new(planned, &work)?, rows?))
        };
        let (actions, rows): (Vec<_>, Vec<_>) =
            planned.par_iter().enumerate().map(scheduled).collect::<Result<_>>()?;
        let mut rows: Vec<_> = rows.into_iter().flatten().collect();
        rows.sort_by_key(|(bundle, _)| *bundle);
        let rows = rows.into_iter().map(|(_, row)| row).collect();
        let builders = BuilderUse::all(rules, machines, &work, planned.iter())?;
        if !selection.allow_lfs_pointers {
            refuse_lfs_pointers(graph, &plan, &builders)?;
        }
        let lint_errors = bundlefarm_plan::lint_errors(graph, rules, &plan, &chosen)?;
        if !selection.was_accepted && !lint_errors.fatal.is_empty() {
            return Err(FarmError::Lint(lint_errors));
        }
        let hashes = work
            .reported
            .into_iter()
            .map(|it| Ok((it.builder, ClaimedOutput::new(it.step, it.report, machines)?)));
        let hashes = hashes.collect::<Result<_>>()?;
        let cooks = work
            .cooks
            .into_iter()
            .map(|it| Ok((it.asset, ClaimedOutput::new(it.action, it.cooked.digest, machines)?)));
        let cooks = cooks.collect::<Result<_>>()?;
        let is_early_step = rules.is_early_step();
        let partial = is_early_step || chosen.contains(&false);
        let errors = lint_errors.fatal.iter().chain(&lint_errors.others);
        let facts = BuildFacts::of_plan(graph, rules, &plan, errors);
        Ok(Self {
            actions,
            rows,
            builders,
            catalog,
            hashes,
            cooks,
            is_early_step,
            partial,
            notes: plan.notes,
            facts,
        })
    }

    fn documents(&self) -> impl Iterator<Item = &(Digest, Vec<u8>)> {
        self.builders.iter().flat_map(|builder| &builder.parts).chain(&self.catalog)
    }

    /// The digests of the rows that a build of it will name.
    pub fn relied_on(&self, snapshot: Digest, rules: Digest) -> Vec<Digest> {
        let actions = self.actions.iter().map(|action| action.key);
        let layouts = self.rows.iter().map(|row| row.layout_digest);
        let parts = self.documents().map(|part| part.0);
        actions.chain(layouts).chain(parts).chain([snapshot, rules]).collect()
    }

    pub fn encoded_bytes(&self) -> usize {
        let actions = self.actions.iter().map(|action| action.body.len());
        let layouts = self.rows.iter().map(|row| row.layout.len());
        let parts = self.documents().map(|part| part.1.len());
        actions.chain(layouts).chain(parts).sum()
    }
}

fn catalog_pages(
    graph: &Graph,
    rules: &Rules,
    plan: &mut Plan,
    chosen: &[bool],
) -> Result<Vec<(Digest, Vec<u8>)>, PlanError> {
    let mut notes = Vec::new();
    let outline = bundlefarm_plan::catalog_outline(graph, rules, plan, chosen, &mut notes)?;
    plan.notes.extend(notes);
    let pages = outline.map(|outline| outline.pages()).transpose()?.into_iter().flatten();
    Ok(pages.map(|page| (Digest::of(&page), page)).collect())
}

/// Dependencies, plus a ring through the bundles of each action, which makes a unit a cycle.
fn ties(plan: &Plan, actions: &[PlannedAction]) -> DiGraph<(), ()> {
    let mut ties = DiGraph::new();
    let nodes: Vec<_> = plan.bundles.iter().map(|_| ties.add_node(())).collect();
    for (&node, bundle) in nodes.iter().zip(&plan.bundles) {
        ties.extend_with_edges(bundle.needs().iter().map(|other| (node, nodes[other.get()])));
    }
    for PlannedAction { bundles, .. } in actions.iter().filter(|action| action.bundles.len() > 1) {
        let ring = bundles.iter().zip(bundles.iter().cycle().skip(1));
        ties.extend_with_edges(ring.map(|(from, to)| (nodes[from.get()], nodes[to.get()])));
    }
    ties
}

/// Looks at the whole plan: a pointer in place of a prefab also hides that prefab's references.
fn refuse_lfs_pointers(graph: &Graph, plan: &Plan, builders: &[BuilderUse]) -> Result<()> {
    let laid_out: HashSet<_> = builders.iter().flat_map(|builder| &builder.sources).collect();
    let all = graph.assets().iter().flat_map(|asset| &asset.files);
    let inputs = all.filter(|file| file.lfs_pointer && laid_out.contains(&file.digest));
    let files = plan
        .bundles
        .iter()
        .flat_map(|bundle| &bundle.assets)
        .flat_map(|&asset| &graph[asset].files);
    let pointers: BTreeSet<_> =
        files.filter(|file| file.lfs_pointer).chain(inputs).map(|file| &file.path).collect();
    match pointers.first() {
        Some(&first) => Err(FarmError::LfsPointers { first: first.clone(), count: pointers.len() }),
        None => Ok(()),
    }
}

impl<'a> BundleDescription<'a> {
    fn of(graph: &'a Graph, plan: &'a Plan, bundle: &'a PlannedBundle) -> Self {
        Self {
            name: &bundle.name,
            file: &bundle.file,
            level: bundle.level,
            chunk: bundle.chunk,
            delivery: bundle.delivery,
            dependencies: bundle.needs().into_iter().map(|other| &plan[other].name).collect(),
            assets: bundle.assets.iter().map(|&asset| &graph[asset].path).collect(),
            addresses: &bundle.addresses,
            offer: Some(&bundle.origin.offer).filter(|offer| **offer != Offer::default()),
        }
    }
}

impl ScheduledAction {
    fn new(PlannedAction { action, bundles }: &PlannedAction, work: &BuilderWork) -> Result<Self> {
        let (mut body, inputs) = (action.encode()?, action.inputs());
        body.shrink_to_fit();
        let (builder, cost) = match action {
            Action::Build(spec) => (Some(spec.builder.clone()), work.cost(spec)),
            _ => (None, inputs.iter().fold(0_u64, |sum, entry| sum.saturating_add(entry.size))),
        };
        Ok(Self {
            builder,
            key: Digest::of(&body),
            body,
            tools: action.tools(),
            bundles: bundles.len(),
            cost,
            inputs: inputs.iter().map(|entry| entry.digest).collect(),
        })
    }
}
