//! Each cause is planted and must be named with its place; lookalikes must not be.

use bundlefarm_model::LikelyCause::{self, *};

use crate::support::{Files, diff, noise, recipes, text};

/// The cause, and what two builds wrote between the same two stretches of text.
const PLANTED: &[(LikelyCause, &str, &str)] = &[
    (Timestamp, "built 2026-03-09T23:59:58Z", "built 2026-03-10T00:00:04Z"),
    (Timestamp, "# Tue Mar  3 09:15:01 UTC 2026", "# Wed Apr 15 10:15:44 UTC 2026"),
    (Timestamp, "// 3/9/2026 9:15:01 AM", "// 3/10/2026 11:02:44 PM"),
    (Timestamp, r#""buildTime": 1700000000123,"#, r#""buildTime": 1790000000456,"#),
    (Timestamp, "1798200000123456789", "1798200002987654321"),
    (AbsolutePath, "src=/home/ci/w1/game/a.png", "src=/home/builder/w22/game/a.png"),
    (AbsolutePath, r#""C:\\My Work\\1\\a.fbx""#, r#""D:\\agent\\_work\\a.fbx""#),
    (AbsolutePath, "in /tmp/.tmpA8xk2Q", "in /tmp/.tmp03hhZe"),
    (AbsolutePath, "in /jenkins/job-1/a.lua", "in /jenkins/job-27/a.lua"),
    (HostName, "host: alder", "host: birch-2"),
    (HostName, r#""machineName": "mac-mini-3""#, r#""machineName": "mac-studio""#),
    (HostName, "by DESKTOP-4F9K2LQ", "by DESKTOP-77ZZA01"),
    (
        RandomId,
        "id 0b9d7c52-6f0e-4a31-9d55-1c2f8e7a6b40",
        "id e3a1f8d4-27bc-4c09-b6e2-90d45a3c17fe",
    ),
    (RandomId, "guid: 8219af40ce578ff4693be9f940f3342f", "guid: 56b3421130bbcf147a60002656181f2f"),
    (LineEndings, "one\ntwo\nthree", "one\r\ntwo\r\nthree"),
    (OrderOnly, "ant\nbee\ncat", "cat\nant\nbee"),
    (Unknown, "speed: 12", "speed: 21"),
    (Unknown, "m_Father: {fileID: 1798200001}", "m_Father: {fileID: 1798200777}"),
    (Unknown, "mesh /Game/Art/Old/Hero", "mesh /Game/Art/New/Hero"),
    (Unknown, "https://a.example/home/v1/x", "https://a.example/home/v2/x"),
    (Unknown, "CAB-b3f2039c28d5a8ffc4dd42c9a0f63109", "CAB-554fc6e3c6228a614b710ac219bcae88"),
    (Unknown, "version 1.2.3", "version 1.2.4"),
    (Unknown, "at 10:00:01 hp=5", "at 10:00:02 hp=6"),
];

fn first_difference(a: &[u8], b: &[u8]) -> u64 {
    a.iter().zip(b).take_while(|(x, y)| x == y).count() as u64
}

#[test]
fn causes_in_text_are_named_with_entry_and_offset_in_every_format() {
    for (name, recipe) in recipes() {
        for &(cause, a, b) in PLANTED {
            let [a, b] = [a, b].map(|line| {
                [&text("", 3000), &b"\n"[..], line.as_bytes(), b"\n", &text("end", 900)].concat()
            });
            let [old, new] = [&a, &b].map(|bytes| {
                let files = [("a", text("", 99)), ("b.txt", bytes.clone()), ("c", text("", 999))];
                Files::of(files).write(recipe.clone()).0
            });
            let found = diff(&old, &new);
            assert_eq!(found.causes, [cause], "{name}: {found}");
            let [entry] = &found.entries[..] else { panic!("{name}: {found}") };
            assert_eq!(entry.asset.as_ref().unwrap_or(&entry.name), "b.txt");
            assert_eq!(entry.ranges[0].a.offset, first_difference(&a, &b), "{name}: {found}");
            assert!(entry.ranges[0].is_text, "{name}: {found}");
        }
    }
}

fn in_a_record(field: &[u8]) -> Vec<u8> {
    let numbers = |from: u32| (from..from + 16).flat_map(u32::to_le_bytes).collect::<Vec<u8>>();
    [&numbers(1), field, &numbers(100)].concat()
}

#[test]
fn causes_in_binary_records_are_named() {
    let ticks = |seconds: u64| ((seconds + 62_135_596_800) * 10_000_000).to_le_bytes().to_vec();
    let seconds = |seconds: u32| seconds.to_le_bytes().to_vec();
    let floats = |values: [f32; 4]| values.map(f32::to_le_bytes).concat();
    let string = |text: &str| {
        let padding = &[0; 3][..text.len().wrapping_neg() % 4];
        [&(text.len() as u32).to_le_bytes(), text.as_bytes(), padding].concat()
    };
    let path =
        |user| string(&format!("/Users/Shared/jenkins/workspace/{user}/Assets/Heroes/hero.fbx"));
    let [one, two] = ["one", "two"].map(|seed| noise(seed, 40));
    for (cause, a, b) in [
        (Timestamp, seconds(1_798_200_000), seconds(1_798_200_007)),
        (Timestamp, ticks(1_798_200_000), ticks(1_798_290_000)),
        (RandomId, noise("a", 16), noise("b", 16)),
        (AbsolutePath, path("a"), path("other-job")),
        (OrderOnly, [&one[..], &two].concat(), [&two[..], &one].concat()),
        (Unknown, b"texturename1\x06\0\0\0".to_vec(), b"texturename2\x06\0\0\0".to_vec()),
        (Unknown, seconds(0x8000_006a), seconds(0x8000_0a6a)),
        (Unknown, seconds(7), seconds(8)),
        (Unknown, floats([0.13, -0.72, 0.41, 0.55]), floats([-0.6, 0.021, -0.333, -0.71])),
        (Unknown, one.clone(), two.clone()),
    ] {
        let (a, b) = (in_a_record(&a), in_a_record(&b));
        let found = diff(&a, &b);
        assert_eq!(found.causes, [cause], "{found}");
        assert_eq!(found.ranges[0].a.offset, first_difference(&a, &b), "{found}");
    }
}

#[test]
fn unrelated_random_bytes_give_unknown() {
    for round in 0..400 {
        let length = [1, 2, 4, 8, 16, 32, 100, 5000][round % 8];
        let [a, b] = ["a", "b"].map(|side| noise(&format!("{side}{round}"), length));
        let around = noise(&round.to_string(), 200);
        let [inside_a, inside_b] =
            [&a, &b].map(|part| [&around[..100], part, &around[100..]].concat());
        if a != b {
            for found in [diff(&a, &b), diff(&inside_a, &inside_b)] {
                assert_eq!(found.causes, [Unknown], "round {round}: {found}");
            }
        }
    }
}

#[test]
fn several_causes_are_all_named_and_do_not_hide_a_real_edit() {
    let file = |time, host, speed| {
        let lines = (0..9).map(|n| format!("step number {n} of the build ran at {time}\n"));
        lines.collect::<String>()
            + &format!("{time} host={host}\nthe hero of this game has speed {speed}\n")
    };
    let found =
        diff(file("10:00:01", "alder", 5).as_bytes(), file("10:07:33", "birch", 6).as_bytes());
    assert_eq!(found.causes, [Timestamp, HostName, Unknown]);
    assert_eq!(found.ranges.last().unwrap().b_excerpt, "the hero of this game has speed 6");
}

#[test]
fn line_endings_are_told_across_a_file_of_many_buffers() {
    let unix = text("", 900_000);
    let windows = String::from_utf8(unix.clone()).unwrap().replace('\n', "\r\n");
    assert_eq!(diff(&unix, windows.as_bytes()).causes, [LineEndings]);
    assert!(diff(&unix, (windows + "x").as_bytes()).causes.contains(&Unknown));
}
