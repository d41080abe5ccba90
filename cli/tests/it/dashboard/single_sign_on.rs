//! Signing in through an OIDC issuer.

use serde_json::json;

use super::webdriver::Browser;
use crate::support::*;

/// With a build of `game`, which artists may read, and one of `secret`.
fn trusting(issuer: &Issuer) -> Cluster {
    let (mut sandbox, address) = (Sandbox::new(), format!("127.0.0.1:{}", free_port()));
    let config = format!(
        "[[issuer]]\nname = 'Studio'\nurl = '{}'\naudience = 'dashboard'\nsign_in.farm_url = 'http://{address}/'
         [[issuer.grant]]\nclaims.groups = 'artists'\nroles = ['read']\nprojects = ['game']",
        issuer.url
    );
    sandbox.write("oidc.toml", config);
    sandbox.set("BUNDLEFARM_OIDC_CLIENT_SECRET", Issuer::CLIENT_SECRET);
    for variable in ["BUNDLEFARM_ADMIN_TOKEN", "BUNDLEFARM_TOKEN"] {
        sandbox.set(variable, ADMIN_TOKEN);
    }
    let store = format!("file://{}", sandbox.path("store").display());
    let (coordinator, url) =
        Cluster::coordinator(&sandbox, &store, &address, &["--oidc=oidc.toml"]);
    sandbox.set("BUNDLEFARM_SERVER", &url);
    let cluster = Cluster { url, store, coordinator, sandbox };
    for project in ["game", "secret"] {
        cluster.write(&format!("{project}/a/file"), "x");
        cluster.submit(&[project]);
    }
    issuer.set_visitor(json!({ "email": "ada@studio.test", "groups": ["all", "artists"] }));
    cluster
}

struct Answer {
    status: u16,
    location: String,
    /// The first that it sets, as a browser would send it back.
    cookie: String,
    body: String,
}

fn get(url: &str, cookie: &str) -> Answer {
    let config =
        ureq::config::Config::builder().max_redirects(0).http_status_as_error(false).proxy(None);
    let mut answer = config.build().new_agent().get(url).header("cookie", cookie).call().unwrap();
    let header = |name| answer.headers().get(name).map_or("", |it| it.to_str().unwrap()).to_owned();
    let (location, cookie) =
        (header("location"), header("set-cookie").split(';').next().unwrap().into());
    Answer {
        status: answer.status().as_u16(),
        location,
        cookie,
        body: answer.body_mut().read_to_string().unwrap(),
    }
}

/// Up to the link that leads back from the issuer. Also returns the attempt's cookie.
fn begin(cluster: &Cluster, next: &str) -> (String, String) {
    let started = get(&format!("{}/login/start?next={next}", cluster.url), "");
    (get(&started.location, "").body.split('\'').nth(1).unwrap().to_owned(), started.cookie)
}

#[test]
fn a_sign_in_opens_what_the_grants_say_until_it_ends() {
    let issuer = Issuer::start();
    let cluster = trusting(&issuer);
    let sign_in = |next| {
        let (back, attempt) = begin(&cluster, next);
        get(&back, &attempt)
    };
    let status = |path: &str, cookie: &str| get(&format!("{}{path}", cluster.url), cookie).status;
    let Answer { location, cookie, .. } = sign_in("/builds/1");
    assert_eq!(location, "/builds/1");
    assert_eq!([status("/builds/1", &cookie), status("/builds/2", &cookie)], [200, 403]);
    let post = |path| http(&cluster.url, "POST", path, &[&format!("Cookie: {cookie}")]).unwrap().0;
    assert_eq!(post("/builds/1/cancel"), 403);
    let mut command = cluster.command(&["builds"]);
    let as_a_token =
        Running::start(command.env("BUNDLEFARM_TOKEN", cookie.split_once('=').unwrap().1));
    as_a_token.finish().fails(2, &["does not know the token"]);
    assert_eq!([post("/logout"), status("/builds/1", &cookie)], [303, 401]);

    let Answer { location, cookie, .. } = sign_in("//elsewhere.test");
    assert_eq!((&*location, status("/builds/1", &cookie)), ("/", 200));
    cluster.database().rows("UPDATE sign_ins SET expires_at = now()");
    assert_eq!(status("/builds/1", &cookie), 401);
}

#[test]
fn a_sign_in_counts_only_in_its_own_browser_and_for_someone_with_a_grant() {
    let issuer = Issuer::start();
    let cluster = trusting(&issuer);
    let assert_refused = |answer: Answer, reason: &str| {
        assert!(
            answer.status == 401 && answer.cookie.is_empty() && answer.body.contains(reason),
            "{}",
            answer.body
        );
    };
    let ((back, own), (_, other)) = (begin(&cluster, "/"), begin(&cluster, "/"));
    assert_refused(get(&back, ""), "another browser");
    assert_refused(get(&back, &other), "another browser");
    assert_refused(get(&back.replace("code=", "error="), &own), "did not sign you in");
    issuer.set_visitor(json!({ "groups": ["artists"], "nonce": "of another sign-in" }));
    assert_refused(get(&back, &own), "another browser");

    issuer.set_visitor(json!({ "email": "<b>@studio.test", "groups": ["guests"] }));
    let (back, own) = begin(&cluster, "/");
    assert_refused(get(&back, &own), "matches &lt;b&gt;@studio.test");
    assert_eq!(cluster.database().count("sign_ins"), 0);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_browser_comes_back_from_the_issuer_to_the_page_that_it_asked_for() {
    let issuer = Issuer::start();
    let (cluster, browser) = (trusting(&issuer), Browser::chromium());
    browser.open(&format!("{}/builds/1", cluster.url));
    browser.sees(".sign-in a", "Sign in with Studio");
    browser.click(".sign-in a");
    browser.click("#allow");
    browser.sees(".account", "ada@studio.test");
    assert_eq!(browser.evaluate("location.pathname"), "/builds/1");
    browser.click(".account button");
    browser.sees(".sign-in a", "Sign in with Studio");
}
