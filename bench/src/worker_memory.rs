//! A worker's peak memory while it packs one very large file.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use crate::farm::{LocalFarm, Product, Service};
use crate::generate::write_large_file;
use crate::measure::Samples;
use crate::report::{MIB, Row, Unit};
use crate::setup::Setup;

struct Peaks {
    worker: f64,
    coordinator: f64,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    setup.bundlefarm()?;
    let (project, size) = (setup.folder()?, setup.scaled(2 << 30));
    eprintln!("packing one large file");
    write_large_file(&project.path().join("world.bin"), size, setup.seed)?;
    let peaks = Samples::take(setup.runs, || pack(setup, project.path()))?;
    let work = format!("a worker's peak memory, packing one file of {:.0} MiB", size as f64 / MIB);
    Ok(vec![
        Row::new(work, Unit::Bytes, peaks.median(|run| run.worker)).at_most(128.0 * MIB),
        Row::new(
            "the coordinator's, taking it in",
            Unit::Bytes,
            peaks.median(|run| run.coordinator),
        ),
    ])
}

/// A local farm's workers share their process with the coordinator. So the farm only lends its
/// Postgres server here, to a cluster that has a single worker.
fn pack(setup: &Setup, project: &Path) -> Result<Peaks> {
    let (lender, product, store) =
        (LocalFarm::start(setup)?, Product::new(setup)?, setup.folder()?);
    let store_url = format!("file://{}", store.path().display());
    let database_url = other_database(&lender.endpoint.database_url)?;
    let mut coordinator = product.command("coordinator");
    coordinator.args(["--database-url", &database_url, "--store", &store_url, "--no-auth"]);
    let (coordinator, address) = Service::listen(&mut coordinator)?;
    let server = format!("http://{address}");
    let mut worker = product.command("worker");
    let mut worker = Service::start(worker.args(["--server", &server, "--store", &store_url]))?;

    // A build would wait for ever on a worker that has died, so it is watched from here.
    let project = project.to_owned();
    let build = thread::spawn(move || {
        product.build_cold(&project, &["--server", &server]).map(|()| product)
    });
    while !build.is_finished() {
        worker.check_running()?;
        thread::sleep(Duration::from_millis(100));
    }
    let _home = build.join().map_err(|_| anyhow!("the build's thread panicked"))??;
    Ok(Peaks { worker: worker.peak_memory()?, coordinator: coordinator.peak_memory()? })
}

/// The same server's other database: `initdb` makes two that can be connected to.
fn other_database(url: &str) -> Result<String> {
    let (location, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (server, own) = location.rsplit_once('/').context("the farm's URL names no database")?;
    Ok(format!("{server}/{}{query}", if own == "postgres" { "template1" } else { "postgres" }))
}
