//! The pages as a person uses them.

use serde_json::json;

use super::webdriver::{Browser, ENTER};
use super::*;

fn tour(served: &Served, browser: &Browser) {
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
    browser.type_into("#users a", ENTER);
    browser.sees("#focus", "Frame.prefab");
    browser.sees("#dependencies a", HOSTILE);

    browser.click(".tabs .aside");
    browser.click(".heat .unstable a");
    browser.sees("#difference", "different bytes");

    served.sandbox.line("report html 1").exits(0);
    browser.open(&format!("file://{}", served.sandbox.path("bundlefarm-report.html").display()));
    browser.sees("#stability .heat", "odd");
    browser.type_into(".treemap a[href='#bundle-0']", ENTER);
    browser.sees(".crumbs b", ".unity");
    assert_eq!(browser.evaluate("document.querySelector('.whole').checkVisibility()"), false);
}

fn tour_in_chromium(project: &Path) {
    let (served, browser) = (Served::with_build_of(project), Browser::chromium());
    tour(&served, &browser);
    let background = |scheme| {
        browser.prefer(scheme);
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    };
    assert_ne!(background("dark"), background("light"));
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs geckodriver and Firefox"]
fn a_tour_in_firefox() {
    let served = Served::with_example();
    tour(&served, &Browser::firefox(&served.sandbox));
}

/// Lists what a reader would have to scroll sideways for, and text that is too small to read.
const OUT_OF_VIEW: &str = "[...document.querySelectorAll('main :is(td, svg, text, li, button)')]
    .filter(it => it.checkVisibility() && !it.closest('.wide')).filter(it => {
        const box = it.getBoundingClientRect();
        return box.right > innerWidth + 1 || it.tagName === 'text' && box.height < 9;
    }).map(it => it.tagName + ' ' + it.textContent.slice(0, 60))";

#[test]
#[ignore = "needs chromedriver"]
fn every_page_fits_a_phone() {
    let (served, browser) = (Served::with_example(), Browser::chromium());
    served.sandbox.write("game/Assets/Scenes/Caves/Caves.unity", "%YAML 1.1\n");
    served.build();
    served.sandbox.line("report html 2").exits(0);
    browser.become_a_phone();
    let pages = [
        ("/builds", "td"),
        ("/builds/2", "#outcomes td"),
        ("/builds/2/sizes", ".narrow .tile"),
        ("/builds/2/assets", "td"),
        ("/builds/2/compare", "td"),
        ("/builds/1/logs", "#log"),
        ("/builds/2/references?asset=Village.unity", ".branches a"),
        ("/builds/2/bundle?name=odd", ".heat .cell"),
        ("/stability", ".heat td.cell"),
        ("/history/sizes", ".narrow circle"),
        ("/history/asset?asset=Frame", "td"),
        ("/workers", "td"),
    ];
    let report = format!("file://{}", served.sandbox.path("bundlefarm-report.html").display());
    for (url, part) in pages
        .map(|(path, part)| (served.url.clone() + path, part))
        .into_iter()
        .chain([(report, "td")])
    {
        browser.open(&url);
        browser.sees(part, "");
        assert_eq!(browser.evaluate(OUT_OF_VIEW), json!([]), "{url}");
    }
}

#[test]
#[ignore = "needs chromedriver and nginx"]
fn signing_in_under_tls_and_behind_a_proxy_that_ends_it() {
    let mut sandbox = Sandbox::new();
    crate::access::tls::issue(&sandbox, "farm");
    sandbox.set("BUNDLEFARM_ADMIN_TOKEN", ADMIN_TOKEN);
    let direct =
        Cluster::start(sandbox, None, &["--tls-cert", "farm.pem", "--tls-key", "farm.key"]);
    let (behind, address) = (Cluster::guarded(&[]), format!("127.0.0.1:{}", free_port()));
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path nginx.tmp;"));
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; {} server {{ listen {address} ssl; ssl_certificate farm.pem; ssl_certificate_key farm.key;
             location / {{ proxy_pass {}; proxy_http_version 1.1; }} }} }}",
        temporary.concat(),
        behind.url
    );
    direct.write("nginx.conf", config);
    let _nginx = Running::start(
        direct
            .command_of("nginx", &["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(direct.path("")),
    );
    eventually("nginx", || std::net::TcpStream::connect(&address).ok());

    let browser = Browser::chromium();
    for url in [direct.url.clone(), format!("https://{address}")] {
        browser.open(&format!("{url}/workers?all=true"));
        browser.type_into("input[name=token]", &format!("{ADMIN_TOKEN}{ENTER}"));
        browser.sees("h1", "Workers");
        assert_eq!(browser.evaluate("location.href"), format!("{url}/workers?all=true"));
        let cookies =
            browser.send("goog/cdp/execute", json!({"cmd": "Network.getCookies", "params": {}}));
        assert_eq!(cookies["cookies"][0]["secure"], true);
        browser.open(&format!("{url}/nowhere"));
        browser.sees("h2", "Not Found");
        browser.click(".account button");
        browser.sees("h1", "Sign in");
    }
}

#[test]
#[ignore = "needs chromedriver"]
fn a_tour_of_the_example() {
    tour_in_chromium(&repository().join("examples/lantern"));
}

#[test]
#[ignore = "needs chromedriver and the corpus"]
fn a_tour_of_a_real_project() {
    tour_in_chromium(&corpus("unity/vampire"));
}

#[test]
#[ignore = "needs chromedriver"]
fn signing_in_cancelling_and_watching_a_rebuild() {
    let cluster = Cluster::guarded(&[]);
    cluster.copy_example("game");
    cluster.submit(&["game"]);
    let browser = Browser::chromium();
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
