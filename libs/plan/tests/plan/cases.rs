//! Where assets land, case by case.

use bundlefarm_model::*;

use crate::project::{Project, bundle, bundle_each, group};

#[test]
fn an_asset_that_two_bundles_need_lands_in_one_shared_bundle() {
    let project = Project::new("A>B A>C E>F E>C", &bundle_each("A E"));
    assert_eq!(project.layout(), ["A: A B -> shared/C", "E: E F -> shared/C", "shared/C: C"]);
    let levels: Vec<_> = project.plan().bundles.iter().map(|bundle| bundle.level).collect();
    assert_eq!(levels, [1, 1, 0]);
}

#[test]
fn a_bundle_depends_only_on_what_its_own_assets_need() {
    let chains = "A>B1>C A>B2>C A>B3>C A>B4>C D>B3>G D>B4>G D>B5>G D>B6>G";
    let mut project = Project::new(chains, &bundle_each("A B1 B2 B3 B4 B5 B6 C D G"));
    assert!(project.layout().contains(&"D: D -> B3 B4 B5 B6".to_owned()));
    let before = project.actions();
    project.asset("B1").files[0].digest = Digest::of(b"edited");
    let after = project.actions();
    let changed: Vec<_> = after.keys().filter(|name| before[*name] != after[*name]).collect();
    assert_eq!(changed, ["B1"]);
}

#[test]
fn the_walk_stops_at_a_claimed_asset() {
    for sharing in ["extract", "duplicate"] {
        let groups = group("A", "*.prefab", "") + &group("B", "*.mat", "");
        let project =
            Project::new("p.prefab>m.mat>t.png", &format!("shared = '{sharing}'\n{groups}"));
        assert_eq!(project.layout(), ["A: p.prefab -> B", "B: m.mat t.png"]);
        assert_eq!(bundle(&project.plan(), "B").reasons, [Reason::Explicit, Reason::PulledIn]);
    }
}

#[test]
fn a_shared_bundle_in_a_cycle_with_one_group_bundle_joins_it() {
    let project = Project::new("a1>x b>x x>a2", &(group("a", "a1 a2", "") + &group("b", "b", "")));
    assert_eq!(project.layout(), ["a: a1 a2 x", "b: b -> a"]);
    assert_eq!(bundle(&project.plan(), "a").reasons[2], Reason::Merged);
}

#[test]
fn bundles_in_a_cycle_share_a_level_and_still_build() {
    let project = Project::new("top/0>a/1>b/2>a/3>c/4", &group("g", "**", "pack = 'by-folder'"));
    let levels: Vec<_> = project.plan().bundles.iter().map(|bundle| bundle.level).collect();
    assert_eq!(levels, [1, 1, 0, 2]);
    assert_eq!(project.actions().len(), 4);
}

#[test]
fn a_scripts_icon_does_not_ship() {
    let chains = "a/p.prefab>a/s.cs>a/icon.png";
    assert_eq!(Project::new(chains, "").layout(), ["a: a/p.prefab"]);
    assert_eq!(
        Project::new(chains, &group("g", "a/*.prefab a/*.cs", "")).layout(),
        ["g: a/p.prefab"]
    );
}

#[test]
fn by_default_a_cycle_goes_whole_to_the_folder_of_its_scene() {
    let project = Project::new("a/light>z/main.unity>a/light z/main.unity>b/t.png top b/u~b/v", "");
    assert_eq!(project.layout(), ["(root): top", "b: b/u b/v", "z: a/light b/t.png z/main.unity"]);
}

#[test]
fn a_folder_stands_for_its_contents_and_a_soft_edge_pulls_nothing() {
    let chains = "atlas>f.dir f.dir/a f.dir/deep/b f.dir/s.cs atlas~other";
    assert_eq!(
        Project::new(chains, &bundle_each("atlas")).layout(),
        ["atlas: atlas f.dir/a f.dir/deep/b"]
    );
}

#[test]
fn an_editor_tool_that_points_at_a_folder_or_an_entry_point_takes_neither_out() {
    let mut project = Project::new("tool.cs>f.dir f.dir/a tool.cs>s/main.unity", "");
    project.rules.settings.entry_points.push("s/main.unity".parse().unwrap());
    assert_eq!(project.layout(), ["f.dir: f.dir/a", "s: s/main.unity"]);
}

#[test]
fn each_packing_names_its_bundles() {
    let names = |pack: &str| {
        let config = group("g", "**", &format!("pack = '{pack}'; exclude = ['**/no.*']"));
        let plan = Project::new("a/1.png a/2.shader b/3.png a/no.clip", &config).plan();
        plan.bundles.iter().map(|bundle| bundle.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(names("together"), ["g"]);
    assert_eq!(names("separately"), ["g/a/1.png", "g/a/2.shader", "g/b/3.png"]);
    assert_eq!(names("by-folder"), ["g/a", "g/b"]);
    assert_eq!(names("by-type"), ["g/shader", "g/texture"]);
}

#[test]
fn the_highest_priority_wins_and_a_tie_names_both_groups() {
    let tied = group("one", "*", "") + &group("two", "a", "");
    assert!(
        Project::new("a b", &tied).error().starts_with(r#"groups "one" and "two" both claim a"#)
    );
    let settled = tied + &group("top", "a", "priority = 1");
    assert_eq!(Project::new("a b", &settled).layout(), ["one: b", "top: a"]);
}

#[test]
fn a_zip_holds_the_sources_and_no_sidecar() {
    let project = Project::new("a/x>a/y", "");
    assert_eq!(project.plan().bundles[0].file.as_str(), "a.zip");
    let actions = project.actions();
    let paths: Vec<_> = actions["a"].inputs().iter().map(|entry| entry.path.as_str()).collect();
    assert_eq!(paths, ["a/x", "a/y"]);
    let deflate = Recipe::Zip { method: ZipMethod::Deflate };
    assert!(matches!(&actions["a"], Action::Write(specs) if specs[0].recipe == deflate));
}

#[test]
fn a_chain_of_any_depth_plans() {
    let chain: Vec<_> = (0..100_000).map(|link| format!("d/{link}")).collect();
    let plan = Project::new(&chain.join(">"), "").plan();
    assert_eq!(plan.bundles[0].assets.len(), chain.len());
}
