//! Godot's settings, scenes, scripts, shaders and import files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Damaged settings end a scan before any other file is read.
    bundlefarm_fuzz::scan("settings", &[("project.godot", data)]);
    let files = [
        ("a.tscn", data),
        ("a.gd", data),
        ("a.gdshader", data),
        ("a.png.import", data),
        ("a.png", b""),
        ("project.godot", b"config_version=5\n"),
    ];
    bundlefarm_fuzz::scan("game", &files);
});
