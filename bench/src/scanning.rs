//! Cold scans against searching and hashing, and a warm scan against only looking at each file.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use anyhow::{Result, ensure};
use bundlefarm_scan::{Scan, ScanOptions, scan};
use rayon::prelude::*;

use crate::measure::{Cost, alternate, output, timed};
use crate::report::{Row, Unit};
use crate::setup::{GAME, STUDIO, Setup};

const SEARCH_AND_HASH: &str = "rg --no-config --no-ignore --only-matching 'guid: [0-9a-f]{32}' Assets \
                               && find Assets -type f -print0 | xargs -0 b3sum";

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (game, studio) = (setup.project(GAME)?, setup.project(STUDIO)?);
    eprintln!("scanning");
    Ok(vec![cold(setup, &game)?, cold(setup, &studio)?, warm(setup, &studio)?])
}

pub fn timed_scan(project: &Path, cache_file: &Path) -> Result<(Scan, Cost)> {
    let options = ScanOptions { cache_file: Some(cache_file.into()), ..Default::default() };
    timed(|| Ok(scan(project, &options)?))
}

pub fn warm_scan(project: &Path, cache_file: &Path) -> Result<(Scan, Cost)> {
    let (scan, cost) = timed_scan(project, cache_file)?;
    ensure!(scan.stats.files_read == 0, "a warm scan read {} files", scan.stats.files_read);
    Ok((scan, cost))
}

fn cold(setup: &Setup, project: &Path) -> Result<Row> {
    let with_new_cache = || timed_scan(project, &setup.folder()?.path().join("cache"));
    // The first pass also fills the page cache for both sides.
    let stats = with_new_cache()?.0.stats;
    let mut tools = Command::new("sh");
    tools.args(["-c", SEARCH_AND_HASH]).current_dir(project).stdout(Stdio::null());
    let (ours, theirs) =
        alternate(setup.runs, || Ok(with_new_cache()?.1), || Ok(timed(|| output(&mut tools))?.1))?;
    let megabytes = stats.bytes as f64 / 1e6;
    let work = format!("CPU of a cold scan ({} files, {megabytes:.0} MB)", stats.files_read);
    let row = Row::new(work, Unit::Seconds, ours.median(|cost| cost.cpu));
    Ok(row.against("`rg` for guids, `b3sum`", theirs.median(|cost| cost.cpu)).at_most(1.0))
}

fn warm(setup: &Setup, project: &Path) -> Result<Row> {
    let folder = setup.folder()?;
    let cache_file = folder.path().join("cache");
    let files = timed_scan(project, &cache_file)?.0.stats.files_read;
    let (ours, theirs) = alternate(
        setup.runs,
        || Ok(warm_scan(project, &cache_file)?.1),
        || Ok(timed(|| Ok(stat_tree(project)?))?.1),
    )?;
    let row =
        Row::new(format!("warm scan ({files} files)"), Unit::Seconds, ours.median(|it| it.wall));
    Ok(row.against("a bare parallel stat", theirs.median(|cost| cost.wall)))
}

/// The least that any check for changes must do.
fn stat_tree(folder: &Path) -> io::Result<()> {
    let mut subfolders = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.is_dir() {
            subfolders.push(entry.path());
        }
    }
    subfolders.par_iter().try_for_each(|subfolder| stat_tree(subfolder))
}
