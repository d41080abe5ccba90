//! Unreal's ini files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    bundlefarm_fuzz::scan(&[
        ("Config/DefaultGame.ini", data),
        ("Config/DefaultEngine.ini", data),
        ("Game.uproject", b""),
    ]);
});
