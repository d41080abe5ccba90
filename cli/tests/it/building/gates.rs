//! What CI passes to a build and gets back from it.

use quick_xml::events::Event;
use serde_json::json;

use crate::support::{Cluster, Sandbox, id_of, noise, repository};

pub fn read(sandbox: &Sandbox, file: &str) -> String {
    std::fs::read_to_string(sandbox.path(file)).unwrap()
}

/// The names of the test cases that hold a failure.
pub fn failed_cases(junit: &str) -> Vec<String> {
    let (mut reader, mut case, mut failed) =
        (quick_xml::Reader::from_str(junit), String::new(), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) if tag.starts_with("testcase") => {
                let name = tag.try_get_attribute("name").unwrap().unwrap();
                case = quick_xml::escape::unescape(&name.value).unwrap().into_owned();
            }
            Event::Start(tag) if tag.starts_with("failure") => failed.push(case.clone()),
            Event::Eof => return failed,
            _ => {}
        }
    }
}

#[test]
fn a_patch_over_the_limit_fails_and_says_why() {
    let sandbox = Sandbox::with_database();
    sandbox.write("game/world/land.bin", noise(1, 30_000));
    sandbox.write("game/world/tune.txt", "speed 1");
    sandbox.write("game/ui/menu.txt", "Play");
    let base = id_of(&sandbox.line_json("build game --branch main --revision 41", 0));
    sandbox.write("game/world/tune.txt", "speed 2");
    let gated = |options: &str, exit| {
        let files = "--junit game/ci/junit.xml --summary game/ci/summary.md";
        sandbox
            .line_json(&format!("build game --branch main --revision 42 {files} {options}"), exit)
    };

    let build = gated("--baseline main --max-patch-size 20KiB", 1);
    let (patch, size) = (&build["patch"], build["bundles"][1]["size"].as_u64().unwrap());
    assert_eq!(
        json!([patch["baseline"], patch["size"], patch["too_large"]]),
        json!([base, size, true])
    );
    assert_eq!(json!([build["revision"], build["branch"]]), json!(["42", "main"]));
    assert_eq!(failed_cases(&read(&sandbox, "game/ci/junit.xml")), ["(patch size)"]);
    let summary = read(&sandbox, "game/ci/summary.md");
    assert!(
        summary.contains("over the limit of 20.00 KiB")
            && summary.contains("| world/tune.txt was edited |"),
        "{summary}"
    );

    // The failed run is now the newest on main, and must not become the baseline of its own retry.
    gated("--baseline main --max-patch-size 20KiB", 1);
    gated(&format!("--baseline revision:41 --max-patch-size {}", size - 1), 1);
    gated(&format!("--baseline {base} --max-patch-size {size}"), 0);
    assert_eq!(failed_cases(&read(&sandbox, "game/ci/junit.xml")), [""; 0]);

    assert!(gated("--baseline mian", 0)["notes"].to_string().contains("mian"));
    gated("--baseline mian --max-patch-size 1GB", 2);
    assert_eq!(failed_cases(&read(&sandbox, "game/ci/junit.xml")), ["(patch size)"]);
    gated(&format!("--baseline {base} --platform iOS"), 2);
    sandbox.line("build game --max-patch-size 1MB").exits(2);
    sandbox.line("build game --baseline main --max-patch-size big").exits(2);
    sandbox.line("build game --detach --junit x.xml").exits(2);
}

#[test]
fn an_unstable_import_is_a_failed_test_whatever_its_name() {
    let (sandbox, name) = (Sandbox::with_database(), "<b>&\"|[x](y)@all.dat");
    let import = |text: &str, options: &str| {
        sandbox.write(&format!("out/{name}"), text);
        sandbox.line(&format!("import out --project game --revision 7 --junit j.xml {options}"))
    };
    import("at 2026-03-09 ]]> ```", "--json").exits(0);
    import("at 2026-03-10 ]]> ```", "--summary out/s.md").exits(3);
    assert_eq!(failed_cases(&read(&sandbox, "j.xml")), [name]);
    let summary = read(&sandbox, "out/s.md");
    std::fs::remove_file(sandbox.path("out/s.md")).unwrap();
    assert!(summary.contains("#### &lt;b&gt;&amp;\"\\|\\[x\\](y)@\u{2060}all.dat"), "{summary}");
    assert!(summary.contains("likely cause: timestamp"), "{summary}");
    import("at 2026-03-10 ]]> ```", "--allow-unstable").exits(0);
    assert_eq!(failed_cases(&read(&sandbox, "j.xml")), [""; 0]);
}

#[test]
fn a_retried_submission_is_the_same_build() {
    let cluster = Cluster::new();
    cluster.write("game/data/a.txt", "one");
    let retry = ["build", "game", "--detach", "--json", "--idempotency-key", "job-7"];
    let racing = [(); 3].map(|()| cluster.start(&retry));
    let [first, second, third] = racing.map(|run| id_of(&run.finish().exits(0).json()));
    assert!(first == second && second == third && cluster.database().count("builds") == 1);

    cluster.write("game/data/a.txt", "another");
    cluster.run(&retry).fails(2, &["job-7", &format!("build {first}"), "other content"]);
    cluster.run(&["cancel", &first]).exits(0);
    let renewed = id_of(&cluster.run(&retry).exits(0).json());
    assert_ne!(renewed, first);
    let _worker = cluster.worker("one");
    cluster.run(&["status", &renewed, "--wait", "--junit", "late.xml"]).exits(0);
    assert!(read(&cluster, "late.xml").contains(r#"tests="1" failures="0""#));

    let import = || {
        cluster
            .line_json("import game/data --project shipped --revision 1 --idempotency-key job-7", 0)
    };
    let (once, again) = (import(), import());
    assert_eq!(
        (&once["id"], &again["bundles"][0]["verdict"]),
        (&again["id"], &json!("unverified"))
    );
}

#[test]
fn the_ci_examples_use_only_options_that_exist() {
    let sandbox = Sandbox::new();
    let help = ["check", "import", "report stability"]
        .map(|it| sandbox.line(&format!("{it} --help")).exits(0).stdout);
    for example in ["github-actions.yml", "gitlab-ci.yml", "Jenkinsfile"] {
        let text = std::fs::read_to_string(repository().join("examples/ci").join(example)).unwrap();
        let text = text.replace("\\\n", " ");
        let commands: Vec<_> =
            text.lines().filter_map(|line| line.trim().strip_prefix("bundlefarm ")).collect();
        assert!(commands.len() >= 2, "{example}");
        for command in commands {
            let help = &help[["check", "import", "report"]
                .iter()
                .position(|it| command.starts_with(it))
                .unwrap()];
            for option in command.split(' ').filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == option), "{example}: {option}");
            }
        }
    }
}
