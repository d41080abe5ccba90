//! Godot's imported files: found, missing, stale and damaged.

use std::fs;

use bundlefarm_model::{EdgeKind, FileRole, ImportFault};
use bundlefarm_scan::{SETTLING_TIME, Scan, ScanOptions, scan};
use md5::{Digest, Md5};

use crate::fixture::{Fixture, asset, paths, targets};
use crate::godot_binary;

fn md5(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(bytes).into()))
}

/// Writes what the engine would for a source at the top of the project, and returns the
/// record's path.
fn import(project: &Fixture, folder: &str, source: &str, output: (&str, &[u8])) -> String {
    let (path, bytes) = output;
    let settings = format!(
        "[remap]\nimporter=\"x\"\npath.s3tc=\"res://{path}\"\n[deps]\ndest_files=[\"res://{path}\"]\n"
    );
    let record = format!("{folder}/{source}-{}.md5", md5(format!("res://{source}")));
    project.write(source, "source");
    project.write(&format!("{source}.import"), settings);
    project.write(path, bytes);
    let sums = format!("source_md5=\"{}\"\ndest_md5=\"{}\"\n", md5("source"), md5(bytes));
    project.write(&record, sums);
    record
}

fn fault(scan: &Scan, path: &str) -> Option<ImportFault> {
    asset(scan, path).facts.godot.as_ref()?.import_fault.clone()
}

#[test]
fn the_payload_is_the_import_file_and_its_outputs_wherever_the_engine_keeps_them() {
    let visible = "[application]\nconfig/use_hidden_project_data_directory=false\n";
    let cases = [(3, "", ".import"), (4, "", ".godot/imported"), (4, visible, "godot/imported")];
    for (major, settings, folder) in cases {
        let (project, output) = (Fixture::godot(major, settings), format!("{folder}/a.tex"));
        import(&project, folder, "a.png", (&output, b"pixels"));
        project.write(&format!("{folder}/left-over.tex"), "");
        let scan = project.scan();
        assert_eq!(paths(&scan), ["a.png", "project.godot"]);
        let payload = asset(&scan, "a.png").files_of(FileRole::Payload);
        assert!(payload.map(|file| file.path.as_str()).eq(["a.png.import", &output]));
        assert_eq!((fault(&scan, "a.png"), scan.stats.files_read), (None, 5));
    }
}

#[test]
fn faults_are_recorded_and_do_not_stop_the_scan() {
    let project = Fixture::godot(3, "");
    let names = ["edited", "lost", "unrecorded", "changed", "cut", "failed"];
    let records = names.map(|name| {
        import(&project, ".import", &format!("{name}.png"), (&format!(".import/{name}"), b"x"))
    });
    project.write("edited.png", "new source");
    fs::remove_file(project.path(".import/lost")).unwrap();
    fs::remove_file(project.path(&records[2])).unwrap();
    project.write(".import/changed", "y");
    project.write(".import/cut", "RSRC");
    project.write("failed.png.import", "[remap]\nimporter=\"texture\"\nvalid=false\n");
    project.write("new.PNG", "");
    project.write("kept.png", "");
    project.write("kept.png.import", "[remap]\nimporter=\"keep\"\n");
    let scan = project.scan();
    let damaged = |text: &str| ImportFault::Damaged(text.into());
    let expected = [
        ImportFault::Stale,
        ImportFault::Missing,
        ImportFault::Missing,
        damaged(".import/changed differs from its .md5 record"),
        damaged(".import/cut is cut short or damaged at byte 4"),
        ImportFault::Failed,
    ];
    assert_eq!(names.map(|name| fault(&scan, &format!("{name}.png"))), expected.map(Some));
    assert_eq!(fault(&scan, "new.PNG"), Some(ImportFault::Missing));
    assert_eq!(fault(&scan, "kept.png"), None);
    assert_eq!(asset(&scan, "kept.png").files_of(FileRole::Payload).count(), 0);
}

#[test]
fn the_stat_cache_hides_neither_an_edit_nor_an_import() {
    let (project, home) = (Fixture::godot(3, ""), tempfile::tempdir().unwrap());
    let record = import(&project, ".import", "a.png", (".import/a", b"x"));
    let options = ScanOptions { cache_file: Some(home.path().join("c")), ..Default::default() };
    let rescan = || {
        let scan = scan(project.0.path(), &options).unwrap();
        (fault(&scan, "a.png"), scan.stats.files_read)
    };
    std::thread::sleep(SETTLING_TIME);
    assert_eq!([rescan(), rescan()], [(None, 5), (None, 0)]);
    let sums = fs::read_to_string(project.path(&record)).unwrap();
    project.write(&record, sums.replace(&md5("source"), &md5("edited")));
    assert_eq!(rescan(), (Some(ImportFault::Stale), 1));
    project.write("a.png", "edited");
    assert_eq!(rescan(), (None, 2));
}

#[test]
fn assets_and_edges_are_the_same_before_and_after_an_import() {
    let project = Fixture::godot(4, "");
    let scene = godot_binary::plain(3, "res://paint.tres");
    import(&project, ".godot/imported", "ship.fbx", (".godot/imported/ship.scn", &scene));
    import(&project, ".godot/imported", "text.csv", ("text.en.translation", &scene));
    project.write("paint.tres", "[gd_resource]\n");
    project.write("menu.gd", "const T = preload(\"text.en.translation\")\n");
    let after = project.scan();
    fs::remove_dir_all(project.path(".godot")).unwrap();
    fs::remove_file(project.path("text.en.translation")).unwrap();
    let before = project.scan();

    assert_eq!(paths(&before), paths(&after));
    assert!(before.stated_edges().eq(after.stated_edges()));
    assert_eq!(targets(&before, "menu.gd"), ["text.csv hard"]);
    let needs = &asset(&after, "ship.fbx").facts.godot.as_ref().unwrap().import_needs;
    assert_eq!(after.graph.target(&needs[0]), after.graph.find("paint.tres"));
}

#[test]
fn a_model_needs_its_pictures_and_external_materials() {
    let project = Fixture::godot(4, "");
    let model = r#"{"images": [{"uri": "old%20wood.png"}], "buffers": [{"uri": "ship.bin"}]}"#;
    project.write("ship.gltf", model);
    let settings = r#"[params]
_subresources={ "materials": {
"a": { "use_external/enabled": false, "use_external/path": "res://off.tres" },
"b": { "use_external/enabled": true, "use_external/fallback_path": "res://on.tres",
"use_external/path": "uid://unknown" }
} }
"#;
    project.write("ship.gltf.import", settings);
    project.write("ship_sail_0.png.import", "[remap]\ngenerator_parameters={}\n");
    for name in ["old wood.png", "ship.bin", "ship_sail_0.png", "ship_icon.png"] {
        project.write(name, "");
    }
    ["on.tres", "off.tres"].into_iter().for_each(|name| project.write(name, "[gd_resource]\n"));
    let scan = project.scan();
    let edges = scan.graph.edges_from(scan.graph.find("ship.gltf").unwrap()).iter();
    let edges: Vec<_> = edges.map(|edge| (scan.graph[edge.to].path.as_str(), edge.kind)).collect();
    let (hard, rule) = (EdgeKind::Hard, EdgeKind::Rule);
    assert_eq!(edges, [("old wood.png", hard), ("on.tres", hard), ("ship_sail_0.png", rule)]);
    assert!(!asset(&scan, "ship.bin").ships);
}
