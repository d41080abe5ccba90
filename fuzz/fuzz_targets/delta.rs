//! A patch, applied as a delta and as plain zstd.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use bundlefarm_release::patch::apply;

/// It does not compress, so that real deltas from it pay and can serve as seeds.
static BASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let words = (0..2500_u32).flat_map(|n| n.wrapping_mul(2_654_435_761).to_le_bytes());
    bundlefarm_fuzz::write("base", &Vec::from_iter(words))
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let patch = bundlefarm_fuzz::write("patch", data);
    // As in the update client, the output may not outgrow the size that the manifest states.
    let mut room = vec![0; 1 << 16];
    for base in [Some(BASE.as_path()), None] {
        let _ = apply(&patch, base, &mut &mut room[..]);
    }
});
