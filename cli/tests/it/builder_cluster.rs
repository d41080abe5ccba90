//! Builders on workers that have configurations of their own.

use crate::support::*;

fn worker(cluster: &Cluster, name: &str, script: &str, keys: &str) -> Running {
    cluster.worker_with(name, &["--config", &cluster.worker_config(name, script, keys)])
}

#[test]
fn a_submitted_command_never_runs_and_a_task_waits_for_a_worker_that_fits() {
    let cluster = Cluster::new();
    let keys = format!("command = ['touch', {:?}]", cluster.path("ran"));
    configure_builder(&cluster.path("game"), &[("a", &[])], &keys);
    let script = builder_script("", "echo from the worker");
    let _unfit = [
        worker(&cluster, "old", &script, "version = '0'"),
        worker(&cluster, "ios", &script, "version = '1'\nplatforms = ['iOS']"),
    ];
    let mut building = cluster.start(&["build", "game", "--platform", "Android", "--out", "out"]);
    let stall = "no worker offers builder engine \"1\" for android";
    building.wait_for(stall);
    assert!(cluster.run(&["status", "1"]).exits(0).stdout.contains(stall));
    let listed = cluster.run(&["workers"]).exits(0).stdout;
    assert_eq!(listed.matches("engine \"1\" for ios").count(), 1, "{listed}");

    let _fit = worker(&cluster, "android", &script, "version = '1'\nplatforms = ['android']");
    building.finish().exits(0);
    let output = std::fs::read_to_string(cluster.path("out/a.bundle")).unwrap();
    assert!(output.ends_with("from the worker\n") && !cluster.path("ran").exists());
}

#[test]
fn the_port_of_serve_takes_no_command_either() {
    let mut sandbox = Sandbox::with_database();
    sandbox.set("BUNDLEFARM_ADMIN_TOKEN", "a-long-enough-secret-for-the-test");
    sandbox.builder_project(&[("a", &[])], &format!("touch {:?}", sandbox.path("ran")), "");
    let mut serve = sandbox.start(&["serve", "--listen", "127.0.0.1:0"]);
    let url = serve.wait_for("listening on ");
    sandbox.set("BUNDLEFARM_TOKEN", "a-long-enough-secret-for-the-test");
    sandbox.start(&["build", "game", "--server", &url]).wait_for("no worker offers builder engine");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn no_more_launches_run_at_once_than_there_are_seats() {
    let cluster = Cluster::new();
    let names: Vec<_> = (0..50).map(|number| format!("p{number}")).collect();
    let prefabs: Vec<_> = names.iter().map(|name| (name.as_str(), &[][..])).collect();
    configure_builder(&cluster.path("game"), &prefabs, "");
    let seat = cluster.path("seat");
    let script = builder_script(&format!("mkdir {seat:?}; sleep 0.3; rmdir {seat:?}"), "");
    let _workers =
        ["one", "two", "three"].map(|it| worker(&cluster, it, &script, "version = '1'\nseats = 1"));
    let builds =
        ["ios", "android"].map(|it| cluster.start(&["build", "game", "--json", "--platform", it]));
    for build in builds {
        let launches = cluster.launches(&build.finish().exits(0).json());
        assert!(launches.iter().all(|launch| launch["outcome"] == "done"), "{launches:#?}");
    }
}

#[test]
fn one_bad_worker_is_named_and_revoking_it_mends_the_cache() {
    let cluster = Cluster::new();
    configure_builder(&cluster.path("game"), &[("a", &[])], "");
    let _bad = worker(&cluster, "bad", &builder_script("", "echo wrong"), "version = '1'");
    cluster.json(&["build", "game", "--verify", "off"]);
    let _good =
        ["one", "two"].map(|it| worker(&cluster, it, &builder_script("", ""), "version = '1'"));
    let outcome = cluster.run(&["build", "game"]).exits(3);
    assert!(outcome.stdout.contains("worker bad is at fault"), "{outcome:?}");

    cluster.json(&["workers", "drain", "bad"]);
    assert_eq!(cluster.json(&["workers"])["workers"][0]["state"], "draining");
    assert_eq!(cluster.json(&["workers", "revoke", "bad"])["dropped"], 1);
    let build = cluster.json(&["build", "game", "--out", "out"]);
    assert_eq!(
        (rebuilt(&build), &bundle(&build, "a")["verdict"]),
        (vec!["a"], &"reproducible".into())
    );
    assert!(!std::fs::read_to_string(cluster.path("out/a.bundle")).unwrap().contains("wrong"));
    assert_eq!(bundle(&cluster.json(&["status", "2"]), "a")["verdict"], "unstable");
    cluster.run(&["workers", "revoke", "nobody"]).fails(2, &["nobody"]);
}
