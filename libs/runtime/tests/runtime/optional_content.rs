//! Giving bundles back, and switching between variants.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_runtime::{Client, Error, Loader, PoolLimit, Selection, Status, Step};

use crate::studio::{Bundle, Studio, bundle, files_in, noise};

fn named(names: &[&str]) -> Selection {
    Selection { bundles: names.iter().map(|&name| name.into()).collect(), ..Selection::NOTHING }
}

fn held(studio: &Studio) -> String {
    Vec::from_iter(files_in(&studio.path("game")).into_keys()).join(" ").replace(".bin", "")
}

fn levels(edition: u64) -> Vec<Bundle> {
    vec![
        bundle("core", &noise(edition, 500)),
        bundle("common", &noise(edition + 10, 500)).on_demand().needs(&["core"]),
        bundle("level-1", &noise(edition + 20, 500)).on_demand().needs(&["common"]),
        bundle("level-2", &noise(edition + 30, 500)).on_demand().needs(&["common"]),
    ]
}

/// Returns the bundles that were loaded for it.
fn load(client: Client, asset: &str) -> String {
    let pool = PoolLimit { bundles: 0, bytes: 0 };
    let loader = Loader::new(&Arc::new(client), pool, Arc::new(())).unwrap();
    let handle = loader.request(asset).unwrap();
    while handle.status() == Status::Pending {
        if let Some(Step::Load { bundle, .. }) = loader.next_step(Duration::from_millis(20)) {
            loader.loaded(bundle.as_str(), Ok(()));
        }
    }
    assert_eq!(handle.status(), Status::Ready);
    Vec::from_iter(handle.bundles().iter().map(ToString::to_string)).join(" ")
}

#[test]
fn a_dependency_goes_with_its_last_user_and_no_update_brings_it_back() {
    let studio = Studio::new();
    studio.publish(&levels(1));
    let mut client = studio.client();
    client.update(&named(&["level-*"]), &()).unwrap();
    for (name, said) in [("common", "level-1 needs it"), ("core", "part of the install")] {
        let error = client.remove(&named(&[name])).unwrap_err();
        assert!(matches!(error, Error::Required { .. }) && error.to_string().contains(said));
    }
    assert_eq!(client.remove(&named(&["level-1"])).unwrap().freed_bytes, 500);
    assert_eq!(held(&studio), "common core level-2");

    studio.publish(&levels(2));
    client.download(&Selection::default(), &()).unwrap();
    assert_eq!(client.would_remove(&named(&["level-*"])).unwrap().len(), 2);
    assert_eq!(client.remove(&named(&["level-*"])).unwrap().freed_bytes, 1000);
    assert_eq!(client.remove(&named(&["level-*"])).unwrap(), Default::default());
    assert_eq!(client.install_downloaded().unwrap().unwrap().sequence, 2);
    drop(client);
    studio.update().unwrap();
    assert_eq!(held(&studio), "core");
}

#[test]
fn a_dependency_that_the_game_asked_for_itself_stays() {
    for by_loader in [false, true] {
        let studio = Studio::new();
        studio.publish(&levels(1));
        studio.update().unwrap();
        assert_eq!(load(studio.client(), "Assets/level-1"), "core common level-1");
        match by_loader {
            true => drop(load(studio.client(), "Assets/common")),
            false => drop(studio.client().update(&named(&["common"]), &()).unwrap()),
        }
        studio.client().remove(&named(&["level-1"])).unwrap();
        assert_eq!(held(&studio), "common core");
    }
}

fn switch(studio: &Studio, variant: &str) -> String {
    let mut client = studio.client();
    client.choose(variant.parse().unwrap());
    client.update(&Selection::default(), &()).unwrap();
    held(studio)
}

#[test]
fn a_switch_replaces_a_variant_and_the_fallback_fills_its_gaps() {
    let studio = Studio::new();
    studio.publish(&[
        bundle("en", &noise(1, 500)).variant("language=en", true, &["en/hello", "en/bye"]),
        bundle("de", &noise(2, 500)).variant("language=de", false, &["de/hello", "de/bye"]),
        bundle("fr", &noise(3, 500)).variant("language=fr", false, &["fr/hello"]),
    ]);
    studio.update().unwrap();
    assert_eq!(held(&studio), "en");
    assert_eq!(switch(&studio, "language=de"), "de");
    assert_eq!(studio.update().unwrap().installed, 0);
    assert!(studio.client().has(&Selection::default()).unwrap());
    assert_eq!(switch(&studio, "language=fr"), "en fr");
    assert_eq!([load(studio.client(), "hello"), load(studio.client(), "bye")], ["fr", "en"]);
    let mounts = |client: Client| client.present().unwrap().pop().unwrap().0.name.to_string();
    assert_eq!(mounts(studio.client()), "fr");
    assert_eq!(switch(&studio, "language=fi"), "en");
    assert_eq!(studio.client().variants(), ["language=en".parse().unwrap()]);
}

#[test]
fn a_dependency_follows_the_choice_through_a_download() {
    let studio = Studio::new();
    studio.publish(&[
        bundle("level", &noise(1, 500)).on_demand().needs(&["sd"]),
        bundle("hd", &noise(2, 500)).on_demand().variant("quality=hd", false, &["rock"]),
        bundle("sd", &noise(3, 500)).on_demand().variant("quality=sd", true, &["rock"]),
    ]);
    let mut client = studio.client();
    client.update(&named(&["level"]), &()).unwrap();
    client.choose("quality=hd".parse().unwrap());
    client.download(&Selection::default(), &()).unwrap();
    drop(client);
    assert_eq!(held(&studio), "level sd");
    studio.client().launch().unwrap();
    assert_eq!(held(&studio), "hd level");
    assert_eq!(load(studio.client(), "Assets/level"), "hd level");
    studio.client().remove(&named(&["level"])).unwrap();
    assert_eq!(held(&studio), "");
}
