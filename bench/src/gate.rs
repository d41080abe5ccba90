//! The gate's share of a publish, where that share is largest: one asset of many has changed.

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::farm::LocalFarm;
use crate::measure::{Samples, output, timed};
use crate::report::{Row, Unit};
use crate::setup::{Setup, WORKING_COPY};

#[derive(Deserialize)]
struct Built {
    id: String,
}

#[derive(Deserialize)]
struct Published {
    /// Its questions to the farm, and its comparison with the live release.
    gate_seconds: f64,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (folder, farm) = (setup.folder()?, LocalFarm::start(setup)?);
    eprintln!("publishing a large project again and again");
    setup.generate(WORKING_COPY, folder.path())?;
    let project = fs_err::read_dir(folder.path())?.next().context("no project was made")??.path();
    fs_err::write(project.join("bundlefarm.toml"), "format = \"zip\"\n")?;
    let command = |subcommand: &str| {
        let mut command = farm.product.command(subcommand);
        command.current_dir(&folder).arg("--json");
        command
    };
    output(command("keygen").arg("key"))?;

    let mut releases = 0;
    let mut release = || {
        // It takes the place of the last one, so that the gate has a removal to weigh.
        let file = |number: u32| project.join(format!("Assets/news-{number}.txt"));
        let _ = std::fs::remove_file(file(releases));
        releases += 1;
        fs_err::write(file(releases), format!("release {releases}"))?;
        let Built { id } = serde_json::from_slice(&output(command("build").arg(&project))?)?;
        let site = ["--channel", "live", "--to", "site", "--key", "key"];
        let (printed, cost) = timed(|| output(command("publish").arg(id).args(site)))?;
        Ok((serde_json::from_slice::<Published>(&printed)?.gate_seconds, cost.wall))
    };
    release()?;
    let samples = Samples::take(setup.runs, release)?;
    let work =
        format!("the gate, with one of {} assets replaced", setup.scaled(WORKING_COPY.assets));
    let row = Row::new(work, Unit::Seconds, samples.median(|&(gate, _)| gate));
    Ok(vec![row.against("that whole publish", samples.median(|&(_, all)| all)).at_most(0.05)])
}
