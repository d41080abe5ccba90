//! Pages that change while someone is using them.

use super::webdriver::{Browser, ENTER};
use super::*;

fn signed_in(cluster: &Cluster, token: &str, path: &str) -> Browser {
    let browser = Browser::chromium();
    browser.open(&format!("{}{path}", cluster.url));
    browser.type_into("input[name=token]", &format!("{token}{ENTER}"));
    browser.sees(".account", "Sign out");
    browser
}

#[test]
#[ignore = "needs chromedriver"]
fn no_click_is_doubled_or_swallowed() {
    let cluster = Cluster::guarded(&[]);
    cluster.write("game/a/file", "x");
    cluster.submit(&["game"]);
    let browser = signed_in(&cluster, ADMIN_TOKEN, "/builds/1");
    browser.mouse("#cancel", "down up 150 down up");
    browser.sees("h1", "cancelled");
    browser.sees("#outcomes", "the build was cancelled before it was built");
    let action = browser.evaluate("document.querySelector('#rebuild').formAction");
    browser.mouse("#rebuild", "down up down up");
    browser.sees("h1", "build 2");
    let again = ask(
        "POST",
        action.as_str().unwrap(),
        &[("authorization", &format!("Bearer {ADMIN_TOKEN}"))],
        "",
    );
    assert_eq!((again.header("location"), cluster.database().count("builds")), ("/builds/2", 2));

    // A build's time changes with every refresh.
    let time = || browser.evaluate("document.querySelector('.facts').textContent");
    browser.evaluate("document.querySelector('#cancel').focus(), getSelection().selectAllChildren(document.querySelector('h1 .muted'))");
    let before = time();
    eventually("a refresh", || (time() != before).then_some(()));
    assert_eq!(
        browser.evaluate("document.activeElement.id + ' ' + getSelection()"),
        "cancel build 2"
    );
    browser.mouse("#cancel", "down 3000 up");
    browser.sees("h1", "cancelled");

    browser.open(&format!("{}/builds", cluster.url));
    browser.evaluate("document.querySelector('[name=state]').value = 'failed'");
    browser.click(".filters button");
    browser.sees("h2", "No build matches");
    browser.send("back", serde_json::json!({}));
    browser.sees("td", "Build 2");
    assert_eq!(browser.evaluate("document.querySelector('[name=state]').value"), "");
}

#[test]
#[ignore = "needs chromedriver"]
fn a_page_says_when_its_session_or_its_farm_is_gone() {
    let cluster = Cluster::guarded(&[]);
    cluster.write("game/a/file", "x");
    cluster.submit(&["game"]);
    let token = cluster.token(&["--role", "submit"]);
    let browser = signed_in(&cluster, &token, "/builds/1");
    cluster.run(&["token", "revoke", &token]).exits(0);
    browser.sees("#offline", "Your session has ended");
    browser.click("#cancel");
    browser.sees("[role=alert]", "Nothing was done");
    browser.type_into("input[name=token]", &format!("{ADMIN_TOKEN}{ENTER}"));
    browser.sees("h1", "running");
    cluster.coordinator.signal(rustix::process::Signal::KILL);
    browser.sees("#offline", "The farm does not answer");
}
