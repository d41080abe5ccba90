//! The pages as a person uses them.

use serde_json::json;

use super::chromium::{Chromium, ENTER};
use super::*;

fn tour(project: &Path) {
    let served = Served::with_build_of(project);
    let browser = Chromium::start();
    browser.open(&served.url);
    browser.click("#builds a[href='/builds/1']");
    browser.sees("#critical-path", "Ran");
    browser.click(".figures .alarm a");
    browser.sees(".choices [aria-current]", "unstable");
    browser.click("#outcomes a");
    browser.sees("#difference .sides td:first-child pre", "<b>baked");
    assert_eq!(
        browser.evaluate("document.querySelectorAll('#difference :is(del, ins)').length > 1"),
        true
    );
    browser.click(".facts a[href*=logs]");
    browser.sees("pre", "<script>alert(2)</script>");

    browser.click(".tabs a[href$=sizes]");
    browser.click(".treemap a[href$='chunk=0'] text");
    browser.sees(".crumbs b", "chunk 0");
    let largest = served.api("/builds/1/sizes?chunk=0")["map"]["children"][0]["name"].take();
    let file = largest.as_str().unwrap().rsplit('/').next().unwrap();
    browser.type_into(".treemap a", ENTER);
    browser.sees(".crumbs b", file);
    browser.click(".choices a[href*='by=packed']");
    browser.sees(".choices [aria-current]", "packed");
    browser.sees(".crumbs b", file);

    browser.click(".tabs a[href$=assets]");
    browser.type_into("input[name=q]", &format!("onerror{ENTER}"));
    browser.sees(".button", "1 row");
    browser.click("td.name a");
    browser.sees("#focus", HOSTILE);
    assert_eq!(browser.evaluate("document.querySelectorAll('main img, main script').length"), 0);
    browser.sees("#why .chain", "Frame.prefab");
    browser.click("#users a");
    browser.sees("#focus", "Frame.prefab");
    browser.sees("#dependencies a", HOSTILE);

    let background = |scheme| {
        browser.prefer(scheme);
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    };
    assert_ne!(background("dark"), background("light"));
    browser.click(".tabs .aside");
    browser.click(".heat .unstable a");
    browser.sees("#difference", "different bytes");

    served.sandbox.line("report html 1").exits(0);
    browser.open(&format!("file://{}", served.sandbox.path("bundlefarm-report.html").display()));
    browser.sees("#stability .heat", "odd");
    browser.type_into(".treemap a[href='#bundle-0']", ENTER);
    browser.sees(".crumbs b", ".unity");
    assert_eq!(browser.evaluate("document.querySelector('.whole').checkVisibility()"), false);
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs chromedriver"]
fn a_tour_of_the_example() {
    tour(&repository().join("examples/lantern"));
}

#[test]
#[ignore = "needs chromedriver and the corpus"]
fn a_tour_of_a_real_project() {
    tour(&corpus("unity/vampire"));
}

#[test]
#[ignore = "needs chromedriver"]
fn signing_in_cancelling_and_watching_a_rebuild() {
    let cluster = Cluster::guarded(&[]);
    cluster.copy_example("game");
    cluster.submit(&["game"]);
    let browser = Chromium::start();
    browser.open(&format!("{}/builds/1", cluster.url));
    browser.type_into(
        "input[name=token]",
        &format!("{}{ENTER}", cluster.token(&["--role", "submit"])),
    );
    browser.sees(".notice", "no worker offers");
    assert_eq!(browser.evaluate("document.cookie"), "");
    browser.click("#cancel");
    browser.sees("h1", "cancelled");
    browser.click("#rebuild");
    browser.sees("h1", "build 2");

    browser.evaluate("window.isSamePage = true");
    let _worker = cluster.worker("latecomer");
    browser.sees("h1", "succeeded");
    browser.sees("#progress svg", "latecomer");
    assert_eq!(browser.evaluate("window.isSamePage"), true);
    browser.click(".account button");
    browser.sees("h1", "Sign in");
}
