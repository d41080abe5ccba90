//! A Godot pack.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if data.starts_with(b"GDPC") {
        bundlefarm_fuzz::read_bundle(data);
    }
});
