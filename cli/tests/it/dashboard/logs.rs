//! Builders' logs, while they run and once they have failed.

use rustix::process::Signal;
use serde_json::json;

use super::webdriver::Browser;
use super::*;

fn get(cluster: &Cluster, path: &str) -> Value {
    ask("GET", &format!("{}/api/v1{path}", cluster.url), &[], "").json()
}

/// A build of one bundle, whose builder prints and then waits for the file `go`.
fn held_build(cluster: &mut Cluster) -> Running {
    cluster.sandbox.set("LICENCE", "hunter2-hunter2");
    configure_builder(&cluster.path("game"), &[("a", &[])], "");
    let wait = format!(
        r#"seq 1 200; echo "using $LICENCE"; printf 'half hunter2-'; until [ -e {:?} ]; do sleep 0.1; done; echo hunter2; echo finished"#,
        cluster.path("go")
    );
    let config = cluster.worker_config(
        "engine",
        &builder_script(&wait, "true"),
        "version = '1'\nsecrets = ['LICENCE']",
    );
    let worker = cluster.worker_with("one", &["--config", &config]);
    cluster.submit(&["game"]);
    worker
}

#[test]
fn a_log_is_followed_while_it_is_printed_and_outlives_its_worker() {
    let mut cluster = Cluster::start(Sandbox::new(), None, &["--no-auth", "--lease", "3s"]);
    let worker = held_build(&mut cluster);
    let mut follower = cluster.start(&["logs", "1", "--follow"]);
    assert_eq!(follower.wait_for("using "), "[secret]");
    assert_eq!(cluster.json(&["status", "1"])["bundles"][0]["building"], true);

    worker.signal(Signal::KILL);
    let ended = || {
        Some(get(&cluster, "/builds/1/logs")["chosen"].take())
            .filter(|it| it["outcome"] == "abandoned")
    };
    let lost = eventually("the launch to end", ended);
    assert!(lost["log"].as_str().unwrap().ends_with("200\nusing [secret]\n"), "{lost}");
    assert_eq!(ended().unwrap()["seconds"], lost["seconds"]);

    cluster.write("go", "");
    let _worker =
        cluster.worker_with("two", &["--config", cluster.path("engine.toml").to_str().unwrap()]);
    let printed = follower.finish().exits(0).stdout;
    assert_eq!(
        (printed.matches("\n200\n").count(), printed.matches("half [secret]\nfinished\n").count()),
        (3, 2),
        "{printed}"
    );
    assert!(!printed.contains("hunter"));
    let spans = get(&cluster, "/builds/1")["timeline"]["lanes"][0]["spans"].take();
    assert_eq!(each(&spans, "setback"), json!(["abandoned"]));
}

#[test]
#[ignore = "needs chromedriver"]
fn the_page_follows_the_tail_and_the_next_launch() {
    let (mut cluster, browser) = (Cluster::new(), Browser::chromium());
    let _worker = held_build(&mut cluster);
    browser.open(&format!("{}/builds/1", cluster.url));
    browser.sees("#outcomes .badge", "building");
    browser.open(&format!("{}/builds/1/logs", cluster.url));
    browser.sees("#log", "using [secret]");
    let is_at_the_end = "(log => log.scrollTop > 0 && log.scrollTop + log.clientHeight > log.scrollHeight - 5)(document.getElementById('log'))";
    assert_eq!(browser.evaluate(is_at_the_end), true);
    cluster.write("go", "");
    browser.sees("#logs td", "Launch 2");
    browser.sees("#log", "finished");
}

/// `a` and `b` fail in the middle of 3 MB of output until the file `mended` exists, and `c` needs `b`.
fn with_two_failures() -> Served {
    let served = Served::new();
    let each = format!(
        r#"if [ ! -e {:?} ]; then {{ seq 1 200000; printf '\033[31mLogCook: Error: %s is broken\033[0m\n' "$name"
            seq 1 250000; printf '\033[1;32mshutting down\033[0m\n'; }} >&2; exit 1; fi"#,
        served.sandbox.path("mended")
    );
    served.sandbox.builder_project(
        &[("a", &[]), ("b", &[]), ("c", &["b"])],
        &builder_script("", &each),
        "",
    );
    served.sandbox.line("build game").exits(1);
    served
}

#[test]
fn each_failure_has_its_own_launch_and_its_error_line() {
    let served = with_two_failures();
    let overview = served.api("/builds/1");
    let names = each(&overview["bundles"], "name");
    let log_of = |build: u32, at: usize| {
        served.api(&format!("/builds/{build}/logs?bundle={}", encoded(names[at].as_str().unwrap())))
    };
    for (at, prefab) in ["a", "b"].into_iter().enumerate() {
        let line = format!("LogCook: Error: {prefab} is broken");
        assert!(
            overview["bundles"][at]["error"].as_str().unwrap().contains(&line),
            "{}",
            overview["bundles"][at]
        );
        assert_eq!(log_of(1, at)["errors"][0], line);
    }
    assert_eq!(
        overview["bundles"][2]["reason"],
        format!("it needs {}, which failed", names[1].as_str().unwrap())
    );
    assert!(served.page("/builds/1").contains("span-setback"));
    let printed = served
        .sandbox
        .line(&format!("logs 1 --bundle {}", names[1].as_str().unwrap()))
        .exits(0)
        .stdout;
    // Which of the lines around it are kept depends on when the worker last sent any.
    assert!(printed.contains("\nLogCook: Error: b is broken\n") && !printed.contains("[31m"));
    assert!(printed.contains("bytes left out]\n"));

    served.sandbox.write("mended", "");
    served.sandbox.line("build game").exits(0);
    assert_eq!(
        (&log_of(2, 1)["chosen"]["outcome"], &log_of(1, 1)["chosen"]["outcome"]),
        (&json!("done"), &json!("failed"))
    );
}

#[test]
#[ignore = "needs chromedriver"]
fn a_long_log_opens_at_its_error_in_its_colours() {
    let (served, browser) = (with_two_failures(), Browser::chromium());
    browser.open(&format!("{}/builds/1/logs", served.url));
    let is_in_view = "(([line, log]) => line.top > log.top && line.bottom < log.bottom)
        (['error', 'log'].map(id => document.getElementById(id).getBoundingClientRect()))";
    browser.sees("#error", "Error: a is broken");
    assert_eq!(browser.evaluate(is_in_view), true);
    browser.sees("#log .ink-green.ink-bold", "shutting down");
    browser.click("#log .gap");
    browser.sees("#log", "\n150000\n");
}

#[test]
#[ignore = "needs the path of Godot 4 in BUNDLEFARM_TEST_GODOT4"]
fn godots_own_error_is_found_in_its_log() {
    let (served, godot) = (Served::new(), std::env::var("BUNDLEFARM_TEST_GODOT4").unwrap());
    let script = format!(
        "export HOME=$PWD; echo 'extends SceneTree\nfunc _init(): missing()' > broken.gd
         {godot:?} --headless --check-only --script broken.gd || {{ seq 1 40; exit 1; }}"
    );
    served.sandbox.builder_project(&[("a", &[])], &script, "");
    let error = served.sandbox.line_json("build game", 1)["bundles"][0]["error"].to_string();
    assert!(error.contains("SCRIPT ERROR: Parse Error: Function"), "{error}");
    assert!(served.page("/builds/1/logs").contains("<mark id=\"error\">SCRIPT ERROR"));
}
