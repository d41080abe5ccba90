//! The getting-started pages and the task guides do what they say.

use super::guide::{assert_shown, blocks_of, follow};
use crate::support::*;

/// Stands for Bundlefarm's checkout, with the example that most pages use.
fn checkout() -> Sandbox {
    let sandbox = Sandbox::with_database();
    sandbox.copy_example("examples/lantern");
    sandbox
}

#[track_caller]
fn assert_the_player_has_the_last_build(sandbox: &Sandbox) {
    let (built, installed) = (files_in(&sandbox.path("out")), files_in(&sandbox.path("player")));
    for bundle in bundles(&manifest(&sandbox.path("out"))) {
        let file = bundle["file"].as_str().unwrap();
        assert!(installed[file] == built[file], "{file}");
    }
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let sandbox = checkout();
    let outcome = sandbox.run(&["build", "examples/lantern", "--out", "out"]).exits(0);
    let blocks = blocks_of("README.md");
    let (_, shown) = blocks.iter().find(|(language, _)| language == "text").unwrap();
    assert_shown(shown, &(outcome.stdout + &outcome.stderr));
}

#[test]
fn a_new_installation_passes_its_check() {
    follow(&Sandbox::new(), "install.md", &["# Cargo has built the binary."]);
}

#[test]
fn a_plain_folder_ends_with_a_patched_player() {
    let sandbox = Sandbox::with_database();
    follow(&sandbox, "walkthrough.md", &[]);
    assert_the_player_has_the_last_build(&sandbox);
}

#[test]
fn a_unity_project_ends_with_a_patched_player() {
    let sandbox = checkout();
    copy_folder(&repository().join("integrations/unity"), &sandbox.path("integrations/unity"));
    follow(&sandbox, "start-unity.md", &["# There is no Editor."]);
    assert_the_player_has_the_last_build(&sandbox);
}

#[test]
#[ignore = "needs the corpus"]
fn an_unreal_project_ends_with_a_patched_player() {
    const COOK: &str = r#"
        sed -i 's/bUseIoStore=True/bUseIoStore=False/' game/Config/DefaultGame.ini
        cook=game/Saved/Cooked/Windows/Ue5ChunkDownloader
        for package in $(cd game && find Content -type f); do
            mkdir -p "$(dirname "$cook/$package")"
            echo "$package" > "$cook/$package"
        done"#;
    const COOK_AGAIN: &str = "echo edited >> $cook/Content/PakChunks/LevelLoadTest/L_Episode2.umap";
    let sandbox = Sandbox::with_database();
    copy_folder(&corpus("unreal/chunks-ue55"), &sandbox.path("game"));
    follow(&sandbox, "start-unreal.md", &[COOK, COOK_AGAIN]);
    assert_the_player_has_the_last_build(&sandbox);
}

#[test]
#[ignore = "needs BUNDLEFARM_TEST_GODOT4 and BUNDLEFARM_TEST_ADD_ON"]
fn a_godot_game_ends_with_a_patched_player() {
    const ADD_THE_ADD_ON: &str = r#"
        cp -R "$BUNDLEFARM_TEST_ADD_ON"/. skiff
        godot() { "$BUNDLEFARM_TEST_GODOT4" "$@"; }
        template=$(dirname "$BUNDLEFARM_TEST_GODOT4")/template
        sed -i "s|release=\"\"|release=\"$template\"|" skiff/export_presets.cfg"#;
    const PLAY_UNTIL_PATCHED: &str = r#"
        app/skiff --headless &
        pack=.local/share/godot/app_userdata/Skiff/bundlefarm/harbour.pck
        until grep -qs 'speed := 320' $pack; do kill -0 $!; sleep 0.1; done"#;
    let mut sandbox = Sandbox::with_database();
    for name in ["BUNDLEFARM_TEST_GODOT4", "BUNDLEFARM_TEST_ADD_ON"] {
        sandbox.set(name, &std::env::var(name).expect(name));
    }
    let home = sandbox.path("").display().to_string();
    sandbox.set("HOME", &home);
    sandbox.set("LANG", "en_US.UTF-8");
    copy_folder(&repository().join("examples/skiff"), &sandbox.path("examples/skiff"));
    follow(&sandbox, "start-godot.md", &[ADD_THE_ADD_ON, PLAY_UNTIL_PATCHED]);
}

#[test]
fn groups_are_written_previewed_and_limited() {
    follow(&checkout(), "write-groups.md", &[]);
}

#[test]
fn a_pull_request_is_gated() {
    follow(&checkout(), "gate-a-pull-request.md", &[]);
}

#[test]
fn a_changed_bundle_is_traced_to_its_cause() {
    follow(&checkout(), "changed-bundle.md", &[]);
}

#[test]
fn a_release_is_rolled_out_and_taken_back() {
    follow(&Sandbox::with_database(), "run-a-release.md", &[]);
}

#[test]
fn a_cluster_is_started_and_builds() {
    follow(&checkout(), "run-a-cluster.md", &["# The sandbox has a database."]);
}

#[test]
#[ignore = "needs python3 and ImageMagick"]
fn an_own_engines_pictures_are_cooked_once_each() {
    let sandbox = Sandbox::with_database();
    copy_folder(&repository().join("examples/quarry"), &sandbox.path("examples/quarry"));
    follow(&sandbox, "own-engine.md", &[]);
    let built = manifest(&sandbox.path("out"));
    let file = bundle(&built, "pit")["file"].as_str().unwrap();
    let level = unzip(&sandbox.path("out").join(file));
    let paths = [
        "art/crate.png",
        "art/moss.png",
        "levels/pit.level",
        "models/crate.bin",
        "models/crate.gltf",
    ];
    assert_eq!(Vec::from_iter(level.keys()), paths);
    // The last byte of a PNG's width.
    assert_eq!((level["art/crate.png"][19], level["art/moss.png"][19]), (32, 16));
}
