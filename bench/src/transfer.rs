//! Uploads and downloads over a link that limits each connection.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::cluster::{Cluster, id_of, json};
use crate::measure::{alternate, output, timed};
use crate::report::{Row, Unit};
use crate::setup::{GAME, Setup};

const BYTES_PER_SECOND: f64 = 12.5e6;

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let project = setup.project(GAME)?;
    eprintln!("moving a project over a slow link");
    let with = |connections: &str| {
        let (mut cluster, out) = (Cluster::start(setup)?, setup.folder()?);
        output(cluster.command("scan").arg(&project))?;
        let server = format!("http://{}", limited_link(cluster.address)?);
        let command = |name| {
            let mut command = cluster.submitter.command(name);
            command.args(["--server", &server]).env("BUNDLEFARM_CONNECTIONS", connections);
            command
        };
        let (mut submit, mut download) = (command("build"), command("download"));
        let (build, up) =
            timed(|| json(submit.arg(&project).args(["--verify", "off", "--detach"])))?;
        let build = id_of(&build)?;
        cluster.add_workers(setup, 1, |worker| worker)?;
        cluster.wait(&build)?;
        let (_, down) = timed(|| output(download.arg(&build).arg(out.path())))?;
        Ok([up.wall, down.wall])
    };
    let (four, one) = alternate(setup.runs, || with("4"), || with("1"))?;
    let row = |(at, what): (usize, _)| {
        let work = format!("{what} over four connections of 100 Mbit/s");
        let row = Row::new(work, Unit::Seconds, four.median(|run| run[at]));
        row.against("over one", one.median(|run| run[at])).at_most(0.35)
    };
    Ok(["a first submission", "a download"].into_iter().enumerate().map(row).collect())
}

/// It stays open until the benchmark ends.
fn limited_link(target: SocketAddr) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    spawn(move || -> io::Result<()> {
        loop {
            let (client, server) = (listener.accept()?.0, TcpStream::connect(target)?);
            for (from, to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
                spawn(move || (carry(&from, &to), to.shutdown(Shutdown::Both)));
            }
        }
    });
    Ok(address)
}

fn carry(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (mut buffer, mut free_at) = (vec![0; 64 << 10], Instant::now());
    loop {
        let length = from.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        // A late wake-up is made up for, but an idle time is not.
        free_at = free_at.max(Instant::now() - Duration::from_millis(20));
        free_at += Duration::from_secs_f64(length as f64 / BYTES_PER_SECOND);
        sleep(free_at.saturating_duration_since(Instant::now()));
        to.write_all(&buffer[..length])?;
    }
}
