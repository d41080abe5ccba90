//! The shared library, as a C program and a C# program use it.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

#[path = "../../../release/tests/release/studio.rs"]
mod studio;

use std::path::{Path, PathBuf};
use std::process::Command;

use studio::{Studio, assert_holds, bundle, noise};

const TRANSCRIPT: &str = "\
release 1, version 3.1: 1 file of 5000 bytes
load body from body.bin
cannot load body: out of memory
load body from body.bin
load cloak from cloak.bin
still held: body, cloak
unload cloak
unload body
";

fn here(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Cargo leaves the library beside the test's own binary.
fn libraries() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

fn play(studio: &Studio, game: &mut Command) {
    let bundles = [
        bundle("core", &noise(1, 5000)),
        bundle("caves", &noise(2, 1000)).on_demand().in_chunk(7),
        bundle("body", &noise(3, 1000)).on_demand(),
        bundle("cloak", &noise(4, 1000))
            .on_demand()
            .needs(&["body"])
            .addressed("cape écarlate", "outfits"),
    ];
    let published = studio.publish_with(&bundles, |draft| {
        (draft.version, draft.min_app_version) = ("3.1".parse().ok(), "2".parse().ok());
    });
    published.unwrap();
    game.arg(studio.path("site")).arg(studio.key.public().to_string()).arg(studio.path("jeu é"));
    assert_eq!(
        output(game.env("LD_LIBRARY_PATH", libraries()).env("LC_ALL", "C.UTF-8")),
        TRANSCRIPT
    );
    assert_holds(&studio.path("jeu é"), &bundles);
}

#[test]
fn the_header_is_up_to_date() {
    let config = cbindgen::Config::from_file(here("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(here("src/lib.rs"));
    let changed = bindings.generate().unwrap().write_to_file(here("include/bundlefarm.h"));
    assert!(!changed, "include/bundlefarm.h was out of date; it is written anew, so commit it");
}

#[test]
fn a_c_game_updates_and_loads() {
    let (studio, mut cc) = (Studio::new(), Command::new("cc"));
    cc.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-I"]).arg(here("include"));
    cc.arg(here("tests/bindings/game.c")).arg("-o").arg(studio.path("program"));
    output(cc.arg("-L").arg(libraries()).arg("-lbundlefarm_client"));
    play(&studio, &mut Command::new(studio.path("program")));
}

#[test]
#[ignore = "needs mono and mcs"]
fn a_csharp_game_updates_and_loads() {
    let (studio, mut mcs) = (Studio::new(), Command::new("mcs"));
    mcs.arg("-warnaserror").arg(format!("-out:{}", studio.path("game.exe").display()));
    output(mcs.arg(here("../../integrations/csharp/*.cs")).arg(here("tests/bindings/Game.cs")));
    play(&studio, Command::new("mono").arg(studio.path("game.exe")));
}
