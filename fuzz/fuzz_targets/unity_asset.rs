//! A Unity asset, binary or YAML, and a meta.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    bundlefarm_fuzz::scan(&[
        ("Assets/a.asset", data),
        ("Assets/b.prefab", data),
        ("Assets/a.asset.meta", data),
    ]);
});
