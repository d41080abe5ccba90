//! The peak memory of `diff` on two very large bundles.

use std::io::{Seek, SeekFrom, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::generate::write_large_file;
use crate::measure::{Samples, output};
use crate::report::{MIB, Row, Unit};
use crate::setup::Setup;

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (binary, folder, size) = (setup.bundlefarm()?, setup.folder()?, setup.scaled(1 << 30));
    eprintln!("comparing two large bundles");
    let content = folder.path().join("world.bin");
    let pack =
        |name| output(Command::new("zip").args(["-0", name, "world.bin"]).current_dir(&folder));
    write_large_file(&content, size, setup.seed)?;
    pack("old.zip")?;
    let mut file = fs_err::OpenOptions::new().write(true).open(&content)?;
    for tenth in 1..10 {
        file.seek(SeekFrom::Start((size / 10 * tenth) as u64))?;
        file.write_all(b"an edit")?;
    }
    pack("new.zip")?;

    let peaks = Samples::take(setup.runs, || {
        let mut diff = Command::new("time");
        diff.args(["--format", "%M"]).arg(&binary).args(["diff", "old.zip", "new.zip"]);
        let ended = diff.current_dir(&folder).stdin(Stdio::null()).output()?;
        let [found, log] = [&ended.stdout, &ended.stderr].map(|text| String::from_utf8_lossy(text));
        ensure!(
            ended.status.code() == Some(1) && found.contains("changed  world.bin"),
            "diff said: {found}{log}"
        );
        Ok(log.lines().last().context("time printed nothing")?.parse::<f64>()? * 1024.0)
    })?;
    let work = format!("diff's peak memory, on two zips of {:.0} MiB", size as f64 / MIB);
    Ok(vec![Row::new(work, Unit::Bytes, peaks.median(|&peak| peak)).at_most(128.0 * MIB)])
}
