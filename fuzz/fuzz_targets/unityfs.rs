//! A Unity AssetBundle.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if data.starts_with(b"UnityFS\0") {
        bundlefarm_fuzz::read_bundle(data);
    }
});
