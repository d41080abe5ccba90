//! A coordinator and workers as processes of their own, on loopback.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::farm::{LocalFarm, Product, Service};
use crate::measure::output;
use crate::setup::Setup;

pub struct Cluster {
    pub workers: Vec<(Service, Product)>,
    pub coordinator: Service,
    pub database_url: String,
    pub address: std::net::SocketAddr,
    server: String,
    store: Store,
    pub submitter: Product,
    /// Only lends its Postgres server.
    _lender: LocalFarm,
}

pub struct Store {
    pub url: String,
    pub environment: Vec<(&'static str, String)>,
    pub _folder: TempDir,
}

impl Cluster {
    pub fn start(setup: &Setup) -> Result<Self> {
        let folder = setup.folder()?;
        let url = format!("file://{}", folder.path().display());
        Self::on(setup, Store { url, environment: Vec::new(), _folder: folder })
    }

    pub fn on(setup: &Setup, store: Store) -> Result<Self> {
        let (lender, submitter) = (LocalFarm::start(setup)?, Product::new(setup)?);
        let database_url = other_database(&lender.endpoint.database_url)?;
        let mut command = submitter.command("coordinator");
        command.args(["--database-url", &database_url, "--store", &store.url, "--no-auth"]);
        let (coordinator, address) = Service::listen(command.envs(store.environment.clone()))?;
        let (server, workers) = (format!("http://{address}"), Vec::new());
        Ok(Self {
            workers,
            coordinator,
            database_url,
            address,
            server,
            store,
            submitter,
            _lender: lender,
        })
    }

    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = self.submitter.command(subcommand);
        command.args(["--server", &self.server]);
        command
    }

    /// Each has a home of its own, as on a machine of its own. `adapt` may wrap its command.
    pub fn add_workers(
        &mut self,
        setup: &Setup,
        count: usize,
        adapt: impl Fn(Command) -> Command,
    ) -> Result<()> {
        for _ in 0..count {
            let product = Product::new(setup)?;
            let mut command = product.command("worker");
            command.args(["--server", &self.server, "--store", &self.store.url]);
            command.envs(self.store.environment.clone());
            self.workers.push((Service::start(&mut adapt(command))?, product));
        }
        let began = Instant::now();
        while json(&mut self.command("workers"))?["workers"][self.workers.len() - 1].is_null() {
            self.workers.iter_mut().try_for_each(|(worker, _)| worker.check_running())?;
            ensure!(began.elapsed() < Duration::from_secs(120), "the workers did not register");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    pub fn build(&self, project: &Path, options: &[&str]) -> Result<Value> {
        json(self.command("build").arg(project).args(options))
    }

    /// Queues a build without verification, and returns its id.
    pub fn submit(&self, project: &Path) -> Result<String> {
        id_of(&self.build(project, &["--verify", "off", "--detach"])?)
    }

    /// A build would wait for ever on a worker that has died, so they are watched meanwhile.
    pub fn wait(&mut self, build: &str) -> Result<()> {
        let mut waiting = Service::start(self.command("status").args([build, "--wait"]))?;
        while !waiting.has_succeeded()? {
            self.workers.iter_mut().try_for_each(|(worker, _)| worker.check_running())?;
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

pub fn json(command: &mut Command) -> Result<Value> {
    Ok(serde_json::from_slice(&output(command.arg("--json"))?)?)
}

pub fn id_of(build: &Value) -> Result<String> {
    Ok(build["id"].as_str().context("a build has no id")?.to_owned())
}

pub fn sql(database_url: &str, statements: &str) -> Result<String> {
    let mut psql = Command::new("psql");
    psql.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", database_url, "--command"]);
    Ok(String::from_utf8(output(psql.arg(statements))?)?.trim().to_owned())
}

/// A farm records a build's history after it has answered, and that must not slow a peer.
pub fn await_history(database_url: &str) -> Result<()> {
    let began = Instant::now();
    let owed = "SELECT count(*) FROM builds WHERE history <> 'recorded' AND state = 'succeeded'";
    while sql(database_url, owed)? != "0" {
        ensure!(began.elapsed() < Duration::from_secs(120), "the history was not recorded");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// The same server's other database: `initdb` makes two that can be connected to.
fn other_database(url: &str) -> Result<String> {
    let (location, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (server, own) = location.rsplit_once('/').context("the farm's URL names no database")?;
    Ok(format!("{server}/{}{query}", if own == "postgres" { "template1" } else { "postgres" }))
}
