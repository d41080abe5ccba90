//! Small projects written into a temporary folder.

use std::fs;
use std::path::PathBuf;

use bundlefarm_model::{Asset, Digest};
use bundlefarm_scan::{Scan, ScanOptions, scan};

pub struct Fixture(pub tempfile::TempDir);

impl Fixture {
    /// Not in `/tmp`, which may be a tmpfs, where nothing is cached.
    pub fn plain() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn unity() -> Self {
        let project = Self::plain();
        fs::create_dir(project.path("Assets")).unwrap();
        project.write("ProjectSettings/ProjectVersion.txt", "");
        project
    }

    /// `settings` follow the version line of `project.godot`.
    pub fn godot(major: u32, settings: &str) -> Self {
        let project = Self::plain();
        project.write("project.godot", format!("config_version={}\n{settings}", major + 1));
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// Writes `Assets/<name>` and its meta, with the guid that [`guid`] gives the name.
    pub fn asset(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(&format!("Assets/{name}"), content);
        self.meta(name, "");
    }

    pub fn meta(&self, name: &str, fields: &str) {
        let text = format!("fileFormatVersion: 2\nguid: {}\nImporter:\n{fields}", guid(name));
        self.write(&format!("Assets/{name}.meta"), text);
    }

    pub fn scan(&self) -> Scan {
        scan(self.0.path(), &at_rest()).unwrap()
    }

    pub fn error(&self) -> String {
        let message = scan(self.0.path(), &at_rest()).unwrap_err().to_string();
        assert!(!message.contains('\n'), "{message}");
        message
    }
}

pub fn at_rest() -> ScanOptions {
    ScanOptions { is_at_rest: true, ..Default::default() }
}

pub fn guid(name: &str) -> String {
    format!("{:.32}", Digest::of(name.as_bytes()))
}

pub fn pointer(name: &str) -> String {
    format!("{{fileID: 2100000, guid: {}, type: 2}}", guid(name))
}

pub const YAML_HEADER: &str = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n";

pub fn yaml(fields: &str) -> String {
    format!("{YAML_HEADER}--- !u!114 &11400000\nMonoBehaviour:\n{fields}")
}

pub fn asset<'a>(scan: &'a Scan, path: &str) -> &'a Asset {
    &scan.graph[scan.graph.find(path).unwrap()]
}

pub fn paths(scan: &Scan) -> Vec<&str> {
    scan.graph.assets().iter().map(|asset| asset.path.as_str()).collect()
}

/// Each as `<target's file name> <kind>`.
pub fn targets(scan: &Scan, from: &str) -> Vec<String> {
    let edges = scan.stated_edges().filter(|(source, ..)| source.file_name() == from);
    edges.map(|(_, to, kind)| format!("{} {kind}", to.file_name())).collect()
}
