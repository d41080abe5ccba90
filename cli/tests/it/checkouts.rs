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
