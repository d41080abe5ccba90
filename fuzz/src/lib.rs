//! Hands the fuzzer's bytes to the product as files. An error is a fine answer; a panic, a hang or
//! a large allocation is a finding.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use bundlefarm_scan::ScanOptions;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    // On the fuzzer's own thread, the same input takes the same path every time.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    TempDir::with_prefix("bundlefarm-fuzz-").unwrap()
});

pub fn write(name: &str, content: &[u8]) -> PathBuf {
    let file = FOLDER.path().join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, content).unwrap();
    file
}

/// Scans a project of these files. Every call for one `project` must name the same ones.
pub fn scan(project: &str, files: &[(&str, &[u8])]) {
    for (name, content) in files {
        write(&format!("{project}/{name}"), content);
    }
    let _ = bundlefarm_scan::scan(&FOLDER.path().join(project), &ScanOptions::default());
}

/// Reads every entry of a bundle.
pub fn read_bundle(content: &[u8]) {
    let _ = bundlefarm_formats::list_entries(&write("bundle", content));
}
