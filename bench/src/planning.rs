//! The planner's time and memory, and how they grow.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use bundlefarm_model::{Config, Engine, Graph, Rules};
use serde::{Deserialize, Serialize};

use crate::generate::Blueprint;
use crate::measure::{Samples, alternate, output, peak_memory, timed};
use crate::report::{MIB, Row, Unit};
use crate::scanning::{timed_scan, warm_scan};
use crate::setup::{STUDIO, Setup};

/// Gives every link of a chain a bundle, and so a level, of its own.
const SEPARATELY: &str = "[[group]]\nname = 'all'\ninclude = ['Assets/**']\npack = 'separately'\n";

/// Where a child process gets the graph that it plans.
#[derive(Serialize, Deserialize)]
enum Probe {
    WarmScan { project: PathBuf, cache_file: PathBuf },
    Generated { assets: usize, seed: u64 },
    Chain { depth: usize, config: String },
}

#[derive(Serialize, Deserialize)]
struct Figures {
    assets: usize,
    edges: usize,
    bundles: usize,
    levels: usize,
    scan_seconds: f64,
    plan_seconds: f64,
    /// Of the whole process, the graph included.
    peak_memory: f64,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let mut rows = against_scan(setup)?;
    rows.extend(growth(setup)?);
    rows.extend(chains(setup)?);
    Ok(rows)
}

fn against_scan(setup: &Setup) -> Result<Vec<Row>> {
    let (project, folder) = (setup.project(STUDIO)?, setup.folder()?);
    eprintln!("planning");
    let cache_file = folder.path().join("cache");
    timed_scan(&project, &cache_file)?;
    let probe = Probe::WarmScan { project, cache_file };
    let runs = Samples::take(setup.runs, || probe.spawn())?;
    Ok(vec![
        Row::new(describe(&runs), Unit::Seconds, runs.median(|run| run.plan_seconds))
            .against("its warm scan", runs.median(|run| run.scan_seconds))
            .at_most(1.0),
        Row::new("peak memory of scan and plan", Unit::Bytes, runs.median(|run| run.peak_memory))
            .at_most(500.0 * MIB),
    ])
}

/// Both graphs are made in memory: two million files would only measure the disk.
fn growth(setup: &Setup) -> Result<Vec<Row>> {
    let (assets, seed) = (setup.scaled(STUDIO.assets), setup.seed);
    let spawn = |assets| Probe::Generated { assets, seed }.spawn();
    let (large, small) = alternate(setup.runs, || spawn(10 * assets), || spawn(assets))?;
    let row = |work: String, unit, figure: fn(&Figures) -> f64| {
        let row = Row::new(work, unit, large.median(figure));
        row.against("a tenth of the assets", small.median(figure)).at_most(12.0)
    };
    Ok(vec![
        row(describe(&large), Unit::Seconds, |run| run.plan_seconds),
        row("its peak memory".into(), Unit::Bytes, |run| run.peak_memory),
    ])
}

/// A stack overflow ends the child, and with it the benchmark.
fn chains(setup: &Setup) -> Result<Vec<Row>> {
    let depth = setup.scaled(100_000);
    let cases = [("in one bundle", "", 1), ("a level for each link", SEPARATELY, depth)];
    let rows = cases.into_iter().map(|(name, config, levels)| {
        let runs = Samples::take(setup.runs, || {
            let figures = Probe::Chain { depth, config: config.into() }.spawn()?;
            ensure!(
                figures.levels == levels,
                "a chain got {} levels, not {levels}",
                figures.levels
            );
            Ok(figures.plan_seconds)
        })?;
        let work = format!("plan of a chain {depth} deep, {name}");
        Ok(Row::new(work, Unit::Seconds, runs.median(|&seconds| seconds)))
    });
    rows.collect()
}

fn describe(runs: &Samples<Figures>) -> String {
    format!(
        "plan ({} assets, {} edges, {} bundles)",
        runs.median(|run| run.assets as f64),
        runs.median(|run| run.edges as f64),
        runs.median(|run| run.bundles as f64)
    )
}

impl Probe {
    fn spawn(&self) -> Result<Figures> {
        let mut child = Command::new(std::env::current_exe()?);
        child.arg("--probe").arg(serde_json::to_string(self)?);
        Ok(serde_json::from_slice(&output(&mut child)?)?)
    }
}

/// The child's side of [`Probe::spawn`].
pub fn run_probe(json: &str) -> Result<()> {
    let mut rules = Rules::new(Engine::Unity, Config::default());
    let mut scan_seconds = 0.0;
    let graph: Graph = match serde_json::from_str(json)? {
        Probe::WarmScan { project, cache_file } => {
            let (scan, cost) = warm_scan(&project, &cache_file)?;
            (rules.settings, scan_seconds) = (scan.settings, cost.wall);
            scan.graph
        }
        Probe::Generated { assets, seed } => Blueprint::new(assets, seed).graph()?,
        Probe::Chain { depth, config } => {
            rules.config = Config::parse(&config)?;
            Blueprint::chain(depth).graph()?
        }
    };
    let (plan, cost) = timed(|| Ok(bundlefarm_plan::plan(&graph, &rules)?))?;
    let figures = Figures {
        assets: graph.assets().iter().filter(|asset| asset.size() > 0).count(),
        edges: graph.edge_count(),
        bundles: plan.bundles.len(),
        levels: plan.bundles.iter().map(|bundle| bundle.level as usize + 1).max().unwrap_or(0),
        scan_seconds,
        plan_seconds: cost.wall,
        peak_memory: peak_memory(std::process::id())?,
    };
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}
