//! Several coordinators, and clients and workers that carry on across them.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn any_coordinator_serves_any_part_of_a_build() {
    let cluster = Cluster::new();
    let (_second, url) =
        Cluster::coordinator(&cluster, &cluster.store, "127.0.0.1:0", &["--no-auth"]);
    let _workers = [cluster.worker("here"), cluster.worker_with("there", &["--server", &url])];
    linked_prefabs(
        &cluster.path("game"),
        &[("a", &[]), ("b", &["a"]), ("c", &["a"]), ("d", &["b", "c"])],
    );
    let builds = [("one", &cluster.url), ("two", &url)].map(|(out, url)| {
        cluster.sandbox.start(&["build", "game", "--json", "--out", out, "--server", url])
    });
    for (build, out) in builds.into_iter().zip(["one", "two"]) {
        let build = build.finish().exits(0).json();
        assert!(bundles(&build).iter().all(|it| it["built_by"] != it["verified_by"]), "{build}");
        assert_zips_match(&cluster.path("game"), &cluster.path(out));
    }
    assert_eq!(cluster.database().count("runs WHERE kind = 'build'"), 4);
}

/// The marks stand in the upload, in the list of bundles, and in the download.
#[test]
fn a_build_carries_on_whenever_its_coordinator_goes() {
    for (mark, signal) in [
        ("in the upload", Signal::KILL),
        ("reproducible", Signal::TERM),
        ("PK\x03\x04", Signal::KILL),
    ] {
        let cluster = Cluster::new();
        let (_second, url) =
            Cluster::coordinator(&cluster, &cluster.store, "127.0.0.1:0", &["--no-auth"]);
        let [for_client, for_worker] = [(); 2].map(|()| Link::to(&[&cluster.url, &url]));
        let _worker = cluster.worker_with("w", &["--server", &for_worker.url]);
        cluster.write("game/a/file", "in the upload");
        for_client.set(Flow::Until(mark));
        let build =
            cluster.sandbox.start(&["build", "game", "--out", "out", "--server", &for_client.url]);
        for_client.wait_until_stalled();
        cluster.coordinator.signal(signal);
        for_client.set(Flow::Cut);
        reopen(&for_client, &cluster);
        build.finish().exits(0);
        assert_zips_match(&cluster.path("game"), &cluster.path("out"));
        assert_eq!(cluster.database().count("builds"), 1, "{mark}");

        cluster.write("game/a/file", "for the worker, which has moved too");
        cluster.json(&["build", "game", "--server", &url]);
    }
}

/// Opens the link again once the first coordinator is gone.
fn reopen(link: &Link, cluster: &Cluster) {
    eventually("the coordinator to go", || {
        http_get(&cluster.url, "/healthz").is_none().then_some(())
    });
    std::thread::sleep(std::time::Duration::from_millis(200));
    link.set(Flow::Open);
}

#[test]
fn a_worker_that_is_stopped_while_it_waits_for_its_coordinator_ends_well() {
    let cluster = Cluster::new();
    let link = Link::to(&[&cluster.url]);
    let worker = cluster.worker_with("w", &["--server", &link.url]);
    link.set(Flow::Stalled);
    worker.signal(Signal::TERM);
    worker.finish().exits(0);
}

#[test]
fn a_worker_that_is_a_version_behind_gets_only_what_it_can_write() {
    let cluster = Cluster::new();
    let _old = cluster.worker("old");
    cluster.database().rows("UPDATE workers SET offers = array_replace(offers, 'pak/1', 'pak/0')");
    cluster.write("paks/a/file", "x");
    cluster.write("paks/bundlefarm.toml", "format = 'pak'");
    let paks = cluster.submit(&["paks"]);
    cluster.write("zips/a/file", "x");
    cluster.json(&["build", "zips"]);
    assert_eq!(cluster.json(&["status", &paks])["state"], "running");
    let _new = cluster.worker("new");
    assert_eq!(bundles(&cluster.json(&["status", &paks, "--wait"]))[0]["built_by"], "new");
}
