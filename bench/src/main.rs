//! Measures Bundlefarm beside the tools it replaces, and prints a Markdown table.
//!
//! A benchmark is a module whose `run` returns rows. CPU time and memory come from Linux's `/proc`.

mod cold_build;
mod diff_memory;
mod farm;
mod generate;
mod measure;
mod planning;
mod report;
mod scanning;
mod setup;
mod stability;
mod unreal;
mod updates;
mod worker_memory;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::report::Row;
use crate::setup::{GAME, STUDIO, Setup};

/// Measures Bundlefarm beside the tools it replaces. Use release builds and an idle machine.
#[derive(Parser)]
struct Args {
    /// What to measure [default: everything]
    benchmarks: Vec<Benchmark>,
    /// The binary to measure [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    bundlefarm: Option<PathBuf>,
    /// A real project to time cold builds of, besides the generated one
    #[arg(long, value_name = "DIR")]
    project: Vec<PathBuf>,
    /// Two versions of a real Unity project, to measure the download between
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], action = clap::ArgAction::Set)]
    releases: Vec<PathBuf>,
    /// How often to run each side; the table has the medians
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Multiplies the size of every generated input. The targets are for 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Chooses the generated projects
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where to put temporary files, about 8 GB at scale 1 [default: the system's folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Only write the generated projects, as DIR/game and DIR/studio
    #[arg(long, value_name = "DIR", conflicts_with = "benchmarks")]
    generate: Option<PathBuf>,
    /// Work that runs in a child of this program, so that its peak memory is its own.
    #[arg(long, hide = true)]
    probe: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// A build on an empty farm, against ninja running zip and md5sum
    ColdBuild,
    /// A worker's peak memory while it packs one 2 GiB file
    WorkerMemory,
    /// The peak memory of diff on two 1 GiB bundles
    DiffMemory,
    /// The stability report over 1,000 builds of 5,000 bundles
    Stability,
    /// Cold scans against rg and b3sum, and a warm one against a bare stat
    Scan,
    /// The planner's time and memory at 100,000 and 1,000,000 assets
    Plan,
    /// What players download, against xdelta3 and zstd, and the client's memory on 2 GiB
    Updates,
    /// A zlib pak against Python's repak, and a warm scan of an Unreal project
    Unreal,
}

impl Benchmark {
    fn peer_tools(self) -> &'static [&'static str] {
        match self {
            Self::ColdBuild => &["ninja", "zip", "md5sum"],
            Self::Updates => &["xdelta3", "zstd", "time", "cp"],
            Self::DiffMemory => &["zip", "time"],
            Self::Stability => &["psql"],
            Self::Scan => &["rg", "b3sum", "find", "xargs"],
            Self::Unreal => &["python3"],
            Self::WorkerMemory | Self::Plan => &[],
        }
    }

    fn run(self, setup: &Setup) -> Result<Vec<Row>> {
        match self {
            Self::ColdBuild => cold_build::run(setup),
            Self::WorkerMemory => worker_memory::run(setup),
            Self::DiffMemory => diff_memory::run(setup),
            Self::Stability => stability::run(setup),
            Self::Scan => scanning::run(setup),
            Self::Updates => updates::run(setup),
            Self::Plan => planning::run(setup),
            Self::Unreal => unreal::run(setup),
        }
    }
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    if let Some(probe) = &args.probe {
        return planning::run_probe(probe);
    }
    ensure!(args.scale > 0.0 && args.scale <= 100.0, "--scale must be above 0 and at most 100");
    let setup = Setup::new(&args)?;
    if let Some(folder) = &args.generate {
        return [GAME, STUDIO].into_iter().try_for_each(|shape| setup.generate(shape, folder));
    }
    let chosen = match args.benchmarks.is_empty() {
        true => Benchmark::value_variants(),
        false => &args.benchmarks,
    };
    chosen.iter().flat_map(|it| it.peer_tools()).try_for_each(|tool| setup::require_tool(tool))?;
    report::print_heading(&args);
    for benchmark in chosen {
        benchmark.run(&setup)?.iter().for_each(|row| println!("{row}"));
    }
    Ok(())
}
