//! Godot's imported files: found, missing, stale and damaged.

use std::fs;
use std::time::{Duration, SystemTime};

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

pub fn fault(scan: &Scan, path: &str) -> Option<ImportFault> {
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

fn set_age(project: &Fixture, path: &str, seconds: u64) {
    let file = fs::File::options().write(true).open(project.path(path)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

fn append(project: &Fixture, path: &str, text: &str) {
    project.write(path, fs::read_to_string(project.path(path)).unwrap() + text);
}

fn changed_input(scan: &Scan, source: &str) -> Option<String> {
    match fault(scan, source)? {
        ImportFault::Outdated { input, .. } => Some(input.to_string()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn options_edited_after_an_import_outdate_it_but_a_fresh_checkout_does_not() {
    let project = Fixture::godot(3, "");
    let record = import(&project, ".import", "a.png", (".import/a", b"x"));
    set_age(&project, &record, 60);
    assert_eq!(changed_input(&project.scan(), "a.png"), None);
    set_age(&project, "a.png", 90);
    assert_eq!(changed_input(&project.scan(), "a.png").unwrap(), "a.png.import");
}

#[test]
fn a_texture_over_its_size_limit_is_outdated_whatever_the_times() {
    let project = Fixture::godot(3, "");
    import(&project, ".import", "a.png", (".import/a.stex", b"GDST\x40\0\0\0\x20\0\0\0\0\0\0\0"));
    let options =
        fs::read_to_string(project.path("a.png.import")).unwrap().replace("\"x\"", "\"texture\"");
    for (limit, is_outdated) in [(0, false), (64, false), (63, true)] {
        project.write("a.png.import", format!("{options}[params]\nsize_limit={limit}\n"));
        set_age(&project, "a.png.import", 60);
        assert_eq!(changed_input(&project.scan(), "a.png").is_some(), is_outdated, "{limit}");
    }
}

#[test]
fn the_editors_list_says_which_options_were_imported() {
    let project = Fixture::godot(4, "");
    let record = import(&project, ".godot/imported", "a.png", (".godot/imported/a", b"x"));
    let sum = md5(fs::read(project.path("a.png.import")).unwrap());
    let list =
        format!("0\n::res://::1\na.png::Texture::1::1::1::1::::<><><>0<>0<>{sum}<>res://x::\n");
    project.write(".godot/editor/filesystem_cache10", list);
    set_age(&project, &record, 60);
    set_age(&project, "a.png", 90);
    assert_eq!(changed_input(&project.scan(), "a.png"), None);
    append(&project, "a.png.import", "[params]\nmipmaps/generate=true\n");
    set_age(&project, "a.png.import", 90);
    assert_eq!(changed_input(&project.scan(), "a.png").unwrap(), "a.png.import");
}

#[test]
fn an_import_that_was_seen_once_is_judged_by_content() {
    let (project, home) = (Fixture::godot(3, ""), tempfile::tempdir().unwrap());
    let record = import(&project, ".import", "a.obj", (".import/a", b"x"));
    project.write("a.obj", "mtllib a.mtl\n");
    let sums = format!("source_md5=\"{}\"\n", md5("mtllib a.mtl\n"));
    project.write(&record, &sums);
    project.write("a.mtl", "");
    append(&project, "a.obj.import", "[params]\nscale=1\n");
    set_age(&project, &record, 60);
    let options = ScanOptions { cache_file: Some(home.path().join("c")), ..Default::default() };
    let changed = || changed_input(&scan(project.0.path(), &options).unwrap(), "a.obj");
    assert_eq!(changed(), None);

    let imported = fs::read_to_string(project.path("a.obj.import")).unwrap();
    project.write("a.obj.import", imported.replace("scale=1", "scale=2"));
    assert_eq!([changed(), changed()].map(Option::unwrap), ["a.obj.import"; 2]);
    project.write("a.obj.import", imported.replace('\n', "\r\n"));
    set_age(&project, "a.obj", 90);
    assert_eq!(changed(), None);
    project.write("a.mtl", "newmtl hull\n");
    assert_eq!(changed().unwrap(), "a.mtl");
    project.write(&record, &sums);
    assert_eq!(changed(), None);
}

#[test]
fn other_formats_name_their_pictures_and_a_built_in_texture_its_import() {
    let project = Fixture::godot(3, "");
    import(&project, ".import", "wood.png", (".import/wood.stex", b"x"));
    let json = br#"{"images": [{"uri": "wood.png"}]}"#;
    project.write(
        "a.glb",
        [&b"glTF\x02\0\0\0\0\0\0\0"[..], &[json.len() as u8, 0, 0, 0], b"JSON", json].concat(),
    );
    project.write("a.obj", format!("{}mtllib a.mtl\n", "v 0 0 0\n".repeat(32_767)));
    project.write("a.mtl", "map_Kd wood.png\n");
    project.write("a.dae", "<init_from>wood.png</init_from>");
    project.write("a.fnt", "page id=0 file=\"wood.png\"\n");
    let texture =
        "[sub_resource type=\"StreamTexture\" id=1]\nload_path = \"res://.import/wood.stex\"\n";
    project.write("a.gdns", format!("[gd_resource type=\"NativeScript\"]\n{texture}"));
    let scan = project.scan();
    for name in ["a.glb", "a.obj", "a.dae", "a.fnt", "a.gdns"] {
        assert_eq!(targets(&scan, name), ["wood.png hard"], "{name}");
    }
}
