//! An editor package, and a cooked one.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Apart, since a cooked package is refused as an editor's, and that ends the scan.
    for (project, folder) in
        [("editor", "Content"), ("cooked", "Saved/Cooked/default/Game/Content")]
    {
        let package = format!("{folder}/A.uasset");
        bundlefarm_fuzz::scan(project, &[(&package, data), ("Game.uproject", b"")]);
    }
});
