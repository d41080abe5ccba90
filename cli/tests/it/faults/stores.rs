//! A store that is the wrong one or away, and objects that go and come back.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

pub fn stop_farm(sandbox: &Sandbox) {
    sandbox.signal_farm(Signal::TERM);
    eventually("the farm to end", || (!sandbox.farm_is_running()).then_some(()));
}

/// Of one bundle, `a.zip`. Returns the build's id.
pub fn import(sandbox: &Sandbox, options: &str, content: &str) -> String {
    sandbox.write("engine/a.zip", zip_of(&[("file", content.as_bytes())]));
    id_of(&sandbox.line_json(&format!("import engine {options}"), 0))
}

#[track_caller]
pub fn assert_import(sandbox: &Sandbox, id: &str, content: &str) {
    let out = tempfile::tempdir().unwrap();
    sandbox.run(&["download", id, out.path().to_str().unwrap()]).exits(0);
    assert_eq!(unzip(&out.path().join("a.zip"))["file"], content.as_bytes());
}

/// Makes its files old enough to be taken for orphans.
pub fn age(folder: &std::path::Path) {
    for name in files_in(folder).into_keys() {
        let file = fs::File::open(folder.join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3 * 24 * 3600)).unwrap();
    }
}

fn only_object(cluster: &Cluster, kind: &str) -> (PathBuf, Vec<u8>) {
    let folder = cluster.path("store/projects/1").join(kind);
    let [(name, content)] = Vec::from_iter(files_in(&folder)).try_into().unwrap();
    (folder.join(name), content)
}

#[test]
fn a_farm_refuses_a_store_without_its_mark_until_that_is_adopted() {
    let sandbox = Sandbox::with_database();
    let id = import(&sandbox, "--project game", "first");
    stop_farm(&sandbox);
    let (store, away) = (sandbox.path("home/farm/store"), sandbox.path("away"));
    fs::rename(&store, &away).unwrap();
    sandbox.run(&["download", &id, "out"]).fails(4, &["farm/store lacks", "store adopt"]);
    let url = format!("file://{}", store.display());
    assert!(sandbox.run(&["doctor", "--store", &url]).exits(1).stdout.contains("lacks"));
    assert!(!store.exists());

    fs::rename(&away, &store).unwrap();
    assert_import(&sandbox, &id, "first");
    assert_eq!(sandbox.json(&["store", "adopt"])["changed"], false);

    stop_farm(&sandbox);
    fs::rename(&store, &away).unwrap();
    assert_eq!(sandbox.json(&["store", "adopt"])["changed"], true);
    assert_eq!(sandbox.line_json("fsck", 1)["faults"][0]["outcome"], "lost");
    copy_folder(&away.join("projects"), &store.join("projects"));
    assert_import(&sandbox, &id, "first");
}

#[test]
fn a_clusters_store_is_checked_from_its_first_start_and_while_it_runs() {
    let cluster = Cluster::new();
    let (database, other) = (&cluster.database().url, format!("{}2", cluster.store));
    let place = ["--database-url", database, "--store", &other];
    let coordinator = ["coordinator", "--no-auth", "--listen=127.0.0.1:0"];
    cluster.run(&[&coordinator[..], &place].concat()).fails(4, &["store2 lacks"]);

    let id = import(&cluster, "--project game", "first");
    fs::rename(cluster.path("store"), cluster.path("away")).unwrap();
    for command in ["fsck", "gc"] {
        cluster.run(&[command]).fails(4, &["store"]);
    }
    let download = cluster.sandbox.start(&["download", &id, "out"]);
    assert!(cluster.run(&["doctor"]).exits(1).stdout.contains("lacks this farm's mark"));
    fs::rename(cluster.path("away"), cluster.path("store")).unwrap();
    download.finish().exits(0);
    assert_eq!(cluster.json(&["fsck"])["faults"], json!([]));

    cluster.run(&["store", "adopt"]).fails(2, &["--store"]);
    cluster.json(&[&["store", "adopt"][..], &place].concat());
    Cluster::coordinator(&cluster, &other, "127.0.0.1:0", &["--no-auth"]);
}

#[test]
fn a_loss_is_told_each_time_and_ends_when_the_object_turns_up() {
    let cluster = Cluster::new();
    let id = import(&cluster, "--project game", "first");
    let (object, content) = only_object(&cluster, "outputs");
    fs::remove_file(&object).unwrap();
    cluster.run(&["download", &id, "out"]).fails(1, &["lost"]);
    for options in ["", "", " --quick", " --dry-run"] {
        let said = cluster.line(&format!("fsck{options}")).exits(1).stdout;
        assert!(said.contains("game: bundle a.zip of build 1 is missing"), "{said}");
    }
    assert_eq!(cluster.line_json("status 1 --wait", 1)["lost_bundles"], json!(["a.zip"]));
    assert!(cluster.line("status 1").exits(0).stdout.contains("lost: a.zip"));
    assert!(cluster.line("doctor").exits(1).stdout.contains("build 1 has lost bundles"));
    let metrics = http_get(&cluster.url, "/metrics").unwrap().1.replace("{}", "");
    assert!(metrics.contains("bundlefarm_lost_bundles 1"), "{metrics}");

    write(&object, vec![0; content.len()]);
    assert_eq!(cluster.line_json("fsck --quick", 1)["faults"][0]["problem"], "damaged");

    // An earlier version forgot the names of lost objects.
    for forget in ["", "UPDATE outputs SET object = NULL, lost_object = ''"] {
        cluster.database().rows(forget);
        write(&object, &content);
        age(&cluster.path("store/projects"));
        assert_eq!(cluster.line_json("gc --keep=0s --grace=0s", 0)["bytes"], 0);
        assert_eq!(cluster.json(&["fsck"])["faults"][0]["outcome"], "recovered");
        assert_eq!(cluster.json(&["fsck"])["faults"], json!([]));
        cluster.line("status 1 --wait").exits(0);
        assert_import(&cluster, &id, "first");
    }
    cluster.line("doctor").exits(0);
}

#[test]
fn sources_and_cache_entries_are_taken_back_too() {
    let cluster = Cluster::new();
    let _worker = cluster.worker("w");
    cluster.write("game/a/file", "x");
    cluster.json(&["build", "game"]);
    let objects = ["sources", "outputs"].map(|kind| only_object(&cluster, kind));
    objects.iter().for_each(|(object, _)| fs::remove_file(object).unwrap());
    for _ in 0..2 {
        let said = cluster.line("fsck").exits(1).stdout;
        assert!(said.contains("sources with a/file of build 1 is missing"), "{said}");
    }

    objects.iter().for_each(|(object, content)| write(object, content));
    age(&cluster.path("store/projects"));
    cluster.database().rows("UPDATE packs SET pinned_until = now()");
    assert_eq!(cluster.line_json("gc --keep=0s --grace=0s", 0)["bytes"], 0);
    cluster.json(&["fsck"]);
    let again = cluster.json(&["build", "game", "--verify=all"]);
    assert_eq!((&again["cached"], &again["uploaded"]["files"]), (&1.into(), &0.into()));
}

#[test]
fn each_branchs_newest_build_is_kept_and_imports_go_only_when_asked() {
    let cluster = Cluster::new();
    let _worker = cluster.worker("w");
    for (number, branch) in ["main", "main", "pr-7"].into_iter().enumerate() {
        cluster.write("game/a/file", number.to_string());
        cluster.json(&["build", "game", "--branch", branch]);
        import(&cluster, &format!("--project engine --branch {branch}"), &number.to_string());
    }
    let kept_after = |options: &str| {
        cluster.line_json(&format!("gc --keep=0s{options}"), 0);
        cluster.database().rows("SELECT id FROM builds WHERE collected_at IS NULL ORDER BY 1")
    };
    assert_eq!(kept_after(""), ["2", "3", "4", "5", "6"]);
    assert_import(&cluster, "2", "0");
    assert_eq!(kept_after(" --imports"), ["3", "4", "5", "6"]);
    assert_eq!(kept_after(" --keep-branches=0s"), ["4", "5", "6"]);
}
