//! Variants, giving back and paid content, with nginx as the guarding CDN.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use base64::Engine;
use bundlefarm_runtime::{Client, Config, Selection};
use md5::Digest;
use serde_json::json;

use super::commands::{build, line, publish};
use super::http::Nginx;
use super::old_client;
use super::studio::{Bundle, Studio, assert_holds, bundle, edited, files_in, noise, track};
use crate::support::{Running, Sandbox, repository};

const TICKET: &str = "Authorization: Bearer ticket";
const BY_HEADER: &str =
    r#"location /guarded/reef/ { if ($http_authorization != "Bearer ticket") { return 401; } }"#;

fn held(folder: &Path) -> String {
    Vec::from_iter(files_in(folder).into_keys()).join(" ").replace(".zip", "").replace(".bin", "")
}

fn serve(studio: &Studio, rules: &str) -> (Nginx, String) {
    let nginx = Nginx::start_with(studio, false, rules);
    let url = format!("http://{}", nginx.address);
    (nginx, url)
}

fn edition(edit: &str) -> [Bundle; 3] {
    [
        bundle("core", &edited(&noise(1, 20_000), edit)),
        bundle("reef", &edited(&noise(2, 20_000), edit)).guarded("reef"),
        bundle("wreck", &noise(3, 20_000)).guarded("reef").needs(&["reef"]),
    ]
}

/// The code blocks of the guide in one language, joined.
fn guide(language: &str) -> String {
    let page = std::fs::read_to_string(repository().join("docs/optional-content.md")).unwrap();
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_guide_goes_from_its_groups_to_a_player() {
    let mut sandbox = Sandbox::with_database();
    sandbox.write("game/bundlefarm.toml", guide("toml"));
    for file in "common/a forest/a caves/a voice/en/hi voice/fr/hi reef/a".split(' ') {
        sandbox.write(&format!("game/{file}.txt"), file);
    }
    sandbox.run(&["keygen", "key"]).exits(0);
    let partial = sandbox.json(&line("build game --only forest"));
    assert_eq!(crate::support::names_where(&partial, |_| true), ["common", "forest"]);
    publish(&sandbox, &build(&sandbox, &[]), "--channel live --to site").exits(0);
    assert_eq!(files_in(&sandbox.path("site/guarded/reef/files")).len(), 1);

    let binary = Path::new(env!("CARGO_BIN_EXE_bundlefarm")).parent().unwrap().display();
    sandbox.set("PATH", &format!("{binary}:{}", std::env::var("PATH").unwrap()));
    let (script, mut states) = (guide("sh"), Vec::new());
    for command in script.lines() {
        Running::start(&mut sandbox.command_of("sh", &["-ec", command])).finish().exits(0);
        states.push(held(&sandbox.path("player")));
    }
    let expected = [
        "caves common forest voice-en",
        "caves common voice-en",
        "voice-en",
        "voice-fr",
        "common reef voice-fr",
    ];
    assert_eq!(states, expected);
}

#[test]
#[ignore = "needs nginx"]
fn a_refused_bundle_is_lost_alone_and_comes_back_with_the_ticket() {
    let (studio, first, second) = (Studio::new(), edition("1"), edition("2"));
    studio.publish(&first);
    let ((_nginx, url), game) = (serve(&studio, BY_HEADER), studio.path("game"));
    let stranger = studio.update(&url, &["--all"]).exits(0).json();
    assert_eq!((&stranger["denied"], &*held(&game)), (&json!(["reef", "wreck"]), "core"));
    assert!(studio.update(&url, &[]).exits(0).json()["denied"].is_null());
    studio.update(&url, &["--bundle", "wreck", "--header", TICKET]).exits(0);
    assert_holds(&game, &first);

    studio.publish(&second);
    let lapsed = studio.update(&url, &[]).exits(0).json();
    assert_eq!((&lapsed["denied"], &lapsed["sequence"]), (&json!(["reef", "wreck"]), &json!(2)));
    assert_holds(&game, &second[..1]);
    std::fs::write(studio.path("ticket"), format!("{TICKET}\r\n")).unwrap();
    assert!(studio.update(&url, &["--header", "@ticket"]).exits(0).json()["denied"].is_null());
    assert_holds(&game, &second);

    studio.publish(&edition("3"));
    let patched = studio.update(&url, &["--header", TICKET]).exits(0).json();
    assert!(patched["downloaded_bytes"].as_u64().unwrap() < 5000, "{patched}");
    assert_holds(&game, &edition("3"));
    let wrong = studio.update(&url, &["--header", "secret"]).exits(2);
    assert!(!wrong.stderr.contains("secret"), "{}", wrong.stderr);
}

#[test]
#[ignore = "needs nginx"]
fn a_signer_opens_the_guides_guard_and_its_failure_costs_no_bundle() {
    let studio = Studio::new();
    studio.publish(&edition("1"));
    let (_nginx, url) = serve(&studio, &guide("nginx"));
    let config = Config::new(studio.path("game"), &url, vec![studio.key.public()], track("live"));
    let mut client = Client::open(Config { retries: 0, ..config }).unwrap();
    let origin = url.len();
    client.set_signer(Some(Arc::new(move |url: &str| {
        let hash = md5::Md5::digest(format!("4102444800{} SECRET", &url[origin..]));
        let hash = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(hash);
        Ok(format!("{url}?md5={hash}&expires=4102444800"))
    })));
    assert!(client.update(&Selection::all(), &()).unwrap().denied.is_empty());

    studio.publish(&edition("2"));
    client.set_signer(Some(Arc::new(|url: &str| match url.contains("/guarded/") {
        true => Err("the shop is down".to_owned()),
        false => Ok(url.to_owned()),
    })));
    let error = client.update(&Selection::default(), &()).unwrap_err();
    assert!(error.to_string().contains("the shop is down"), "{error}");
    assert_holds(&studio.path("game"), &edition("1"));

    client.set_signer(None);
    assert_eq!(client.download(&Selection::default(), &()).unwrap().denied.len(), 2);
    assert_eq!(client.install_downloaded().unwrap().unwrap().sequence, 2);
    assert_eq!(client.denied().len(), 2);
    assert_holds(&studio.path("game"), &edition("2")[..1]);
}

#[test]
#[ignore = "needs nginx"]
fn a_site_query_opens_a_paid_variant_and_without_it_the_fallback_stands_in() {
    let studio = Studio::new();
    studio.publish(&[
        bundle("level", &noise(1, 500)).needs(&["sd"]),
        bundle("hd", &noise(2, 500)).guarded("hd").variant("quality=hd", false, &["rock"]),
        bundle("sd", &noise(3, 500)).variant("quality=sd", true, &["rock"]),
    ]);
    let rules = "location /guarded/hd/ { if ($arg_pass != yes) { return 403; } }";
    let ((_nginx, url), game) = (serve(&studio, rules), studio.path("game"));
    let refused = studio.update(&url, &["--variant", "quality=hd"]).exits(0).json();
    assert_eq!(
        (&refused["denied"], &refused["variants"]),
        (&json!(["hd"]), &json!(["quality=sd"]))
    );
    assert_eq!(held(&game), "level sd");
    studio.update(&format!("{url}/?pass=yes"), &[]).exits(0);
    assert_eq!(held(&game), "hd level");
}

#[test]
#[ignore = "needs nginx and the repository's history"]
fn the_first_client_updates_past_guarded_bundles() {
    let (studio, game) = (Studio::new(), "game");
    let (_nginx, url) = serve(&studio, "");
    for bundles in [edition("1"), edition("2")] {
        studio.publish(&bundles);
        let mut old = Command::new(old_client::program());
        Running::start(old.current_dir(studio.path("")).args([&url, game, "key.pub"]))
            .finish()
            .exits(0);
        assert_holds(&studio.path(game), &bundles[..1]);
    }
    assert_eq!(
        studio.update(&url, &["--bundle", "reef"]).exits(0).json()["denied"],
        json!(["reef"])
    );
}
