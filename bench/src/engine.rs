//! A stand-in engine: a builder that only sleeps, for as long as its options say.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
struct Job {
    options: Seconds,
    bundles: Vec<Bundle>,
}

#[derive(Deserialize)]
struct Seconds {
    start: f64,
    import: f64,
    bundle: f64,
}

#[derive(Deserialize)]
struct Bundle {
    assets: Vec<String>,
    output: PathBuf,
}

pub fn run() -> Result<()> {
    let job = std::env::var_os("BUNDLEFARM_JOB").context("there is no job")?;
    let Job { options, bundles } = serde_json::from_slice(&fs_err::read(job)?)?;
    let mut until = Instant::now();
    let mut sleep = |seconds: f64| {
        until += Duration::from_secs_f64(seconds);
        std::thread::sleep(until.saturating_duration_since(Instant::now()));
    };
    sleep(options.start);
    if options.import > 0.0 {
        sleep(options.import * import(Path::new("Assets"))? as f64);
    }
    for bundle in bundles {
        sleep(options.bundle);
        let contents = bundle.assets.iter().map(fs_err::read).collect::<Result<Vec<_>, _>>()?;
        fs_err::write(bundle.output, contents.concat())?;
    }
    Ok(())
}

/// Returns how many files were new to the import cache.
fn import(folder: &Path) -> Result<usize> {
    let (mut count, cache) = (0, Path::new("Library").join(folder));
    fs_err::create_dir_all(&cache)?;
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        let imported = cache.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            count += import(&entry.path())?;
        } else if std::fs::read(&imported).ok() != Some(fs_err::read(entry.path())?) {
            fs_err::copy(entry.path(), imported)?;
            count += 1;
        }
    }
    Ok(count)
}
