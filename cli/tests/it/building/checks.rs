//! `check` on a pull request: one verdict, its reports, and the baselines that it is measured from.

use serde_json::{Value, json};

use super::gates::{failed_cases, read};
use crate::support::*;

const FILES: &str = "--junit j.xml --summary s.md --sarif l.sarif --code-quality q.json";

fn dangle(sandbox: &Sandbox, prefab: &str, guid: &str) {
    let file = format!("game/Assets/{prefab}.prefab");
    let reference = format!("  - {{fileID: 1, guid: {}, type: 3}}\n", guid.repeat(32));
    sandbox.write(&file, read(sandbox, &file) + &reference);
}

#[test]
fn only_new_findings_and_broken_budgets_fail_a_check() {
    let sandbox = Sandbox::with_database();
    linked_prefabs(&sandbox.path("game"), &[("old", &[]), ("new one", &[])]);
    dangle(&sandbox, "old", "e");
    sandbox.line("check game --branch main --deny-warnings").exits(1);
    let check = |exit| {
        let options = "--branch topic --baseline main --deny-warnings --github-annotations";
        sandbox.line(&format!("check game {options} {FILES}")).exits(exit)
    };
    check(0);
    assert_eq!(failed_cases(&read(&sandbox, "j.xml")), [""; 0]);

    let before = read(&sandbox, "game/Assets/new one.prefab");
    dangle(&sandbox, "new one", "f");
    let annotations = check(1).stderr;
    assert!(
        annotations.contains("::warning file=game/Assets/new one.prefab,title=missing-reference::")
    );
    assert!(!annotations.contains("old.prefab"), "{annotations}");
    assert_eq!(
        failed_cases(&read(&sandbox, "j.xml")),
        ["(lint) missing-reference Assets/new one.prefab"]
    );
    let sarif: Value = serde_json::from_str(&read(&sandbox, "l.sarif")).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let place = |it: &Value| {
        json!([
            it["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            it["baselineState"]
        ])
    };
    assert_eq!(
        Value::from_iter(results.filter(|it| it["ruleId"] == "missing-reference").map(place)),
        json!([["game/Assets/new%20one.prefab", "new"], ["game/Assets/old.prefab", "unchanged"]])
    );
    assert!(read(&sandbox, "s.md").contains("1 new warning; 1 more that the baseline has too"));

    sandbox.write("game/Assets/new one.prefab", before);
    dangle(&sandbox, "old", "d");
    check(1);
}

#[test]
fn a_change_over_a_size_budget_fails_its_check() {
    let sandbox = Sandbox::with_database();
    sandbox.write("game/bundlefarm.toml", "[[group]]\nname = 'ui'\ninclude = ['ui/**']\n[[lint.budget]]\nbundles = ['ui']\nmax_size = '10KiB'\n");
    sandbox.write("game/ui/menu.bin", noise(1, 5000));
    sandbox.line("check game --branch main").exits(0);
    sandbox.write("game/ui/menu.bin", noise(1, 30_000));
    sandbox.line(&format!("check game --baseline main {FILES}")).exits(1);
    assert_eq!(failed_cases(&read(&sandbox, "j.xml")), ["(lint) over-budget ui"]);
}

#[test]
fn the_summary_leads_with_what_is_largest_and_either_limit_applies() {
    let cluster = Cluster::new();
    let _worker = cluster.worker("one");
    cluster.write("game/world/land.bin", noise(1, 200_000));
    cluster.write("game/world/a.txt", "1");
    cluster.write("game/world/z.bin", noise(2, 900));
    cluster.write("game/gone/old.txt", "old");
    cluster.line("build game --branch main --revision 3f9a2c1d").exits(0);
    std::fs::remove_dir_all(cluster.path("game/gone")).unwrap();
    cluster.write("game/fresh/new.txt", "new");
    cluster.write("game/world/a.txt", "22");
    cluster.write("game/world/z.bin", noise(3, 1000));
    let check = |limit: &str, exit| {
        cluster.line_json(&format!("check game --baseline main {limit} {FILES}"), exit)["patch"]
            .take()
    };

    let patch = check("--max-delta-size 10KiB", 0);
    let (whole, delta) = (patch["size"].as_u64().unwrap(), patch["delta_size"].as_u64().unwrap());
    assert!(whole > 200_000 && (1000..3000).contains(&delta), "{patch}");
    let summary = read(&cluster, "s.md");
    let link = format!("(<{}/builds/2/compare?baseline=1>)", cluster.url);
    let parts = [
        "build 1 (main, 3f9a2c1d)",
        "with deltas",
        "in all, from",
        "| fresh |",
        "| gone |",
        "| world |",
        "z.bin was edited; world/a.txt",
        &link,
    ];
    let places =
        parts.map(|part| summary.find(part).unwrap_or_else(|| panic!("no {part} in {summary}")));
    assert!(places.is_sorted(), "{summary}");
    check("--max-patch-size 10KiB", 1);
    check("--max-patch-size 1MiB --max-delta-size 500", 1);
    cluster.line("keygen key").exits(0);
    cluster.line("publish 4 --channel live --to site --key key").fails(1, &["with deltas"]);
}

#[test]
fn every_way_to_fail_is_in_the_reports() {
    let guarded = Cluster::guarded(&[]);
    let sandbox = Sandbox::with_database();
    let fails = |options: &str, exit, cause: &str| {
        sandbox.line(&format!("check {options} {FILES}")).exits(exit);
        assert_eq!(failed_cases(&read(&sandbox, "j.xml"))[0], "(build)");
        for file in ["j.xml", "s.md", "l.sarif", "q.json"] {
            assert!(
                read(&sandbox, file).contains(cause),
                "{cause} is not in {}",
                read(&sandbox, file)
            );
        }
    };
    sandbox.write("game/a/file", "x");
    fails("gmae", 2, "gmae");
    fails(&format!("game --server http://127.0.0.1:{}", free_port()), 4, "cannot reach the farm");
    fails(&format!("game --server {}", guarded.url), 2, "BUNDLEFARM_TOKEN");
    sandbox.write(
        "game/a/file",
        format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
            "a".repeat(64)
        ),
    );
    fails("game", 2, "Git LFS pointer");
    sandbox.write(
        "game/bundlefarm.toml",
        "<<<<<<< HEAD\nname = 'a'\n=======\nname = 'b'\n>>>>>>> main\n",
    );
    fails("game", 2, "bundlefarm.toml");
    for command in ["import nowhere --project game", "status 99 --wait", "build game"] {
        sandbox.write("s.md", "an earlier run's");
        sandbox.line(&format!("{command} --summary s.md")).exits(2);
        assert!(read(&sandbox, "s.md").starts_with("## Bundlefarm: failed"), "{command}");
    }
}

#[test]
fn a_baseline_is_a_channel_a_version_a_merge_base_or_a_fallback() {
    let mut sandbox = Sandbox::with_database();
    let git = |sandbox: &Sandbox, line: &str| {
        let arguments = Vec::from_iter(
            "-C game -c user.name=t -c user.email=t@example.com".split(' ').chain(line.split(' ')),
        );
        Running::start(&mut sandbox.command_of("git", &arguments))
            .finish()
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    };
    let commit = |sandbox: &Sandbox, file: &str| {
        sandbox.write(&format!("game/{file}"), file);
        git(sandbox, "add .");
        git(sandbox, "commit -m change");
        git(sandbox, "rev-parse HEAD")
    };
    sandbox.write("game/a/first", "1");
    git(&sandbox, "init -b main");
    let first = commit(&sandbox, "a/second");
    let limit = "--max-patch-size 1MB";
    sandbox.line_json(
        &format!(
            "build game --branch main --revision {} --baseline main,none {limit}",
            &first[..9]
        ),
        0,
    );
    sandbox.line("keygen key").exits(0);
    sandbox.line("publish main --channel live --version 1.4.0 --to site --key key").exits(0);
    commit(&sandbox, "a/never built");
    git(&sandbox, "branch topic");
    let later = commit(&sandbox, "b/on main");
    sandbox.line_json(&format!("build game --branch main --revision {later}"), 0);
    git(&sandbox, "checkout topic");
    let own = commit(&sandbox, "c/on topic");

    sandbox.set("GITHUB_SHA", &own);
    sandbox.set("GITHUB_REF", "refs/pull/7/merge");
    let build = |baseline: &str| {
        sandbox.line_json(&format!("build game --no-deltas {limit} --baseline={baseline}"), 0)
    };
    assert_eq!(
        json!([build("main")["revision"], build("main")["branch"]]),
        json!([own, "refs/pull/7/merge"])
    );
    for (baseline, id) in [
        ("main", json!("2")),
        ("merge-base:main", json!("1")),
        ("channel:live", json!("1")),
        ("1.4.0", json!("1")),
        ("release/2 --baseline merge-base:gone --baseline main", json!("2")),
        ("branch:,channel:beta,none", Value::Null),
        ("", Value::Null),
    ] {
        assert_eq!(build(baseline)["patch"]["baseline"], id, "{baseline}");
    }
    for (name, id) in
        [("main", "2"), ("channel:live", "1"), ("version:1.4.0", "1"), (&later[..8], "2")]
    {
        assert_eq!(sandbox.json(&["status", name])["id"], id, "{name}");
    }
    sandbox.line("diff channel:live branch:main").exits(1);
    for line in [
        "download 1.4.0 out",
        "pin main",
        "logs main",
        "audit branch:main",
        "report html main",
        "verify main",
    ] {
        sandbox.line(line).exits(0);
    }
    sandbox.line("status mian").fails(2, &["no build fits \"mian\""]);
    sandbox.line("build game --branch main --platform iOS").exits(0);
    sandbox.line("status main").fails(2, &["game for iOS", "--platform"]);
    assert_eq!(sandbox.line_json("status main --platform default", 0)["id"], "2");
}
