//! A plan, and the step from one plan to another, as text and as JSON.

use std::io::{self, Write};

use bundlefarm_model::{
    Address, AssetPath, BundleName, ChunkId, Delivery, Graph, Plan, PlannedBundle, Reason,
    RuleSource,
};
use bundlefarm_plan::{BundleChange, Comparison, bundle_size};
use serde::Serialize;

use crate::output::{bytes, counted, write_more, write_table};

/// How many moves a comparison lists unless all are asked for.
const FEW_MOVES: usize = 20;

#[derive(Serialize)]
pub struct PlanJson<'a> {
    bundles: Vec<BundleJson<'a>>,
    rules: RuleSource,
    units: Vec<Vec<&'a BundleName>>,
    chunk_parents: &'a std::collections::BTreeMap<ChunkId, ChunkId>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<&'a Comparison>,
}

#[derive(Serialize)]
struct BundleJson<'a> {
    name: &'a BundleName,
    file: &'a AssetPath,
    /// `None` for a shared bundle.
    rule: Option<&'a str>,
    level: u32,
    chunk: ChunkId,
    delivery: Delivery,
    source_bytes: u64,
    dependencies: Vec<&'a BundleName>,
    assets: Vec<&'a AssetPath>,
    explicit: Vec<&'a AssetPath>,
    addresses: &'a [Address],
    #[serde(flatten)]
    offer: &'a bundlefarm_model::Offer,
}

pub fn json<'a>(graph: &'a Graph, plan: &'a Plan, against: Option<&'a Comparison>) -> PlanJson<'a> {
    let names = |bundles: &Vec<_>| bundles.iter().map(|&other| &plan[other].name).collect();
    let bundles = plan.bundles.iter().map(|bundle| {
        let explicit = placements(graph, bundle).filter(|(_, reason)| *reason == Reason::Explicit);
        BundleJson {
            name: &bundle.name,
            file: &bundle.file,
            rule: bundle.origin.rule.as_deref(),
            level: bundle.level,
            chunk: bundle.chunk,
            delivery: bundle.delivery,
            source_bytes: bundle_size(graph, bundle).0,
            dependencies: names(&bundle.needs()),
            assets: placements(graph, bundle).map(|(path, _)| path).collect(),
            explicit: explicit.map(|(path, _)| path).collect(),
            addresses: &bundle.addresses,
            offer: &bundle.origin.offer,
        }
    });
    PlanJson {
        bundles: bundles.collect(),
        rules: plan.source,
        units: plan.units.iter().map(names).collect(),
        chunk_parents: &plan.chunk_parents,
        notes: &plan.notes,
        against,
    }
}

fn placements<'a>(
    graph: &'a Graph,
    bundle: &'a PlannedBundle,
) -> impl Iterator<Item = (&'a AssetPath, Reason)> {
    bundle.assets.iter().map(|&asset| &graph[asset].path).zip(bundle.reasons.iter().copied())
}

pub fn write_plan(
    out: &mut dyn Write,
    graph: &Graph,
    plan: &Plan,
    with_assets: bool,
) -> io::Result<()> {
    if with_assets {
        plan.bundles.iter().try_for_each(|bundle| write_contents(out, graph, plan, bundle))?;
    } else if !plan.bundles.is_empty() {
        let row = |bundle: &PlannedBundle| {
            vec![
                bundle.level.to_string(),
                bundle.chunk.to_string(),
                bundle.delivery.to_string(),
                bundle.assets.len().to_string(),
                bytes(bundle_size(graph, bundle).0),
                bundle.needs().len().to_string(),
                bundle.name.to_string(),
            ]
        };
        let header = ["level", "chunk", "delivery", "assets", "size", "needs", "bundle"];
        write_table(out, &header, &plan.bundles.iter().map(row).collect::<Vec<_>>())?;
        writeln!(out)?;
    }
    let source = match plan.source {
        RuleSource::Groups => "the configuration's groups",
        RuleSource::Engine => "the engine's own settings",
        RuleSource::Default => "the default rule",
    };
    let mut shipped = vec![false; graph.assets().len()];
    plan.bundles
        .iter()
        .flat_map(|bundle| &bundle.assets)
        .for_each(|asset| shipped[asset.get()] = true);
    let total = bytes(plan.bundles.iter().map(|bundle| bundle_size(graph, bundle).0).sum());
    let held = shipped.into_iter().filter(|&shipped| shipped).count();
    let shippable =
        counted(graph.assets().iter().filter(|asset| asset.ships).count(), "shippable asset");
    let bundles = counted(plan.bundles.len(), "bundle");
    writeln!(out, "{bundles} from {source}: {held} of {shippable}, {total} before compression")
}

fn write_contents(
    out: &mut dyn Write,
    graph: &Graph,
    plan: &Plan,
    bundle: &PlannedBundle,
) -> io::Result<()> {
    let PlannedBundle { name, level, chunk, delivery, .. } = bundle;
    let size = bytes(bundle_size(graph, bundle).0);
    writeln!(out, "{name} (level {level}, chunk {chunk}, {delivery}, {size})")?;
    for other in bundle.needs() {
        writeln!(out, "  {:10}  {}", "needs", plan[other].name)?;
    }
    for (path, reason) in placements(graph, bundle) {
        writeln!(out, "  {reason:10}  {path}")?;
    }
    writeln!(out)
}

pub fn write_comparison(out: &mut dyn Write, step: &Comparison, all_moves: bool) -> io::Result<()> {
    if step.bundles.is_empty() {
        return writeln!(out, "No bundle changes, so players download nothing.");
    }
    write_table(
        out,
        &["change", "download", "bundle"],
        &step.bundles.iter().map(change_row).collect::<Vec<_>>(),
    )?;
    if !step.moves.is_empty() {
        writeln!(out, "\nAssets whose bundles change:")?;
    }
    let listed = if all_moves { step.moves.len() } else { FEW_MOVES };
    let names = |names: &[BundleName]| match names {
        [] => "(none)".to_owned(),
        names => names.iter().map(BundleName::as_str).collect::<Vec<_>>().join(", "),
    };
    for moved in step.moves.iter().take(listed) {
        writeln!(out, "  {}: {} -> {}", moved.asset, names(&moved.from), names(&moved.to))?;
    }
    write_more(out, step.moves.len().saturating_sub(listed), "--assets lists them all")?;
    let (before, after) = (bytes(step.total_bytes_before), bytes(step.total_bytes));
    writeln!(
        out,
        "\nUnchanged: {}. Sizes are before compression.",
        counted(step.unchanged, "bundle")
    )?;
    writeln!(out, "All bundles go from {before} to {after}.")?;
    let (download, new) = (bytes(step.download_bytes), bytes(step.new_bytes));
    writeln!(
        out,
        "A player with every bundle downloads {download}, of which {new} is new content."
    )?;
    writeln!(
        out,
        "A player with only the install downloads {}.",
        bytes(step.install_download_bytes)
    )
}

fn change_row(bundle: &BundleChange) -> Vec<String> {
    let chunk = bundle.chunk.map(|[from, to]| format!(" (chunk {from} -> {to})"));
    let delivery = bundle.delivery.map(|[from, to]| format!(" ({from} -> {to})"));
    let name =
        format!("{}{}{}", bundle.name, chunk.unwrap_or_default(), delivery.unwrap_or_default());
    vec![bundle.change.to_string(), bytes(bundle.download_bytes), name]
}
