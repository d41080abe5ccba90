//! An exported Godot game's pack, and project settings as text.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if data.starts_with(b"GDPC") || data.ends_with(b"GDPC") {
        let _ = bundlefarm_formats::read_app(&bundlefarm_fuzz::write("app/game", data));
    } else {
        let _ = bundlefarm_formats::parse_project_settings(&String::from_utf8_lossy(data));
    }
});
