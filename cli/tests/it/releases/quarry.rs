//! The example of an own engine, from its pictures to a player who has paid.

use super::http::Nginx;
use super::studio::{Studio, files_in};
use crate::support::{Sandbox, repository, unzip};

#[test]
#[ignore = "needs python3, ImageMagick and nginx"]
fn the_cooked_picture_of_a_paid_level_reaches_only_its_buyer() {
    let (sandbox, studio) = (Sandbox::with_database(), Studio::new());
    let [example, key, site] =
        [repository().join("examples/quarry"), studio.path("key"), studio.path("site")]
            .map(|path| path.display().to_string());
    sandbox.run(&["build", &example]).exits(0);
    // The cooks were the first build.
    sandbox.run(&["publish", "2", "--channel", "live", "--key", &key, "--to", &site]).exits(0);
    let guard = r#"location /guarded/mine/ { if ($http_x_receipt != "paid") { return 402; } }"#;
    let nginx = Nginx::start_with(&studio, false, guard);
    let pictures_with = |receipt: &str| {
        studio
            .update(&format!("http://{}", nginx.address), &["--all", "--header", receipt])
            .exits(0);
        let files = files_in(&studio.path("game")).into_keys();
        let entries = files.flat_map(|file| unzip(&studio.path("game").join(file)).into_keys());
        entries.filter(|path| path.ends_with(".png")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(pictures_with("X-Receipt: none"), "art/crate.png art/moss.png art/stone.png");
    assert!(pictures_with("X-Receipt: paid").contains("art/gold.png"));
}
