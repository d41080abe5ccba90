//! Lints of bytes: too many, too few, or the same twice.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::{BundleIndex, ChunkRule, FileRole, LintCode, Plan, Size, Variant};
use foldhash::HashMap;

use crate::linter::Linter;
use crate::placement::matcher::Matcher;
use crate::{PlanError, bundle_size};

const TINY_SIZE: Size = Size(16 << 10);
const TINY_COUNT: usize = 20;
/// Smaller files are often equal by chance, and cost little.
const MIN_IDENTICAL_SIZE: u64 = 4 << 10;

pub(super) fn check(linter: &mut Linter<'_>) -> Result<(), PlanError> {
    linter.check(&[LintCode::DuplicateBytes], duplicates);
    linter.check(&[LintCode::IdenticalFiles], identical_files);
    linter.check(&[LintCode::TinyBundles], |linter| tiny_bundles(linter, &sizes(linter)));
    if linter.rules.config.lint.budget.is_empty() {
        return Ok(());
    }
    let sizes = sizes(linter);
    chunk_budgets(linter, &sizes);
    bundle_budgets(linter, &sizes)
}

fn sizes(linter: &Linter<'_>) -> Vec<Size> {
    linter.plan.bundles.iter().map(|one| bundle_size(linter.graph, one)).collect()
}

fn duplicates(linter: &mut Linter<'_>) {
    let Linter { graph, layout, plan, rules, .. } = *linter;
    // Copies below this are what the configuration asks for.
    let wanted = rules.config.for_platform(&rules.platform).min_shared_size.unwrap_or(Size(1));
    for (index, asset) in graph.iter() {
        let copies = copies_per_player(plan, layout.holders(index));
        if copies > 1 && Size(asset.size()) >= wanted {
            let wasted = Size(asset.size().saturating_mul(copies - 1));
            linter
                .report_with(
                    LintCode::DuplicateBytes,
                    &asset.path,
                    format_args!("is in {copies} bundles, which wastes {wasted}"),
                    "claim it for one bundle, or set shared = \"extract\"",
                    layout.holder_names(index).into_iter().map(|name| format!("in {name}")),
                )
                .bytes = wasted.0;
        }
    }
}

/// A player has only one variant on each axis.
fn copies_per_player(plan: &Plan, holders: impl Iterator<Item = BundleIndex>) -> u64 {
    let mut by_variant = BTreeMap::<_, u64>::new();
    for holder in holders {
        *by_variant.entry(plan[holder].origin.offer.variant.as_ref()).or_default() += 1;
    }
    let mut by_axis = BTreeMap::<_, u64>::new();
    for (variant, copies) in by_variant {
        let most = by_axis.entry(variant.map(Variant::axis)).or_default();
        *most = copies.max(*most);
    }
    by_axis.values().sum()
}

fn identical_files(linter: &mut Linter<'_>) {
    let Linter { graph, layout, .. } = *linter;
    let mut first_with = HashMap::default();
    let bundled = graph.iter().filter(|&(index, _)| layout.is_bundled(index));
    for file in bundled.flat_map(|(_, asset)| asset.files_of(FileRole::Source)) {
        let first = *first_with.entry(file.digest).or_insert(&file.path);
        if *first != file.path && file.size >= MIN_IDENTICAL_SIZE {
            linter
                .report(
                    LintCode::IdenticalFiles,
                    &file.path,
                    format_args!("has the same {} as {first}", Size(file.size)),
                    "keep one, and point the other's users at it",
                )
                .bytes = file.size;
        }
    }
}

fn tiny_bundles(linter: &mut Linter<'_>, sizes: &[Size]) {
    let config = &linter.rules.config.lint;
    let limit = config.tiny_size.unwrap_or(TINY_SIZE);
    // A swarm is that of one group, of the shared bundles, or of all other rules together.
    let mut swarms = BTreeMap::<_, Vec<_>>::new();
    for (bundle, size) in linter.plan.bundles.iter().zip(sizes).filter(|(_, size)| **size < limit) {
        let swarm = (bundle.origin.rule.is_none(), &bundle.origin.group);
        swarms.entry(swarm).or_default().push((&bundle.name, size));
    }
    swarms.retain(|_, swarm| swarm.len() >= config.tiny_count.unwrap_or(TINY_COUNT));
    for ((is_shared, _), swarm) in swarms {
        let (kind, fix) = if is_shared {
            ("shared bundles", "set min_shared_size, or claim these assets with one group")
        } else {
            ("bundles", "pack them together or by folder: each costs a request and a header")
        };
        linter.report_with(
            LintCode::TinyBundles,
            swarm[0].0,
            format_args!("is one of {} {kind} under {limit}", swarm.len()),
            fix,
            swarm.iter().map(|(name, size)| format!("{name} ({size})")),
        );
    }
}

fn over_budget(
    linter: &mut Linter<'_>,
    path: &str,
    size: Size,
    limits: impl Iterator<Item = Size>,
) {
    if let Some(limit) = limits.min().filter(|&limit| size > limit) {
        linter.report(
            LintCode::OverBudget,
            path,
            format_args!(
                "holds {size}, which is {} over its budget of {limit}",
                Size(size.0 - limit.0)
            ),
            "`bundlefarm audit` shows the largest assets; shrink or move some, or raise the budget",
        );
    }
}

fn bundle_budgets(linter: &mut Linter<'_>, sizes: &[Size]) -> Result<(), PlanError> {
    let budgets = linter.rules.config.lint.budget.iter();
    let patterns =
        budgets.flat_map(|budget| budget.bundles.iter().map(|glob| (glob, budget.max_size)));
    let (globs, limits): (Vec<_>, Vec<_>) = patterns.unzip();
    let matcher = Matcher::new(globs)?;
    for (bundle, &size) in linter.plan.bundles.iter().zip(sizes) {
        let matches = matcher.matches(bundle.whole_name().as_str());
        over_budget(linter, bundle.name.as_str(), size, matches.into_iter().map(|at| limits[at]));
    }
    Ok(())
}

fn chunk_budgets(linter: &mut Linter<'_>, sizes: &[Size]) {
    let Linter { plan, rules, .. } = *linter;
    let automatic: BTreeSet<_> =
        rules.lock.chunks.values().chain(plan.unlocked_chunks.values()).collect();
    let mut chunks = BTreeMap::<_, u64>::new();
    for (bundle, size) in plan.bundles.iter().zip(sizes) {
        *chunks.entry(bundle.chunk).or_default() += size.0;
    }
    for (chunk, size) in chunks {
        let budgets = rules.config.lint.budget.iter().filter(|budget| match budget.chunk {
            Some(ChunkRule::Fixed(id)) => id == chunk,
            Some(ChunkRule::Auto) => automatic.contains(&chunk),
            None => false,
        });
        over_budget(linter, &format!("chunk {chunk}"), Size(size), budgets.map(|one| one.max_size));
    }
}
