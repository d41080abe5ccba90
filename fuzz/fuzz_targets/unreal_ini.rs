//! Unreal's ini files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let files = [
        ("Config/DefaultGame.ini", data),
        ("Config/DefaultEngine.ini", data),
        ("Game.uproject", b""),
    ];
    bundlefarm_fuzz::scan("game", &files);
});
