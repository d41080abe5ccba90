//! One very large file: a worker's peak memory, and what a second core gains it.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cluster::{Cluster, sql};
use crate::generate::write_large_file;
use crate::measure::{alternate, timed};
use crate::report::{MIB, Row, Unit};
use crate::setup::Setup;

struct Packed {
    seconds: f64,
    worker: f64,
    coordinator: f64,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (project, size) = (setup.folder()?, setup.scaled(4 << 30));
    eprintln!("packing one large file");
    write_large_file(&project.path().join("world.bin"), size, setup.seed)?;
    let digests = std::cell::RefCell::new(Vec::new());
    let pack = |cores| {
        let (packed, digest) = pack(setup, project.path(), cores)?;
        digests.borrow_mut().push(digest);
        Ok(packed)
    };
    let (two, one) = alternate(setup.runs, || pack("0,1"), || pack("0"))?;
    let digests = digests.into_inner();
    ensure!(digests.iter().all(|it| !it.is_empty() && *it == digests[0]), "the bundles differ");
    let work = format!("one file of {:.0} MiB, a worker on two cores", size as f64 / MIB);
    Ok(vec![
        Row::new(work, Unit::Seconds, two.median(|run| run.seconds))
            .against("the same bytes on one", one.median(|run| run.seconds))
            .at_most(0.55),
        Row::new("that worker's peak memory", Unit::Bytes, two.median(|run| run.worker))
            .at_most(128.0 * MIB),
        Row::new("the coordinator's, taking it in", Unit::Bytes, two.median(|run| run.coordinator)),
    ])
}

fn pack(setup: &Setup, project: &Path, cores: &str) -> Result<(Packed, String)> {
    let mut cluster = Cluster::start(setup)?;
    let build = cluster.submit(project)?;
    let ((), cost) = timed(|| {
        cluster.add_workers(setup, 1, |worker| pinned(&worker, cores))?;
        cluster.wait(&build)
    })?;
    let packed = Packed {
        seconds: cost.wall,
        worker: cluster.workers[0].0.peak_memory()?,
        coordinator: cluster.coordinator.peak_memory()?,
    };
    let query = format!("SELECT blake3 FROM build_bundles WHERE build_id = {build}");
    Ok((packed, sql(&cluster.database_url, &query)?))
}

fn pinned(command: &Command, cores: &str) -> Command {
    let mut pinned = Command::new("taskset");
    pinned.args(["--cpu-list", cores]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => pinned.env(name, value),
            None => pinned.env_remove(name),
        };
    }
    pinned
}
