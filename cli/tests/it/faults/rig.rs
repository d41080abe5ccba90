//! A cluster of real processes, each part of which can be broken and brought back.

use std::time::Duration;

use bundlefarm::local::Postgres;
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const STORE: &str = "s3://bundles";
/// Makes tasks last long enough to be hit, at no cost in CPU.
const STORE_FLOW: Flow = Flow::Slow(Duration::from_millis(60));
pub const COORDINATORS: usize = 2;
pub const WORKERS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Coordinator(usize),
    Worker(usize),
    Postgres,
    StoreLink,
    FarmLink,
}

pub struct Rig {
    processes: Vec<(Part, Running)>,
    postgres: Option<Postgres>,
    addresses: Vec<String>,
    store_link: Link,
    farm_link: Link,
    store_url: String,
    _minio: Minio,
    pub database: Database,
    /// The objects that [`Rig::spoil`] has deleted or damaged.
    pub spoiled: Vec<String>,
    pub sandbox: Sandbox,
}

fn start_postgres(sandbox: &Sandbox) -> Postgres {
    let (data, sockets) = (sandbox.path("database"), sandbox.path(""));
    block_on(Postgres::start(&data, &sockets, &postgres_cache())).unwrap()
}

/// Below the ephemeral range, so that no connection takes the port while its process is dead.
fn lasting_address(random: &mut impl Rng) -> String {
    eventually("a free port", || {
        let address = format!("127.0.0.1:{}", random.random_range(10_000..30_000));
        std::net::TcpListener::bind(&address).ok().map(|_| address)
    })
}

impl Rig {
    pub fn start() -> Self {
        let mut sandbox = Sandbox::new();
        let minio = Minio::start(&mut sandbox);
        let store_url = sandbox.variable("AWS_ENDPOINT").to_owned();
        let store_link = Link::to(&[&store_url]);
        store_link.set(STORE_FLOW);
        sandbox.set("AWS_ENDPOINT", &store_link.url);
        let mut ports = <SmallRng as rand::SeedableRng>::seed_from_u64(std::process::id().into());
        let addresses: Vec<_> = (0..COORDINATORS).map(|_| lasting_address(&mut ports)).collect();
        let farm_link = Link::to(&addresses.iter().map(String::as_str).collect::<Vec<_>>());
        sandbox.set("BUNDLEFARM_SERVER", &farm_link.url);
        let postgres = start_postgres(&sandbox);
        let mut rig = Self {
            database: Database { url: postgres.url().to_owned() },
            postgres: Some(postgres),
            processes: Vec::new(),
            spoiled: Vec::new(),
            addresses,
            store_link,
            farm_link,
            store_url,
            _minio: minio,
            sandbox,
        };
        rig.database.rows("ALTER SYSTEM SET log_min_messages = panic");
        rig.database.rows("SELECT pg_reload_conf()");
        rig.sandbox.json(&["migrate", "--database-url", &rig.database.url]);
        rig.restart_the_dead(&[]);
        rig
    }

    /// As a supervisor would. A process that cannot reach its database at start exits, and is tried again.
    pub fn restart_the_dead(&mut self, except: &[Part]) {
        for (part, process) in
            self.processes.extract_if(.., |(_, process)| process.ended().is_some())
        {
            let Outcome { code, stderr, .. } = process.finish();
            // A stalled link can deliver a dead worker's registration after its successor's.
            let is_expected =
                matches!(code, None | Some(4)) || stderr.contains("has registered under");
            assert!(is_expected, "{part:?} gave up with {code:?}: {stderr}");
        }
        let parts = (0..COORDINATORS).map(Part::Coordinator).chain((0..WORKERS).map(Part::Worker));
        for part in parts.filter(|part| !except.contains(part)) {
            if self.processes.iter().any(|(running, _)| *running == part) {
                continue;
            }
            let process = match part {
                Part::Coordinator(number) => self.sandbox.start(&[
                    "coordinator",
                    "--no-auth",
                    "--lease=2s",
                    "--store",
                    STORE,
                    "--listen",
                    &self.addresses[number],
                    "--database-url",
                    &self.database.url,
                ]),
                Part::Worker(number) => self.sandbox.start(&[
                    "worker",
                    "--jobs=1",
                    "--store",
                    STORE,
                    &format!("--name=w{number}"),
                ]),
                _ => unreachable!(),
            };
            self.processes.push((part, process));
        }
    }

    fn signal(&mut self, part: Part, signal: Signal) {
        if let Some((_, process)) = self.processes.iter_mut().find(|(running, _)| *running == part)
            && process.ended().is_none()
        {
            process.signal(signal);
        }
    }

    /// Harshly is a kill, a crash or a cut; else a freeze, a restart or a stall.
    pub fn break_down(&mut self, part: Part, harshly: bool) -> &'static str {
        let (flow, of_link) = if harshly { (Flow::Cut, "cut") } else { (Flow::Stalled, "stall") };
        match part {
            Part::Coordinator(_) | Part::Worker(_) => {
                self.signal(part, if harshly { Signal::KILL } else { Signal::STOP });
                if harshly { "kill" } else { "freeze" }
            }
            Part::Postgres => {
                if harshly {
                    let status =
                        std::fs::read_to_string(self.sandbox.path("database/postmaster.pid"))
                            .unwrap();
                    let postmaster = status.lines().next().unwrap().parse().unwrap();
                    kill_process(Pid::from_raw(postmaster).unwrap(), Signal::QUIT).unwrap();
                }
                block_on(self.postgres.take().unwrap().stop());
                if harshly { "crash" } else { "restart" }
            }
            Part::StoreLink => {
                self.store_link.set(flow);
                of_link
            }
            Part::FarmLink => {
                self.farm_link.set(flow);
                of_link
            }
        }
    }

    pub fn mend(&mut self, part: Part) {
        match part {
            Part::Coordinator(_) | Part::Worker(_) => self.signal(part, Signal::CONT),
            Part::Postgres => self.postgres = Some(start_postgres(&self.sandbox)),
            Part::StoreLink => self.store_link.set(STORE_FLOW),
            Part::FarmLink => self.farm_link.set(Flow::Open),
        }
    }

    /// Deletes or overwrites one of the objects that the query names, with their sizes.
    pub fn spoil(&mut self, objects: &str, delete: bool, random: &mut SmallRng) -> bool {
        let objects = self.database.rows(objects);
        let Some((object, size)) = objects.choose(random).and_then(|row| row.split_once('|'))
        else {
            return false;
        };
        let (url, garbage) =
            (format!("{}/bundles/{object}", self.store_url), "?".repeat(size.parse().unwrap()));
        let change: &[&str] =
            if delete { &["-XDELETE"] } else { &["-XPUT", "--data-binary", &garbage] };
        let signed = [
            "-fsS",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            "testkey:testsecret",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            &url,
        ];
        Running::start(&mut self.sandbox.command_of("curl", &[&signed, change].concat()))
            .finish()
            .exits(0);
        self.spoiled.push(object.to_owned());
        true
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if let Some(postgres) = self.postgres.take() {
            block_on(postgres.stop());
        }
    }
}
