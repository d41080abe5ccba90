//! What a site shows of guarded bundles.

use bundlefarm_release::publish::PublishError;
use bundlefarm_release::{EngineLayout, layout};

use crate::studio::{Studio, bundle, edited, files_in, noise};

#[test]
fn no_guarded_byte_lies_in_the_open_and_pruning_reaches_behind_a_guard() {
    let (studio, mut paid) = (Studio::new(), noise(1, 60_000));
    let marker = noise(9, 64);
    for edit in ["a", "b", "c", "d", "e"] {
        paid = [&edited(&paid, edit), &marker[..]].concat();
        studio.publish(&[bundle("core", &noise(2, 900)), bundle("dlc", &paid).guarded("reef")]);
    }
    let (site, manifest) = (files_in(&studio.path("site")), studio.manifest());
    let payload = &manifest.bundles[1].files[0].payload;
    assert!(payload.patches.len() == 3 && !manifest.routes.waypoints.is_empty());
    for (key, bytes) in site.iter().filter(|(key, _)| !key.starts_with("guarded/reef/")) {
        assert!(!bytes.windows(64).any(|window| window == marker), "{key}");
    }
    let keys = Vec::from_iter(
        manifest.payloads().flat_map(|to| to.patches.iter().map(move |it| (to, it))),
    );
    assert!(keys.iter().all(|(_, patch)| !site.contains_key(&layout::patch(patch))));

    studio.prune(1).run(&|_| {}).unwrap();
    let site = files_in(&studio.path("site"));
    let files = site.keys().filter(|key| key.starts_with("guarded/reef/files/"));
    assert_eq!(Vec::from_iter(files), [&layout::file_of(payload)]);
    assert!(keys.iter().all(|(to, patch)| site.contains_key(&layout::patch_to(to, patch))));
}

#[test]
fn content_that_gets_or_loses_a_guard_is_put_in_its_new_place() {
    let (studio, open) = (Studio::new(), bundle("dlc", &crate::studio::text(1, 20_000)));
    for edition in [open.clone().guarded("a"), open.clone().guarded("b"), open.on_demand()] {
        assert!(studio.publish(&[edition]).changed);
        let (site, manifest) = (files_in(&studio.path("site")), studio.manifest());
        let payload = &manifest.bundles[0].files[0].payload;
        assert!(site.contains_key(&layout::file_of(payload)));
        assert!(site.contains_key(&layout::patch_to(payload, &payload.patches[0])));
    }
    assert!(studio.rollback().unwrap().changed);
    assert_eq!(studio.manifest().bundles[0].guard().unwrap().as_str(), "b");
}

#[test]
fn a_guarded_bundle_gets_no_open_copy_for_an_engine() {
    let (studio, bundles) = (Studio::new(), [bundle("dlc", b"paid").guarded("reef")]);
    let refused = studio.publish_with(&bundles, |draft| draft.layout = Some(EngineLayout::Named));
    assert!(matches!(refused, Err(PublishError::Unfit(..))));
    assert!(files_in(&studio.path("site")).is_empty());
}
