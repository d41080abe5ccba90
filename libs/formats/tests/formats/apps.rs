//! Exported Godot games, and the project settings that they are compared with.

use bundlefarm_formats::{parse_project_settings, read_app};
use bundlefarm_model::Recipe;
use serde_json::json;

use crate::support::{Files, corpus};

#[test]
fn project_settings_are_read_with_any_line_ends() {
    let text = "; note\nconfig_version=5\n\n[a]\n\nb/c=Vector2(1, -2.5e-1)\n\"d e\"=&\"x\\\"\\u00e9\"\n\
                f={\n\"g\": Array[int]([1]),\n2: [Object(Key,\"on\":true,\"script\":null)\n]\n}\n";
    let expected = json!({
        "config_version": 5,
        "a/b/c": [1, -0.25],
        "a/d e": "x\"é",
        "a/f": {"g": [1], "2": [{"": "Key", "on": true, "script": null}]},
    });
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        assert_eq!(json!(parse_project_settings(&text).unwrap()), expected);
    }
    let line = |text: &str| parse_project_settings(text).unwrap_err().line;
    assert_eq!(
        [line("a=1\nb=[1,"), line("a=\"x"), line(&format!("a={}", "[".repeat(9999)))],
        [2, 1, 1]
    );
}

#[test]
#[ignore = "needs the corpus"]
fn an_engines_export_is_read_alone_and_inside_an_executable() {
    let pack = std::fs::read(corpus("godot/platformer3d-godot4.engine.pck")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let size = (pack.len() as u64).to_le_bytes();
    for (name, bytes) in
        [("a.pck", pack.clone()), ("a", [b"ELF.", &pack[..], &size, b"GDPC"].concat())]
    {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let app = read_app(&folder.path().join(name)).unwrap();
        assert_eq!(app.engine, (4, 6));
        assert!(app.files.contains("game.tscn.remap"));
        assert_eq!(app.settings["physics/3d/default_gravity"], 22.0);
        assert_eq!(app.settings["input/jump"]["events"][0][""], "InputEventKey");
    }
}

#[test]
fn what_is_not_a_games_own_pack_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let error = |files: Files| {
        let pack = files.write_to(Recipe::Pck { engine_major: 4 }, folder.path(), "a.pck");
        read_app(&pack).unwrap_err().to_string()
    };
    assert!(
        error(Files::of([("a", vec![])]))
            .contains("a.pck cannot be opened: it has no project.binary")
    );
    assert!(
        error(Files::of([("project.binary", b"ECFG\x09\0\0\0".into())])).contains("breaks off")
    );
    std::fs::write(folder.path().join("b"), "GD").unwrap();
    assert!(
        read_app(&folder.path().join("b")).unwrap_err().to_string().contains("is no Godot pack")
    );
}
