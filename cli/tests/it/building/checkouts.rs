//! Projects as people really have them give the plan of a clean one, or a message.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

const CONFIG: &str = "[[group]]\nname = 'scenes'\ninclude = ['Assets/Scenes/**/*.unity']\n\
                      pack = 'separately'\nchunk = 'auto'\n\
                      [[group]]\nname = 'cast'\nlist = 'cast.txt'\n";

fn game() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_example("game");
    sandbox.write("game/bundlefarm.toml", CONFIG);
    sandbox.write("game/cast.txt", "Assets/Prefabs/Hero.prefab\nAssets/Outfits\n");
    sandbox
}

/// The edges, and the plan without its sizes.
fn layout(sandbox: &Sandbox) -> (String, Value) {
    let mut plan = sandbox.json(&["plan", "game"]);
    for bundle in plan["bundles"].as_array_mut().unwrap() {
        bundle["source_bytes"].take();
    }
    (sandbox.run(&["scan", "game", "--edges"]).exits(0).stdout, plan)
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_read_only_windows_checkout_plans_like_a_clean_one() {
    let sandbox = game();
    sandbox.run(&["plan", "game", "--lock"]).exits(0);
    let clean = layout(&sandbox);
    for (path, content) in files_in(&sandbox.path("game")) {
        let file = sandbox.path(&format!("game/{path}"));
        if let Ok(text) = String::from_utf8(content) {
            let text = text.replace('\n', "\r\n");
            match path.as_str() {
                "bundlefarm.toml" | "cast.txt" => write(&file, utf16(&text.replace('/', "\\"))),
                _ => write(&file, format!("\u{feff}{text}")),
            }
        }
        fs::set_permissions(file, fs::Permissions::from_mode(0o444)).unwrap();
    }
    sandbox.write("game/Assets/Outfits/Thumbs.db", "previews");
    assert_eq!(layout(&sandbox), clean);
    assert_eq!(sandbox.json(&["lint", "game", "--code", "mixed-line-endings"])["warnings"], 0);

    sandbox.write("game/Assets/Scenes/New.unity", "%YAML 1.1\n");
    sandbox.run(&["plan", "game", "--lock"]).fails(2, &["bundlefarm.lock is read-only"]);
}

#[test]
fn upper_case_extensions_change_nothing_but_the_names() {
    let sandbox = game();
    let in_lower_case = |(edges, _): (String, Value)| edges.to_lowercase();
    let bundled = |plan: &Value| -> Vec<_> {
        bundles(plan).iter().map(|bundle| bundle["assets"].to_string().to_lowercase()).collect()
    };
    let clean = layout(&sandbox);
    for path in files_in(&sandbox.path("game/Assets")).keys() {
        let (stem, extensions) = path.split_once('.').unwrap();
        let [from, to] = [extensions, &extensions.to_uppercase()]
            .map(|end| sandbox.path(&format!("game/Assets/{stem}.{end}")));
        fs::rename(from, to).unwrap();
    }
    let shouting = layout(&sandbox);
    assert_eq!(bundled(&shouting.1), bundled(&clean.1));
    assert_eq!(in_lower_case(shouting), in_lower_case(clean));
}

#[test]
fn odd_names_long_paths_and_empty_files_are_locked_and_built() {
    let sandbox = Sandbox::with_database();
    let long = format!("{}/end.txt", vec!["フォルダ ".repeat(12) + "x"; 15].join("/"));
    let files = [("a b/héros (1).PNG", "a"), ("角色/\"剑\".txt", "b"), ("empty", ""), (&long, "c")];
    files.iter().for_each(|(path, text)| sandbox.write(&format!("game/{path}"), text));
    sandbox.write(
        "game/bundlefarm.toml",
        "[[group]]\nname = 'each'\ninclude = ['**']\npack = 'separately'\nchunk = 'auto'",
    );
    sandbox.run(&["plan", "game", "--lock"]).exits(0);
    assert_eq!(sandbox.json(&["build", "game", "--locked", "--out", "out"])["built"], 4);
    assert_zips_match(&sandbox.path("game"), &sandbox.path("out"));
}

#[test]
fn an_unfinished_merge_is_named() {
    let conflict = |ours: &str| format!("<<<<<<< HEAD\r\n{ours}=======\r\n>>>>>>> other\r\n");
    for (file, words) in [
        ("bundlefarm.toml", "bundlefarm.toml, line 1: a merge conflict"),
        ("bundlefarm.lock", "bundlefarm.lock, line 1: a merge conflict"),
        ("cast.txt", "cast.txt, line 1: a merge conflict"),
        ("Assets/Prefabs/Hero.prefab", "Hero.prefab holds merge-conflict markers"),
    ] {
        let (sandbox, file) = (game(), format!("game/{file}"));
        sandbox
            .write(&file, conflict(&fs::read_to_string(sandbox.path(&file)).unwrap_or_default()));
        sandbox.run(&["plan", "game"]).fails(2, &[words]);
    }
}

#[test]
fn a_table_from_a_spreadsheet_gives_the_ids_of_a_clean_one() {
    let lock = |table: &[u8]| {
        let sandbox = game();
        sandbox.write("ids.csv", table);
        sandbox.run(&["plan", "game", "--lock", "--seed", "ids.csv"]).exits(0);
        fs::read_to_string(sandbox.path("game/bundlefarm.lock")).unwrap()
    };
    let clean = lock(b"Caves,1010\nTitle,1005\n");
    assert!(clean.contains("Caves.unity\" = 1010\n"), "{clean}");
    let saved =
        "sep=;\r\nChunks 2024;\r\n;\r\nName;ID\r\nCaves;1010\r\n;\r\n\"Title\";1005\r\n;\r\n";
    assert_eq!(lock(saved.as_bytes()), clean);
    assert_eq!(lock(&utf16("Name\tID\r\nCaves\t1010\r\nTitle\t1005\r\n")), clean);
}

#[test]
fn lint_points_out_mixed_line_endings_in_bundled_text() {
    let sandbox = Sandbox::new();
    for (path, text) in [
        ("a.txt", "a\n"),
        ("b.txt", "b\n"),
        ("both.txt", "a\r\nb\n"),
        ("windows.txt", "a\r\n"),
        ("binary", "\r\n\n\0"),
        ("unbundled/c.txt", "c\r\n"),
        ("unbundled/d.txt", "d\r\n"),
        ("bundlefarm.toml", "[[group]]\nname = 'top'\ninclude = ['*']"),
    ] {
        sandbox.write(&format!("game/{path}"), text);
    }
    let report = sandbox.json(&["lint", "game", "--code", "mixed-line-endings"]);
    let found = report["findings"].as_array().unwrap().iter();
    let found: Value = found.map(|it| json!([it["path"], it["message"]])).collect();
    let expected = json!([
        ["both.txt", "has both CRLF and LF line endings"],
        ["windows.txt", "has CRLF line endings, but other bundled text has LF"],
    ]);
    assert_eq!(found, expected);
}

#[test]
fn outputs_sites_and_players_folders_in_the_project_never_ship() {
    let sandbox = Sandbox::with_database();
    sandbox.write("game/art/a.txt", "a");
    let run = |line: &str| sandbox.run(&Vec::from_iter(line.split(' ')));
    for line in [
        "build game --out game/out/android",
        "keygen key",
        "publish 1 --channel live --to game/site --key key",
        "update game/site game/test/player --channel live --key key.pub",
    ] {
        run(line).exits(0);
    }
    let assets = || {
        let plan = sandbox.json(&["plan", "game"]);
        Value::from_iter(bundles(&plan).iter().map(|bundle| bundle["assets"].clone()))
    };
    assert_eq!(assets(), json!([["art/a.txt"]]));
    assert!(!run("plan game").exits(0).stderr.contains("warning"));

    sandbox.write("game/out/android/game.apk", "the app");
    assert_eq!(assets(), json!([["art/a.txt"]]));
    assert!(run("plan game").exits(0).stderr.contains("left out, and game.apk with it"));
    run("download 1 game").exits(0);
    run("build game").fails(2, &["is an earlier build's output"]);
}

#[test]
fn a_secret_fails_the_build_before_the_farm_has_it() {
    let sandbox = Sandbox::with_database();
    sandbox.write("game/art/a.txt", "a");
    sandbox.run(&["keygen", "game/art/icon.png"]).exits(0);
    sandbox.write("game/art/live.env", "TOKEN=a");
    sandbox.run(&["build", "game"]).fails(1, &["art/icon.png holds a secret key", "all 2 errors"]);
    assert_eq!(sandbox.json(&["builds"])["builds"], json!([]));
    let key = fs::read(sandbox.path("game/art/icon.png")).unwrap();
    let holds_key = |file: &Vec<u8>| file.windows(key.len()).any(|part| part == key);
    assert!(!files_in(&sandbox.path("home/farm/store")).values().any(holds_key));

    fs::remove_file(sandbox.path("game/art/icon.png")).unwrap();
    sandbox.run(&["build", "game"]).fails(1, &["art/live.env", r#"codes = ["secret"]"#]);
    let allowed = "[[lint.ignore]]\npaths = ['art/live.env']\ncodes = ['secret']";
    sandbox.write("game/bundlefarm.toml", allowed);
    sandbox.run(&["build", "game"]).exits(0);
}

#[test]
fn an_import_takes_no_secret_unless_it_is_named() {
    let sandbox = Sandbox::with_database();
    sandbox.write("built/a.bundle", "encrypted");
    sandbox.line("keygen built/keys/release.key").exits(0);
    let import = "import built --project game";
    sandbox.line(import).fails(1, &["holds a secret key", "--allow-secret keys/release.key"]);
    sandbox.line(&format!("{import} --allow-secret keys/release.key")).exits(0);
}

#[test]
fn lint_sees_the_secrets_that_a_builder_would_be_given() {
    let sandbox = Sandbox::new();
    sandbox.write("game/art/a.txt", "a");
    sandbox.write("game/.env", "TOKEN=a");
    sandbox.run(&["lint", "game"]).exits(0);
    let builder = "[builder.b]\nversion = '1'\ndefault = true\nlay_out = 'project'";
    sandbox.write("game/bundlefarm.toml", builder);
    assert!(sandbox.run(&["lint", "game"]).exits(1).stdout.starts_with("error[secret] .env "));
}

#[test]
fn the_configuration_names_where_links_may_lead() {
    let sandbox = Sandbox::new();
    sandbox.write("shared/art/a.txt", "a");
    sandbox.write("game/bundlefarm.toml", "");
    std::os::unix::fs::symlink("../shared/art", sandbox.path("game/art")).unwrap();
    sandbox.run(&["plan", "game"]).fails(2, &["shared/art' to link_targets"]);
    sandbox.write("game/bundlefarm.toml", r"link_targets = ['..\shared', 'absent here']");
    assert_eq!(bundles(&sandbox.json(&["plan", "game"]))[0]["assets"], json!(["art/a.txt"]));
}

#[test]
fn a_mistyped_platform_is_refused() {
    let sandbox = game();
    sandbox.write(
        "game/bundlefarm.toml",
        format!("{CONFIG}[group.platform.android]\nenabled = false"),
    );
    sandbox.run(&["plan", "game", "--platform", "andriod"]).fails(2, &["andriod", "for android"]);
    sandbox.run(&["plan", "game", "--platform", "ios"]).exits(0);
}

#[test]
fn a_configuration_that_is_replaced_during_the_scan_is_not_mixed_with_it() {
    let sandbox = Sandbox::new();
    sandbox.write("game/a.txt", "a");
    sandbox.write("game/bundlefarm.toml", "[[group]]\nname = 'old'\ninclude = ['**']");
    // The scan reads a submodule's link, and a pipe in its place holds it up.
    let (pipe, mode) = (rustix::fs::FileType::Fifo, rustix::fs::Mode::RWXU);
    fs::create_dir(sandbox.path("game/part")).unwrap();
    rustix::fs::mknodat(rustix::fs::CWD, sandbox.path("game/part/.git"), pipe, mode, 0).unwrap();
    let planning = sandbox.start(&["plan", "game"]);
    let link = fs::File::create(sandbox.path("game/part/.git")).unwrap();
    sandbox.write("game/bundlefarm.toml", "");
    fs::remove_file(sandbox.path("game/part/.git")).unwrap();
    drop(link);
    planning.finish().fails(2, &["bundlefarm.toml changed during the scan"]);
}

#[test]
fn a_bundled_asset_that_would_lack_what_it_needs_fails_the_build() {
    let sandbox = Sandbox::with_database();
    sandbox.copy_example("unity");
    sandbox.write("unity/Assets/Editor/Tool.prefab", [0; 64]);
    sandbox.line("build unity").exits(0);
    sandbox.write("unity/Assets/Prefabs/Hero.prefab", [0; 64]);
    let refusal = sandbox.line("build unity").exits(1).stderr;
    assert!(refusal.contains("error: Assets/Prefabs/Hero.prefab is damaged"), "{refusal}");

    sandbox.write("godot/project.godot", "config_version=5\n");
    sandbox.write("godot/a.gd", "const T = preload('tests/t.gd')");
    sandbox.line("build godot").fails(1, &["a.gd refers to something", "(tests/t.gd)"]);
    sandbox.write("godot/tests/t.gd", "");
    sandbox.line("build godot").exits(0);
    let preset = "[preset.0]\nname=\"A\"\nplatform=\"Linux\"\nexport_filter=\"all_resources\"\n\
                  exclude_filter=\"tests/*\"\n";
    sandbox.write("godot/export_presets.cfg", preset);
    let refusal = sandbox.line("build godot").exits(1).stderr;
    assert!(refusal.contains("error: a.gd cannot load without a file"), "{refusal}");
}
