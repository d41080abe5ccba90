//! Runs the real binary, each time with a home of its own.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use crate::measure::{family_cpu_seconds, output, peak_memory};
use crate::setup::Setup;

/// Long enough for a first start that has to install Postgres.
const PATIENCE: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(25);

/// The binary with an empty home.
pub struct Product {
    binary: PathBuf,
    home: TempDir,
}

impl Product {
    pub fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { binary: setup.bundlefarm()?, home: setup.folder()? })
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// None of the user's own settings apply, so a benchmark never reaches their cluster.
    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.binary);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"BUNDLEFARM_") {
                command.env_remove(name);
            }
        }
        command.env("BUNDLEFARM_HOME", self.home.path()).arg(subcommand);
        command
    }

    /// Builds without verification, and checks that no cache helped.
    pub fn build_cold(&self, project: &Path, options: &[&str]) -> Result<()> {
        #[derive(Deserialize)]
        struct Summary {
            built: usize,
            cached: usize,
        }
        let mut build = self.command("build");
        build.arg(project).args(["--verify", "off", "--json"]).args(options);
        let Summary { built, cached } = serde_json::from_slice(&output(&mut build)?)?;
        ensure!(built > 0 && cached == 0, "a cold build made {built} bundles and reused {cached}");
        Ok(())
    }
}

/// A process that runs until it is dropped.
pub struct Service {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Service {
    pub fn start(command: &mut Command) -> Result<Self> {
        let log = tempfile::NamedTempFile::new()?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen()?);
        Ok(Self { child: command.spawn().with_context(|| format!("cannot run {command:?}"))?, log })
    }

    /// Starts a server on a free loopback port, and waits until it is ready.
    pub fn listen(command: &mut Command) -> Result<(Self, SocketAddr)> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut service = Self::start(command.arg("--listen").arg(address.to_string()))?;
        let start = Instant::now();
        while !is_ready(address).unwrap_or(false) {
            service.check_running()?;
            ensure!(start.elapsed() < PATIENCE, "{command:?} did not become ready");
            sleep(POLL);
        }
        Ok((service, address))
    }

    pub fn check_running(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            bail!(
                "a service ended with {status}: {}",
                fs_err::read_to_string(self.log.path())?.trim()
            );
        }
        Ok(())
    }

    /// False while it runs, and an error if it failed.
    pub fn has_succeeded(&mut self) -> Result<bool> {
        match self.child.try_wait()? {
            None => Ok(false),
            Some(status) if status.success() => Ok(true),
            Some(_) => self.check_running().map(|()| false),
        }
    }

    pub fn peak_memory(&self) -> Result<f64> {
        peak_memory(self.child.id())
    }

    fn stop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stop();
    }
}

fn is_ready(address: SocketAddr) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    let request = format!("GET /readyz HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    let mut status = String::new();
    BufReader::new(stream).read_line(&mut status)?;
    Ok(status.starts_with("HTTP/1.1 200"))
}

#[derive(Deserialize)]
pub struct Endpoint {
    pid: u32,
    pub database_url: String,
}

/// A running local farm with nothing in it.
pub struct LocalFarm {
    serve: Service,
    pub endpoint: Endpoint,
    pub product: Product,
}

impl LocalFarm {
    pub fn start(setup: &Setup) -> Result<Self> {
        let product = Product::new(setup)?;
        let (serve, _) = Service::listen(&mut product.command("serve"))?;
        let endpoint = fs_err::read(product.home.path().join("farm/endpoint.json"))?;
        Ok(Self { serve, endpoint: serde_json::from_slice(&endpoint)?, product })
    }

    /// Of its coordinator and workers.
    pub fn peak_memory(&self) -> Result<f64> {
        peak_memory(self.endpoint.pid)
    }

    /// Of all its processes so far, Postgres too.
    pub fn cpu_seconds(&self) -> Result<f64> {
        // The farm's process is a child of the command that started it.
        family_cpu_seconds(self.serve.child.id())
    }
}

impl Drop for LocalFarm {
    /// The farm outlives its last client a little, and must not take CPU from the next run.
    fn drop(&mut self) {
        self.serve.stop();
        let start = Instant::now();
        while peak_memory(self.endpoint.pid).is_ok() && start.elapsed() < PATIENCE {
            sleep(POLL);
        }
    }
}
