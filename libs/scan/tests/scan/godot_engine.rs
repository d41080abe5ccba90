//! The scanner beside real Godot engines.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use bundlefarm_model::{EdgeKind, FileRole, GodotUid, ImportFault, Reference};
use bundlefarm_scan::{Scan, ScanOptions, scan};

use crate::corpus::copy_tree;
use crate::fixture::{Fixture, asset, targets};
use crate::godot_imports::fault;

const PRESET: &str = "[preset.0]\nname=\"P\"\nplatform=\"Linux/X11\"\nrunnable=true\n\
    export_filter=\"all_resources\"\ninclude_filter=\"\"\nexclude_filter=\"\"\n\
    patch_list=PoolStringArray()\n[preset.0.options]\n";

struct Godot {
    major: u32,
    project: Fixture,
    home: Fixture,
}

impl Godot {
    fn both() -> [Self; 2] {
        [3, 4].map(|major| Self {
            major,
            project: Fixture::godot(major, ""),
            home: Fixture::plain(),
        })
    }

    fn run(&self, arguments: &[&str], files: &str) -> String {
        let mut command = match self.major {
            3 => Command::new("godot3-server"),
            _ => {
                Command::new(std::env::var("BUNDLEFARM_TEST_GODOT4").expect("the path of Godot 4"))
            }
        };
        command.env("LANG", "en_US.UTF-8").env_remove("LC_ALL");
        command.args((self.major == 4).then_some("--headless"));
        command.arg("--path").arg(self.project.0.path()).args(arguments);
        let output = command.env("HOME", self.home.0.path()).env("FILES", files).output().unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }

    fn run_script(&self, name: &str, files: &str) -> String {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers").join(name);
        let said = self.run(&["-s", script.to_str().unwrap()], files);
        assert!(said.lines().any(|line| line == "done"), "{said}");
        said
    }

    fn import(&self) {
        self.project.write("export_presets.cfg", PRESET);
        let pack = self.home.path("unused.pck");
        match self.major {
            3 => self.run(&["--export-pack", "P", pack.to_str().unwrap()], ""),
            _ => self.run(&["--import"], ""),
        };
    }

    /// `ResourceLoader.get_dependencies` of every file, as pairs of paths.
    fn dependencies(&self, scan: &Scan) -> BTreeSet<(String, String)> {
        let files = scan.graph.assets().iter().filter(|asset| asset.ships);
        let files: Vec<_> = files.map(|asset| asset.path.as_str()).collect();
        let said = self.run_script("list_dependencies.gd", &files.join("\n"));
        let edges = said.lines().filter_map(|line| line.strip_prefix("edge\t")?.split_once('\t'));
        let edges = edges.map(|(from, to)| {
            // Godot 4 may say `uid::type::path`.
            let reference = Reference {
                key: to.split("::").find_map(GodotUid::parse).map(GodotUid::key),
                path: to.split("::").find_map(|it| it.strip_prefix("res://")?.parse().ok()),
                kind: EdgeKind::Hard,
                may_be_outside: false,
            };
            let target = scan.graph.target(&reference).unwrap_or_else(|| panic!("{from}: {to}"));
            (from.to_owned(), scan.graph[target].path.to_string())
        });
        edges.collect()
    }
}

/// With what imported files refer to, which the engine lists under their sources.
fn needs(scan: &Scan) -> BTreeSet<(String, String)> {
    let needs = scan.graph.iter().filter(|(_, asset)| asset.ships).flat_map(|(at, asset)| {
        let edges = scan.graph.edges_from(at).iter().filter(|edge| edge.kind != EdgeKind::Soft);
        let imported = asset.facts.godot.iter().flat_map(|facts| &facts.import_needs);
        let all = edges.map(|edge| edge.to).chain(imported.filter_map(|it| scan.graph.target(it)));
        all.map(|to| (asset.path.to_string(), scan.graph[to].path.to_string()))
    });
    needs.collect()
}

#[test]
#[ignore = "needs the corpus, godot3-server, and the path of Godot 4 in BUNDLEFARM_TEST_GODOT4"]
fn the_scanner_finds_in_real_projects_what_the_engine_does() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/godot");
    for (godot, name) in Godot::both().iter().zip(["platformer2d-godot3", "platformer3d-godot4"]) {
        copy_tree(&corpus.join(name), godot.project.0.path());
        let scan = godot.project.scan();
        let (ours, theirs) = (needs(&scan), godot.dependencies(&scan));
        assert!(theirs.len() > 40, "{name}: {theirs:?}");
        assert_eq!(&theirs - &ours, BTreeSet::new(), "{name}");
        // Godot 3 does not list a font's file.
        let more: Vec<_> =
            (&ours - &theirs).into_iter().filter(|it| !it.1.ends_with(".ttf")).collect();
        assert_eq!((more, scan.warnings), (vec![], vec![]), "{name}");
    }
}

#[test]
#[ignore = "needs godot3-server, and the path of Godot 4 in BUNDLEFARM_TEST_GODOT4"]
fn code_that_the_engine_builds_into_a_binary_resource_is_read() {
    for godot in Godot::both() {
        let resource =
            format!("[gd_resource type=\"Resource\" format={}]\n[resource]\n", godot.major - 1);
        for name in ["listed", "mentioned", "preloaded"] {
            godot.project.write(&format!("{name}.tres"), &resource);
        }
        godot.project.write("fx.gdshaderinc", "uniform float a;\n");
        let said = godot.run_script("save_binary.gd", "");
        assert!(!said.contains("ERROR"), "{said}");
        let scan = godot.project.scan();
        let expected = [
            "fx.gdshaderinc hard",
            "listed.tres hard",
            "mentioned.tres soft",
            "preloaded.tres hard",
        ];
        for file in ["plain.res", "compressed.res"] {
            assert_eq!(targets(&scan, file), expected[usize::from(godot.major == 3)..], "{file}");
        }
        assert_eq!(scan.warnings, [""; 0]);
        assert!(godot.dependencies(&scan).is_subset(&needs(&scan)));
    }
}

#[test]
#[ignore = "needs godot3-server, and the path of Godot 4 in BUNDLEFARM_TEST_GODOT4"]
fn a_changed_option_outdates_an_import_until_the_engine_has_made_it_again() {
    let picture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/lantern/Assets/Art/Hero.png");
    for godot in Godot::both() {
        let project = &godot.project;
        project.write("a.png", fs::read(&picture).unwrap());
        godot.import();
        assert_eq!(fault(&project.scan(), "a.png"), None);
        let options = fs::read_to_string(project.path("a.png.import")).unwrap();
        project.write("a.png.import", options.replace("size_limit=0", "size_limit=8"));
        let before = project.scan();
        let Some(ImportFault::Outdated { files, .. }) = fault(&before, "a.png") else { panic!() };

        let (folder, start) = files.trim_end_matches('*').rsplit_once('/').unwrap();
        for entry in fs::read_dir(project.path(folder)).unwrap().map(Result::unwrap) {
            if entry.file_name().to_string_lossy().starts_with(start) {
                fs::remove_file(entry.path()).unwrap();
            }
        }
        godot.import();
        let after = scan(project.0.path(), &ScanOptions::default()).unwrap();
        assert_eq!(fault(&after, "a.png"), None);
        let size = |scan| asset(scan, "a.png").files_of(FileRole::Payload).last().unwrap().size;
        assert!(size(&after) < size(&before));
    }
}
