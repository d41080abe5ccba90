//! How well the farm schedules an engine. These sleep through most of their time, so each runs once.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, id_of};
use crate::generate::{prefab_file, write_prefabs};
use crate::measure::{output, timed};
use crate::report::{Row, Unit};
use crate::setup::Setup;

const START_SECONDS: f64 = 3.0;
const LEVEL_SECONDS: f64 = 5.0;

/// Each bundle past the first level needs three of the level below, drawn at random.
fn write_levels(setup: &Setup, root: &Path, count: usize, levels: usize, keys: &str) -> Result<()> {
    let width = count.div_ceil(levels);
    let uses = |number: usize| {
        let mut rng = SmallRng::seed_from_u64(setup.seed + number as u64);
        let Some(below) = (number / width).checked_sub(1) else { return Vec::new() };
        (0..3).map(|_| below * width + rng.random_range(0..width)).collect()
    };
    write_prefabs(root, count, uses, true, &format!("[builder.engine]\ndefault = true\n{keys}"))
}

fn start(setup: &Setup, workers: usize) -> Result<(Cluster, tempfile::TempDir)> {
    let (mut cluster, folder) = (Cluster::start(setup)?, setup.folder()?);
    let (config, program) = (folder.path().join("worker.toml"), std::env::current_exe()?);
    let table =
        format!("[builder.engine]\ncommand = [{program:?}, '--engine']\nkeep = ['Library']");
    fs_err::write(&config, table)?;
    cluster.add_workers(setup, workers, |mut worker| {
        worker.args(["--jobs", "1", "--config"]).arg(&config);
        worker
    })?;
    Ok((cluster, folder))
}

fn launches(cluster: &Cluster, build: &Value) -> Result<usize> {
    let logs = cluster::json(cluster.command("logs").arg(id_of(build)?))?;
    Ok(logs["launches"].as_array().map_or(0, Vec::len))
}

pub fn against_one_machine(setup: &Setup) -> Result<Vec<Row>> {
    eprintln!("building with a stand-in engine");
    let (count, (cluster, folder)) = (setup.scaled(1000), start(setup, 8)?);
    let (project, per_bundle) = (folder.path().join("game"), 100.0 * START_SECONDS / 1000.0);
    let build = |round: u32| {
        let options = format!("start = {START_SECONDS}, import = 0.002, bundle = {per_bundle}");
        let keys = format!("lay_out = 'project'\noptions = {{ {options}, round = {round} }}");
        write_levels(setup, &project, count, 6, &keys)?;
        timed(|| cluster.build(&project, &[]))
    };
    // The peer sleeps too, so it can do so beside the farm.
    let peer = setup.folder()?;
    write_levels(setup, peer.path(), count, 6, "")?;
    let alone = std::thread::spawn(move || one_launch(peer.path(), count, per_bundle));
    build(0)?;
    let (warm, farm) = build(1)?;
    ensure!(warm["built"] == count, "the timed build reused bundles");

    let edited = prefab_file(&project, count - 1 - count / 4);
    fs_err::write(&edited, fs_err::read_to_string(&edited)? + "  m_Edited: 1\n")?;
    let change = cluster.build(&project, &[])?;
    let alone = alone.join().map_err(|_| anyhow!("the peer's thread panicked"))??;
    let work = format!("{count} bundles in 6 levels on 8 warm workers, verified");
    let small = format!("launches for one edited asset ({} bundles)", change["built"]);
    Ok(vec![
        Row::new(
            format!("{work} ({} launches)", launches(&cluster, &warm)?),
            Unit::Seconds,
            farm.wall,
        )
        .against("one warm launch, unverified", alone)
        .at_most(0.333),
        Row::new(small, Unit::Count, launches(&cluster, &change)? as f64).at_most(2.0),
    ])
}

fn one_launch(project: &Path, count: usize, per_bundle: f64) -> Result<f64> {
    let (job, output_file) = (project.join("job.json"), project.join("output"));
    let bundle =
        |number| json!({ "assets": [prefab_file(project, number)], "output": output_file });
    let options = json!({ "start": START_SECONDS, "import": 0, "bundle": per_bundle });
    let bundles: Value = (0..count).map(bundle).collect();
    fs_err::write(&job, json!({ "options": options, "bundles": bundles }).to_string())?;
    let mut engine = Command::new(std::env::current_exe()?);
    Ok(timed(|| output(engine.arg("--engine").env("BUNDLEFARM_JOB", job)))?.1.wall)
}

pub fn against_the_ideal(setup: &Setup) -> Result<Vec<Row>> {
    let row = |workers: usize| {
        eprintln!("scheduling {workers} workers");
        let (cluster, folder) = start(setup, workers)?;
        let project = folder.path().join("game");
        let build = |levels: usize| {
            let bundle = LEVEL_SECONDS / 2.0;
            let keys = format!(
                "options = {{ start = 0, import = 0, bundle = {bundle}, round = {levels} }}"
            );
            write_levels(setup, &project, 2 * workers * levels, levels, &keys)?;
            timed(|| cluster.build(&project, &["--verify", "off"]))
        };
        // Shows the farm what this builder costs.
        build(1)?;
        let work = format!("10 levels of two sleeping bundles a worker, {workers} workers");
        Ok(Row::new(work, Unit::Seconds, build(10)?.1.wall)
            .against("the ideal schedule", 10.0 * LEVEL_SECONDS)
            .at_most(1.1))
    };
    [1, 8, 64].into_iter().map(row).collect()
}
