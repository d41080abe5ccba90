//! Parents, labels, variants and guards.

use bundlefarm_model::*;
use bundlefarm_plan::BuilderWork;

use crate::project::{Project, bundle, group};

fn guarded(name: &str, guard: &str) -> String {
    group(name, name, &format!("delivery = 'on-demand';guard = '{guard}'"))
}

#[test]
fn a_parent_is_a_dependency_that_reaches_no_key() {
    for maker in ["format = 'zip'", "builder = 'b'"] {
        let project = |more: &str| {
            let groups = group("common", "common", maker)
                + &group("empty", "nothing", "parent = 'common'")
                + &group("forest", "forest", &format!("{maker};{more}"));
            Project::new("common forest", &(groups + "[builder.b]"))
        };
        let keys = |project: &Project| {
            let work = BuilderWork::new(&project.graph(), &project.rules, &project.plan());
            (project.actions(), work.unwrap().actions)
        };
        let (child, plan) = (project("parent = 'empty'"), project("parent = 'empty'").plan());
        let forest = bundle(&plan, "forest");
        assert_eq!((forest.needs(), forest.level), (vec![plan.find("common").unwrap()], 1));
        assert_eq!(keys(&child), keys(&project("")));
    }
}

#[test]
fn an_accent_names_one_bundle_however_it_is_typed() {
    let groups = group("caf\u{e9}", "a", "") + &group("b", "b", "parent = 'cafe\u{301}'");
    let typed = groups.replacen("caf\u{e9}", "cafe\u{301}", 1);
    let moved = format!("{typed}[[move]]\nname = 'm'\nfrom = ['cafe\u{301}']\ninclude = ['a/2']");
    assert_eq!(Project::new("a b", &typed).plan(), Project::new("a b", &groups).plan());
    assert!(Project::new("a/1 a/2 b", &moved).plan().find("caf\u{e9}#m").is_some());
    assert!(NamePattern::new("cafe\u{301}*").unwrap().matcher()("caf\u{e9}s"));
}

#[test]
fn variants_on_one_axis_share_sources_and_others_depend_on_the_fallback() {
    let groups = group("hd", "art", "variant = 'quality=hd'")
        + &group("sd", "art", "variant = 'quality=sd';fallback = true")
        + &group("level", "level", "");
    let layout = Project::new("level>art/rock", &groups).layout();
    assert_eq!(layout, ["hd: art/rock", "level: level -> sd", "sd: art/rock"]);
    let project = Project::new("art/rock", &groups);
    let findings = bundlefarm_plan::lint(&project.graph(), &project.rules, &project.plan());
    assert!(findings.unwrap().iter().all(|finding| finding.code != LintCode::DuplicateBytes));
    let other_axis = groups + &group("en", "art", "variant = 'language=en';fallback = true");
    assert!(Project::new("art/rock", &other_axis).error().contains("both claim art/rock"));
}

#[test]
fn a_group_gives_labels_and_addresses_to_what_it_claims() {
    let config = group("fr", "voice/fr", "address_root = 'Voice/FR';labels = ['voice']");
    let plan = Project::new("voice/fr/act1/hello>codec", &config).plan();
    let (asset, labels) = ("voice/fr/act1/hello".parse().unwrap(), vec!["voice".into()]);
    assert_eq!(
        plan.bundles[0].addresses,
        [Address { asset, address: "act1/hello".into(), labels }]
    );
    let outside = Project::new("voice/french", &group("fr", "voice", "address_root = 'voice/fr'"));
    assert!(outside.error().contains("outside its `address_root`"));
}

#[test]
fn no_shared_bundle_carries_a_guarded_asset_into_the_open() {
    let groups =
        guarded("a1", "a") + &guarded("a2", "a") + &guarded("b", "b") + &group("open", "open", "");
    let project = Project::new("a1>x a2>x a1>y b>y a1>z open>z", &groups);
    let expected = [
        "a1: a1 y -> shared/x shared/z",
        "a2: a2 -> shared/x",
        "b: b y",
        "open: open -> shared/z",
        "shared/x: x",
        "shared/z: z",
    ];
    assert_eq!(project.layout(), expected);
    let plan = project.plan();
    let guard = |name| bundle(&plan, name).origin.offer.guard.as_ref().map(Guard::as_str);
    assert_eq!([guard("shared/x"), guard("shared/z")], [Some("a"), None]);
}

#[test]
fn an_open_bundle_may_not_need_a_guarded_one() {
    for (chains, more) in [("open>dlc", ""), ("open dlc", "parent = 'dlc'")] {
        let error =
            Project::new(chains, &(guarded("dlc", "a") + &group("open", "open", more))).error();
        assert!(error.contains("\"open\" is open to all players, but needs \"dlc\""), "{error}");
    }
}
