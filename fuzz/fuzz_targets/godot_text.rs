//! Godot's scenes, scripts, shaders and import files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    bundlefarm_fuzz::scan(&[
        ("a.tscn", data),
        ("a.gd", data),
        ("a.gdshader", data),
        ("a.png.import", data),
        ("a.png", b""),
        ("project.godot", b"config_version=5\n"),
    ]);
});
