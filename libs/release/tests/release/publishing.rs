use bundlefarm_model::Digest;
use bundlefarm_release::publish::{Draft, PublishError, Publisher, SiteOnly};
use bundlefarm_release::{Pointer, PointerError, ReleaseManifest, SecretKey, layout};

use crate::studio::{Build, Studio, bundle, bundle_at, edited, files_in, noise, text, track};

fn bases(studio: &Studio, name: &str) -> Vec<Option<Digest>> {
    let manifest = studio.manifest();
    let file = &manifest.bundles[manifest.position(name).unwrap()].files[0];
    let mut bases: Vec<_> = file.payload.patches.iter().map(|patch| patch.base).collect();
    bases.sort();
    bases
}

#[test]
fn publishing_twice_changes_nothing_and_restores_a_lost_file() {
    let (studio, bundles) = (Studio::new(), [bundle("a", &text(1, 20_000))]);
    assert!(studio.publish(&bundles).changed);
    let before = files_in(&studio.path("site"));
    std::fs::remove_dir_all(studio.path("site/files")).unwrap();
    let again = studio.publish(&bundles);
    assert_eq!((again.changed, again.release.sequence), (false, 1));
    assert!(files_in(&studio.path("site")) == before);
}

#[test]
fn a_version_names_one_content_on_every_channel() {
    let (studio, first, second) = (Studio::new(), [bundle("a", b"1")], [bundle("a", b"2")]);
    let label = |draft: &mut Draft| draft.version = "1.0".parse().ok();
    studio.publish_with(&first, label).unwrap();
    let mut draft = Build(&second).draft();
    label(&mut draft);
    for channel in ["live", "beta"] {
        let refused = studio.publisher().publish(&track(channel), &draft, &Build(&second));
        assert!(matches!(refused, Err(PublishError::VersionTaken(_))), "{refused:?}");
    }
    assert_eq!(studio.history().releases.len(), 1);
}

#[test]
fn racing_publishers_all_get_a_release() {
    let studio = Studio::new();
    let mut releases: Vec<_> = std::thread::scope(|scope| {
        let studio = &studio;
        let racer = |seed| scope.spawn(move || studio.publish(&[bundle("a", &noise(seed, 2000))]));
        let racers: Vec<_> = (0..6).map(racer).collect();
        racers.into_iter().map(|racer| racer.join().unwrap().release).collect()
    });
    releases.sort_by_key(|release| std::cmp::Reverse(release.sequence));
    assert_eq!(releases[0].sequence, 6);
    assert_eq!(studio.history().releases, releases);
}

#[test]
fn rollbacks_walk_back_and_never_return_to_a_withdrawn_release() {
    let studio = Studio::new();
    let publish = |content: &[u8]| studio.publish(&[bundle("a", content)]).release;
    let (first, second, _bad) = (publish(b"1"), publish(b"2"), publish(b"3"));
    let back = || studio.rollback().map(|it| (it.release.sequence, it.release.version));
    assert_eq!(back().unwrap(), (4, second.version.clone()));
    publish(b"4");
    assert_eq!(back().unwrap(), (6, second.version));
    assert_eq!(back().unwrap(), (7, first.version));
    assert!(matches!(back(), Err(PublishError::NothingEarlier(_))));
}

#[test]
fn a_minimum_app_version_stays_in_force_until_it_is_lifted_or_rolled_back() {
    let studio = Studio::new();
    studio.publish(&[bundle("a", b"1")]);
    studio
        .publish_with(&[bundle("a", b"2")], |it| it.min_app_version = "2.0".parse().ok())
        .unwrap();
    assert_eq!(studio.publish(&[bundle("a", b"3")]).release.min_app_version, "2".parse().ok());
    assert_eq!(studio.rollback().unwrap().release.min_app_version, "2".parse().ok());
    assert_eq!(studio.rollback().unwrap().release.min_app_version, None);
    for (given, expected) in [("3", "3".parse().ok()), ("0", None)] {
        let published =
            studio.publish_with(&[bundle("a", b"4")], |it| it.min_app_version = given.parse().ok());
        assert_eq!(published.unwrap().release.min_app_version, expected);
    }
}

#[test]
fn history_goes_on_past_one_page() {
    let studio = Studio::new();
    let publisher = Publisher { delta_releases: 0, ..studio.publisher() };
    for number in 0..103 {
        let bundles = [bundle("a", &[number % 2])];
        publisher.publish(&track("live"), &Build(&bundles).draft(), &Build(&bundles)).unwrap();
    }
    let sequences = studio.history().releases.into_iter().map(|release| release.sequence);
    assert!(sequences.eq((1..=103).rev()));
}

#[test]
fn deltas_come_from_the_last_three_releases_and_outlast_releases_that_leave_the_file_alone() {
    let studio = Studio::new();
    let versions = ["a", "bb", "ccc", "dddd", "eeeee"].map(|edit| edited(&noise(1, 30_000), edit));
    versions.iter().for_each(|content| drop(studio.publish(&[bundle("a", content)])));
    let mut expected: Vec<_> = versions[1..4].iter().map(|it| Some(Digest::of(it))).collect();
    expected.sort();
    assert_eq!(bases(&studio, "a"), expected);
    studio.publish(&[bundle("a", &versions[4]), bundle("b", b"new")]);
    assert_eq!(bases(&studio, "a"), expected);
}

#[test]
fn renamed_and_split_bundles_are_patched_from_where_their_content_was() {
    let (studio, world, music) = (Studio::new(), noise(1, 100_000), noise(2, 50_000));
    studio.publish(&[bundle("world", &world), bundle("music", &music)]);
    let published = studio.publish(&[
        bundle("east", &world[..60_000]),
        bundle("west", &world[60_000..]),
        bundle("songs", &edited(&music, "!")),
        bundle("novel", &noise(3, 5000)),
    ]);
    let [world, music] = [world, music].map(|content| vec![Some(Digest::of(&content))]);
    let found = ["east", "west", "songs", "novel"].map(|name| bases(&studio, name));
    assert_eq!(found, [world.clone(), world, music, Vec::new()]);
    assert!(published.costs[0].bytes < 7000, "{:?}", published.costs);
}

#[test]
fn a_dry_run_writes_nothing_and_knows_the_cost() {
    let (studio, old) = (Studio::new(), text(1, 50_000));
    studio.publish(&[bundle("a", &old)]);
    let (before, next) = (files_in(&studio.path("site")), [bundle("a", &edited(&old, "x"))]);
    let publisher = Publisher { dry_run: true, ..studio.publisher() };
    let foreseen = publisher.publish(&track("live"), &Build(&next).draft(), &Build(&next)).unwrap();
    assert!(files_in(&studio.path("site")) == before);
    assert_eq!(foreseen.costs, studio.publish(&next).costs);
}

#[test]
fn a_promotion_uploads_no_bundle() {
    let studio = Studio::new();
    let live = studio.publish(&[bundle("a", &text(1, 20_000))]).release;
    let before = files_in(&studio.path("site"));
    let draft = Draft::promotion(&studio.site, &studio.history(), &live).unwrap();
    let promoted = studio.publisher().publish(&track("stable"), &draft, &SiteOnly);
    assert_eq!(promoted.unwrap().release.version, live.version);
    let after = files_in(&studio.path("site"));
    let added: Vec<_> = after.keys().filter(|key| !before.contains_key(*key)).collect();
    assert_eq!(added, ["channels/stable/default.json"]);
}

#[test]
fn another_key_or_project_cannot_take_over_a_channel_by_mistake() {
    let (studio, bundles) = (Studio::new(), [bundle("a", b"1")]);
    studio.publish(&bundles);
    let problem = |outcome| match outcome {
        Err(PublishError::Pointer { problem, .. }) => problem,
        other => panic!("{other:?}"),
    };
    let foreign = studio.publish_with(&bundles, |draft| draft.project = "other".parse().unwrap());
    assert!(matches!(problem(foreign), PointerError::ForeignProject { .. }));

    let key = SecretKey::generate().unwrap();
    let mut successor = Publisher::new(&studio.site, &key);
    let publish =
        |it: &Publisher| it.publish(&track("live"), &Build(&bundles).draft(), &Build(&bundles));
    assert!(matches!(problem(publish(&successor)), PointerError::BadSignature));
    successor.old_keys.push(studio.key.public());
    assert_eq!(publish(&successor).unwrap().release.sequence, 2);
    let signed = std::fs::read(studio.pointer_file()).unwrap();
    Pointer::verify(&signed, &[key.public()], &track("live")).unwrap();
}

#[test]
fn no_byte_of_a_pointer_can_change() {
    let studio = Studio::new();
    studio.publish(&[bundle("a", b"1")]);
    let signed = std::fs::read(studio.pointer_file()).unwrap();
    serde_json::from_slice::<serde_json::Value>(&signed).unwrap();
    for index in 0..signed.len() {
        let mut changed = signed.clone();
        changed[index] ^= 1;
        assert!(
            Pointer::verify(&changed, &[studio.key.public()], &track("live")).is_err(),
            "{index}"
        );
    }
}

#[test]
fn a_lost_base_or_manifest_costs_a_delta_and_not_the_release() {
    let (studio, old) = (Studio::new(), noise(1, 20_000));
    studio.publish(&[bundle("a", &old)]);
    std::fs::write(studio.path("site").join(layout::file(Digest::of(&old))), "damaged").unwrap();
    studio.publish(&[bundle("a", &edited(&old, "x"))]);
    assert_eq!(bases(&studio, "a"), []);
    std::fs::remove_dir_all(studio.path("site/manifests")).unwrap();
    assert_eq!(studio.publish(&[bundle("a", &edited(&old, "x"))]).release.sequence, 3);
    assert_eq!(studio.manifest().bundles.len(), 1);
}

#[test]
fn a_manifest_may_name_only_what_every_file_system_keeps_inside_the_install() {
    let bundles = [bundle_at("a", "Dir/file", b"1"), bundle_at("b", "PLACE", b"2")];
    let manifest = serde_json::to_string(&Build(&bundles).draft().manifest).unwrap();
    let parse = |path: &str| ReleaseManifest::parse(manifest.replace("PLACE", path).as_bytes());
    parse("Dir/héros (2).pak").unwrap();
    let bad = [
        "../x",
        "/x",
        "a/../../x",
        "..\\\\x",
        "c:x",
        ".BundleFarm/state.json",
        "dir/FILE",
        "dir",
        "nul.pak",
        "x.",
    ];
    for path in bad {
        assert!(parse(path).is_err(), "{path}");
    }
}
