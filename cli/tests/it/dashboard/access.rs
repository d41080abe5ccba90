//! Signing in, and what a browser's cookie may do.

use serde_json::json;

use super::*;

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

#[test]
fn a_token_becomes_a_cookie_with_its_roles_and_projects() {
    let cluster = Cluster::guarded(&[]);
    for project in ["ours", "theirs"] {
        cluster.write(&format!("{project}/a/file"), project);
        cluster.submit(&[project]);
    }
    let at = |path: &str| format!("{}{path}", cluster.url);
    let sign_in = |token: &str, origin: &str| {
        let headers = [FORM, ("origin", origin), ("sec-fetch-site", "same-origin")];
        ask("POST", &at("/login"), &headers, &format!("token=+{token}%0A&next=/builds/1"))
    };
    let asked = ask("GET", &at("/builds/1"), &[("accept", "text/html")], "");
    assert!(asked.status == 401 && asked.body.contains(r#"name="next" value="/builds/1""#));
    assert!(asked.header("content-security-policy").starts_with("default-src 'none'"));
    for wrong in ["bf_unknown", "a;b", &cluster.token(&["--role", "worker"])] {
        let refused = sign_in(wrong, &cluster.url);
        assert_eq!((refused.status, refused.header("set-cookie")), (401, ""));
    }

    let token = cluster.token(&["--role", "submit", "--project", "ours"]);
    let signed = sign_in(&token, &cluster.url);
    let (cookie, attributes) = signed.header("set-cookie").split_once(';').unwrap();
    assert!(
        attributes.ends_with("HttpOnly; SameSite=Lax") && signed.header("location") == "/builds/1"
    );
    assert!(sign_in(&token, "https://localhost").header("set-cookie").ends_with("; Secure"));
    let with = |method, path: &str, site| {
        ask(method, &at(path), &[("cookie", cookie), ("sec-fetch-site", site)], "")
    };
    let get = |path| with("GET", path, "none");
    let builds = get("/api/v1/builds").json();
    assert_eq!(
        (each(&builds["builds"], "project"), &builds["projects"]),
        (json!(["ours"]), &json!(["ours"]))
    );
    assert_eq!(each(&get("/api/v1/workers").json()["queue"], "project"), json!(["ours"]));
    for path in [
        "/builds/2",
        "/builds?project=theirs",
        "/stability?project=theirs",
        "/releases?project=theirs",
    ] {
        assert_eq!(get(path).status, 403, "{path}");
    }

    let state = || cluster.json(&["status", "1"])["state"].clone();
    assert_eq!(
        (with("POST", "/builds/1/cancel", "cross-site").status, state()),
        (403, json!("running"))
    );
    assert_eq!(
        (with("POST", "/builds/1/cancel", "same-origin").status, state()),
        (303, json!("cancelled"))
    );
    assert!(with("POST", "/logout", "same-origin").header("set-cookie").contains("=; Max-Age=0"));

    let _worker = cluster.worker("one");
    cluster.json(&["build", "theirs"]);
    cluster.line_json("report stability --project theirs", 0);
    assert!(!get("/stability").body.contains("theirs"));
    assert_eq!(get("/api/v1/stability").json()["tracks"], json!([]));
}

#[test]
fn serve_shows_nothing_without_a_token_and_its_link_signs_its_owner_in() {
    let sandbox = Sandbox::with_database();
    let mut serve = sandbox.start(&["serve", "--listen", "127.0.0.1:0"]);
    let (url, link) = (serve.wait_for("listening on "), serve.wait_for("sign in at "));
    sandbox.write("game/a/file", "unreleased");
    sandbox.json(&["build", "game"]);
    for path in ["/builds", "/api/v1/builds/1/logs", "/metrics"] {
        assert_eq!(http_get(&url, path).unwrap().0, 401, "{path}");
    }
    sandbox.run(&["download", "1", "out", "--server", &url]).fails(2, &["BUNDLEFARM_TOKEN"]);

    let signed = ask("GET", &link, &[], "");
    assert_eq!((signed.status, signed.header("location")), (303, "/"));
    let cookie = [("cookie", signed.header("set-cookie").split_once(';').unwrap().0)];
    assert_eq!(ask("POST", &format!("{url}/api/v1/builds/1/rebuild"), &cookie, "").status, 200);

    let lasting = sandbox.run(&["token", "create", "mine", "--role", "read"]).exits(0).stdout;
    let mut other = sandbox.start(&["serve", "--listen", "127.0.0.1:0"]);
    let of_another_run = other.wait_for("sign in at ");
    for token in [lasting.trim(), of_another_run.split_once("token=").unwrap().1] {
        let refused = ask("GET", &format!("{url}/login?token={token}"), &[], "");
        assert_eq!((refused.status, refused.header("set-cookie")), (401, ""));
    }
}
