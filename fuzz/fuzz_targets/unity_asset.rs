//! A Unity asset, binary or YAML, a meta and a UI document.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names = ["Assets/a.asset", "Assets/a.asset.meta", "Assets/b.prefab", "Assets/c.uxml"];
    bundlefarm_fuzz::scan("game", &names.map(|name| (name, data)));
});
