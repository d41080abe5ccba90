//! Packages, mounts, redirects and damage.

use bundlefarm_model::{EdgeKind, Engine, PackageRole};
use bundlefarm_scan::Scan;

use crate::fixture::{Fixture, asset, paths, targets};
use crate::unreal_package::{Label, Package};

impl Fixture {
    pub fn unreal() -> Self {
        let project = Self::plain();
        project.write("Demo.uproject", "{}");
        project
    }

    /// `file` is below `Content`, and is a `.uasset` unless it says otherwise.
    pub fn package(&self, file: &str, package: Package) {
        let extension = if file.contains('.') { "" } else { ".uasset" };
        self.write(&format!("Content/{file}{extension}"), package.bytes());
    }

    pub fn textures(&self, files: &[&str]) {
        files.iter().for_each(|file| self.package(file, Package::new("Texture2D")));
    }
}

fn rule_targets<'a>(scan: &'a Scan, from: &str) -> Vec<&'a str> {
    let edges = scan.graph.edges_from(scan.graph.find(from).unwrap()).iter();
    let implied = edges.filter(|edge| edge.kind == EdgeKind::Rule);
    implied.map(|edge| scan.graph[edge.to].path.file_name()).collect()
}

fn dangling(scan: &Scan) -> Vec<String> {
    let missing = scan.graph.unresolved().filter(|(_, reference)| !reference.may_be_outside);
    missing.map(|(_, reference)| reference.key.as_ref().unwrap().to_string()).collect()
}

#[test]
fn names_lead_to_files_in_any_case_script_and_mount() {
    let project = Fixture::unreal();
    project.textures(&["Rock_3", "角色/Hero.UASSET"]);
    project.write("Plugins/Fx/Sparks/Glow.uplugin", "{}");
    project.write("Plugins/Fx/Sparks/Content/Ember.uasset", Package::new("Texture2D").bytes());
    project.write("Plugins/Fx/Sparks/Intermediate/Content/Junk.uasset", "junk");
    project.write("Content/Rock.fbx", "source art");
    let user = Package::new("Material").hard("/game/ROCK_3").soft("/Game/Rock_3").ue5();
    let user = user.hard("/Game/角色/Hero").soft("/Glow/Ember").hard("/Game/Gone");
    project.package("User", user.hard("/Engine/Cube").hard("/Niagara/Dot").hard("/Script/Engine"));
    let scan = project.scan();
    assert_eq!(paths(&scan).len(), 4);
    assert_eq!(
        targets(&scan, "User.uasset"),
        ["Rock_3.uasset hard", "Rock_3.uasset soft", "Hero.UASSET hard", "Ember.uasset soft"]
    );
    assert_eq!(dangling(&scan), ["/Game/Gone"]);
    assert_eq!(scan.stats.builtin_refs, 2);
}

#[test]
fn a_bare_content_folder_is_a_project() {
    let project = Fixture::plain();
    project.write("Content/Art/notes.txt", "");
    assert_eq!(project.scan().engine, Engine::Files);
    project.textures(&["Art/Rock"]);
    assert_eq!(project.scan().engine, Engine::Unreal);
}

#[test]
fn core_redirects_add_edges_that_no_file_states() {
    let project = Fixture::unreal();
    project.write(
        "Config/DefaultEngine.ini",
        "[CoreRedirects]\n\
         +PackageRedirects=(OldName=\"/Game/Old\",NewName=\"/Game/New\")\n\
         +PackageRedirects=(OldName=\"/Game/Was/\",NewName=\"/Game/Is/\",MatchSubstring=true)\n\
         +ClassRedirects=(OldName=\"/Game/Base.Object_C\",NewName=\"/Script/Demo.Base\")",
    );
    project.textures(&["New", "Is/Hard", "Is/Soft"]);
    let user = Package::blueprint("/Game/Base").hard("/Game/Old").hard("/Game/Was/Hard");
    project.package("User", user.soft("/Game/Was/Soft").hard("/Game/Was/Gone"));
    let scan = project.scan();
    assert_eq!(targets(&scan, "User.uasset"), [""; 0]);
    assert_eq!(rule_targets(&scan, "Content/User.uasset"), ["Hard.uasset", "New.uasset"]);
    let facts = asset(&scan, "Content/User.uasset").facts.package.clone().unwrap();
    assert_eq!(facts.renamed_soft, ["Content/Is/Soft.uasset".parse().unwrap()]);
    assert_eq!(facts.parent, None);
    assert_eq!(dangling(&scan), ["/Game/Was/Gone"]);
}

#[test]
fn a_map_holds_its_external_actors() {
    let project = Fixture::unreal();
    project.package("Maps/Town.umap", Package::new("World"));
    project.textures(&["__ExternalActors__/Maps/Town/0/AB/A", "__ExternalObjects__/Maps/Town/B"]);
    project.textures(&["__ExternalActors__/Maps/Town2/0/AB/C"]);
    let scan = project.scan();
    assert_eq!(rule_targets(&scan, "Content/Maps/Town.umap"), ["A.uasset", "B.uasset"]);
    let role = asset(&scan, "Content/__ExternalObjects__/Maps/Town/B.uasset").facts.role();
    assert_eq!(*role, PackageRole::PartOf("Content/Maps/Town.umap".parse().unwrap()));
}

#[test]
fn a_version_that_is_newer_or_left_out_is_never_guessed() {
    for (at, version, words) in [
        (4, -10, "newer engine than Bundlefarm knows: it has legacy version -10"),
        (12, 523, "newer engine than Bundlefarm knows: it has UE4 package version 523"),
        (16, 1019, "newer engine than Bundlefarm knows: it has UE5 package version 1019"),
        (4, 868, "older than Unreal Engine 4"),
    ] {
        let (project, mut bytes) = (Fixture::unreal(), Package::new("Texture2D").ue5().bytes());
        bytes[at..at + 4].copy_from_slice(&i32::to_le_bytes(version));
        project.write("Content/A.uasset", bytes);
        let error = project.error();
        assert!(error.starts_with("Content/A.uasset ") && error.contains(words), "{error}");
    }
    let project = Fixture::unreal();
    project.package("A", Package::new("Texture2D").cooked());
    assert!(project.error().contains("cooked package with no version"));
}

#[test]
fn damage_is_an_error_with_file_and_offset_and_never_a_panic() {
    let label = Label { chunk: Some(1), explicit: vec!["/Game/B"], ..Label::default() };
    let whole = Package::label(label).hard("/Game/B").soft("/Game/C").ue5().bytes();
    let project = Fixture::unreal();
    for length in (0..whole.len()).step_by(7) {
        project.write("Content/A.uasset", &whole[..length]);
        let error = project.error();
        assert!(error.starts_with("Content/A.uasset ") && error.contains("byte "), "{error}");
    }
    let mut refused = 0;
    for (at, huge) in (20..whole.len() - 4).zip([i32::MAX, i32::MIN, -1].into_iter().cycle()) {
        let mut bytes = whole.clone();
        bytes[at..at + 4].copy_from_slice(&huge.to_le_bytes());
        project.write("Content/A.uasset", bytes);
        if let Err(error) = bundlefarm_scan::scan(project.0.path(), &crate::fixture::at_rest()) {
            assert!(error.to_string().contains("byte "), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 100);
}
