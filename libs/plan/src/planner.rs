//! The steps from rules to a plan.

use bundlefarm_model::{
    AssetIndex, BundleIndex, Cooks, Graph, Plan, PlannedBundle, Rules, Unit, first_and_more,
};

use crate::PlanError;
use crate::actions::output::Output;
use crate::actions::{builder_choice, cooks, hashes};
use crate::engines;
use crate::placement::draft::{self, Draft, size_of};
use crate::placement::matcher::Matcher;
use crate::placement::steps::{Inputs, Placed};
use crate::placement::{addresses, offers, parents};

pub fn plan(graph: &Graph, rules: &Rules) -> Result<Plan, PlanError> {
    rules.config.check()?;
    rules.config.check_engine(rules.engine())?;
    rules.lock.check()?;
    let mut plan = match rules.config.whole_project_builder() {
        Some((builder, _)) => builder_choice::whole_project(graph, builder)?,
        None => plan_bundles(graph, rules)?,
    };
    engines::of(rules).add_builders_bundles(graph, &rules.config, &mut plan)?;
    if rules.cooks == Cooks::Wanted {
        return cooks::plan_of(graph, &rules.config.for_platform(&rules.platform), &plan);
    }
    plan.notes.extend(cooks::CookRules::new(&rules.config)?.notes(graph, &plan)?);
    hashes::add_to(&mut plan, rules)?;
    parents::link(&rules.config, &mut plan);
    offers::check(&plan, rules.engine())?;
    Ok(plan)
}

/// Whether a build of these rules has anything to cook first.
pub fn has_cooks(graph: &Graph, rules: &Rules) -> Result<bool, PlanError> {
    if rules.config.cooks.is_empty() {
        return Ok(false);
    }
    Ok(!cooks::CookRules::new(&rules.config)?.in_plan(graph, &plan(graph, rules)?)?.is_empty())
}

fn plan_bundles(graph: &Graph, rules: &Rules) -> Result<Plan, PlanError> {
    if let Some((first, others)) = rules.settings.unreadable.split_first() {
        return Err(PlanError::UnreadableSettings { first: first.clone(), others: others.len() });
    }
    let config = rules.config.for_platform(&rules.platform);
    let inputs = Inputs { graph, rules, config: &config };
    let Placed { drafts, chunks, source, mut notes, unreal } = engines::of(rules).place(inputs)?;
    notes.extend(oversize_note(graph, &drafts));
    if !chunks.unlocked.is_empty() {
        notes.push(format!(
            "bundlefarm.lock lacks {} of the automatic chunk ids, so they may still change; \
             `bundlefarm plan --lock` records them",
            chunks.unlocked.len()
        ));
    }
    let output = Output::new(inputs);
    let mut bundles = finish(graph, rules, &output, drafts)?;
    addresses::assign(graph, &config, &mut bundles)?;
    builder_choice::assign(&config, &mut bundles, &mut notes)?;
    notes.extend(output.source_note(&bundles));
    let units = units(&config.units, &bundles, &mut notes)?;
    Ok(Plan {
        bundles,
        units,
        notes,
        source,
        chunk_parents: chunks.parents,
        unlocked_chunks: chunks.unlocked,
        unreal,
    })
}

/// Sorts the drafts by name, and gives them their levels, files and addresses.
fn finish(
    graph: &Graph,
    rules: &Rules,
    output: &Output<'_>,
    drafts: Vec<Draft>,
) -> Result<Vec<PlannedBundle>, PlanError> {
    let dependencies = draft::dependencies(&drafts);
    let cycles = dependencies.components();
    let levels = dependencies.condensed(&cycles).heights();
    let mut drafts: Vec<(u32, Draft)> = (0..).zip(drafts).collect();
    drafts.sort_by(|a, b| a.1.name.cmp(&b.1.name));
    if let Some(pair) = drafts.windows(2).find(|pair| pair[0].1.name == pair[1].1.name) {
        return Err(PlanError::SameName(pair[0].1.name.clone()));
    }
    let mut indices = vec![BundleIndex(0); drafts.len()];
    for (index, (position, _)) in (0..).zip(&drafts) {
        indices[*position as usize] = BundleIndex(index);
    }
    let addresses = engines::of(rules).addresses(graph);
    let bundles = drafts.into_iter().map(|(position, draft)| {
        let needed = dependencies.successors(position).iter();
        let mut dependencies: Vec<_> = needed.map(|&from| indices[from as usize]).collect();
        dependencies.sort_unstable();
        Ok(PlannedBundle {
            file: output.file(&draft)?,
            level: levels[cycles.of(position) as usize],
            chunk: draft.chunk,
            delivery: draft.delivery,
            dependencies,
            parents: Vec::new(),
            assets: draft.assets().map(AssetIndex).collect(),
            addresses: draft
                .assets()
                .filter_map(|asset| addresses.get(&AssetIndex(asset)).cloned())
                .collect(),
            reasons: draft.contents.iter().map(|&(_, reason)| reason).collect(),
            name: draft.name,
            origin: draft.origin,
        })
    });
    bundles.collect()
}

fn units(
    units: &[Unit],
    bundles: &[PlannedBundle],
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<BundleIndex>>, PlanError> {
    let patterns: Vec<_> = (units.iter().enumerate())
        .flat_map(|(index, unit)| unit.bundles.iter().map(move |glob| (index, glob)))
        .collect();
    let matcher = Matcher::new(patterns.iter().map(|(_, glob)| *glob))?;
    let (mut members, mut matched) = (vec![Vec::new(); units.len()], vec![false; patterns.len()]);
    for (index, bundle) in (0..).zip(bundles) {
        let name = bundle.whole_name();
        let matches = matcher.matches(name.as_str());
        let Some(unit) = matches.first().map(|&pattern| patterns[pattern].0) else { continue };
        if matches.iter().any(|&pattern| patterns[pattern].0 != unit) {
            return Err(PlanError::TwoUnits(name.clone()));
        }
        matches.into_iter().for_each(|pattern| matched[pattern] = true);
        members[unit].push(BundleIndex(index));
    }
    let idle = patterns.iter().zip(matched).filter(|(_, matched)| !matched);
    notes.extend(idle.map(|((_, glob), _)| format!("unit: \"{glob}\" matches no bundle")));
    members.retain(|unit| unit.len() > 1);
    members.sort();
    Ok(members)
}

fn oversize_note(graph: &Graph, drafts: &[Draft]) -> Option<String> {
    let oversized = (drafts.iter()).filter(|draft| {
        draft.max_size.is_some_and(|max| size_of(graph, &draft.origin, draft.assets()) > max)
    });
    let firsts = oversized.filter_map(|draft| draft.assets().next());
    let first = first_and_more(firsts.map(|asset| &graph[AssetIndex(asset)].path))?;
    Some(format!(
        "max_size is exceeded by the bundle of {first}: a file or a cycle cannot be split"
    ))
}
