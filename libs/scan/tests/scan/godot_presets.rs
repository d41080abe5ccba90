//! What Godot's export presets leave out, and what they encrypt.

use bundlefarm_scan::{Scan, ScanError, ScanOptions, scan};

use crate::fixture::Fixture;

const FILES: &str = "a.gd data/a.json data/b.v2.json tests/t.gd Unreleased/deep/boss.gd";

/// Each preset is its name, its platform and its other lines.
fn project(presets: &[(&str, &str, &str)]) -> Fixture {
    let project = Fixture::godot(4, "");
    FILES.split(' ').for_each(|path| project.write(path, ""));
    let presets = presets.iter().enumerate().map(|(at, (name, platform, more))| {
        format!(
            "[preset.{at}]\r\nname=\"{name}\"\r\nplatform=\"{platform}\"\r\n{more}\r\n\
             [preset.{at}.options]\r\nexclude_filter=\"*\"\r\n"
        )
    });
    project.write("export_presets.cfg", presets.collect::<String>());
    project
}

fn scan_for(project: &Fixture, platform: &str, preset: Option<&str>) -> Result<Scan, ScanError> {
    let (platform, export_preset) = (platform.parse().unwrap(), preset.map(Into::into));
    scan(project.0.path(), &ScanOptions { platform, export_preset, ..Default::default() })
}

fn shipped(scan: &Scan) -> String {
    let assets = scan.graph.assets().iter().filter(|asset| asset.ships);
    assets.map(|asset| asset.path.file_name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_way_to_leave_a_file_out_is_honoured() {
    let listed = "export_files=PackedStringArray(\"res://tests/t.gd\")";
    let customized = "export_filter=\"customized\"\ncustomized_files={\n\"res://\": \"remove\",\n\
                      \"res://data/\": \"keep\",\n\"res://data/a.json\": \"remove\"\n}";
    for (settings, expected) in [
        ("exclude_filter=\"\"", "boss.gd a.gd a.json b.v2.json t.gd"),
        ("exclude_filter=\" unreleased/* ,res://tests/*\"", "a.gd a.json b.v2.json"),
        ("exclude_filter=\"*/?.json, *d*p*s.gd, a, data/b?v2*\"", "a.gd b.v2.json t.gd"),
        ("include_filter=\"*.json\"\nexclude_filter=\"*\"", ""),
        (&format!("export_filter=\"exclude\"\n{listed}"), "boss.gd a.gd a.json b.v2.json"),
        (
            &format!("export_filter=\"resources\"\n{listed}\ninclude_filter=\"*v2*\""),
            "a.gd b.v2.json t.gd",
        ),
        (customized, "b.v2.json"),
    ] {
        let project = project(&[("Game", "Linux", settings)]);
        project.write("tests/t.gd", "const A = preload('../a.gd')");
        let scan = project.scan();
        assert_eq!((&*shipped(&scan), scan.warnings.len()), (expected, 0), "{settings}");
    }
}

#[test]
fn the_platform_or_the_configuration_chooses_the_preset() {
    let project = project(&[
        ("Desktop", "Windows Desktop", "exclude_filter=\"*.gd\""),
        ("Browser", "Web", "exclude_filter=\"data/*\""),
        ("Server", "Linux", "dedicated_server=true\nexclude_filter=\"*\""),
    ]);
    let with = |platform, preset| shipped(&scan_for(&project, platform, preset).unwrap());
    assert_eq!([with("Win64", None), with("web", Some("Desktop"))], ["a.json b.v2.json"; 2]);
    assert_eq!([with("html5", None), with("browser", None)], ["boss.gd a.gd t.gd"; 2]);
    assert_eq!(with("web", Some("none")), "boss.gd a.gd a.json b.v2.json t.gd");
    let error = scan_for(&project, "web", Some("Phone")).unwrap_err().to_string();
    assert_eq!(error, "export_presets.cfg has no preset \"Phone\", which export_preset names");

    let unchosen = project.scan();
    assert_eq!(shipped(&unchosen), "");
    assert!(unchosen.warnings[0].contains("but \"Browser\" does not"), "{:?}", unchosen.warnings);
}

#[test]
fn a_need_of_what_is_left_out_is_told_and_refused_if_the_preset_is_a_guess() {
    let project = project(&[("A", "Linux", "exclude_filter=\"tests/*\""), ("B", "Web", "")]);
    project.write("a.gd", "const T = preload('tests/t.gd')");
    assert!(project.scan().settings.unreadable[0].contains("and a.gd needs it; choose a preset"));
    let chosen = scan_for(&project, "linux", None).unwrap();
    assert_eq!(chosen.settings.unreadable, [""; 0]);
    assert_eq!(
        chosen.warnings,
        ["a.gd needs tests/t.gd, which the export preset \"A\" leaves out"]
    );
}

#[test]
fn encryption_is_noticed_in_both_engines() {
    let project =
        project(&[("A", "Linux", "script_export_mode=2"), ("B", "Web", "encrypt_pck=true")]);
    let protection =
        |platform| scan_for(&project, platform, Some("none")).unwrap().settings.protection;
    assert_eq!(protection("linux"), None);
    assert_eq!(protection("default").unwrap(), "the export preset \"B\" encrypts its pack");
    project.write("project.godot", "config_version=4\n");
    assert_eq!(protection("linux").unwrap(), "the export preset \"A\" encrypts scripts");
}
