//! Seeded histories of edits. After every step, the cached build must equal a clean one.

mod blind_spots;
mod checkout;
mod edit;
mod project;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail};
pub use blind_spots::run as blind_spots;
use bundlefarm_model::Digest;
use serde_json::Value;

use self::checkout::Checkout;
use self::edit::Editor;
use self::project::{Kind, Project};
use crate::cluster::json;
use crate::farm::LocalFarm;
use crate::measure::timed;
use crate::report::{Row, Unit};
use crate::setup::Setup;

const STEPS: usize = 10_000;
/// Each round has new farms, and a history of this length for each kind of project.
const STEPS_PER_ROUND: usize = 200;
/// Most steps of a builder with a faulty import cache start it a dozen times, so it gets fewer.
const SLOW_SHARE: usize = 8;

/// Every file of an `--out` folder.
type Output = BTreeMap<String, Digest>;

struct Farms<'a> {
    setup: &'a Setup,
    cached: LocalFarm,
    /// Each of its builds is of a new project in a new folder, and so finds no cache of any kind.
    clean: LocalFarm,
    clean_outputs: Mutex<HashMap<Project, Output>>,
}

struct Outcome {
    cache_hits: u64,
    /// The first step at which the cached build was wrong.
    fault: Option<String>,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (wanted, mut steps, mut cache_hits) = (setup.scaled(STEPS), 0, 0);
    let ((), cost) = timed(|| {
        while steps < wanted {
            eprintln!("editing and building: {steps} of {wanted} steps done");
            let length = STEPS_PER_ROUND.min((wanted - steps).div_ceil(Kind::ALL.len() - 1));
            let (farms, seed) = (Farms::start(setup)?, (setup.seed << 32) + steps as u64);
            let length_of =
                |kind| if kind == Kind::Importer { length.div_ceil(SLOW_SHARE) } else { length };
            let outcomes = side_by_side(&Kind::ALL, |&kind| {
                farms.play(&format!("{kind:?}"), kind, seed, length_of(kind))
            })?;
            for (kind, outcome) in Kind::ALL.into_iter().zip(outcomes) {
                if let Some(fault) = outcome.fault {
                    bail!("a stale bundle of {kind:?}, {steps} steps into this seed: {fault}");
                }
                steps += length_of(kind);
                cache_hits += outcome.cache_hits;
            }
        }
        Ok(())
    })?;
    let work = format!("{steps} edits, each build equal to a clean one ({cache_hits} cache hits)");
    Ok(vec![Row::new(work, Unit::Seconds, cost.wall)])
}

fn side_by_side<T: Sync>(
    items: &[T],
    play: impl Fn(&T) -> Result<Outcome> + Sync,
) -> Result<Vec<Outcome>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| play(item))).collect();
        threads
            .into_iter()
            .map(|it| it.join().map_err(|_| anyhow!("a history panicked"))?)
            .collect()
    })
}

impl<'a> Farms<'a> {
    fn start(setup: &'a Setup) -> Result<Self> {
        let (cached, clean) = (LocalFarm::start(setup)?, LocalFarm::start(setup)?);
        Ok(Self { setup, cached, clean, clean_outputs: Mutex::default() })
    }

    /// Builds one checkout as the project `name` after each edit.
    fn play(&self, name: &str, kind: Kind, seed: u64, steps: usize) -> Result<Outcome> {
        let (folder, mut editor) = (self.setup.folder()?, Editor::new(kind, seed));
        let mut checkout = Checkout::new(folder.path(), name, editor.project())?;
        build(&self.cached, &checkout, kind == Kind::Importer)?;
        let mut cache_hits = 0;
        for step in 1..=steps {
            let edit = editor.edit(&mut checkout)?;
            let place = || format!("step {step} ({edit:?})");
            let (cached, clean) = std::thread::scope(|scope| {
                let clean = scope.spawn(|| self.clean_output(editor.project()));
                (build(&self.cached, &checkout, kind == Kind::Importer), clean.join())
            });
            let (report, cached) = cached.with_context(|| format!("{name}, {}", place()))?;
            let clean = clean.map_err(|_| anyhow!("a clean build panicked"))??;
            cache_hits += report["cached"].as_u64().unwrap_or(0);
            let mut files = cached.keys().chain(clean.keys());
            if let Some(file) = files.rfind(|&file| cached.get(file) != clean.get(file)) {
                let fault = Some(format!("{file} differs at {}", place()));
                return Ok(Outcome { cache_hits, fault });
            }
        }
        Ok(Outcome { cache_hits, fault: None })
    }

    fn clean_output(&self, project: &Project) -> Result<Output> {
        let known = || self.clean_outputs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(output) = known().get(project) {
            return Ok(output.clone());
        }
        let folder = self.setup.folder()?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy();
        let (report, output) =
            build(&self.clean, &Checkout::new(folder.path(), &name, project)?, false)?;
        anyhow::ensure!(report["cached"] == 0, "a clean build reused bundles");
        known().insert(project.clone(), output.clone());
        Ok(output)
    }
}

/// Without verification, only the key stands between an edit and a stale bundle.
fn build(farm: &LocalFarm, checkout: &Checkout, verify: bool) -> Result<(Value, Output)> {
    let (mut command, out) = (farm.product.command("build"), checkout.out());
    checkout.describe(&mut command);
    command.args(["--verify", if verify { "changed" } else { "off" }, "--out"]).arg(&out);
    Ok((json(&mut command)?, read_output(&out)?))
}

fn read_output(folder: &Path) -> Result<Output> {
    let file = |entry: std::io::Result<fs_err::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name().display().to_string(), Digest::of(&fs_err::read(entry.path())?)))
    };
    fs_err::read_dir(folder)?.map(file).collect()
}
