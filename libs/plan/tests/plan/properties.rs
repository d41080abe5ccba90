//! What holds for any graph and any rules, checked against plain slow walks.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::*;
use bundlefarm_plan::{AuditSubject, audit, bundle_size, why};
use rand::prelude::*;

use crate::moves::a_move;
use crate::project::{Project, group};

const SEEDS: std::ops::Range<u64> = 0..300;

fn random_project(seed: u64) -> Project {
    let mut rng = SmallRng::seed_from_u64(seed);
    let extensions = ["png", "png", "mat", "mat", "prefab", "prefab", "unity", "cs"];
    let paths: Vec<_> = (0..rng.random_range(2..50))
        .map(|n| format!("f{}/{n}.{}", n % 5, extensions.choose(&mut rng).unwrap()))
        .collect();
    let mut chains = paths.clone();
    for _ in 0..rng.random_range(0..paths.len() * 2) {
        let mut ends = [(); 2].map(|()| rng.random_range(0..paths.len()));
        if rng.random_bool(0.85) {
            ends.sort_unstable();
        }
        let sign = if rng.random_bool(0.9) { '>' } else { '~' };
        chains.push(format!("{}{sign}{}", paths[ends[0]], paths[ends[1]]));
    }
    let mut config = String::new();
    for key in ["shared = 'duplicate'\n", "min_shared_size = 200\n", "max_size = 300\n"] {
        config += if rng.random_bool(0.25) { key } else { "" };
    }
    for n in 0..rng.random_range(0..6) {
        let include = format!("f{}/*.{}", rng.random_range(0..5), ["*", "prefab", "unity"][n % 3]);
        let pack = ["together", "separately", "by-folder", "by-type"].choose(&mut rng).unwrap();
        let delivery = ["install", "background", "on-demand"].choose(&mut rng).unwrap();
        let chunk = ["0", "1", "2", "'auto'"].choose(&mut rng).unwrap();
        let mut more = format!("pack='{pack}';priority={n};delivery='{delivery}';chunk={chunk}");
        if n > 0 && rng.random_bool(0.3) {
            more += &format!(";parent = 'g{}'", rng.random_range(0..n));
        }
        config += &group(&format!("g{n}"), &include, &more);
    }
    Project::new(&chains.join(" "), &config)
}

fn for_each_seed(check: impl Fn(u64, &Project, &Graph, &Plan)) {
    for seed in SEEDS {
        let project = random_project(seed);
        check(seed, &project, &project.graph(), &project.plan());
    }
}

/// Everything reached from `starts`, and those themselves.
fn closure<T: Ord + Copy>(starts: &[T], next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut reached, mut stack) = (BTreeSet::new(), starts.to_vec());
    while let Some(node) = stack.pop() {
        if reached.insert(node) {
            stack.extend(next(node));
        }
    }
    reached
}

fn needs(graph: &Graph, asset: AssetIndex) -> Vec<AssetIndex> {
    let hard = graph.edges_from(asset).iter().filter(|edge| edge.kind == EdgeKind::Hard);
    hard.map(|edge| edge.to).filter(|&to| graph[to].ships).collect()
}

fn below(plan: &Plan, bundle: BundleIndex) -> BTreeSet<BundleIndex> {
    closure(&plan[bundle].dependencies, |other| plan[other].dependencies.clone())
}

fn explicit(bundle: &PlannedBundle) -> Vec<AssetIndex> {
    let assets = bundle.assets.iter().copied();
    assets.filter(|&asset| bundle.reason_for(asset) == Some(Reason::Explicit)).collect()
}

#[test]
fn every_need_is_met_and_every_dependency_is_needed() {
    for_each_seed(|seed, _, graph, plan| {
        for bundle in &plan.bundles {
            let needed = bundle.assets.iter().flat_map(|&asset| needs(graph, asset));
            let outside: Vec<_> = needed.filter(|to| !bundle.assets.contains(to)).collect();
            let holds = |other: &BundleIndex, asset| plan[*other].assets.contains(asset);
            let providers = &bundle.dependencies;
            assert!(outside.iter().all(|to| providers.iter().any(|b| holds(b, to))), "{seed}");
            assert!(providers.iter().all(|b| outside.iter().any(|to| holds(b, to))), "{seed}");
            assert!(bundle.assets.is_sorted_by(|a, b| a < b), "{seed}");
        }
        let claimed: Vec<_> = plan.bundles.iter().flat_map(explicit).collect();
        let shipped: BTreeSet<_> = plan.bundles.iter().flat_map(|one| one.assets.clone()).collect();
        assert_eq!(shipped, closure(&claimed, |asset| needs(graph, asset)), "{seed}");
    });
}

#[test]
fn with_extract_no_asset_ships_twice() {
    for_each_seed(|seed, project, _, plan| {
        let config = &project.rules.config;
        if config.shared.is_none() && config.min_shared_size.is_none() {
            let mut assets = plan.bundles.iter().flat_map(|bundle| &bundle.assets);
            let mut seen = BTreeSet::new();
            assert!(assets.all(|asset| seen.insert(asset)), "{seed}");
        }
    });
}

#[test]
fn the_order_of_assets_references_and_groups_does_not_matter() {
    for_each_seed(|seed, project, _, plan| {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut assets: Vec<_> = project.assets.values().cloned().collect();
        assets.shuffle(&mut rng);
        assets.iter_mut().for_each(|asset| asset.references.shuffle(&mut rng));
        let mut rules = project.rules.clone();
        rules.config.groups.shuffle(&mut rng);
        let shuffled = bundlefarm_plan::plan(&Graph::resolve(assets).unwrap(), &rules);
        assert_eq!(&shuffled.unwrap(), plan, "{seed}");
    });
}

#[test]
fn every_cycle_has_two_claimed_bundles_and_one_level() {
    for_each_seed(|seed, project, _, plan| {
        // A split can leave a smaller cycle inside one that had two.
        let fewest = if project.rules.config.max_size.is_some() { 1 } else { 2 };
        let reach: Vec<_> = plan.iter().map(|(index, _)| below(plan, index)).collect();
        let mut linked = plan.clone();
        linked.bundles.iter_mut().for_each(|bundle| bundle.dependencies = bundle.needs());
        let needs: Vec<_> = plan.iter().map(|(index, _)| below(&linked, index)).collect();
        for (index, bundle) in plan.iter() {
            let cycle: Vec<BundleIndex> = reach[index.get()]
                .iter()
                .copied()
                .filter(|other| reach[other.get()].contains(&index))
                .collect();
            let lower: Vec<BundleIndex> = needs[index.get()]
                .iter()
                .copied()
                .filter(|other| !needs[other.get()].contains(&index))
                .collect();
            let claimed = cycle.iter().map(|&at| &plan[at]).filter(|one| one.origin.rule.is_some());
            let claimed: BTreeSet<_> = claimed.map(PlannedBundle::whole_name).collect();
            assert!(
                cycle.is_empty() || (claimed.len() >= fewest && plan.source != RuleSource::Default),
                "{seed}"
            );
            assert_eq!(
                bundle.level,
                lower.iter().map(|&at| plan[at].level + 1).max().unwrap_or(0),
                "{seed}"
            );
        }
    });
}

#[test]
fn shared_bundles_alone_form_no_cycle_and_are_never_late() {
    for_each_seed(|seed, _, _, plan| {
        let shared_needs = |bundle: BundleIndex| -> Vec<_> {
            let needed = plan[bundle].dependencies.iter().copied();
            needed.filter(|&other| plan[other].origin.rule.is_none()).collect()
        };
        for (index, bundle) in plan.iter() {
            let shared = closure(&shared_needs(index), shared_needs);
            assert!(!shared.contains(&index), "{seed}");
            assert!(shared.iter().all(|&other| plan[other].delivery <= bundle.delivery), "{seed}");
        }
    });
}

#[test]
fn only_a_file_or_a_cycle_exceeds_the_maximum_size() {
    for_each_seed(|seed, project, graph, plan| {
        let max = project.rules.config.max_size.unwrap_or(Size(u64::MAX));
        for bundle in plan.bundles.iter().filter(|bundle| bundle_size(graph, bundle) > max) {
            for &asset in &bundle.assets {
                let reached = closure(&[asset], |asset| needs(graph, asset));
                assert!(bundle.assets.iter().all(|other| reached.contains(other)), "{seed}");
            }
        }
    });
}

#[test]
fn every_placement_has_a_chain_of_real_references() {
    for_each_seed(|seed, _, graph, plan| {
        for (asset, _) in graph.iter().step_by(3) {
            let why = why(graph, plan, asset, usize::MAX);
            assert_eq!(why.bundles.is_empty(), why.left_out.is_some(), "{seed}");
            assert!(why.bundles.iter().all(|placement| !placement.chains.is_empty()), "{seed}");
            for chain in why.bundles.iter().flat_map(|placement| &placement.chains) {
                let links: Vec<_> =
                    chain.assets.iter().filter_map(|p| graph.find(p.as_str())).collect();
                let start = &plan[plan.find(chain.bundle.as_str()).unwrap()];
                assert!(explicit(start).contains(&links[0]) && links.ends_with(&[asset]), "{seed}");
                assert!(links.windows(2).all(|pair| needs(graph, pair[0]).contains(&pair[1])));
            }
        }
    });
}

#[test]
fn moves_ship_the_same_and_add_no_cycle_no_copy_and_no_load() {
    let mut moved_any = 0;
    for seed in SEEDS {
        let (mut project, mut rng) = (random_project(seed), SmallRng::seed_from_u64(seed));
        project.rules.config.max_size = None;
        let (graph, before) = (project.graph(), project.plan());
        let shipped = Vec::from_iter(before.bundles.iter().flat_map(|bundle| &bundle.assets));
        for (number, asset) in shipped.choose_multiple(&mut rng, 4).enumerate() {
            let holders = before.bundles.iter().filter(|bundle| bundle.assets.contains(asset));
            let from = Vec::from_iter(holders.map(|bundle| bundle.name.as_str())).join(" ");
            let table = a_move(
                &format!("m{number}"),
                &from,
                &format!("types = ['{}']", graph[**asset].asset_type),
            );
            project.rules.config.moves.extend(Config::parse(&table).unwrap().moves);
        }
        let after = project.plan();
        moved_any += usize::from(after.bundles.len() > before.bundles.len());

        let terms = |plan: &Plan| {
            let terms = |it: &PlannedBundle| {
                Vec::from_iter(it.assets.iter().map(|&a| (a, it.chunk, it.delivery)))
            };
            BTreeSet::from_iter(plan.bundles.iter().flat_map(terms))
        };
        assert_eq!(terms(&before), terms(&after), "{seed}");
        let copies = |plan: &Plan| plan.bundles.iter().map(|it| it.assets.len()).sum::<usize>();
        assert!(copies(&after) <= copies(&before), "{seed}");
        let loaded = |plan: &Plan, bundle: BundleIndex| {
            let bundles = below(plan, bundle).into_iter().chain([bundle]);
            BTreeSet::from_iter(bundles.flat_map(|it| plan[it].assets.clone()))
        };
        for (index, bundle) in after.iter() {
            let old = before.find(bundle.whole_name().as_str()).unwrap();
            let is_in_cycle = below(&after, index).contains(&index);
            assert!(
                !is_in_cycle
                    || (bundle.origin.moved_to.is_none() && below(&before, old).contains(&old)),
                "{seed}"
            );
            let has = loaded(&after, index);
            assert!(has.is_subset(&loaded(&before, old)), "{seed}");
            assert!(
                bundle.assets.iter().flat_map(|&it| needs(&graph, it)).all(|it| has.contains(&it)),
                "{seed}"
            );
        }
    }
    assert!(moved_any > 150, "{moved_any}");
}

/// More bundles and assets than one block of the sweep holds.
#[test]
fn user_sets_and_inclusive_sizes_are_exact_with_many_bundles() {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut chains = Vec::new();
    for root in 0..1300 {
        chains.push(format!("r/{root}>hub/{}", rng.random_range(0..900)));
    }
    for hub in 0..700 {
        chains.push(format!("hub/{hub}>hub/{}", rng.random_range(hub..1000)));
    }
    let project = Project::new(&chains.join(" "), &group("g", "r", "pack = 'separately'"));
    let (graph, plan) = (project.graph(), project.plan());
    let reach = |asset| closure(&[asset], |asset| needs(&graph, asset));

    let mut users = BTreeMap::<_, Vec<_>>::new();
    for root in graph.inside("r") {
        reach(root).into_iter().for_each(|asset| users.entry(asset).or_default().push(root));
    }
    let mut expected = BTreeMap::<_, Vec<_>>::new();
    users.into_iter().for_each(|(asset, users)| expected.entry(users).or_default().push(asset));
    let planned: BTreeSet<_> = plan.bundles.iter().map(|bundle| bundle.assets.clone()).collect();
    assert_eq!(planned, expected.into_values().collect());

    for (row, (asset, _)) in audit(&graph, &plan, AuditSubject::Assets).iter().zip(graph.iter()) {
        assert_eq!(row.inclusive_size, 100 * reach(asset).len() as u64, "{}", row.name);
    }
}
