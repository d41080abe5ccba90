//! What the views hold, checked against the command line and the files.

use std::collections::BTreeSet;

use bundlefarm_coordinator::{Need, Role};
use serde_json::json;

use super::*;

const VILLAGE: &str = "Assets/Scenes/Village/Village.unity";

fn edit(served: &Served, asset: &str) {
    let path = served.sandbox.path(&format!("game/{asset}"));
    write(&path, std::fs::read_to_string(&path).unwrap() + "# edited\n");
}

fn find<'a>(items: &'a Value, field: &str, value: &str) -> &'a Value {
    list(items)
        .iter()
        .find(|item| item[field] == value)
        .unwrap_or_else(|| panic!("no {value} in {items}"))
}

#[test]
fn a_build_shows_what_was_rebuilt_and_why() {
    let served = Served::with_example();
    edit(&served, VILLAGE);
    let (build, village) = (served.build(), format!("scenes/{VILLAGE}"));

    let overview = served.api("/builds/2");
    assert_eq!(
        (&overview["build"]["cached"], &overview["unstable"]),
        (&build["cached"], &json!(1))
    );
    assert_eq!(overview["bundles"][0]["name"], "odd");
    let rebuilt = &served.api("/builds/2?show=rebuilt&q=&page=")["bundles"];
    assert_eq!(each(rebuilt, "name"), json!([village]));
    assert_eq!(rebuilt[0]["why"], json!([format!("{VILLAGE} was edited")]));
    let path = &overview["timeline"]["critical_path"];
    assert_eq!(
        (each(path, "kind"), each(path, "bundle")),
        (json!(["build", "verify"]), json!([village, village]))
    );
    assert_eq!(path[0]["worker"], bundle(&build, &village)["built_by"]);

    let comparison = served.api("/builds/2/compare?baseline=1");
    assert_eq!(
        (&comparison["patch_size"], &comparison["changed"]),
        (&rebuilt[0]["size"], &json!(1))
    );
    let stability = served.api("/stability?project=game");
    assert_eq!(
        stability["bundles"],
        served.sandbox.line_json("report stability --project game", 0)["bundles"]
    );
    let rows = &stability["heat_map"]["rows"];
    assert_eq!(find(rows, "bundle", &village)["cells"], json!(["unchanged", "changed"]));
    assert_eq!(find(rows, "bundle", "odd")["cells"], json!(["unstable", "unstable"]));

    let builds = &served.api("/builds?project=game&state=Succeeded")["builds"];
    assert_eq!((each(builds, "id"), each(builds, "unstable")), (json!(["2", "1"]), json!([1, 1])));
    assert_eq!(each(&served.api("/builds?before=2")["builds"], "id"), json!(["1"]));
    assert_eq!(served.api("/builds?platform=other")["builds"], json!([]));
}

#[test]
fn sizes_references_and_audits_agree_with_the_command_line() {
    let served = Served::with_example();
    let sandbox = &served.sandbox;
    sandbox.line_json("download 1 out --allow-unstable", 0);
    let manifest = manifest(&sandbox.path("out"));
    let packed = &served.api("/builds/1/sizes?by=packed")["map"];
    assert_eq!(each(&packed["children"], "name"), json!(["0", "7"]));
    for tile in list(&packed["children"]).iter().flat_map(|chunk| list(&chunk["children"])) {
        assert_eq!(tile["size"], bundle(&manifest, tile["name"].as_str().unwrap())["size"]);
    }
    for row in list(&sandbox.line_json("audit game --by bundles", 0)["bundles"]) {
        let name = encoded(row["name"].as_str().unwrap());
        let map = &served.api(&format!("/builds/1/sizes?chunk={}&bundle={name}", row["chunks"][0]))
            ["map"];
        assert_eq!(
            (&map["size"], &map["duplicate_bytes"]),
            (&row["size"], &row["duplicate_bytes"])
        );
    }
    assert_ne!(packed["duplicate_bytes"], 0);
    let owned =
        &served.api("/builds/1/sizes?chunk=7&bundle=odd&owner=Assets/Odd/Frame.prefab")["map"];
    assert_eq!(each(&owned["children"], "name"), json!(["Assets/Odd/Frame.prefab", HOSTILE]));

    assert_eq!(
        served.api("/builds/1/assets?sort=users")["rows"],
        sandbox.line_json("audit game --sort users", 0)["assets"]
    );
    let csv = format!("\u{feff}{}", sandbox.line("audit game --csv").stdout);
    assert_eq!(served.page("/builds/1/assets.csv"), csv);
    assert_eq!(
        each(&served.api("/builds/1/assets?q=ODD%5C+texture")["rows"], "name"),
        json!([HOSTILE])
    );
    assert_eq!(
        served.api("/builds/1/lint")["findings"],
        sandbox.line_json("lint game", 0)["findings"]
    );

    let hero = "Assets/Prefabs/Hero.prefab";
    let edges = sandbox.line("scan game --edges").stdout;
    let edges: Vec<Vec<_>> = edges.lines().map(|line| line.split('\t').collect()).collect();
    let focus = &served.api("/builds/1/references?asset=hero.prefab&breadth=100")["focus"];
    assert_eq!(focus["why"], sandbox.line_json(&format!("why game {hero}"), 0));
    for (side, own, other) in [("users", 1, 0), ("dependencies", 0, 1)] {
        let stated: BTreeSet<_> =
            edges.iter().filter(|edge| edge[own] == hero).map(|edge| edge[other]).collect();
        assert!(!stated.is_empty());
        assert_eq!(BTreeSet::from_iter(strings(&each(&focus[side]["next"], "path"))), stated);
    }
    let narrow = &served
        .api("/builds/1/references?asset=hero.prefab&breadth=1&depth=1&skip_users=1")["focus"]["users"];
    assert_eq!(each(&narrow["next"], "path"), json!([focus["users"]["next"][1]["path"]]));
    assert_eq!(narrow["next"][0]["next"], json!([]));
}

#[test]
fn every_view_fits_the_openapi_document_and_keeps_names_as_text() {
    let served = Served::with_example();
    edit(&served, HOSTILE);
    served.build();
    served.sandbox.line("keygen key").exits(0);
    served.sandbox.write("files/=1+1", "x");
    served.sandbox.write("files/<img src=x>.png", "x");
    served.sandbox.line("build files").exits(0);
    served.sandbox.line("publish 3 --channel beta --to site --key key").exits(0);
    assert!(served.page("/builds/3/assets.csv").contains("\n'=1+1,"));
    let channel = &served.api("/releases")["channels"][0];
    assert_eq!(
        (&channel["track"]["channel"], &channel["releases"][0]["build"]),
        (&json!("beta"), &json!("3"))
    );

    served.sandbox.write("files/more.txt", "x");
    served.sandbox.line("build files").exits(0);
    for command in ["publish 4 --rollout 12.5 --notes <img/src=x>", "freeze --reason <img/src=x>"] {
        served.sandbox.line(&format!("{command} --channel beta --to site --key key")).exits(0);
    }
    let page = served.page("/releases");
    let shown = ["rollout</span>", " at 12.5%", "frozen</span>", "&lt;img/src=x&gt;"];
    assert!(shown.iter().all(|it| page.contains(it)) && !page.contains("<img/"), "{page}");

    let document = served.api("/openapi.json");
    let query = format!("?project=game&name=odd&asset={}&chunk=7", encoded(HOSTILE));
    let mut with_the_name = Vec::new();
    for (route, operations) in document["paths"].as_object().unwrap() {
        let Some(operation) = operations.get("get") else {
            assert_eq!(Need::of(&format!("POST {route}")), Need::Project(Role::Submit));
            continue;
        };
        let view = route.strip_prefix("/api/v1").unwrap().replace("{id}", "2");
        let schema = &operation["responses"]["200"]["content"]["application/json"]["schema"];
        assert_eq!(
            schema::fault(&document, schema, &served.api(&format!("{view}{query}"))),
            None,
            "{view}"
        );
        assert!(schema::fault(&document, schema, &json!({})).is_some(), "{view}");
        let page = served.page(&format!("{view}{query}"));
        assert!(
            !["<img src=x", "<script>alert", "<b>baked"].iter().any(|it| page.contains(it)),
            "{view}"
        );
        with_the_name.extend(page.contains("&lt;img src=x").then_some(view));
    }
    for view in ["assets", "bundle", "references", "sizes"] {
        assert!(with_the_name.contains(&format!("/builds/2/{view}")), "{with_the_name:?}");
    }
    assert!(served.page("/builds/2/logs").contains("&lt;script&gt;alert(2)"));

    served.sandbox.line("report html 3 --out ci/report.html").exits(0);
    let report = std::fs::read_to_string(served.sandbox.path("ci/report.html")).unwrap();
    assert!(
        report.contains("&lt;img src=x") && !report.contains("<img") && !report.contains("<script")
    );
    assert!(report.split("href=\"").skip(1).all(|address| address.starts_with('#')));
    assert_eq!(served.sandbox.line_json("report html --project files", 0)["id"], "4");
    served.sandbox.line("report html 9").fails(2, &["no build 9"]);
    served.sandbox.line("report html --project other").fails(2, &["other has no builds"]);
}

#[test]
fn an_empty_farm_an_import_and_bad_addresses_explain_themselves() {
    let served = Served::new();
    for (path, words) in [
        ("/builds", "No builds yet"),
        ("/stability", "No history yet"),
        ("/releases", "No releases"),
        ("/workers", "The queue is empty"),
    ] {
        assert!(served.page(path).contains(words), "{path}");
    }
    let files = [
        ("a", zip_of(&[("one", b"shared"), ("two", b"own")])),
        ("b", zip_of(&[("one", b"shared")])),
    ];
    files.iter().for_each(|(name, zip)| served.sandbox.write(&format!("made/{name}.zip"), zip));
    served.sandbox.line("import made --project old").exits(0);
    let map = &served.api("/builds/1/sizes?by=packed")["map"];
    assert_eq!(
        (&map["size"], &map["duplicate_bytes"]),
        (&json!(files[0].1.len() + files[1].1.len()), &json!(12))
    );
    assert!(served.page("/builds/1").contains("imported"));
    assert!(served.page("/builds/1/references").contains("This build was imported"));

    for (path, status, words) in [
        ("/builds/2", 404, "no build 2"),
        ("/builds/two", 400, "is not a number"),
        ("/builds/1?show=odd", 400, "bad parameter"),
        ("/builds/1/bundle?name=%00", 404, "has no bundle"),
        ("/builds/1/sizes?chunk=9", 404, "has no chunk"),
        ("/builds/1/logs?launch=x", 404, "has no launch"),
    ] {
        let answer = ask("GET", &format!("{}/api/v1{path}", served.url), &[], "");
        let error = serde_json::from_str::<Value>(&answer.body).unwrap()["error"].to_string();
        assert!(answer.status == status && error.contains(words), "{path}: {error}");
        let page = ask("GET", &format!("{}{path}", served.url), &[("accept", "text/html")], "");
        assert!(
            page.status == status && page.body.contains("<main") && page.body.contains(words),
            "{path}"
        );
    }
    assert_eq!(
        served.api("/builds/1?page=99")["paging"],
        json!({"page": 1, "pages": 1, "total": 2})
    );
}

#[test]
fn a_build_can_be_cancelled_and_submitted_again() {
    let cluster = Cluster::new();
    linked_prefabs(&cluster.path("game"), &[("a", &["b"]), ("b", &[]), ("c", &[])]);
    cluster.submit(&["game", "--only", "a", "--branch", "main"]);
    let call =
        |method, path: &str| ask(method, &format!("{}/api/v1{path}", cluster.url), &[], "").json();
    let queued = &call("GET", "/workers")["queue"][0];
    assert_eq!(
        [&queued["ready"], &queued["waiting"], &queued["is_offered"]],
        [&json!(1), &json!(1), &json!(false)]
    );
    assert_eq!(call("POST", "/builds/1/cancel")["state"], "cancelled");

    std::fs::remove_dir_all(cluster.path("game")).unwrap();
    let again = call("POST", "/builds/1/rebuild");
    assert_eq!(
        [&again["id"], &again["branch"], &again["partial"]],
        [&json!("2"), &json!("main"), &json!(true)]
    );
    let _worker = cluster.worker("one");
    let done = eventually("the rebuild", || {
        Some(call("GET", "/builds/2")).filter(|it| it["build"]["state"] == "succeeded")
    });
    assert_eq!(
        (each(&done["bundles"], "name"), &done["reproducible"]),
        (json!(["a", "b"]), &json!(2))
    );
    assert_eq!(each(&done["levels"], "built"), json!([1, 1]));
    let checking = call("POST", "/builds/2/rebuild?verify=all");
    assert_eq!(checking["cached"], 2);
    eventually("two more runs", || (cluster.database().count("runs") == 6).then_some(()));
}

#[test]
fn a_rebuild_runs_no_command_that_was_refused() {
    let cluster = Cluster::new();
    cluster.builder_project(&[("a", &[])], &builder_script("", ""), "");
    cluster.submit(&["game"]);
    ask("POST", &format!("{}/api/v1/builds/1/rebuild", cluster.url), &[], "").json();
    let count = |rows| cluster.database().count(rows);
    assert_eq!([count("actions"), count("build_builders WHERE settings IS NULL")], [1, 2]);
}

#[test]
fn a_finished_build_shows_verdicts_that_came_later() {
    let served = Served::new();
    served.sandbox.write("game/a/file", "x");
    served.sandbox.line("build game --verify off").exits(0);
    assert_eq!(served.api("/builds/1")["bundles"][0]["verdict"], "unverified");
    served.sandbox.line("build game").exits(0);
    assert_eq!(served.api("/builds/1")["bundles"][0]["verdict"], "reproducible");
}

#[test]
fn a_build_whose_graph_was_collected_keeps_its_sizes() {
    let served = Served::new();
    for content in ["one", "two"] {
        served.sandbox.write("game/a/file", content);
        served.build();
    }
    served.sandbox.line_json("gc --keep=0s --grace=0s", 0);
    assert!(served.page("/builds/1/assets").contains("graph was collected"));
    assert_eq!(served.api("/builds/1/sizes")["map"]["size"], 3);
}
