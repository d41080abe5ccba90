//! What pages say where the plain answer would mislead, and where their lists lead.

use super::webdriver::{Browser, ENTER};
use super::*;

#[test]
#[ignore = "needs chromedriver"]
fn no_page_says_what_is_not_so() {
    let (served, browser) = (Served::with_example(), Browser::chromium());
    let says = |path: &str, part: &str, text: &str| {
        browser.open(&format!("{}{path}", served.url));
        browser.sees(part, text);
    };
    let lacks = |text: &str| {
        assert_eq!(
            browser.evaluate(&format!("document.body.textContent.includes({text:?})")),
            false,
            "{text}"
        )
    };
    says("/builds/1/bundle?name=odd", "#difference .notice", "");
    lacks("Likely cause: unknown");
    served.sandbox.line("build game --only odd --branch topic --allow-unstable").exits(0);
    says("/builds/2/compare", ".notice", "only its 1 bundle could be compared");
    browser.sees(".notice", "The baseline is of no branch, and this build of the branch topic");
    lacks("downloads nothing");
    says("/builds/2/assets?by=bundles", "td", "scenes/");
    assert_eq!(
        browser.evaluate(
            "[...document.querySelectorAll('td a')].every(it => it.textContent === 'odd')"
        ),
        true
    );

    let config = std::fs::read_to_string(served.sandbox.path("game/bundlefarm.toml")).unwrap();
    served
        .sandbox
        .write("game/bundlefarm.toml", config.replace("name = 'scenes'", "name = 'levels'"));
    served.build();
    says("/builds/3/compare", "td", "moved here from scenes/");
    says("/builds/3/sizes?bundle=odd", ".crumbs b", "odd");
    lacks("levels/");
    says("/builds/3/sizes", "p", "Duplicate counts every copy");
    says("/builds/3/lint?code=mixed-line-endings", "h2", "This lint was not run");
    says("/releases?channel=none", "h2", "No release matches");
    says("/stability?project=game&branch=none", "h2", "No history matches");

    says("/builds/3/compare", "td", "");
    browser.click("td a[href*='compare?bundle=']");
    browser.sees("p", "Only ");
    lacks(" more");
    for (typed, text) in [("48213", "revision:48213"), ("mian", "A baseline is a build")] {
        says("/builds/3/compare", "td", "");
        browser.type_into("input[name=baseline]", &format!("{typed}{ENTER}"));
        browser.sees(".empty", text);
        assert_eq!(browser.evaluate("document.querySelector('input[name=baseline]').value"), typed);
    }
    says("/builds", "td", "Build 3");
    assert_eq!(
        browser.evaluate("document.querySelector('[name=branch]').list.options[0].value"),
        "topic"
    );
    says("/builds/3/assets?duplicates=true", "td", "bundles");
    assert_eq!(browser.evaluate("document.querySelectorAll('td.number.muted').length"), 0);
    browser.click("td a[href*='#why']");
    browser.sees("#why h2", "its bundles");
    says("/history/sizes?bundle=od", ".empty", "The nearest is odd");
}

#[test]
fn a_hidden_soft_user_is_still_a_user() {
    let served = Served::new();
    served.sandbox.write("game/bundlefarm.toml", "sidecars = ['.refs']");
    for (file, text) in
        [("pit.map", "pit"), ("pit.map.refs", "soft: mine.map"), ("mine.map", "mine")]
    {
        served.sandbox.write(&format!("game/{file}"), text);
    }
    served.sandbox.line("build game").exits(0);
    let page = served.page("/builds/1/references?soft=hide&asset=mine.map");
    assert!(page.contains(" hidden<") && !page.contains("Nothing refers to it"));
    assert!(served.page("/builds/1/assets.csv").starts_with("\u{feff}name,"));
}

#[test]
fn a_failed_build_shows_its_unstable_bundle() {
    let served = Served::new();
    let each = r#"[ "$name" = a ] || exit 1; pwd"#;
    served.sandbox.builder_project(&[("a", &[]), ("b", &[])], &builder_script("", each), "");
    served.sandbox.line("build game --only *a* --allow-unstable");
    served.sandbox.line("build game").exits(1);
    let newest = served.api("/builds")["builds"][0].take();
    assert_eq!((&newest["state"], &newest["unstable"]), (&"failed".into(), &1.into()));
}

fn with_a_build_to_publish(served: &Served) {
    served.sandbox.write("game/a/file", "x");
    served.sandbox.line("build game").exits(0);
    served.sandbox.line("keygen key").exits(0);
}

#[test]
fn a_site_is_one_track_by_any_path() {
    let served = Served::new();
    with_a_build_to_publish(&served);
    served.sandbox.line("publish 1 --channel live --to site --key key").exits(0);
    std::os::unix::fs::symlink("site", served.sandbox.path("link")).unwrap();
    let link = served.sandbox.path("link").display().to_string();
    // As an earlier release recorded it.
    for table in ["releases", "release_tracks"] {
        served.sandbox.database().rows(&format!("UPDATE {table} SET site = '{link}'"));
    }
    for (text, site) in [("y", "link"), ("z", "site")] {
        served.sandbox.write("game/a/file", text);
        let id = id_of(&served.sandbox.json(&["build", "game"]));
        served.sandbox.line(&format!("publish {id} --channel live --to {site} --key key")).exits(0);
    }
    let channels = served.api("/releases")["channels"].take();
    assert_eq!(
        (list(&channels).len(), each(&channels[0]["releases"], "state")),
        (1, ["live", "replaced", "replaced"].into())
    );
    assert!(served.page("/releases").contains("--no-farm"));
}

#[test]
#[ignore = "needs MinIO"]
fn releases_on_a_bucket_are_listed() {
    let mut served = Served::new();
    let _minio = Minio::start(&mut served.sandbox);
    with_a_build_to_publish(&served);
    served
        .sandbox
        .line("publish 1 --channel live --version 1.0 --to s3://bundles/game/ --key key")
        .exits(0);
    let page = served.page("/releases");
    assert!(page.contains("<li>s3://bundles/game</li>") && page.contains("<b>1.0</b>"), "{page}");
}
