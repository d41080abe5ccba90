//! An editor package, and a cooked one.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    bundlefarm_fuzz::scan(&[
        ("Content/A.uasset", data),
        ("Saved/Cooked/default/Game/Content/A.uasset", data),
        ("Game.uproject", b""),
    ]);
});
