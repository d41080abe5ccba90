//! A patch, applied as a delta and as plain zstd.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use bundlefarm_release::patch::apply;

static BASE: LazyLock<PathBuf> =
    LazyLock::new(|| bundlefarm_fuzz::write("base", &b"0123456789".repeat(1000)));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let patch = bundlefarm_fuzz::write("patch", data);
    // As in the update client, the output may not outgrow the size that the manifest states.
    let mut room = vec![0; 1 << 16];
    for base in [Some(BASE.as_path()), None] {
        let _ = apply(&patch, base, &mut &mut room[..]);
    }
});
