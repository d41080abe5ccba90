//! Applies the `[[move]]` tables to placed bundles.
//!
//! A move changes where assets lie and nothing else: not what ships, in which chunk or when. An
//! asset stays where it is if moving it would make a cycle of bundles or load more for anyone.

use bundlefarm_model::{AssetIndex, BundleName, Config, Graph, Move, Origin, Reason, composed};
use foldhash::HashMap;

use crate::PlanError;
use crate::graphs::digraph::Digraph;
use crate::placement::draft::{self, Draft, Need};
use crate::placement::matcher::Matcher;

/// Where an asset can be on its way: in some placed bundles, or in the bundle of a move.
struct Stop {
    /// The placed bundles, sorted.
    holders: Vec<u32>,
    /// Set for the bundle of a move.
    name: Option<BundleName>,
    /// The moves that take from here, in their order, each with the stop that it leads to.
    moves: Vec<(usize, u32)>,
}

pub(crate) fn apply(
    graph: &Graph,
    pulls: &Digraph,
    config: &Config,
    drafts: Vec<Draft>,
    notes: &mut Vec<String>,
) -> Result<Vec<Draft>, PlanError> {
    if config.moves.is_empty() {
        return Ok(drafts);
    }
    let stops = stops(config, &drafts, notes)?;
    let holders = Digraph::inverse(pulls.len(), drafts.iter().map(Draft::assets));
    let mut moving = Moving {
        pulls,
        drafts: &drafts,
        stops: &stops,
        holders: &holders,
        to: route(graph, config, &stops, &holders)?,
    };
    let users = Digraph::inverse(
        pulls.len(),
        (0..pulls.len() as u32).map(|user| pulls.successors(user).iter().copied()),
    );
    loop {
        let moved = moving.drafts();
        let mut stuck = moving.stuck(&moved, !config.builders.is_empty());
        if stuck.is_empty() {
            return Ok(draft::without_empty(moved));
        }
        // Whatever needs an asset that stays would be the next to close the cycle.
        while let Some(asset) = stuck.pop() {
            let Some(stop) = moving.to[asset as usize].take() else { continue };
            stuck.extend(
                users
                    .successors(asset)
                    .iter()
                    .filter(|&&user| moving.to[user as usize] == Some(stop)),
            );
        }
    }
}

fn stops(
    config: &Config,
    drafts: &[Draft],
    notes: &mut Vec<String>,
) -> Result<Vec<Stop>, PlanError> {
    let placed: HashMap<_, u32> =
        drafts.iter().map(|draft| composed(draft.name.as_str())).zip(0..).collect();
    let units = config
        .units
        .iter()
        .map(|unit| Matcher::new(&unit.bundles))
        .collect::<Result<Vec<_>, _>>()?;
    let terms = |holder: u32| {
        let Draft { name, origin, chunk, delivery, .. } = &drafts[holder as usize];
        let group = config.groups.iter().find(|group| Some(&group.name) == origin.group.as_ref());
        let output =
            group.map_or((None, None, None), |it| (it.builder.as_ref(), it.format, it.compression));
        (
            *chunk,
            *delivery,
            output,
            &origin.offer,
            units.iter().position(|unit| !unit.matches(name.as_str()).is_empty()),
        )
    };
    let (mut stops, mut by_holders, mut by_name) =
        (Vec::<Stop>::new(), HashMap::default(), HashMap::<String, u32>::default());
    let mut idle = Vec::new();
    for (position, Move { name, from, .. }) in config.moves.iter().enumerate() {
        let earlier =
            by_name.get(&*composed(from[0].as_str())).copied().filter(|_| from.len() == 1);
        let found: Result<Vec<u32>, _> = from
            .iter()
            .map(|name| placed.get(&composed(name.as_str())).copied().ok_or(name))
            .collect();
        let source = match (earlier, found) {
            (Some(stop), _) => stop,
            (None, Err(missing)) => {
                idle.push(format!(
                    "move {name:?} takes nothing, as there is no bundle {missing:?}"
                ));
                continue;
            }
            (None, Ok(holders))
                if holders.windows(2).any(|pair| terms(pair[0]) != terms(pair[1])) =>
            {
                idle.push(format!("move {name:?} takes nothing, as its bundles differ in chunk, delivery, unit, guard, variant or format"));
                continue;
            }
            (None, Ok(mut holders)) => {
                holders.sort_unstable();
                holders.dedup();
                *by_holders.entry(holders.clone()).or_insert_with(|| {
                    stops.push(Stop { holders, name: None, moves: Vec::new() });
                    stops.len() as u32 - 1
                })
            }
        };
        let holders = stops[source as usize].holders.clone();
        let target = Move::bundle_name(&drafts[holders[0] as usize].name, name)?;
        let stop =
            *by_name.entry(composed(target.as_str()).into_owned()).or_insert(stops.len() as u32);
        match stops.get(stop as usize) {
            Some(known) if known.holders != holders => return Err(PlanError::SameName(target)),
            Some(_) => {}
            None => stops.push(Stop { holders, name: Some(target), moves: Vec::new() }),
        }
        stops[source as usize].moves.push((position, stop));
    }
    notes.extend(idle.first().map(|first| match idle.len() - 1 {
        0 => first.clone(),
        others => format!("{first}; nor do {others} more"),
    }));
    Ok(stops)
}

/// For each asset, the stop of the last move that takes it.
fn route(
    graph: &Graph,
    config: &Config,
    stops: &[Stop],
    holders: &Digraph,
) -> Result<Vec<Option<u32>>, PlanError> {
    let patterns = config
        .moves
        .iter()
        .enumerate()
        .flat_map(|(position, it)| it.include.iter().map(move |glob| (position, glob)));
    let (owners, globs): (Vec<_>, Vec<_>) = patterns.unzip();
    let matcher = Matcher::new(globs)?;
    let starts: HashMap<&[u32], &Stop> = stops
        .iter()
        .filter(|stop| stop.name.is_none())
        .map(|stop| (&stop.holders[..], stop))
        .collect();
    let end = |index: u32| {
        let (mut stop, asset) =
            (*starts.get(holders.successors(index))?, &graph[AssetIndex(index)]);
        let matched: Vec<_> = matcher
            .matches(asset.path.as_str())
            .into_iter()
            .map(|pattern| owners[pattern])
            .collect();
        let takes = |position: usize| {
            let Move { include, types, min_size, .. } = &config.moves[position];
            (include.is_empty() || matched.contains(&position))
                && (types.is_empty() || types.contains(&asset.asset_type))
                && min_size.is_none_or(|min| asset.size() >= min.0)
        };
        let (mut end, mut next) = (None, 0);
        while let Some(&(position, to)) =
            stop.moves.iter().find(|(position, _)| *position >= next && takes(*position))
        {
            (stop, end, next) = (&stops[to as usize], Some(to), position + 1);
        }
        end
    };
    Ok((0..holders.len() as u32).map(end).collect())
}

struct Moving<'a> {
    pulls: &'a Digraph,
    drafts: &'a [Draft],
    stops: &'a [Stop],
    holders: &'a Digraph,
    /// By asset.
    to: Vec<Option<u32>>,
}

impl Moving<'_> {
    /// The position of the draft that gives `asset` to what lay in the placed bundle `home`.
    fn provider(&self, home: u32, asset: u32) -> u32 {
        let needs = &self.drafts[home as usize].needs;
        match self.to[asset as usize] {
            Some(stop) => self.drafts.len() as u32 + stop,
            None => needs
                .binary_search_by_key(&asset, |need| need.asset)
                .map_or(home, |at| needs[at].from),
        }
    }

    /// The placed bundles, then one for each stop. Some are left empty.
    fn drafts(&self) -> Vec<Draft> {
        let mut all = self.drafts.to_vec();
        all.iter_mut().for_each(|draft| {
            draft.contents.retain(|(asset, _)| self.to[*asset as usize].is_none())
        });
        all.extend(self.stops.iter().map(|Stop { holders, name, .. }| {
            let home = &self.drafts[holders[0] as usize];
            let origin = Origin {
                split_from: Some(home.name.clone()),
                moved_to: name.clone(),
                ..home.origin.clone()
            };
            let name = name.as_ref().unwrap_or(&home.name).clone();
            Draft { name, origin, contents: Vec::new(), needs: Vec::new(), ..*home }
        }));
        for (asset, stop) in (0..).zip(&self.to).filter_map(|(asset, stop)| Some((asset, (*stop)?)))
        {
            let holders = self.stops[stop as usize]
                .holders
                .iter()
                .map(|&holder| &self.drafts[holder as usize]);
            let reasons =
                holders.filter_map(|draft| Some(draft.contents[draft.position_of(asset)?].1));
            let reason = reasons
                .min()
                .filter(|reason| *reason != Reason::Duplicated)
                .unwrap_or(Reason::Shared);
            all[self.drafts.len() + stop as usize].contents.push((asset, reason));
        }
        let homes =
            (0..self.drafts.len() as u32).chain(self.stops.iter().map(|stop| stop.holders[0]));
        for ((own, home), draft) in (0..).zip(homes).zip(&mut all) {
            let needed = draft.assets().flat_map(|user| self.pulls.successors(user));
            let needs = needed.map(|&asset| Need { asset, from: self.provider(home, asset) });
            let mut needs: Vec<_> = needs.filter(|need| need.from != own).collect();
            needs.sort_unstable();
            needs.dedup();
            draft.needs = needs;
        }
        all
    }

    /// The assets that cannot go where `moved` has them.
    fn stuck(&self, moved: &[Draft], has_builders: bool) -> Vec<u32> {
        let (cycles, placed) = (draft::dependencies(moved).components(), self.drafts.len() as u32);
        let (mut on_placed, mut on_moved) = (Vec::new(), Vec::new());
        for ((own, draft), stop) in (placed..).zip(&moved[placed as usize..]).zip(self.stops) {
            // One bundle's copy would tie the others to that bundle, and an engine cannot refer to a copy at all.
            let shuns_copies = stop.holders.len() > 1 || has_builders;
            for user in draft.assets() {
                for &asset in self.pulls.successors(user) {
                    let from = self.provider(stop.holders[0], asset);
                    let is_cycle = from != own && cycles.of(from) == cycles.of(own);
                    let is_copy = shuns_copies
                        && from == stop.holders[0]
                        && self.holders.successors(asset).len() > 1;
                    match (is_cycle || is_copy, from < placed) {
                        (true, true) => on_placed.push(user),
                        (true, false) => on_moved.push(user),
                        (false, _) => {}
                    }
                }
            }
        }
        // Putting back the first kind often frees the second.
        if on_placed.is_empty() { on_moved } else { on_placed }
    }
}
