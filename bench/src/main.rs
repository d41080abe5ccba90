//! Measures Bundlefarm beside the tools it replaces, and prints a Markdown table.
//!
//! A benchmark is a module whose `run` returns rows. CPU time and memory come from Linux's `/proc`.

mod advice;
mod behind;
mod builders;
mod catalog;
mod cluster;
mod cold_build;
mod collection;
mod cook;
mod dashboard;
mod database;
mod diff_memory;
mod engine;
mod farm;
mod faults;
mod gate;
mod generate;
mod godot;
mod growth;
mod histories;
mod incremental;
mod io_store;
mod large_file;
mod measure;
mod planning;
mod prune;
mod questions;
mod report;
mod rollout;
mod s3_requests;
mod scanning;
mod setup;
mod shapes;
mod sharing;
mod stability;
mod staged;
mod transfer;
mod unreal;
mod updates;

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
    /// A Godot 4.6 editor and an imported project with WebP pictures, to measure an update of
    #[arg(long, num_args = 2, value_names = ["EDITOR", "PROJECT"], action = clap::ArgAction::Set)]
    godot: Vec<PathBuf>,
    /// How often to run each side; the table has the medians
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Multiplies the size of every generated input. The targets are for 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Chooses the generated projects
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where to put temporary files, about 16 GB at scale 1 [default: the system's folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Only write the generated projects, as DIR/game and DIR/studio
    #[arg(long, value_name = "DIR", conflicts_with = "benchmarks")]
    generate: Option<PathBuf>,
    /// Work that runs in a child of this program, so that its peak memory is its own.
    #[arg(long, hide = true)]
    probe: Option<String>,
    /// Acts as the stand-in engine.
    #[arg(long, hide = true)]
    engine: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// A build on an empty farm, against ninja running zip and md5sum
    ColdBuild,
    /// Builds of 100,000 files with nothing or one asset changed, against ninja's no-op
    Incremental,
    /// What an Addressables catalog of 100,000 addresses adds to a build of them
    Catalog,
    /// One 4 GiB file on one core and on two, and the worker's peak memory
    LargeFile,
    /// The first submission of a million edges, against COPY
    Edges,
    /// 20,000 tiny bundles, against pgbench
    Queue,
    /// 20 submissions of 100,000 files at once, and the coordinator's peak memory
    Rush,
    /// A build of one bundle beside another project's 20,000, against one on an idle farm
    Neighbour,
    /// A stand-in engine on 8 workers, against one launch of it
    Engine,
    /// A builder that sleeps on 1 to 64 workers, against the ideal schedule
    Schedule,
    /// The requests that 100,000 small files cost on MinIO
    S3Requests,
    /// A first build of 1,000,000 assets, against one of 100,000
    Growth,
    /// A first build of 5,000,000 assets, which is the limit
    Limit,
    /// Many wildcard groups and long chains, against a tenth of each
    Shapes,
    /// An upload and a download over four limited connections, against one
    Transfer,
    /// gc of 1,000,000 objects, and the longest pause that it gives a running build
    Gc,
    /// The peak memory of diff on two 1 GiB bundles
    DiffMemory,
    /// The peak memory of import and diff on two 2 GiB IoStore containers, and what diff reads
    IoStore,
    /// The stability report over 1,000 builds of 5,000 bundles
    Stability,
    /// Cooking 1,000 pictures and then one of them, against ninja running the same commands
    Cook,
    /// Questions about 5,000 builds of 2,000 bundles, against 50 builds
    Questions,
    /// The time and weight of every page at 100,000 assets and 1,000 builds
    Dashboard,
    /// Cold scans against rg and b3sum, and a warm one against a bare stat
    Scan,
    /// The planner's time and memory at 100,000 and 1,000,000 assets
    Plan,
    /// advise on 100,000 assets and 200 releases, against a cold plan
    Advice,
    /// What players download, against xdelta3 and zstd, and the client's memory on 2 GiB
    Updates,
    /// What players download who are 3 to 12 releases behind, against xdelta3
    Behind,
    /// The share of 10,000 device ids that a rollout to 10% reaches
    Rollout,
    /// Going live from a staged release, against a whole publish
    Staged,
    /// The peak memory of prune on a site of 1,000,000 objects
    Prune,
    /// A Godot game's first update, against the engine's own patch export
    Godot,
    /// The gate's share of a publish of 46,400 assets
    Gate,
    /// A zlib pak against Python's repak, and a warm scan of an Unreal project
    Unreal,
    /// 2,000 seeded faults and mistakes, of which none may lose anything. It takes about an hour
    Faults,
    /// 10,000 seeded edits, after each of which the cached build must equal a clean one
    Histories,
    /// The same on a farm whose key lacks one part, for each part; these must fail
    BlindSpots,
}

impl Benchmark {
    fn peer_tools(self) -> &'static [&'static str] {
        match self {
            Self::ColdBuild => &["ninja", "zip", "md5sum", "tar", "zstd"],
            Self::Incremental => &["ninja", "find", "psql"],
            Self::LargeFile => &["taskset"],
            Self::Edges | Self::Queue => &["psql", "pgbench"],
            Self::S3Requests => &["minio", "curl"],
            Self::Faults => &["cargo", "minio", "curl"],
            Self::Behind => &["xdelta3", "time"],
            Self::Rollout | Self::Staged | Self::Prune => &["time"],
            Self::Updates => &["xdelta3", "zstd", "time"],
            Self::Godot | Self::IoStore | Self::Limit | Self::Shapes => &["time"],
            Self::Cook => &["convert", "ninja", "python3"],
            Self::Advice => &["git", "time"],
            Self::DiffMemory => &["zip", "time"],
            Self::Stability | Self::Dashboard | Self::Gc | Self::Questions => &["psql"],
            Self::Scan => &["rg", "b3sum", "find", "xargs"],
            Self::Unreal | Self::Histories => &["python3"],
            Self::BlindSpots => &["python3", "psql"],
            Self::Catalog
            | Self::Engine
            | Self::Schedule
            | Self::Growth
            | Self::Transfer
            | Self::Rush
            | Self::Neighbour
            | Self::Gate
            | Self::Plan => &[],
        }
    }

    fn run(self, setup: &Setup) -> Result<Vec<Row>> {
        match self {
            Self::ColdBuild => cold_build::run(setup),
            Self::Incremental => incremental::run(setup),
            Self::Catalog => catalog::run(setup),
            Self::LargeFile => large_file::run(setup),
            Self::Edges => database::edges(setup),
            Self::Queue => database::queue(setup),
            Self::Rush => sharing::rush(setup),
            Self::Neighbour => sharing::neighbour(setup),
            Self::Engine => builders::against_one_machine(setup),
            Self::Schedule => builders::against_the_ideal(setup),
            Self::S3Requests => s3_requests::run(setup),
            Self::Growth => growth::run(setup),
            Self::Limit => growth::limit(setup),
            Self::Shapes => shapes::run(setup),
            Self::Transfer => transfer::run(setup),
            Self::Gc => collection::run(setup),
            Self::DiffMemory => diff_memory::run(setup),
            Self::IoStore => io_store::run(setup),
            Self::Stability => stability::run(setup),
            Self::Cook => cook::run(setup),
            Self::Questions => questions::run(setup),
            Self::Dashboard => dashboard::run(setup),
            Self::Scan => scanning::run(setup),
            Self::Advice => advice::run(setup),
            Self::Behind => behind::run(setup),
            Self::Rollout => rollout::run(setup),
            Self::Staged => staged::run(setup),
            Self::Prune => prune::run(setup),
            Self::Updates => updates::run(setup),
            Self::Gate => gate::run(setup),
            Self::Godot => godot::run(setup),
            Self::Plan => planning::run(setup),
            Self::Unreal => unreal::run(setup),
            Self::Faults => faults::run(setup),
            Self::Histories => histories::run(setup),
            Self::BlindSpots => histories::blind_spots(setup),
        }
    }
}

/// As in the product, whose libraries some benchmarks call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    if args.engine {
        return engine::run();
    }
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
