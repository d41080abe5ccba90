//! `why`, the audit, comparisons, diagrams and the starter configuration.

use bundlefarm_model::*;
use bundlefarm_plan::*;

use crate::project::{Project, bundle_each, group};

fn explain(project: &Project, asset: &str) -> Vec<String> {
    let graph = project.graph();
    let why = why(&graph, &project.plan(), find_asset(&graph, asset).unwrap(), usize::MAX);
    let lines = why.bundles.iter().flat_map(|placement| {
        placement.chains.iter().map(|chain| {
            let links: Vec<_> = chain.assets.iter().map(AssetPath::as_str).collect();
            format!("{} {} {}: {}", placement.bundle, placement.reason, chain.rule, links.join(">"))
        })
    });
    lines.chain(why.left_out.clone()).collect()
}

#[test]
fn why_gives_the_rule_and_the_shortest_chain() {
    let mut project =
        Project::new("a>l1>l2>x a>m>x b>x a~soft dead>end a>s.cs", &bundle_each("a b"));
    assert_eq!(explain(&project, "a"), [r#"a explicit group "a": a"#]);
    assert_eq!(explain(&project, "l2"), [r#"a pulled-in group "a": a>l1>l2"#]);
    let shared = [r#"shared/x shared group "b": b>x"#, r#"shared/x shared group "a": a>m>x"#];
    assert_eq!(explain(&project, "x"), shared);
    assert!(explain(&project, "soft")[0].contains("the reference from a is soft"));
    assert!(explain(&project, "end")[0].contains("such as dead, is in no bundle"));
    assert!(explain(&project, "s.cs")[0].contains("code"));
    project.rules.config.shared = Some(Sharing::Duplicate);
    let copies = [r#"a duplicated group "a": a>m>x"#, r#"b duplicated group "b": b>x"#];
    assert_eq!(explain(&project, "x"), copies);
}

#[test]
fn an_asset_is_found_as_people_type_it() {
    let graph = Project::new("Art/Hero.png Art/a/t.png Art/b/t.png", "").graph();
    for text in [".\\Art\\Hero.png", "art/hero.PNG", "hero.png", "Art/Hero.png.meta"] {
        assert_eq!(find_asset(&graph, text).ok(), graph.find("Art/Hero.png"), "{text}");
    }
    assert!(matches!(find_asset(&graph, "t.png"), Err(UnknownAsset::Several { count: 2, .. })));
    assert!(matches!(find_asset(&graph, "ero.png"), Err(UnknownAsset::None { .. })));
    assert_eq!(find_asset(&graph, "art/hero").ok(), graph.find("Art/Hero.png"));
    let hint = bundlefarm_model::Hint::hint(&find_asset(&graph, "Heor.png").unwrap_err());
    assert_eq!(hint.unwrap(), "the nearest is Art/Hero.png");
}

#[test]
fn the_audit_counts_each_needed_asset_once() {
    let config =
        format!("shared = 'duplicate'\n{}{}", bundle_each("a b"), group("c", "c", "chunk = 5"));
    let project = Project::new("a>x>z a>y>z b>z c>a c>b", &config);
    let rows = |subject| {
        let mut rows = audit(&project.graph(), &project.plan(), subject);
        sort_audit(&mut rows, AuditColumn::Inclusive);
        let line = |r: &AuditRow| {
            format!("{} {} {} {} {}", r.name, r.size, r.inclusive_size, r.users, r.duplicate_bytes)
        };
        rows.iter().map(line).collect::<Vec<_>>()
    };
    let assets = rows(AuditSubject::Assets);
    assert_eq!(
        [&assets[0], &assets[1], &assets[5]],
        ["c 100 600 0 0", "a 100 400 1 0", "z 100 100 3 100"]
    );
    assert_eq!(
        rows(AuditSubject::Bundles),
        ["c 100 700 0 0", "a 400 400 1 100", "b 200 200 1 100"]
    );
    assert_eq!(rows(AuditSubject::Chunks), ["5 100 700 0 0", "0 600 600 1 200"]);
}

#[test]
fn names_stay_text_in_csv_and_diagrams() {
    let project = Project::new("=f/\"a\"<b>t other/c>t", "");
    let (graph, plan) = (project.graph(), project.plan());
    let mut csv = Vec::new();
    write_audit_csv(&audit(&graph, &plan, AuditSubject::Assets), &mut csv).unwrap();
    let first_row = String::from_utf8(csv).unwrap().lines().nth(1).unwrap().to_owned();
    assert_eq!(first_row, r#""'=f/""a""<b",other,100,200,0,0,install,0,'=f"#);

    let draw =
        |notation, assets| Diagram { graph: &graph, plan: &plan, notation, assets }.to_string();
    assert!(draw(Notation::Dot, true).contains(r#"b0a0 [label="=f/\"a\"<b"]"#));
    assert!(draw(Notation::Dot, true).contains("b0a0 -> b2a2\n"));
    assert!(draw(Notation::Mermaid, true).contains(r#"b0a0["=f/#34;a#34;#60;b"]"#));
    assert!(draw(Notation::Mermaid, false).ends_with("  b0 --> b2\n  b1 --> b2\n"));
}

fn step(before: &Project, after: &Project) -> Comparison {
    let (old, new) = ((before.graph(), before.plan()), (after.graph(), after.plan()));
    compare((&old.0, &before.rules, &old.1), (&new.0, &after.rules, &new.1)).unwrap()
}

#[test]
fn a_comparison_tells_new_bytes_from_moved_ones() {
    let config = bundle_each("a c") + &group("b", "b", "delivery = 'on-demand'");
    let before = Project::new("a>x b c", &config);
    assert_eq!(step(&before, &before).unchanged, 3);

    let result = step(&before, &Project::new("a>x b>x b>new c", &config));
    let changes: Vec<_> =
        result.bundles.iter().map(|one| format!("{} {}", one.change, one.name)).collect();
    assert_eq!(changes, ["changed a", "changed b", "added shared/x"]);
    let moves: Vec<_> =
        result.moves.iter().map(|m| format!("{} {:?} {:?}", m.asset, m.from, m.to)).collect();
    assert_eq!(moves, [r#"new [] ["b"]"#, r#"x ["a"] ["shared/x"]"#]);
    assert_eq!(
        (result.download_bytes, result.install_download_bytes, result.new_bytes),
        (400, 200, 100)
    );
}

#[test]
fn another_compression_costs_everything_and_another_delivery_only_the_install() {
    let before =
        Project::new("a b", &(bundle_each("a") + &group("b", "b", "delivery = 'on-demand'")));
    let mut after = Project::new("a b", &bundle_each("a b"));
    let result = step(&before, &after);
    assert_eq!((result.download_bytes, result.install_download_bytes), (0, 100));
    assert_eq!(result.bundles[0].change, Change::Reassigned);
    after.rules.config.compression = Some(Compression::Zstd);
    assert_eq!(step(&before, &after).download_bytes, 200);
}

#[test]
fn the_starter_changes_nothing_and_its_examples_work() {
    let mut project = Project::new("[v2]/a.unity>p/b.prefab>t/c.png", "");
    let name = "my \"game\"".parse().unwrap();
    let text = starter_config(&name, Engine::Unity, &project.graph(), &[], &project.plan());
    let before = project.layout();
    project.rules.config = Config::parse(&text).unwrap();
    assert_eq!((project.layout(), project.rules.config.name.clone()), (before, Some(name)));

    let uncommented = text.lines().map(|line| match line.strip_prefix("# ") {
        Some(setting) if setting.contains(" = ") || setting.starts_with('[') => setting,
        _ => line,
    });
    project.rules.config = Config::parse(&uncommented.collect::<Vec<_>>().join("\n")).unwrap();
    let scenes = "scenes/[v2]/a.unity: [v2]/a.unity -> prefabs/p/b.prefab";
    assert_eq!(project.layout(), ["prefabs/p/b.prefab: p/b.prefab t/c.png", scenes]);
}

#[test]
fn an_asset_belongs_to_the_one_named_asset_that_needs_it() {
    let owners_in = |name: &str, project: Project| {
        let (graph, plan) = (project.graph(), project.plan());
        let at = plan.find(name).unwrap();
        let line = |(&asset, owner): (&AssetIndex, &Owner)| match *owner {
            Owner::One(owner) => format!("{}:{}", graph[asset].path, graph[owner].path),
            Owner::Several => format!("{}:several", graph[asset].path),
        };
        let lines = plan[at]
            .assets
            .iter()
            .zip(&owners(&graph, &plan)[at.get()])
            .map(line)
            .collect::<Vec<_>>();
        lines.join(" ")
    };
    let named = Project::new("a>x>y>x a>s>t b>s a>b>z", &group("both", "a b", ""));
    assert_eq!(owners_in("both", named), "a:a b:b s:several t:several x:a y:a z:b");
    let cycle = Project::new("a>x>y>x b>x y>c", &bundle_each("a b"));
    assert_eq!(owners_in("shared/c", cycle), "c:x x:x y:x");
}

#[test]
fn only_the_shortest_chains_are_spelled_out_and_the_rest_are_counted() {
    let project = Project::new("c>x>y>z b>y a>x", &crate::project::bundle_each("a b c"));
    let graph = project.graph();
    let found = why(&graph, &project.plan(), graph.find("z").unwrap(), 2).bundles.remove(0);
    let starts = Vec::from_iter(found.chains.iter().map(|chain| chain.assets[0].as_str()));
    assert_eq!((starts, found.omitted_chains), (vec!["b", "a"], 1));
}
