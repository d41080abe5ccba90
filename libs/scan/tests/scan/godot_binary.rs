//! Godot's binary resources, whole and damaged.

use bundlefarm_scan::scan;

use crate::fixture::{Fixture, asset, at_rest, targets};

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u32 + 1).to_le_bytes()[..], text.as_bytes(), &[0]].concat()
}

fn numbers(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// In Godot 4 it has the uid `uid://c` and a script class, and its target the uid `uid://d`.
fn body(major: u32, target: &str) -> Vec<u8> {
    let mut parts = vec![numbers(&[0, 0, major, 2, major]), string("ArrayMesh"), vec![0; 8]];
    parts.extend(match major {
        3 => [vec![0; 12], Vec::new()],
        _ => [numbers(&[11, 2, 0]), string("Hero")],
    });
    parts.extend([vec![0; 44], numbers(&[1]), string("name"), numbers(&[1])]);
    parts.extend([string("Material"), string(target)]);
    parts.extend((major == 4).then(|| numbers(&[3, 0])));
    // It has no built-in resources.
    parts.push(numbers(&[0]));
    parts.concat()
}

pub fn plain(major: u32, target: &str) -> Vec<u8> {
    [b"RSRC", &body(major, target)[..], b"RSRC"].concat()
}

fn compressed(major: u32, target: &str) -> Vec<u8> {
    let body = body(major, target);
    let blocks = (0..=body.len() / 64).map(|at| &body[at * 64..body.len().min(at * 64 + 64)]);
    let blocks: Vec<_> = blocks.map(|block| zstd::bulk::compress(block, 3).unwrap()).collect();
    let mut header = vec![2, 64, body.len() as u32];
    header.extend(blocks.iter().map(|block| block.len() as u32));
    [b"RSCC", &numbers(&header)[..], &blocks.concat(), b"RSCC"].concat()
}

#[test]
fn both_forms_are_read_in_both_engines_and_the_uid_wins() {
    for (major, expected) in [(3, "old.tres hard"), (4, "new.tres hard")] {
        for write in [plain, compressed] {
            let project = Fixture::godot(major, "");
            project.write("old.tres", "[gd_resource]\n");
            project.write("new.tres", "[gd_resource uid=\"uid://d\"]\n");
            project.write("a.mesh", write(major, "res://old.tres"));
            let scan = project.scan();
            assert_eq!(targets(&scan, "a.mesh"), [expected]);
            let key = asset(&scan, "a.mesh").key.as_ref().map(ToString::to_string);
            assert_eq!(key.as_deref(), (major == 4).then_some("uid://c"));
        }
    }
}

#[test]
fn every_cut_is_an_error_with_file_and_offset_and_no_changed_byte_panics() {
    let project = Fixture::godot(4, "");
    for whole in [plain(4, "res://b.tres"), compressed(4, "res://b.tres")] {
        for at in 0..whole.len() {
            project.write("a.res", &whole[..at]);
            let error = project.error();
            assert!(error.starts_with("a.res ") && error.contains(" at byte "), "{at}: {error}");

            project.write("a.res", [&whole[..at], &[0xff], &whole[at + 1..]].concat());
            if let Err(error) = scan(project.0.path(), &at_rest()) {
                assert!(error.to_string().contains(" at byte "), "{at}: {error}");
            }
        }
    }
}

#[test]
fn a_huge_length_or_a_newer_format_is_refused() {
    let project = Fixture::godot(4, "");
    project.write("a.res", [b"RSRC", &numbers(&[0, 0, 4, 0, 6, u32::MAX])[..]].concat());
    assert_eq!(project.error(), "a.res claims a name of 4294967295 bytes at byte 24");
    project.write("a.res", [b"RSRC", &numbers(&[0, 0, 5, 0, 7])[..]].concat());
    assert!(project.error().starts_with("a.res has format 7, which is newer"));
}

#[test]
fn a_bomb_is_refused_before_it_is_unpacked() {
    // The names of properties follow, of which the first claims 4 GiB.
    let start = [numbers(&[0, 0, 3, 2, 3]), string("Mesh"), vec![0; 64], numbers(&[1, u32::MAX])];
    let frame = zstd::bulk::compress(&[start.concat(), vec![0; 1 << 20]].concat(), 3).unwrap();
    let header = numbers(&[2, u32::MAX, u32::MAX, frame.len() as u32, 0]);
    let project = Fixture::godot(3, "");
    project.write("a.res", [b"RSCC", &header[..], &frame, b"RSCC"].concat());
    assert_eq!(
        project.error(),
        "a.res claims a header of over 64 MiB at byte 101 once decompressed"
    );
}

#[test]
fn a_built_in_script_is_read_and_an_unknown_value_is_a_warning() {
    let mut head = [b"RSRC", &body(3, "res://a.tres")[..]].concat();
    head.truncate(head.len() - 4);
    head.extend([numbers(&[1]), string("local://1")].concat());
    head.extend((head.len() as u64 + 8).to_le_bytes());
    let key = [&numbers(&[13 | 1 << 31])[..], b"script/source"].concat();
    let script = [key, numbers(&[5]), string("const B = preload('b.tres')")].concat();
    let project = Fixture::godot(3, "");
    project.write("b.tres", "[gd_resource]\n");
    // The first property is an array of a Vector3 and a nil, or has a type that no engine has.
    for (first, is_known) in [(&[0, 30, 2, 12, 0, 0, 0, 1][..], true), (&[0, 99], false)] {
        let resource = [string("GDScript"), numbers(&[2]), numbers(first), script.clone()];
        project.write("a.scn", [&head[..], &resource.concat(), b"RSRC"].concat());
        let scan = project.scan();
        assert_eq!(targets(&scan, "a.scn") == ["b.tres hard"], is_known);
        let warns = scan.warnings.iter().any(|it| it.starts_with("a.scn has a value of type 99"));
        assert_eq!(warns, !is_known);
    }
}
