//! Claims from the `[[group]]` tables.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bundlefarm_model::{
    Asset, BundleName, Glob, Graph, Group, Offer, Origin, Pack, RuleSource, Rules,
};
use foldhash::HashMap;

use super::{Claim, Claims};
use crate::PlanError;
use crate::placement::matcher::Matcher;

/// How many patterns that match nothing are named before the rest are counted.
const MAX_NOTES: usize = 10;

struct Pattern<'a> {
    glob: &'a Glob,
    group: usize,
    excludes: bool,
    matched: bool,
}

pub(super) fn claims(graph: &Graph, rules: &Rules, groups: &[Group]) -> Result<Claims, PlanError> {
    let mut patterns = patterns(rules, groups)?;
    let matcher = Matcher::new(patterns.iter().map(|pattern| pattern.glob))?;
    let mut members = vec![BTreeMap::<&str, Vec<u32>>::new(); groups.len()];
    for (index, asset) in graph.iter().filter(|(_, asset)| asset.ships) {
        let matches = matcher.matches(asset.path.as_str());
        matches.iter().for_each(|&pattern| patterns[pattern].matched = true);
        // Patterns are in the order of their groups.
        let claimants = (matches.chunk_by(|&a, &b| patterns[a].group == patterns[b].group))
            .filter(|own| own.iter().all(|&pattern| !patterns[pattern].excludes))
            .map(|own| patterns[own[0]].group);
        for group in winners(groups, claimants.collect(), asset)? {
            members[group].entry(name_suffix(groups[group].pack, asset)).or_default().push(index.0);
        }
    }

    let fallbacks = Vec::from_iter(groups.iter().filter(|it| it.fallback).map(|it| &it.variant));
    let mut bundles = Vec::new();
    for (family, (group, members)) in groups.iter().zip(members).enumerate() {
        let origin = Origin {
            rule: Some(format!("group {:?}", group.name).into()),
            group: Some(group.name.clone()),
            offer: Offer {
                guard: group.guard.clone(),
                variant: group.variant.clone(),
                fallback: fallbacks.contains(&&group.variant),
            },
            ..Origin::default()
        };
        for (suffix, members) in members {
            let separator = if suffix.is_empty() { "" } else { "/" };
            bundles.push(Claim {
                name: BundleName::new(&format!("{}{separator}{suffix}", group.name))?,
                origin: origin.clone(),
                family,
                members,
                reasons: Vec::new(),
                delivery: group.delivery,
                chunk: group.chunk,
                max_size: group.max_size,
            });
        }
    }
    let positions: HashMap<_, _> = groups.iter().map(|group| &group.name).zip(0..).collect();
    let parent = |group: &Group| positions.get(group.parent.as_ref()?).copied();
    let parents = groups.iter().map(parent).collect();
    Ok(Claims { bundles, parents, source: RuleSource::Groups, notes: notes(groups, &patterns) })
}

fn patterns<'a>(rules: &'a Rules, groups: &'a [Group]) -> Result<Vec<Pattern<'a>>, PlanError> {
    let mut patterns = Vec::new();
    for (position, group) in groups.iter().enumerate() {
        let listed = match &group.list {
            None => &[][..],
            Some(list) => rules.lists.get(list).ok_or_else(|| PlanError::MissingList {
                group: group.name.clone(),
                list: list.clone(),
            })?,
        };
        for (globs, excludes) in [(&*group.include, false), (listed, false), (&group.exclude, true)]
        {
            let pattern = |glob| Pattern { glob, group: position, excludes, matched: false };
            patterns.extend(globs.iter().map(pattern));
        }
    }
    Ok(patterns)
}

/// Several only if they are variants on one axis.
fn winners(
    groups: &[Group],
    mut claimants: Vec<usize>,
    asset: &Asset,
) -> Result<Vec<usize>, PlanError> {
    claimants.sort_by_key(|&group| (Reverse(groups[group].priority), &groups[group].name));
    let highest = claimants.first().map(|&group| groups[group].priority);
    claimants.retain(|&group| Some(groups[group].priority) == highest);
    for (position, second) in claimants.iter().map(|&group| &groups[group]).enumerate() {
        let is_rival = |first: &Group| {
            first
                .variant
                .as_ref()
                .zip(second.variant.as_ref())
                .is_some_and(|(a, b)| a.is_rival_of(b))
        };
        let mut earlier = claimants[..position].iter().map(|&group| &groups[group]);
        if let Some(first) = earlier.find(|first| !is_rival(first)) {
            return Err(PlanError::Tie {
                asset: asset.path.clone(),
                first: first.name.clone(),
                second: second.name.clone(),
                priority: first.priority,
            });
        }
    }
    Ok(claimants)
}

fn name_suffix(pack: Pack, asset: &Asset) -> &str {
    match pack {
        Pack::Together => "",
        Pack::Separately => asset.path.as_str(),
        Pack::ByFolder => asset.path.folder(),
        Pack::ByType => asset.asset_type.as_str(),
    }
}

fn notes(groups: &[Group], patterns: &[Pattern<'_>]) -> Vec<String> {
    let idle = patterns.iter().filter(|pattern| !pattern.matched && !pattern.excludes);
    let mut notes: Vec<_> = idle
        .map(|Pattern { glob, group, .. }| {
            format!("group {:?}: \"{glob}\" matches no asset that can ship", groups[*group].name)
        })
        .collect();
    notes.sort();
    if notes.len() > MAX_NOTES + 1 {
        let rest = notes.split_off(MAX_NOTES).len();
        notes.push(format!("{rest} more patterns match no asset that can ship"));
    }
    notes
}
