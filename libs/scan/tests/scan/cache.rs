//! The stat cache may only ever change how long a scan takes.

use std::fs::{self, File};
use std::thread;

use bundlefarm_model::{Digest, Engine};
use bundlefarm_scan::{SETTLING_TIME, Scan, ScanOptions, scan};

use crate::fixture::{Fixture, asset, pointer, yaml};

struct Cached {
    project: Fixture,
    home: Fixture,
}

const FILES: usize = 6;

impl Cached {
    fn fresh() -> Self {
        let project = Fixture::unity();
        project.asset("a.prefab", yaml(&format!("  m: {}\n", pointer("b.mat"))));
        project.asset("b.mat", yaml(""));
        project.asset("c.txt", "one");
        project.meta("c.txt", "  assetBundleName: text\n");
        Self { project, home: Fixture::plain() }
    }

    fn settled() -> Self {
        let cached = Self::fresh();
        thread::sleep(SETTLING_TIME);
        cached
    }

    fn options(&self) -> ScanOptions {
        ScanOptions { cache_file: Some(self.home.path("new/cache")), ..Default::default() }
    }

    /// Also checks the result against a scan with no cache.
    fn scan(&self) -> Scan {
        let (cached, plain) =
            (scan(self.project.0.path(), &self.options()).unwrap(), self.project.scan());
        assert_eq!(cached.graph.assets(), plain.graph.assets());
        assert_eq!((&cached.settings, &cached.warnings), (&plain.settings, &plain.warnings));
        cached
    }

    fn files_read(&self) -> usize {
        self.scan().stats.files_read
    }
}

#[test]
fn a_warm_scan_reads_and_writes_nothing() {
    let cached = Cached::settled();
    assert_eq!(cached.files_read(), FILES);
    let file = File::options().write(true).open(cached.home.path("new/cache")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let stats = cached.scan().stats;
    assert_eq!((stats.files_read, stats.files_spared), (0, FILES));
    let modified = fs::metadata(cached.home.path("new/cache")).unwrap().modified().unwrap();
    assert_eq!(modified, std::time::UNIX_EPOCH);
}

#[test]
#[cfg(unix)]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let cached = Cached::settled();
    cached.scan();
    let path = cached.project.path("Assets/c.txt");
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    for text in ["two", "six"] {
        fs::write(&path, text).unwrap();
        File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
        let scan = cached.scan();
        assert_eq!(asset(&scan, "Assets/c.txt").files[0].digest, Digest::of(text.as_bytes()));
        assert_eq!(scan.stats.files_read, 1);
    }
}

#[test]
fn a_file_too_fresh_to_trust_is_read_again() {
    let cached = Cached::settled();
    cached.project.write("Assets/fresh.txt", "");
    assert_eq!(cached.files_read(), FILES + 1);
    thread::sleep(SETTLING_TIME);
    assert_eq!(cached.files_read(), 1);
    assert_eq!(cached.files_read(), 0);
}

#[test]
fn a_damaged_or_foreign_cache_is_a_cold_scan() {
    let cached = Cached::settled();
    cached.scan();
    let good = fs::read(cached.home.path("new/cache")).unwrap();
    for at in (0..good.len()).step_by(37) {
        let mut flipped = good.clone();
        flipped[at] ^= 1;
        for bad in [&flipped, &good[..at]] {
            cached.home.write("new/cache", bad);
            assert_eq!(cached.files_read(), FILES);
        }
    }
    assert_eq!(cached.files_read(), 0);
    let as_files = ScanOptions { engine: Some(Engine::Files), ..cached.options() };
    assert_eq!(scan(cached.project.0.path(), &as_files).unwrap().stats.files_spared, 0);
}

#[test]
fn scans_at_once_leave_one_good_cache() {
    let cached = Cached::settled();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| cached.scan());
        }
    });
    assert_eq!(cached.files_read(), 0);
    assert_eq!(fs::read_dir(cached.home.path("new")).unwrap().count(), 1);
}

#[test]
fn a_failed_scan_keeps_what_it_learned() {
    let cached = Cached::settled();
    cached.project.write("Assets/bad.prefab", yaml("<<<<<<< HEAD\n"));
    assert!(scan(cached.project.0.path(), &cached.options()).is_err());
    fs::remove_file(cached.project.path("Assets/bad.prefab")).unwrap();
    assert_eq!(cached.files_read(), 0);
}

#[test]
fn a_cache_that_cannot_be_written_is_a_warning() {
    let cached = Cached::settled();
    cached.home.write("new", "a file where the folder should be");
    let scan = scan(cached.project.0.path(), &cached.options()).unwrap();
    assert!(scan.warnings[0].starts_with("the next scan will be slower: cannot write "));
}
