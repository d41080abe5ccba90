//! Builds of a large project in which little or nothing has changed.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cluster::{await_history, sql};
use crate::farm::LocalFarm;
use crate::measure::{Samples, alternate, output, timed};
use crate::report::{Row, Unit};
use crate::setup::{Setup, WORKING_COPY};

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (project, farm, peer) =
        (setup.project(WORKING_COPY)?, LocalFarm::start(setup)?, setup.folder()?);
    eprintln!("building a large project again and again");
    let build = |expected: Option<u64>| {
        let (printed, cost) =
            timed(|| output(farm.product.command("build").arg(&project).arg("--json")))?;
        let build: serde_json::Value = serde_json::from_slice(&printed)?;
        ensure!(expected.is_none_or(|count| build["built"] == count), "built {}", build["built"]);
        await_history(&farm.endpoint.database_url)?;
        Ok(cost.wall)
    };
    build(None)?;
    let files = prepare_ninja(&project, peer.path())?;
    let ninja = || {
        let (printed, cost) = timed(|| output(Command::new("ninja").current_dir(&peer)))?;
        ensure!(printed.ends_with(b"no work to do.\n"), "ninja found work to do");
        Ok(cost.wall)
    };
    let (unchanged, ninja) = alternate(setup.runs, || build(Some(0)), ninja)?;

    let edited =
        files.iter().rfind(|file| file.ends_with("Run.anim")).context("there is no clip")?;
    let size = || -> Result<f64> {
        Ok(sql(&farm.endpoint.database_url, "SELECT pg_database_size(current_database())")?
            .parse()?)
    };
    let before = size()?;
    let changed = Samples::take(setup.runs, || {
        fs_err::write(edited, fs_err::read_to_string(edited)? + "  m_Edited: 1\n")?;
        build(Some(1))
    })?;
    let growth = (size()? - before) / setup.runs as f64;
    let unchanged = unchanged.median(|&wall| wall);
    Ok(vec![
        Row::new(format!("nothing changed in {} files", files.len()), Unit::Seconds, unchanged)
            .against("ninja's no-op", ninja.median(|&wall| wall))
            .at_most(0.8),
        Row::new("one asset changed, verified", Unit::Seconds, changed.median(|&wall| wall))
            .against("nothing changed", unchanged)
            .at_most(2.0),
        Row::new("the database's growth by that build", Unit::Bytes, growth).at_most(1e6),
    ])
}

/// A target for each twenty files, as the farm has a bundle. Returns the files.
fn prepare_ninja(project: &Path, folder: &Path) -> Result<Vec<String>> {
    let listed =
        String::from_utf8(output(Command::new("find").arg(project).args(["-type", "f"]))?)?;
    let files: Vec<_> = listed.lines().map(str::to_owned).collect();
    let mut script = String::from("rule bundle\n  command = touch $out\n");
    for (number, inputs) in files.chunks(20).enumerate() {
        let inputs = inputs.iter().map(|file| file.replace('$', "$$").replace(' ', "$ "));
        writeln!(script, "build {number}.zip: bundle {}", inputs.collect::<Vec<_>>().join(" "))?;
    }
    fs_err::write(folder.join("build.ninja"), script)?;
    output(Command::new("ninja").current_dir(folder))?;
    Ok(files)
}
