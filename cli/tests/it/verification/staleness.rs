//! Old bytes that a rebuild would confirm if it shared the key's blind spot.

use serde_json::Value;

use crate::support::*;

/// An import cache that is never refreshed.
const IMPORT: &str = "mkdir -p Library; [ -f Library/$name ] || cp Assets/$name.prefab Library/$name; cat Library/$name";

fn edit(sandbox: &Sandbox, file: &str, text: &str) {
    sandbox.write(file, std::fs::read_to_string(sandbox.path(file)).unwrap() + text);
}

fn output(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(&format!("out/{name}.bundle"))).unwrap()
}

fn verdict(build: &Value) -> &str {
    bundle(build, "a")["verdict"].as_str().unwrap()
}

fn project(each: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_database();
    sandbox.builder_project(&[("a", &[])], &builder_script("", each), keys);
    sandbox
}

#[test]
fn a_stale_kept_folder_is_named_and_emptied_on_every_worker_and_its_output_replaced() {
    let cluster = Cluster::new();
    configure_builder(&cluster.path("game"), &[("a", &[]), ("user", &["a"])], "");
    let script = builder_script("", IMPORT);
    let config = cluster.worker_config("all", &script, "version = '1'\nkeep = ['Library']");
    let start = |name: &str| {
        let mut worker = cluster.command(&[
            "worker",
            "--store",
            &cluster.store,
            "--name",
            name,
            "--config",
            &config,
        ]);
        let mut worker = Running::start(worker.env("BUNDLEFARM_HOME", cluster.path(name)));
        worker.wait_for("worker ready");
        worker
    };
    let _away = start("away");
    cluster.json(&["build", "game"]);
    cluster.json(&["workers", "drain", "away"]);
    let _here = start("here");
    cluster.json(&["build", "game", "--platform", "default", "--verify", "all"]);
    for (text, is_stale) in [("# one\n", false), ("# two\n", true)] {
        edit(&cluster, "game/Assets/a.prefab", text);
        let build = cluster.json(&["build", "game", "--out", "out"]);
        assert_eq!(names_where(&build, |it| it["verdict"] == "reproducible"), ["a", "user"]);
        assert_eq!(output(&cluster, "a").matches(text).count(), 2);
        let named = "replaced the output of a: the kept folders (Library) were stale";
        assert_eq!(build["notes"].to_string().contains(named), is_stale, "{build}");
    }
    let again = cluster.json(&["build", "game"]);
    assert!(rebuilt(&again).is_empty() && cluster.launches(&again).is_empty());

    cluster.json(&["workers", "drain", "here"]);
    cluster.json(&["workers", "resume", "away"]);
    edit(&cluster, "game/Assets/a.prefab", "# three\n");
    cluster.json(&["build", "game", "--verify", "off", "--out", "out"]);
    assert_eq!(output(&cluster, "a").matches("# three").count(), 2);
}

#[test]
fn a_build_that_has_ended_keeps_its_stale_bundle_as_unstable_and_the_next_gets_a_new_one() {
    let sandbox = project(IMPORT, "keep = ['Library']");
    sandbox.json(&["build", "game"]);
    edit(&sandbox, "game/Assets/a.prefab", "# new\n");
    sandbox.json(&["build", "game", "--verify", "off"]);
    let verified = sandbox.line_json("verify 2", 3);
    assert_eq!(bundle(&verified, "a")["explanation"]["variation"], "kept-folders");

    let next = sandbox.json(&["build", "game", "--out", "out"]);
    assert_eq!(
        (verdict(&next), output(&sandbox, "a").matches("# new").count()),
        ("reproducible", 2)
    );
    assert_eq!(verdict(&sandbox.run(&["status", "2", "--json"]).json()), "unstable");
}

#[test]
fn a_warm_match_is_shown_and_leaves_the_bundle_unverified() {
    let sandbox = project(IMPORT, "keep = ['Library']\nverify_warm = true");
    let summary = sandbox.run(&["build", "game"]).exits(0).stdout;
    assert!(
        summary.contains("0 reproducible, 0 unstable, 1 unverified (1 with only a warm match)")
    );
    edit(&sandbox, "game/Assets/a.prefab", "# new\n");
    sandbox.json(&["build", "game"]);
    let again = sandbox.json(&["build", "game"]);
    let a = bundle(&again, "a");
    assert!(a["verdict"] == "unverified" && a["warm_match"] == true && a["verified_by"].is_null());
    assert!(sandbox.launches(&again).is_empty());
    assert_eq!(verdict(&sandbox.json(&["verify", "1"])), "reproducible");

    let config = std::fs::read_to_string(sandbox.path("game/bundlefarm.toml")).unwrap();
    sandbox.write("game/bundlefarm.toml", config.replace("verify_warm = true", ""));
    let cold = sandbox.json(&["build", "game", "--out", "out"]);
    assert_eq!(
        (verdict(&cold), output(&sandbox, "a").matches("# new").count()),
        ("reproducible", 2)
    );
}

#[test]
fn a_warm_rebuild_that_differs_is_settled_by_a_cold_one() {
    let sandbox = project(IMPORT, "keep = ['Library']\nverify_warm = true");
    sandbox.json(&["build", "game", "--verify", "off"]);
    edit(&sandbox, "game/Assets/a.prefab", "# new\n");
    sandbox.json(&["build", "game", "--out", "out"]);
    assert_eq!(output(&sandbox, "a").matches("# new").count(), 2);
}

#[test]
fn reading_a_file_that_only_the_layout_shows_is_found_at_once() {
    for (each, code, said) in [
        ("cat quality.txt || true", 3, "add them to `inputs`"),
        ("cat quality.txt", 1, "add what it needs to `inputs`"),
    ] {
        let sandbox = project(each, "lay_out = 'project'");
        sandbox.write("game/quality.txt", "low");
        let summary = sandbox.run(&["build", "game"]).exits(code).stdout;
        assert!(summary.contains(said) && summary.contains("0 reproducible"), "{summary}");
        edit(&sandbox, "game/bundlefarm.toml", "inputs = ['quality.txt']\n");
        assert_eq!(verdict(&sandbox.json(&["build", "game"])), "reproducible");
    }
}

#[test]
fn giving_up_the_layout_replaces_a_bundle_that_read_from_it() {
    let script = builder_script("", "cat quality.txt || true");
    let sandbox = project("cat quality.txt || true", "lay_out = 'project'");
    sandbox.write("game/quality.txt", "low");
    sandbox.line_json("build game", 3);
    sandbox.builder_project(&[("a", &[])], &script, "");
    let build = sandbox.json(&["build", "game", "--out", "out"]);
    assert!(verdict(&build) == "reproducible" && !output(&sandbox, "a").contains("low"));
}

#[test]
fn a_new_bundle_that_reads_a_cached_ones_asset_is_not_verified_in_its_company() {
    let sandbox = Sandbox::with_database();
    let script = builder_script("", "cat Assets/b.prefab || true");
    sandbox.builder_project(&[("a", &[]), ("b", &[])], &script, "lay_out = 'project'");
    sandbox.json(&["build", "game", "--only", "b"]);
    let build = sandbox.line_json("build game", 3);
    assert_eq!(bundle(&build, "a")["explanation"]["variation"], "unkeyed-files");
}

#[test]
fn a_verdict_holds_only_for_the_support_files_that_it_was_earned_with() {
    let sandbox = project("head -1 Game.cs", "support = ['*.cs']\nlay_out = 'project'");
    let build = |code: &str, verify: &str| {
        sandbox.write("game/Game.cs", code);
        let line = format!("build game --fingerprint 1 --verify {verify} --out out");
        let build = sandbox.line_json(&line, 0);
        let made = output(&sandbox, "a").lines().last().unwrap().to_owned();
        format!("{made} {} {}", verdict(&build), build["built"])
    };
    assert_eq!(build("one\n", "changed"), "one reproducible 1");
    assert_eq!(build("one\ncomment", "off"), "one unverified 0");
    assert_eq!(build("one\ncomment", "changed"), "one reproducible 0");
    assert_eq!(build("one\n", "off"), "one reproducible 0");
    assert_eq!(build("two\n", "changed"), "two reproducible 1");
    assert_eq!(build("one\n", "changed"), "one reproducible 1");
    for id in ["1", "5"] {
        assert_eq!(verdict(&sandbox.json(&["verify", id])), "reproducible");
    }
}

#[test]
fn other_support_files_do_not_erase_an_instability() {
    let sandbox = project("grep -q steady Game.cs || echo $TZ", "support = ['*.cs']");
    for code in ["shaky", "steady"] {
        sandbox.write("game/Game.cs", code);
        assert_eq!(verdict(&sandbox.line_json("build game --fingerprint 1", 3)), "unstable");
    }
}

#[test]
fn builds_with_other_support_files_share_a_task_but_no_verdict() {
    let cluster = Cluster::new();
    configure_builder(&cluster.path("game"), &[("a", &[])], "support = ['*.cs']");
    let config = cluster.worker_config("w", &builder_script("", "cat Game.cs"), "version = '1'");
    let codes = ["one", "two"];
    let builds = codes.map(|code| {
        cluster.write("game/Game.cs", code);
        cluster.submit(&["game", "--fingerprint", "1"])
    });
    let _worker = cluster.worker_with("w", &["--config", &config]);
    for (id, code) in builds.iter().zip(codes) {
        assert_eq!(verdict(&cluster.json(&["status", id, "--wait"])), "reproducible");
        cluster.json(&["download", id, "out"]);
        assert!(output(&cluster, "a").ends_with(code));
    }
}

/// The runs of a home from before cold verification, recast as a builder's.
#[test]
fn a_stored_verdict_stands_only_if_its_rebuild_was_cold() {
    for (warm, keep, expected) in [
        (true, r#"["Library"]"#, "unverified"),
        (false, r#"["Library"]"#, "reproducible"),
        (true, "[]", "reproducible"),
    ] {
        let sandbox = Sandbox::with_database();
        let dump = repository().join("cli/tests/homes/schema-9/database.sql");
        sandbox.database().rows(&std::fs::read_to_string(dump).unwrap());
        sandbox.database().rows(&format!(
            r#"INSERT INTO build_builders (build_id, builder, workspace, unkeyed, parts, settings)
                   SELECT id, 'engine', 'w', '', '{{}}', '{{"keep":{keep}}}' FROM builds;
               INSERT INTO launches (project_id, build_id, builder, workspace, kind, worker, session, actions, warm)
                   SELECT 1, 1, 'engine', 'w', kind, 'w', 1, '{{}}', {warm} FROM unnest('{{build,verify}}'::text[]) kind;
               UPDATE runs r SET launch_id = (SELECT id FROM launches WHERE kind = r.kind);
               UPDATE actions SET builder = 'engine'"#
        ));
        sandbox.run(&["migrate"]).exits(0);
        for view in ["build_bundles", "bundle_stability"] {
            let verdicts = sandbox.database().rows(&format!("SELECT DISTINCT verdict FROM {view}"));
            assert_eq!(verdicts, [expected], "{view}");
        }
    }
}
