use bundlefarm_release::patch::{self, Sketch};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::studio::{edited, noise, text};

/// The patch's bytes, if it pays, once it has given `new`.
fn patch_between(old: Option<&[u8]>, new: &[u8]) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let [base, target, out] = ["old", "new", "patch"].map(|name| folder.path().join(name));
    std::fs::write(&target, new).unwrap();
    let base = old.map(|old| std::fs::write(&base, old).map(|()| base.as_path()).unwrap());
    patch::make(&target, base, &out).unwrap()?;
    let mut result = Vec::new();
    patch::apply(&out, base, &mut result).unwrap();
    assert!(result == new);
    Some(std::fs::read(out).unwrap())
}

#[test]
fn a_delta_costs_about_what_was_added_however_the_rest_moved() {
    for seed in 0..24 {
        let mut random = SmallRng::seed_from_u64(seed);
        let old = noise(seed, random.random_range(50_000..300_000));
        let (mut new, mut added) = (old.clone(), 0);
        for edit in 0..random.random_range(1..6) {
            let start = random.random_range(0..new.len());
            let end = new.len().min(start + random.random_range(0..5000));
            match random.random_range(0..4) {
                0 => drop(new.drain(start..end)),
                1 => new.rotate_left(start),
                2 => new.extend_from_within(start..end),
                _ => {
                    drop(new.splice(start..start, noise(1000 + seed * 8 + edit, end - start)));
                    added += end - start;
                }
            }
        }
        let size = patch_between(Some(&old), &new).unwrap().len();
        assert!(size < added + 600, "seed {seed}: {size} bytes for {added} new ones");
    }
}

#[test]
fn edits_all_over_a_file_of_several_segments_stay_small() {
    let old = noise(1, 14 << 20);
    let mut new = [&old[9 << 20..], &old[..9 << 20]].concat();
    // The first five megabytes have moved, and none of their chunks survives.
    (0..5 << 20).step_by(500).for_each(|index| new[index] ^= 1);
    let size = patch_between(Some(&old), &new).unwrap().len();
    assert!(size < 200_000, "{size}");
}

#[test]
fn patches_that_do_not_pay_are_dropped() {
    let content = noise(1, 40_000);
    assert_eq!(patch_between(None, &content), None);
    assert_eq!(patch_between(Some(&noise(2, 40_000)), &content), None);
    assert_eq!(patch_between(Some(&[]), &content), None);
    assert_eq!(patch_between(Some(&content), &[]), None);
    assert_eq!(patch_between(None, &[]), None);
}

#[test]
fn a_patch_from_nothing_is_plain_zstd() {
    let content = text(1, 100_000);
    let patch = patch_between(None, &content).unwrap();
    assert!(patch.len() < content.len() / 2);
    assert!(zstd::decode_all(&patch[..]).unwrap() == content);
}

#[test]
fn a_file_of_several_frames_comes_back_in_order() {
    let content: Vec<u8> = (0..3).flat_map(|value| vec![value; 23 << 20]).collect();
    assert!(patch_between(None, &content).is_some());
}

#[test]
fn a_delta_that_is_cut_never_gives_the_file_and_a_flipped_one_never_panics() {
    let old = text(1, 30_000);
    let new = edited(&old, "a new line\n");
    let good = patch_between(Some(&old), &new).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [base, file] = ["old", "patch"].map(|name| folder.path().join(name));
    std::fs::write(&base, &old).unwrap();
    let gives_the_file = |bytes: &[u8]| {
        let mut result = Vec::new();
        std::fs::write(&file, bytes).unwrap();
        patch::apply(&file, Some(&base), &mut result).is_ok() && result == new
    };
    let mut harmless = 0;
    for index in 0..good.len() {
        assert!(!gives_the_file(&good[..index]));
        let mut flipped = good.clone();
        flipped[index] ^= 0xff;
        harmless += usize::from(gives_the_file(&flipped));
    }
    assert!(harmless < good.len() / 10);
}

#[test]
fn sketches_find_the_file_with_most_in_common() {
    let olds = [noise(1, 200_000), noise(2, 3_000_000), noise(3, 20_000)];
    let news = [
        [&olds[0][..20_000], &olds[1][1_000_000..1_100_000]].concat(),
        noise(4, 50_000),
        olds[2][5000..].to_vec(),
    ];
    let [olds, news] = [olds, news].map(|files| files.map(|file| Sketch::of(&file[..]).unwrap()));
    assert_eq!(Sketch::closest(&news.each_ref(), &olds.each_ref()), [Some(1), None, Some(2)]);
}

#[test]
fn a_delta_that_is_a_bomb_gives_no_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let [base, file] = ["old", "patch"].map(|name| folder.path().join(name));
    std::fs::write(&base, "old").unwrap();
    let frame = zstd::bulk::compress(&vec![0; 16 << 20], 1).unwrap();
    // A segment that claims less than its frame holds, and one that owns up to it.
    for new_bytes in [10_u64, 16 << 20] {
        let (context, steps) = (Vec::<u64>::new(), vec![(new_bytes, 0_u64, 0_u64)]);
        let header = postcard::to_allocvec(&(context, steps, frame.len() as u64)).unwrap();
        let length = (header.len() as u32).to_le_bytes();
        std::fs::write(&file, [&b"BFDELTA1"[..], &length, &header, &frame].concat()).unwrap();
        let mut result = Vec::new();
        let error = patch::apply(&file, Some(&base), &mut result).unwrap_err();
        assert_eq!((error.kind(), result.len()), (std::io::ErrorKind::InvalidData, 0));
    }
}
