//! Games that were exported with the add-on and Godot's own template, updating from nginx.

use std::path::Path;

use rustix::process::Signal;

use super::Godot;
use super::exports::assert_shows;
use crate::releases::http::{Cdn, Fault};
use crate::releases::studio::Studio;
use crate::support::*;

struct Game {
    godot: Godot,
    studio: Studio,
    cdn: Cdn,
}

impl Game {
    /// Copies the project, with the add-on and the probes.
    fn new(project: &Path) -> Self {
        let (mut godot, studio) = (Godot::four(), Studio::new());
        let binary = Path::new(env!("CARGO_BIN_EXE_bundlefarm")).parent().unwrap().display();
        godot.sandbox.set("PATH", &format!("{binary}:{}", std::env::var("PATH").unwrap()));
        copy_folder(project, &godot.sandbox.path("project"));
        let add_on = std::env::var("BUNDLEFARM_TEST_ADD_ON").expect("a folder that has the add-on");
        copy_folder(Path::new(&add_on), &godot.sandbox.path("project"));
        godot.write("probe/probe.gd", include_str!("../../../peers/probe.gd"));
        godot.write("probe/add_on_probe.gd", include_str!("../../../peers/add_on_probe.gd"));
        godot.write_preset("");
        Self { cdn: Cdn::start(&studio), godot, studio }
    }

    fn to_site(&self, arguments: &[&str]) {
        let [site, key] = ["site", "key"].map(|it| self.studio.path(it).display().to_string());
        self.godot
            .sandbox
            .json(&[arguments, &["--channel", "live", "--to", &site, "--key", &key]].concat());
    }

    fn release(&self, version: &str, options: &[&str]) {
        self.godot.import();
        let build = self.godot.sandbox.json(&["build", "project"]);
        assert!(bundles(&build).iter().all(|pack| pack["verdict"] == "reproducible"), "{build}");
        self.to_site(
            &[&["publish", build["id"].as_str().unwrap(), "--version", version], options].concat(),
        );
    }

    fn export(&self) {
        let said = self.godot.export();
        assert!(
            !said.contains("Bundlefarm:") && !said.contains("addons/bundlefarm/export.gd:"),
            "{said}"
        );
    }

    #[track_caller]
    fn shows(&self, steps: &str, expected: &str) {
        let errors = assert_shows(&mut self.godot.game(steps), expected).stderr;
        let complaints = ["addons/bundlefarm", "Bundlefarm:", "file_access_pack", "resource_uid"];
        assert!(!complaints.iter().any(|it| errors.contains(it)), "{errors}");
    }

    fn player(&self, path: &str) -> std::path::PathBuf {
        let games = self.godot.sandbox.path(".local/share/godot/app_userdata");
        games.read_dir().unwrap().next().unwrap().unwrap().path().join("bundlefarm").join(path)
    }

    /// Since it was last asked.
    fn served(&self) -> usize {
        self.cdn.take("").iter().map(|exchange| exchange.body_bytes).sum()
    }
}

const PROBE: &str = "Probe=\"*res://probe/add_on_probe.gd\"\n";

#[test]
#[ignore = "needs the corpus, nginx, BUNDLEFARM_TEST_GODOT4 and BUNDLEFARM_TEST_ADD_ON"]
fn a_real_game_updates_itself_rolls_back_and_survives_a_kill() {
    let game = Game::new(&corpus("godot/platformer3d-godot4"));
    let (godot, cdn) = (&game.godot, &game.cdn);
    let settings = format!(
        "[autoload]\nBundlefarm=\"*res://addons/bundlefarm/bundlefarm.gd\"\n{PROBE}\
         [bundlefarm]\nsites=PackedStringArray(\"{}\")\nkeys=PackedStringArray(\"{}\")\n\
         [editor_plugins]\nenabled=PackedStringArray(\"res://addons/bundlefarm/plugin.cfg\")\n[debug]",
        cdn.url,
        game.studio.key.public()
    );
    godot.edit("project.godot", "[debug]", &settings);
    game.release("1", &[]);
    game.export();
    let look = "version main coin/coin.gd particle.webp player/controls/osb_fire.webp";
    let (old, new) = ("Game none 16 64", "Patched new 128 gone");
    game.shows(look, &format!("app {old}"));

    godot.edit("game.tscn", "[node name=\"Game\"", "[node name=\"Patched\"");
    godot.write("coin/coin.gd", "extends Area3D\nconst EDITION = 'new'\n");
    godot.write("particle.webp", std::fs::read(godot.sandbox.path("project/icon.webp")).unwrap());
    godot.delete("player/controls/osb_fire.webp");
    game.release("2", &[]);

    cdn.plan("/patches/", [Fault::Cut(usize::MAX), Fault::Stall(50)]);
    let killed = Running::start(&mut godot.game("update"));
    let mut patches = 0;
    eventually("a stalled download", || {
        patches += cdn.take("/patches/").len();
        (patches >= 2).then_some(())
    });
    killed.signal(Signal::KILL);
    assert_eq!(killed.finish().code, None);
    game.shows(look, &format!("app {old}"));

    // The main scene is running, so the release waits for the next start, which needs no network.
    std::fs::remove_dir_all(game.player("")).unwrap();
    game.served();
    game.shows(&format!("update signalled:all {look}"), &format!("RESTART_NEEDED true app {old}"));
    let (served, app) =
        (game.served(), std::fs::metadata(godot.sandbox.path("app/game.pck")).unwrap());
    assert!(served < 30_000 && app.len() > 1_000_000, "{served} bytes for an app of {app:?}");
    game.shows(look, &format!("2 {new}"));
    assert_eq!(game.served(), 0);
    game.shows("update", "UP_TO_DATE");
    assert_eq!(cdn.take("").len(), 1);

    game.to_site(&["rollback"]);
    game.shows("update", "RESTART_NEEDED");
    game.shows(look, &format!("1 {old}"));
}

/// With the probe, and with what the engine loads before any autoload.
fn example() -> Game {
    let game = Game::new(&repository().join("examples/skiff"));
    let godot = &game.godot;
    godot.edit("project.godot", "http://127.0.0.1:8080", &game.cdn.url);
    godot.edit("project.godot", "PUBLIC_KEY", &game.studio.key.public().to_string());
    let early = "[gui]\ntheme/custom=\"res://early/theme.tres\"\n\
                 [audio]\nbuses/default_bus_layout=\"res://early/buses.tres\"\n\
                 [internationalization]\nlocale/translations=PackedStringArray(\"res://early/words.en.translation\")\n";
    godot.edit("project.godot", "\n[bundlefarm]", &format!("{PROBE}{early}[bundlefarm]"));
    godot.edit(
        "bundlefarm.toml",
        "[[group]]",
        "[[group]]\nname = 'early'\ninclude = ['early/**']\n[[group]]",
    );
    godot.write(
        "early/theme.tres",
        "[gd_resource type=\"Theme\" format=3]\n[resource]\ndefault_font_size = 11\n",
    );
    godot.write(
        "early/buses.tres",
        "[gd_resource type=\"AudioBusLayout\" format=3]\n[resource]\nbus/0/volume_db = -1.0\n",
    );
    godot.write("early/words.csv", "keys,en\nHELLO,ahoy\n");
    godot.write("harbour/sign.txt", "old");
    game.release("1", &[]);
    game.export();
    game
}

#[test]
#[ignore = "needs nginx, BUNDLEFARM_TEST_GODOT4 and BUNDLEFARM_TEST_ADD_ON"]
fn the_example_updates_under_its_title_screen_and_fetches_a_level_on_demand() {
    let game = example();
    let godot = &game.godot;
    game.shows("status reef/reef.tscn theme tr:HELLO bus", "Content_1 gone 11 ahoy -1.0");
    assert_eq!(game.cdn.take("/files/").len(), 0);
    game.shows("status press:Reef", "Content_1 Reef");

    // Nothing that the title screen has loaded changes, so it needs no restart.
    godot.edit("harbour/harbour.tscn", "name=\"Harbour\"", "name=\"Port\"");
    godot.edit("reef/reef.tscn", "name=\"Reef\"", "name=\"Atoll\"");
    godot.delete("harbour/sign.txt");
    game.release("2", &[]);
    game.shows(
        "harbour/sign.txt status harbour/sign.txt reef/reef.tscn press:Harbour",
        "old Content_2 gone Atoll Port",
    );

    // This deletes a pack that is mounted, since the app has the old one.
    game.to_site(&["rollback"]);
    game.shows("status harbour/sign.txt press:Harbour", "Content_1 old Harbour");

    godot.edit("early/theme.tres", "11", "22");
    godot.edit("early/buses.tres", "-1.0", "-2.0");
    godot.edit("early/words.csv", "ahoy", "avast");
    godot.edit("title/title.gd", "Bundlefarm.restart()", "pass");
    game.release("3", &[]);
    // The old title screen restarts the game, and the probe of that run speaks.
    let mut restarted = Running::start(&mut godot.game("status"));
    eventually("the first run to end", || restarted.ended());
    let lock = std::fs::File::open(game.player(".bundlefarm/lock")).unwrap();
    eventually("the second run to end", || {
        let is_installed = !game.player(".bundlefarm/downloaded.json").exists();
        (is_installed && lock.try_lock().is_ok()).then_some(())
    });
    drop(lock);
    game.shows("version theme tr:HELLO bus", "3 22 avast -2.0");
}

#[test]
#[ignore = "needs nginx, BUNDLEFARM_TEST_GODOT4 and BUNDLEFARM_TEST_ADD_ON"]
fn the_example_starts_whatever_became_of_its_site_its_files_or_its_app() {
    let game = example();
    let (godot, cdn) = (&game.godot, &game.cdn);
    godot.edit("harbour/harbour.tscn", "name=\"Harbour\"", "name=\"Port\"");
    game.release("2", &[]);
    let away = |count| cdn.plan("/channels/", vec![Fault::Answer(503, Vec::new()); count]);
    away(1);
    game.shows("cancel status signalled:cancelled", "asked The_update_will_go_on_next_time true");
    game.shows("status", "Content_2");
    away(5);
    game.shows("status signalled:failed version press:Harbour", "Playing_offline true 2 Port");

    cdn.plan("/patches/", vec![Fault::Answer(503, Vec::new()); 5]);
    cdn.plan("/files/", vec![Fault::Answer(503, Vec::new()); 5]);
    game.shows("status fetch:reef/reef.tscn status", "Content_2 false Playing_offline");

    std::fs::write(game.player("harbour.pck"), "damaged").unwrap();
    game.shows("version status harbour/harbour.tscn", "app Content_2 Port");

    // An app from the store is newer than the release that its predecessor installed.
    godot.edit("harbour/harbour.tscn", "name=\"Port\"", "name=\"Quay\"");
    godot.edit("project.godot", "config/version=\"1.0\"", "config/version=\"2.0-beta\"");
    game.release("3", &["--min-app-version", "2"]);
    game.shows("status version", "There_is_a_new_version_of_the_game_in_the_store 2");
    game.export();
    away(5);
    game.shows("version status harbour/harbour.tscn", "app Playing_offline Quay");
    game.shows("status", "Content_3");

    std::fs::remove_file(godot.sandbox.path("app/libbundlefarm.linux.x86_64.so")).unwrap();
    assert_shows(&mut godot.game("update press:Harbour"), "FAILED Quay");
}

#[test]
#[ignore = "needs nginx, BUNDLEFARM_TEST_GODOT4 and BUNDLEFARM_TEST_ADD_ON"]
fn an_app_holds_what_it_needs_to_start_and_nothing_that_its_preset_leaves_out() {
    let game = example();
    let godot = &game.godot;
    godot.edit(
        "bundlefarm.toml",
        "name = \"title\"",
        "name = \"title\"\ndelivery = \"background\"",
    );
    game.export();
    game.shows("main", "Title");

    let presets =
        std::fs::read_to_string(godot.sandbox.path("project/export_presets.cfg")).unwrap();
    let full = presets.replace("preset.0", "preset.1").replace("name=\"Linux\"", "name=\"Full\"");
    let selection = "\"scenes\"\nexport_files=PackedStringArray(\"res://title/title.tscn\")";
    godot.write("export_presets.cfg", presets.replace("\"all_resources\"", selection) + &full);
    assert!(godot.export().contains("This preset exports a selection"));
    let app = bundlefarm_formats::read_app(&godot.sandbox.path("app/game.pck")).unwrap();
    assert!(
        !app.files.iter().any(|file| file.ends_with(".pck") || file.contains("harbour.")),
        "{app:?}"
    );
}

#[test]
#[ignore = "needs nginx, BUNDLEFARM_TEST_GODOT4 and BUNDLEFARM_TEST_ADD_ON"]
fn the_example_gives_a_level_back_switches_a_variant_and_is_denied_a_level() {
    let game = example();
    let godot = &game.godot;
    let voices = "[[group]]\nname = 'en'\ninclude = ['en']\naddress_root = 'en'\n\
                  variant = 'language=en'\nfallback = true\n\
                  [[group]]\nname = 'fr'\ninclude = ['fr']\naddress_root = 'fr'\n\
                  variant = 'language=fr'\n[[group]]\nname = 'early'";
    godot.edit("bundlefarm.toml", "[[group]]\nname = 'early'", voices);
    godot.write("en/line.txt", "hello");
    godot.write("fr/line.txt", "salut");
    game.release("2", &[]);
    game.shows(
        "status en/line.txt fr/line.txt variant:language=fr update en/line.txt fr/line.txt",
        "Content_2 hello gone language=fr UPDATED gone salut",
    );
    game.shows(
        "status fetch:reef/reef.tscn remove:reef reef/reef.tscn",
        "Content_2 true true gone",
    );
    assert!(!game.player("reef.pck").exists());

    game.shows("status fetch:reef/reef.tscn", "Content_2 true");
    godot.edit("bundlefarm.toml", "\"on-demand\"", "\"on-demand\"\nguard = 'reef'");
    godot.edit("reef/reef.tscn", "name=\"Reef\"", "name=\"Atoll\"");
    game.release("3", &[]);
    game.shows("status denied reef/reef.tscn fetch:reef/reef.tscn", "Content_3 reef gone false");
}
