//! Questions about history, asked with a token that may only read.

use serde_json::{Value, json};

use crate::support::*;

fn each(items: &Value, pointer: &str) -> Value {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[test]
fn sizes_assets_and_changes_are_told_from_history() {
    let cluster = Cluster::guarded(&[]);
    let _worker = cluster.worker("one");
    let groups = "[[group]]\nname = 'ui'\ninclude = ['ui/**']\n[[group]]\nname = 'world'\ninclude = ['world/**']\nchunk = 2\n";
    cluster.write("game/bundlefarm.toml", groups);
    cluster.write("game/ui/menu.txt", "Play");
    cluster.write("game/world/land.bin", noise(1, 9000));
    let build = |revision| {
        cluster.line_json(&format!("build game --branch main --revision {revision}"), 0)["size"]
            .take()
    };
    let mut sizes = vec![build("r1")];
    cluster.write("game/world/=Dragon.png", noise(2, 50_000));
    sizes.push(build("r2"));
    cluster.write("game/world/land.bin", noise(3, 9000));
    sizes.push(build("r3"));
    std::fs::remove_file(cluster.path("game/world/=Dragon.png")).unwrap();
    sizes.push(build("r4"));
    cluster.line("build game --branch topic").exits(0);
    cluster.line("keygen key").exits(0);
    cluster.line("publish r3 --channel live --version 1.0 --to site --key key").exits(0);
    cluster.line("publish r4 --channel beta --version 1.1 --to site --key key").exits(0);

    let token = cluster.token(&["--role", "read"]);
    let run = |line: &str| {
        Running::start(
            cluster.command(&Vec::from_iter(line.split(' '))).env("BUNDLEFARM_TOKEN", &token),
        )
        .finish()
    };
    let ask = |line: &str| run(&format!("{line} --json")).exits(0).json();
    let trend = ask("report sizes --project game");
    assert_eq!(
        (&trend["track"]["branch"], each(&trend["builds"], "/size")),
        (&json!("main"), json!(sizes))
    );
    let jump = &trend["builds"][1];
    assert_eq!(
        json!([jump["build"]["revision"], jump["bundles"][0]["assets"][0]["path"]]),
        json!(["r2", "world/=Dragon.png"])
    );
    assert_eq!(jump["growth"], sizes[1].as_i64().unwrap() - sizes[0].as_i64().unwrap());
    assert_eq!(ask("report sizes --last 3")["builds"][0], *jump);
    assert_eq!(each(&ask("report sizes --bundle ui")["builds"], "/growth"), json!([null, 0, 0, 0]));
    assert_eq!(
        ask("report sizes --chunk 2")["builds"],
        ask("report sizes --bundle world")["builds"]
    );
    run("report sizes --bundle wrold").fails(2, &["the nearest is world"]);
    run("report sizes --branch mian").fails(2, &["mian"]);
    assert!(
        run("report sizes --format csv")
            .exits(0)
            .stdout
            .contains(&format!("\n2,r2,{},", jump["build"]["created_at"].as_str().unwrap()))
    );

    let trace = ask("report asset =dragon");
    let builds = ["/bundle", "/first/id", "/last/id", "/gone/revision", "/is_from_the_start"]
        .map(|it| each(&trace["stays"], it));
    assert_eq!(json!(builds), json!([["world"], ["2"], ["3"], ["r4"], [false]]));
    assert_eq!(
        (each(&trace["live"], "/channel"), each(&trace["live"], "/bundles")),
        (json!(["beta", "live"]), json!([[], ["world"]]))
    );
    assert!(
        run("report asset ui/menu.txt")
            .exits(0)
            .stdout
            .contains("1 (r1) or earlier  4 (r4)    still there")
    );
    assert!(
        run("report asset =dragon --format csv")
            .exits(0)
            .stdout
            .ends_with(",world,2,r2,3,r3,4,r4,live\n")
    );
    run("report asset mneu").fails(2, &["the nearest is ui/menu.txt"]);

    let changes = run("report changes main").exits(0).stdout;
    assert!(
        changes.contains("since build 3 (main, r3)")
            && changes.contains("world/=Dragon.png was removed"),
        "{changes}"
    );
    assert_eq!(ask("report changes r2 --baseline r1")["patch"]["old_total_size"], sizes[0]);
    sizes.reverse();
    assert_eq!(
        each(&ask("builds --branch main --platform default")["builds"], "/size"),
        json!(sizes)
    );
    assert_eq!(ask("builds --platform iOS")["builds"], json!([]));
}

#[test]
fn a_slow_build_names_its_slowest_bundle_or_else_the_launch() {
    let sandbox = Sandbox::with_database();
    let report = r#"sleep 1; echo '{"bundles": [{"name": "a", "seconds": 0.01}, {"name": "b", "seconds": 0.5}]}' > "$report""#;
    let timing = |script: &str, version: &str| {
        let keys = format!("options = {{ version = '{version}' }}\nseats = 1");
        sandbox.builder_project(
            &[("a", &["b"]), ("b", &["a"])],
            &builder_script(script, "true"),
            &keys,
        );
        let names = Vec::from_iter(
            bundles(&sandbox.json(&["plan", "game"])).iter().map(|it| it["name"].to_string()),
        );
        let script = script.replace("\"a\"", &names[0]).replace("\"b\"", &names[1]);
        sandbox.write("game/build.sh", builder_script(&script, "true"));
        let timing = sandbox.json(&[
            "report",
            "timing",
            &id_of(&sandbox.line_json("build game --verify off", 0)),
        ]);
        (timing, names[1].clone())
    };
    let (reported, slowest) = timing(report, "1");
    assert_eq!(each(&reported["critical_path"], "/name").to_string(), format!("[{slowest}]"));
    assert_eq!(reported["critical_path"][0]["bundle_seconds"], 0.5);
    assert!(
        reported["start_up"].as_f64() >= Some(0.49) && reported["building"].as_f64() >= Some(0.5),
        "{reported}"
    );
    assert!(reported["upload"].is_f64() && reported["verifying"] == 0.0, "{reported}");
    assert_eq!(each(&timing("true", "2").0["critical_path"], "/name"), json!(["launch 2"]));
}

#[test]
fn after_gc_a_diff_gives_its_causes_and_says_what_is_gone() {
    let sandbox = Sandbox::with_database();
    for text in ["one", "two!"] {
        sandbox.write("game/a/file.txt", text);
        sandbox.json(&["build", "game"]);
    }
    sandbox.line("gc --keep 0s --keep-last 1 --grace 0s").exits(0);
    let told = sandbox.line("diff 1 2").exits(1).stdout;
    assert!(
        told.contains("a/file.txt was edited") && told.contains("no longer has both versions"),
        "{told}"
    );
}
