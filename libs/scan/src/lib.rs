//! Reads a project folder into assets and their references.
//!
//! An engine is a module with a `Scanner`. Hashing, threads and the stat cache are the same for
//! all. `files` is the smallest one.

mod cache;
mod companions;
mod compressibility;
mod content;
mod error;
mod extra;
mod files;
pub mod git;
mod godot;
mod inventory;
mod line_ends;
mod media;
mod mentions;
mod outputs;
mod project;
mod provenance;
mod scanner;
mod secrets;
mod stats;
mod steady;
mod unity;
mod unreal;
mod unstamped;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bundlefarm_model::{
    AssetPath, Digest, EdgeKind, Engine, EngineSettings, Graph, LineEnds, Platform,
    ReferenceScanner, Suffix,
};

pub use crate::cache::SETTLING_TIME;
pub use crate::error::ScanError;
pub use crate::extra::scan_with_files;
pub use crate::inventory::{Inventory, InventoryPages};
use crate::project::{Locations, Project};
use crate::scanner::{Findings, Scanner};
pub use crate::secrets::secret_in;
pub use crate::stats::ScanStats;
pub use crate::steady::wait_for_git;
use crate::steady::{Attempt, until_steady};

#[derive(Debug, Clone, Default)]
pub struct ScanOptions {
    /// Detected when `None`.
    pub engine: Option<Engine>,
    pub platform: Platform,
    /// Where this project's stat cache is kept. Without one, every file is read.
    pub cache_file: Option<PathBuf>,
    /// Files or folders to leave out, absolute or relative to the working folder.
    pub exclude: Vec<PathBuf>,
    /// Places outside the project to which its symbolic links may lead, in the same form.
    pub link_targets: Vec<PathBuf>,
    /// Unreal's cooked output, if it is not in `Saved/Cooked/<platform>`.
    pub cooked: Option<PathBuf>,
    /// A folder of the Unreal cooker's `pakchunk<N>.txt` lists, if they are not in its output.
    pub chunk_lists: Option<PathBuf>,
    /// The Godot export preset whose filters apply, or `none`. By default, the platform's.
    pub export_preset: Option<String>,
    /// For a plain folder.
    pub sidecars: Vec<Suffix>,
    pub scanners: Vec<ReferenceScanner>,
    pub unchanged: Arc<KnownFiles>,
    /// Stands in for the files that the checkout lacks.
    pub absent: Option<Arc<Inventory>>,
    pub makes_inventory: bool,
    /// Leaves out what only reports use: the totals, and each file's line ends.
    pub skip_details: bool,
    /// The caller knows that nothing writes to the project, so fresh files cause no wait.
    pub is_at_rest: bool,
}

/// Digests and sizes on the user's word. Of such a file, only what its parser needs is read.
pub type KnownFiles = HashMap<AssetPath, (Digest, u64)>;

#[derive(Debug, Clone)]
pub struct Scan {
    pub engine: Engine,
    pub graph: Graph,
    pub settings: EngineSettings,
    pub stats: ScanStats,
    /// One line each.
    pub warnings: Vec<String>,
    /// Only if the options ask for it, and a later scan could use it.
    pub inventory: Option<InventoryPages>,
    locations: Locations,
}

impl Scan {
    /// Whether a scan for any other platform would find the same.
    pub fn suits_every_platform(&self) -> bool {
        !scanner(self.engine).reads_platform
    }

    /// Where one of the graph's files is on disk.
    pub fn locate(&self, file: &AssetPath) -> PathBuf {
        self.locations.of(file)
    }

    /// The direct references that files state, sorted, each pair once: hard wins over soft.
    /// Unreal keeps the two kinds in separate tables, and there a pair can have both.
    pub fn stated_edges(&self) -> impl Iterator<Item = (&AssetPath, &AssetPath, EdgeKind)> {
        stats::stated_edges(&self.graph, scanner(self.engine).lists_both_edge_kinds)
            .map(|(from, edge)| (&self.graph[from].path, &self.graph[edge.to].path, edge.kind))
    }
}

fn scanner(engine: Engine) -> &'static Scanner {
    match engine {
        Engine::Unity => &unity::SCANNER,
        Engine::Unreal => &unreal::SCANNER,
        Engine::Godot => &godot::SCANNER,
        Engine::Files => &files::SCANNER,
    }
}

/// Shows one state of the project. If the project changes meanwhile, it is scanned again.
pub fn scan(root: &Path, options: &ScanOptions) -> Result<Scan, ScanError> {
    until_steady(|attempt| Ok(scan_once(root, options, attempt)?.0))
}

fn scan_once(
    root: &Path,
    options: &ScanOptions,
    attempt: Attempt,
) -> Result<(Scan, Attempt), ScanError> {
    let engine = options.engine.unwrap_or_else(|| detect_engine(root));
    let scanner = scanner(engine);
    if !scanner.has_cooker && (options.cooked.is_some() || options.chunk_lists.is_some()) {
        return Err(ScanError::NotCookable { root: root.into(), engine });
    }
    if let Some(Inventory { changed, .. }) = options.absent.as_deref()
        && let Some(path) =
            changed.iter().find(|it| scanner.needs_whole_checkout.is_none_or(|needs| needs(it)))
    {
        return Err(ScanError::NeedsWholeCheckout(path.clone()));
    }
    let mut project = Project::open(root, engine, options, attempt)?;
    let makes_inventory = options.makes_inventory && scanner.needs_whole_checkout.is_some();
    project.inventory = makes_inventory.then(|| InventoryPages::of(engine));
    let findings = (scanner.scan)(&mut project, options);
    // Saved after a failure too, so that mending one file does not cost a cold scan.
    let saved = project.save_cache(findings.is_ok());
    let Findings { graph, mut settings, mut stats, mut warnings } = findings?;
    warnings.extend(saved.err().map(|error| format!("the next scan will be slower: {error}")));
    warnings.append(&mut project.warnings);
    settings.secrets = std::mem::take(&mut project.secrets);
    if project.line_ends.iter().any(|(_, ends)| *ends != LineEnds::Lf) {
        settings.line_ends = std::mem::take(&mut project.line_ends);
    }
    if !options.skip_details {
        stats.count(&graph, &settings, &project, scanner.lists_both_edge_kinds);
    }
    Ok((
        Scan {
            engine,
            graph,
            settings,
            stats,
            warnings,
            inventory: project.inventory,
            locations: project.locations,
        },
        project.attempt,
    ))
}

/// The first that knows the folder as its own, else a plain folder.
pub fn detect_engine(root: &Path) -> Engine {
    let mut engines = Engine::ALL.iter().copied();
    engines.find(|&engine| (scanner(engine).detect)(root)).unwrap_or(Engine::Files)
}
