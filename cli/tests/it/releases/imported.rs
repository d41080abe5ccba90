//! Releases of bundles that an engine built.

use super::commands::{line, publish};
use super::studio::{edited, files_in, noise};
use crate::support::{Sandbox, corpus};

fn import(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.json(&["import", folder, "--project", "game"])["id"].as_str().unwrap().to_owned()
}

#[test]
fn every_file_of_a_bundle_and_the_catalog_reach_players_but_the_editors_files_do_not() {
    let sandbox = Sandbox::with_database();
    sandbox.run(&["keygen", "key"]).exits(0);
    for (edition, most_bytes) in [("1", 250_000), ("2", 4000)] {
        let _ = std::fs::remove_dir_all(sandbox.path("engine"));
        let hashed = format!("engine/ui_{}.bundle", edition.repeat(32));
        sandbox.write(&hashed, edited(&noise(1, 100_000), edition));
        sandbox.write("engine/Paks/world.ucas", edited(&noise(2, 100_000), edition));
        for name in ["Paks/world.utoc", "Paks/world.sig", "catalog_1.json", "catalog_1.hash"] {
            sandbox.write(&format!("engine/{name}"), format!("{name} {edition}"));
        }
        let for_players = files_in(&sandbox.path("engine"));
        sandbox.write("engine/addressables_content_state.bin", "state");
        sandbox.write("engine/build.log", "log");

        publish(&sandbox, &import(&sandbox, "engine"), "--channel live --to site --layout named")
            .exits(0);
        let updated = sandbox.json(&line("update site player --channel live --key key.pub"));
        assert!(updated["downloaded_bytes"].as_u64() < Some(most_bytes), "{updated}");
        assert!(files_in(&sandbox.path("player")) == for_players);
        let named = files_in(&sandbox.path("site/named/live/default"));
        assert!(for_players.iter().all(|(path, content)| named.get(path) == Some(content)));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn lzma_bundles_get_one_warning_and_lz4_ones_none() {
    let sandbox = Sandbox::with_database();
    sandbox.run(&["keygen", "key"]).exits(0);
    for (folder, warnings) in [("autoya", 1), ("synthetic", 0)] {
        let id = import(&sandbox, corpus("unity/bundles").join(folder).to_str().unwrap());
        let log = publish(&sandbox, &id, &format!("--channel {folder} --to site")).exits(0).stderr;
        assert_eq!(log.matches("patches badly").count(), warnings, "{log}");
    }
}
