//! What a local farm's builder gets from the command that submits a build.

use std::os::unix::fs::PermissionsExt;

use super::{append, text};
use crate::support::*;

/// With its farm held by a command that has another environment.
fn served(before: &str, each: &str, keys: &str) -> (Running, Sandbox) {
    let mut sandbox = Sandbox::with_database();
    sandbox.builder_project(&[("a", &[])], &builder_script(before, each), keys);
    let mut serve = sandbox.command(&["serve", "--listen", "127.0.0.1:0"]);
    let mut serve = Running::start(serve.envs([("QUALITY", "served"), ("LICENCE", "served")]));
    serve.wait_for("listening on ");
    sandbox.set("HOME", sandbox.path("user").to_str().unwrap());
    (serve, sandbox)
}

/// Whether it was rebuilt, and its last line.
#[track_caller]
fn build(sandbox: &Sandbox) -> (bool, String) {
    let build = sandbox.json(&["build", "game", "--out", "out"]);
    assert_eq!(bundle(&build, "a")["verdict"], "reproducible");
    (build["built"] == 1, text(sandbox, "out/a.bundle").lines().last().unwrap().to_owned())
}

#[test]
fn the_values_of_env_are_the_submitters_and_are_keyed() {
    let (_serve, mut sandbox) = served("", "echo \"<${QUALITY-unset}>\"", "env = ['QUALITY']");
    assert_eq!(build(&sandbox), (true, "<unset>".into()));
    for (value, is_new) in [("low", true), ("high", true), ("", true), ("low", false)] {
        sandbox.set("QUALITY", value);
        assert_eq!(build(&sandbox), (is_new, format!("<{value}>")));
    }
    assert_eq!(bundle(&sandbox.json(&["verify", "3"]), "a")["verdict"], "reproducible");
}

#[test]
fn a_secret_reaches_the_builder_and_no_key_log_or_table() {
    let before = "echo \"licence $LICENCE, token $API_TOKEN\"; echo \"$LICENCE\" > \"$SEEN\"
        [ -z \"$FAIL\" ] || echo \"{\\\"bundles\\\": [{\\\"name\\\": \\\"a\\\", \\\"error\\\": \\\"bad $LICENCE\\\"}]}\" > $report";
    let keys = "secrets = ['LICENCE']\nenv = ['API_TOKEN', 'SEEN', 'FAIL']";
    let (_serve, mut sandbox) = served(before, "", keys);
    sandbox.set("SEEN", sandbox.path("seen").to_str().unwrap());
    sandbox.set("API_TOKEN", "hush-token");
    sandbox.set("LICENCE", "hush-one");
    assert!(build(&sandbox).0 && text(&sandbox, "seen") == "hush-one\n");
    let log = sandbox.run(&["logs", "1"]).exits(0).stdout;
    assert!(log.contains("licence [secret], token [secret]"), "{log}");

    sandbox.set("LICENCE", "hush-two");
    assert!(!build(&sandbox).0);
    sandbox.json(&["verify", "1"]);
    assert_eq!(text(&sandbox, "seen"), "hush-two\n");
    // Named like a secret, it is hidden as one, but `env` has it keyed.
    sandbox.set("API_TOKEN", "hush-other");
    assert!(build(&sandbox).0);
    sandbox.run(&["verify", "1"]).exits(1);
    sandbox.set("FAIL", "1");
    assert!(sandbox.run(&["build", "game"]).exits(1).stdout.contains("bad [secret]"));

    let database = sandbox.database();
    for table in database.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") {
        // The second form is that of bytes.
        assert_eq!(
            database.count(&format!("{table} t WHERE t::text ~ 'hush|68757368'")),
            0,
            "{table}"
        );
    }
    let files =
        ["home/workspaces", "home/farm/store", "home/farm/farm.log"].map(|it| sandbox.path(it));
    for (path, content) in files.iter().flat_map(|folder| files_in(folder)) {
        let is_the_builders_own = path.ends_with("report.json");
        assert!(
            is_the_builders_own || !String::from_utf8_lossy(&content).contains("hush"),
            "{path}"
        );
    }
}

#[test]
fn a_restarted_farm_waits_for_the_secrets_of_a_detached_build() {
    let mut sandbox = Sandbox::with_database();
    let (go, seen) = (sandbox.path("go"), sandbox.path("seen"));
    let before = format!("[ -f {go:?} ] || exit 75; echo $LICENCE >> {seen:?}");
    let keys = "secrets = ['LICENCE']\ntry_later = [75]";
    sandbox.builder_project(&[("a", &[])], &builder_script(&before, ""), keys);
    sandbox.json(&["build", "game", "--detach", "--verify", "off"]);
    eventually("the farm to end", || (!sandbox.farm_is_running()).then_some(()));
    sandbox.write("go", "");
    sandbox.set("LICENCE", "of whoever starts the farm");
    eventually("the stall", || {
        sandbox.run(&["status", "1"]).stdout.contains("needs its secrets").then_some(())
    });
    sandbox.set("LICENCE", "lent");
    sandbox.run(&["status", "1", "--wait"]).exits(0);
    assert_eq!(text(&sandbox, "seen"), "lent\n");
}

#[test]
fn another_path_or_a_changed_program_replaces_the_bundle() {
    let (_serve, mut sandbox) = served("", "tool", "");
    let install = |sandbox: &Sandbox, file: &str, script: &str| {
        sandbox.write(file, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(sandbox.path(file), PermissionsExt::from_mode(0o755)).unwrap();
    };
    for (folder, says, is_new) in [("one", "1", true), ("same", "1", false), ("two", "2", true)] {
        install(&sandbox, &format!("{folder}/tool"), &format!("echo {says}"));
        sandbox.set("PATH", &format!("{}:/usr/bin:/bin", sandbox.path(folder).display()));
        assert_eq!(build(&sandbox), (is_new, says.into()));
    }
    let command = format!("command = ['sh', {:?}]", sandbox.path("outside.sh"));
    configure_builder(&sandbox.path("game"), &[("a", &[])], &command);
    for says in ["3", "4"] {
        sandbox.write("outside.sh", builder_script("", &format!("echo {says}")));
        assert_eq!(build(&sandbox), (true, says.into()));
    }
    // A match would be put down to the script that the build was submitted with.
    sandbox.write("outside.sh", builder_script("", "echo 5"));
    let unverified = sandbox.json(&["build", "game", "--verify", "off"]);
    sandbox.write("outside.sh", builder_script("", "echo 4"));
    let said = sandbox.run(&["verify", unverified["id"].as_str().unwrap()]).exits(1).stdout;
    assert!(said.contains("outside.sh is not what it was"), "{said}");
}

#[test]
fn a_lost_bundle_is_built_again_with_the_secrets_of_whoever_starts_the_farm() {
    let mut sandbox = Sandbox::with_database();
    sandbox.builder_project(
        &[("a", &[])],
        &builder_script("[ $LICENCE ]", ""),
        "secrets = ['LICENCE']",
    );
    sandbox.set("LICENCE", "hush");
    build(&sandbox);
    eventually("the farm to end", || (!sandbox.farm_is_running()).then_some(()));
    std::fs::remove_dir_all(sandbox.path("home/farm/store/projects/1/outputs")).unwrap();
    assert!(sandbox.run(&["fsck"]).exits(0).stdout.contains("1 fault"));
}

#[test]
fn a_temporary_folder_in_env_is_still_empty_in_a_verification() {
    let (_serve, mut sandbox) = served("", "cat $TMPDIR/cache || true", "env = ['TMPDIR']");
    sandbox.write("tmp/cache", "stale");
    sandbox.set("TMPDIR", sandbox.path("tmp").to_str().unwrap());
    sandbox.run(&["build", "game"]).exits(3);
}

#[test]
fn a_verification_has_an_empty_home_unless_that_is_shared() {
    for (each, code, said) in [
        ("cat ~/.toolrc || true", 3, "home or temporary folder"),
        ("cat ~/.toolrc", 1, "unless `share_home` is set"),
    ] {
        let (_serve, sandbox) = served("", each, "");
        sandbox.write("user/.toolrc", "fast");
        for _ in 0..2 {
            let summary = sandbox.run(&["build", "game"]).exits(code).stdout;
            assert!(summary.contains(said), "{summary}");
        }
        append(&sandbox, "game/bundlefarm.toml", "share_home = true\n");
        assert_eq!(build(&sandbox), (false, "fast".into()));
    }
}

#[test]
fn only_their_owner_can_enter_the_workspaces() {
    let sandbox = Sandbox::with_database();
    sandbox.builder_project(&[("a", &[])], &builder_script("", ""), "");
    let folder = sandbox.path("home/workspaces");
    std::fs::create_dir_all(&folder).unwrap();
    build(&sandbox);
    for folder in [folder.read_dir().unwrap().next().unwrap().unwrap().path(), folder] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
