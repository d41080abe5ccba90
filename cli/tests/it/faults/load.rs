//! Runs on demand, which print figures: many workers, recovery time, and memory over time.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::setting;
use crate::support::*;

fn write_revision(cluster: &Cluster, bundles: u64, revision: u64) {
    for number in 0..bundles {
        cluster.write(&format!("game/{number}/data"), noise(revision * bundles + number, 20_000));
    }
}

#[test]
#[ignore = "starts 200 processes"]
fn opt_in_two_coordinators_keep_200_workers() {
    let (cluster, count) = (Cluster::new(), setting("WORKERS", 200) as usize);
    let (_second, url) =
        Cluster::coordinator(&cluster, &cluster.store, "127.0.0.1:0", &["--no-auth"]);
    let start = |number: usize| {
        let server = [&cluster.url, &url][number % 2];
        cluster.worker_with(&format!("w{number}"), &["--jobs=1", "--server", server])
    };
    let _workers: Vec<_> = (0..count).map(start).collect();
    write_revision(&cluster, 1000, 0);
    let build = cluster.json(&["build", "game"]);
    assert!(
        bundles(&build)
            .iter()
            .all(|it| it["verdict"] == "reproducible" && it["built_by"] != it["verified_by"])
    );
    let database = cluster.database();
    assert_eq!(database.count("workers WHERE live_until > now() AND session = 1"), count);
    assert_eq!(database.count("tasks WHERE attempt > 1"), 0);
    let busy = database.count("(SELECT DISTINCT worker FROM runs) busy");
    eprintln!(
        "{count} workers, {busy} of them used: 1000 bundles built and verified in {} s",
        build["seconds"]
    );
}

#[test]
#[ignore = "prints a time"]
fn opt_in_how_soon_a_killed_workers_task_runs_again() {
    let cluster = Cluster::new();
    cluster.write("game/a/data", noise(0, 100 << 20));
    let id = cluster.submit(&["game", "--verify", "off"]);
    let doomed = cluster.worker("doomed");
    eventually("the task to start", || {
        (cluster.database().count("tasks WHERE attempt = 1") == 1).then_some(())
    });
    doomed.signal(Signal::KILL);
    let killed = cluster.database().rows("SELECT now()").remove(0);
    let _survivor = cluster.worker("survivor");
    assert_eq!(bundles(&cluster.json(&["status", &id, "--wait"]))[0]["built_by"], "survivor");
    let delay = cluster.database().rows(&format!("SELECT started_at - '{killed}' FROM runs"));
    eprintln!("with the default lease, the task ran again after {}", delay[0]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes 20 minutes"]
fn opt_in_memory_stays_flat_over_a_soak() {
    let cluster = Cluster::guarded(&[]);
    let workers = ["one", "two"].map(|name| cluster.worker(name));
    let kibibytes = |process: &Running| -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
        status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let (began, mut samples) = (Instant::now(), Vec::new());
    while began.elapsed() < Duration::from_secs(60 * setting("SOAK_MINUTES", 20)) {
        write_revision(&cluster, 20, samples.len() as u64);
        assert_eq!(cluster.json(&["build", "game", "--out", "out"])["built"], 20);
        cluster.json(&["gc", "--keep=0s", "--grace=0s"]);
        samples.push([&cluster.coordinator, &workers[0], &workers[1]].map(kibibytes));
        std::thread::sleep(Duration::from_secs(3));
    }
    for (index, name) in ["coordinator", "worker one", "worker two"].into_iter().enumerate() {
        let peak = |quarter: &[[u64; 3]]| quarter.iter().map(|sample| sample[index]).max().unwrap();
        let peaks: Vec<_> = samples.chunks(samples.len().div_ceil(4)).map(peak).collect();
        eprintln!("{name}: peak KiB in each quarter of {} builds: {peaks:?}", samples.len());
        // The first quarter fills the pools.
        assert!(peaks[3] <= peaks[1] + peaks[1] / 10 + 2048);
    }
}
