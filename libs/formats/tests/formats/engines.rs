//! The engines' formats, read back by readers that share nothing with ours.

use std::fs;
use std::process::Command;

use bundlefarm_model::Recipe;
use md5::{Digest, Md5};

use crate::support::{Files, pak, python, run, unityfs};

#[test]
#[ignore = "needs python3 with repak"]
fn repak_extracts_every_payload() {
    for zlib in [false, true] {
        let (work, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let files = Files::varied();
        let bundle = files.write_to(pak(zlib), work.path(), "a.pak");
        assert_eq!(run(python("unpack_pak.py").arg(bundle).arg(out.path())), "../../../\n");
        assert_eq!(Files::read(out.path()).digests(), files.digests());
    }
}

#[test]
#[ignore = "needs python3 with UnityPy"]
fn unitypy_reads_every_payload_and_gets_the_same_crc() {
    let files = Files::varied();
    let lower = files.0.iter().map(|(path, bytes)| (path.to_ascii_lowercase(), bytes.clone()));
    let expected = Files(lower.collect()).digests();
    for lz4 in [false, true] {
        let (work, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let ((bytes, written), bundle) = (files.write(unityfs(lz4)), work.path().join("a"));
        fs::write(&bundle, bytes).unwrap();
        let report = run(python("unpack_text_assets.py").arg(bundle).arg(out.path()));
        let (name, report) = report.split_once(' ').unwrap();
        assert!(name.starts_with("CAB-14098112406b6268"), "{name}");
        assert_eq!(report, format!("ui/main shared Android {}\n", written.crc.unwrap()));
        assert_eq!(Files::read(out.path()).digests(), expected);
    }
}

#[test]
#[ignore = "needs godot3-server"]
fn godot_3_mounts_a_pack_reads_every_file_and_loads_a_scene() {
    let mut files = Files::varied();
    let scene = "[gd_scene format=2]\n\n[node name=\"Hall\" type=\"Node\"]\n";
    files.0.insert("Start.tscn".into(), scene.into());
    let work = tempfile::tempdir().unwrap();
    let pack = files.write_to(Recipe::Pck { engine_major: 3 }, work.path(), "a.pck");
    let list = work.path().join("list");
    fs::write(&list, files.0.keys().cloned().collect::<Vec<_>>().join("\n")).unwrap();
    fs::write(work.path().join("project.godot"), "config_version=4\n").unwrap();
    fs::write(work.path().join("mount.gd"), include_str!("../peers/mount.gd")).unwrap();

    let mut godot = Command::new("godot3-server");
    godot.args(["-s", "mount.gd"]).current_dir(&work).env("HOME", work.path());
    let report = run(godot.env("PACK", pack).env("LIST", list));
    let md5 = |bytes| format!("md5 {}\n", hex::encode(Md5::digest(bytes)));
    let expected = files.0.values().map(md5).collect::<String>() + "scene Hall\n";
    assert!(report.contains(&expected), "{report}");
}

#[test]
fn stored_sizes_account_for_nearly_all_of_a_bundle() {
    let files = Files::varied();
    for (name, recipe) in crate::support::recipes() {
        let (bytes, written) = files.write(recipe);
        assert_eq!(written.stored_sizes.len(), files.0.len());
        let overhead = bytes.len() as u64 - written.stored_sizes.iter().sum::<u64>();
        assert!(overhead < 150 * files.0.len() as u64, "{name}: {overhead}");
    }
}
