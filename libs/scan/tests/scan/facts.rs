//! Image sizes and skeletons.

use bundlefarm_model::Facts;

use crate::fixture::{Fixture, YAML_HEADER, asset};

fn rig(bones: &[&str], nodes: &[&str]) -> Facts {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    Facts { skin_bones: owned(bones), node_names: owned(nodes), ..Default::default() }
}

#[test]
fn an_image_header_is_found_even_at_the_end_of_a_large_file() {
    let mut tiff = b"II*\0".to_vec();
    tiff.extend(600_000u32.to_le_bytes());
    tiff.resize(600_000, 0);
    tiff.extend(
        [2, 256, 3, 1, 0, 300, 0, 257, 3, 1, 0, 200, 0, 0, 0].map(u16::to_le_bytes).concat(),
    );
    let project = Fixture::plain();
    project.write("a.TIF", tiff);
    project.write("broken.png", b"\x89PNG\r\n");
    let scan = project.scan();
    assert_eq!(asset(&scan, "a.TIF").facts.image_size, Some((300, 200)));
    assert_eq!(asset(&scan, "broken.png").facts.image_size, None);
}

#[test]
fn gltf_skins_name_their_bones() {
    let json = r#"{"nodes": [{"name": "Spine"}, {"name": "Hips"}, {"name": "Coat", "mesh": 0}],
        "skins": [{"joints": [0, 1, 99]}]}"#;
    let length = (json.len() as u32).to_le_bytes();
    let project = Fixture::plain();
    project.write("a.gltf", format!("\u{feff}{json}"));
    project.write(
        "b.glb",
        [b"glTF\x02\0\0\0\0\0\0\0", &length[..], b"JSON", json.as_bytes(), b"BIN"].concat(),
    );
    project.write("rock.gltf", r#"{"nodes": [{"name": "Rock", "mesh": 0}]}"#);
    let scan = project.scan();
    for name in ["a.gltf", "b.glb"] {
        assert_eq!(asset(&scan, name).facts, rig(&["Hips", "Spine"], &["Coat", "Hips", "Spine"]));
    }
    assert_eq!(asset(&scan, "rock.gltf").facts, Facts::default());
}

#[test]
fn prefabs_keep_names_only_if_they_could_be_a_skeleton() {
    let mut nodes = YAML_HEADER.to_owned();
    for (id, name) in [(1, "Hips"), (2, "'Arm: L'"), (3, "Coat")] {
        nodes += &format!("--- !u!1 &{id}\nGameObject:\n  m_Name: {name}\n  m_IsActive: 1\n");
        nodes += &format!("--- !u!4 &-{id}\nTransform:\n  m_GameObject: {{fileID: {id}}}\n");
    }
    let skin = "--- !u!137 &9\nSkinnedMeshRenderer:\n  m_Bones:\n  - {fileID: -1}\n  - {fileID: -2}\n  \
        m_RootBone: {fileID: -3}\n";
    let project = Fixture::unity();
    project.asset("coat.prefab", format!("{nodes}{skin}").replace('\n', "\r\n"));
    project.asset("bare.prefab", &nodes);
    project.asset("prop.prefab", format!("{nodes}--- !u!23 &9\nMeshRenderer:\n"));
    project.asset("variant.prefab", format!("{nodes}--- !u!4 &9 stripped\nTransform:\n"));
    let scan = project.scan();
    let facts = |name: &str| asset(&scan, &format!("Assets/{name}.prefab")).facts.clone();
    let all = ["Arm: L", "Coat", "Hips"];
    assert_eq!(facts("coat"), rig(&["Arm: L", "Hips"], &all));
    assert_eq!(facts("bare"), rig(&[], &all));
    assert_eq!([facts("prop"), facts("variant")], [Facts::default(), Facts::default()]);
}
