//! What keeps the cost of a build in step with the change.

use crate::support::*;

const MIB: usize = 1 << 20;

#[test]
fn a_changelist_gives_the_bytes_of_a_full_scan_without_hashing_the_rest() {
    let sandbox = Sandbox::with_database();
    let project = sandbox.copy_example("game");
    sandbox.write("game/Assets/StreamingAssets/film.bin", noise(1, MIB));
    sandbox.json(&["build", "game"]);

    let hero = project.join("Assets/Art/Hero.png");
    write(&hero, [std::fs::read(&hero).unwrap(), vec![0]].concat());
    sandbox.write("game/Assets/StreamingAssets/new é.txt", "new");
    let build = ["build", "game", "--from", "1", "--changes", "changes", "--out", "quick"];
    sandbox.write("changes", "Assets/Art/Hero.png\n");
    sandbox.run(&build).fails(2, &["new é.txt", "build 1", "does not list it"]);

    let saved =
        "\u{feff}M\t.\\assets\\Art\\Hero.png\r\n\r\nA\t\"Assets/StreamingAssets/new é.txt\"\r\n";
    sandbox.write("changes", saved);
    // Only a scan that hashed the whole file could see this.
    sandbox
        .write("game/Assets/StreamingAssets/film.bin", [noise(1, MIB - 8), noise(2, 8)].concat());
    std::thread::sleep(bundlefarm_scan::SETTLING_TIME);
    assert_eq!(sandbox.json(&build)["uploaded"]["files"], 2);
    assert_eq!(
        sandbox.json(&["build", "game"])["uploaded"]["files"],
        1,
        "a guess reached the stat cache"
    );
    sandbox.write("game/Assets/StreamingAssets/film.bin", noise(1, MIB));
    sandbox.json(&["build", "game", "--out", "full"]);
    assert!(files_in(&sandbox.path("quick")) == files_in(&sandbox.path("full")));

    sandbox.write("other/file", "");
    sandbox
        .run(&["build", "other", "--from", "1", "--changes", "changes"])
        .fails(2, &["not \"other\""]);
}

#[test]
fn a_listed_edit_is_built_however_its_path_is_spelt() {
    let sandbox = Sandbox::with_database();
    let film = |ending| [noise(1, MIB - 8), noise(ending, 8)].concat();
    sandbox.write("game/art/café.bin", film(0));
    let mut last = sandbox.json(&["build", "game"]);
    let lists = [
        ("M\t\"art/caf\\303\\251.bin\"\nD\tnotes.md\n", false),
        ("\"art\\café.bin\"\n", false),
        ("ART/cafe\u{301}.bin\n", false),
        ("M\tgame/art/café.bin\n", true),
        ("M  art/café.bin\n", true),
    ];
    for (ending, (list, is_stray)) in (1..).zip(lists) {
        sandbox.write("game/art/café.bin", film(ending));
        sandbox.write("changes", list);
        let line = format!("build game --from {} --changes changes --out out --json", id_of(&last));
        let outcome = sandbox.line(&line).exits(0);
        assert_eq!(outcome.stderr.contains("every file is hashed"), is_stray, "{list}");
        assert_zips_match(&sandbox.path("game"), &sandbox.path("out"));
        last = outcome.json();
    }
}

#[test]
fn a_fresh_checkout_uploads_nothing_that_the_farm_has() {
    let sandbox = Sandbox::with_database();
    sandbox.copy_example("one/game");
    sandbox.json(&["build", "one/game"]);
    sandbox.copy_example("two/game");
    sandbox.write("two/game/bundlefarm.toml", "compression = 'zstd'");
    let build = sandbox.json(&["build", "two/game"]);
    assert_eq!((&build["cached"], &build["uploaded"]["files"]), (&0.into(), &0.into()));
}

#[test]
fn a_worker_reads_a_source_from_the_store_once() {
    let cluster = Cluster::new();
    cluster.write("game/art/large", noise(1, 9 * MIB));
    cluster.write("game/art/small", "small");
    let _worker = cluster.worker_with("one", &["--cache-size", "1 GiB"]);
    cluster.json(&["build", "game", "--verify", "off"]);
    for key in files_in(&cluster.path("store")).keys().filter(|key| key.contains("sources")) {
        std::fs::remove_file(cluster.path("store").join(key)).unwrap();
    }
    assert_eq!(cluster.json(&["verify", "1"])["bundles"][0]["verdict"], "reproducible");
}

/// The planner has no statistics on a new project or build, and must not need any.
#[test]
fn a_shard_reads_only_its_own_rows() {
    const BUNDLES: usize = 3000;
    let cluster = Cluster::new();
    let names: Vec<_> = (0..BUNDLES).map(|number| number.to_string()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let uses = |number: usize| if number % 2 == 1 { &names[number - 1..number] } else { &[] };
    let prefabs: Vec<_> = (0..BUNDLES).map(|number| (names[number], uses(number))).collect();
    linked_prefabs(&cluster.path("game"), &prefabs);
    cluster.write(
        "game/bundlefarm.toml",
        "engine = 'unity'\n[[group]]\nname = 'all'\ninclude = ['Assets/**']\npack = 'separately'",
    );
    cluster.submit(&["game", "--verify", "off"]);
    let (_worker, database) = (cluster.worker("w"), cluster.database());
    eventually("the build", || {
        (database.count("builds WHERE state = 'succeeded'") == 1).then_some(())
    });

    // A connection reports its counts when it ends.
    cluster.coordinator.signal(rustix::process::Signal::KILL);
    let connections =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'bundlefarm'";
    eventually("the counts", || (database.count(connections) == 0).then_some(()));
    for (table, most_reads_a_row) in [("sources", 2), ("build_rows", 12)] {
        let query = format!(
            "SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_user_tables WHERE relname = '{table}'"
        );
        let reads: usize = database.rows(&query)[0].parse().unwrap();
        assert!(
            (BUNDLES..=most_reads_a_row * BUNDLES).contains(&reads),
            "{reads} reads of {table}"
        );
    }
}

#[test]
fn an_upload_and_a_download_are_spread_over_two_coordinators() {
    let mut cluster = Cluster::new();
    let (_other, url) =
        Cluster::coordinator(&cluster, &cluster.store, "127.0.0.1:0", &["--no-auth"]);
    let (_worker, link) = (cluster.worker("one"), Link::to(&[&cluster.url, &url]));
    (0..12)
        .for_each(|it| cluster.write(&format!("game/{it}/film.bin"), noise(it, MIB + it as usize)));
    cluster.sandbox.set("BUNDLEFARM_SERVER", &link.url);
    cluster.line("build game --out out").exits(0);
    assert_zips_match(&cluster.path("game"), &cluster.path("out"));
    for server in [&cluster.url, &url] {
        let (_, metrics) = http_get(server, "/metrics").unwrap();
        assert!(metrics.contains("UploadSources") && metrics.contains("DownloadMany"), "{metrics}");
    }
    cluster.sandbox.set("BUNDLEFARM_CONNECTIONS", "0");
    cluster
        .line("download 1 other")
        .fails(2, &["BUNDLEFARM_CONNECTIONS must be a number from 1 to 64"]);
}

#[test]
fn a_chain_of_zips_takes_a_few_shards() {
    let sandbox = Sandbox::with_database();
    let names = Vec::from_iter((0..60).map(|it| format!("link{it}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let links =
        Vec::from_iter((0..60_usize).map(|it| (names[it], &names[it.saturating_sub(1)..it])));
    linked_prefabs(&sandbox.path("game"), &links);
    let build = sandbox.line_json("build game --out out", 0);
    assert_eq!(names_where(&build, |it| it["verdict"] == "reproducible").len(), 60);
    assert_zips_match(&sandbox.path("game"), &sandbox.path("out"));
    assert_eq!(
        sandbox
            .database()
            .count("(SELECT DISTINCT started_at FROM runs WHERE kind = 'build') shards"),
        1
    );
}
