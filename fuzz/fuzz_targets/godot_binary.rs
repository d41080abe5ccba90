//! A binary Godot resource, plain or compressed.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    bundlefarm_fuzz::scan("game", &[("a.res", data), ("project.godot", b"config_version=5\n")]);
});
