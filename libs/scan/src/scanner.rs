//! What the scan asks of each engine's module.

use std::path::Path;

use bundlefarm_model::{AssetPath, EngineSettings, Graph};

use crate::project::Project;
use crate::{ScanError, ScanOptions, ScanStats};

pub(crate) struct Scanner {
    /// Whether the folder is a project of this engine.
    pub detect: fn(&Path) -> bool,
    /// Lists files with `Project::walk`, hands `Project::read` a parser for one file, and joins the
    /// results into a graph.
    pub scan: fn(&mut Project, &ScanOptions) -> Result<Findings, ScanError>,
    /// Whether a change of this path needs a whole checkout. `None` if every scan does, since it
    /// reads what the engine has made there.
    pub needs_whole_checkout: Option<fn(&AssetPath) -> bool>,
    /// It takes [`ScanOptions::cooked`] and [`ScanOptions::chunk_lists`].
    pub has_cooker: bool,
    /// What it finds depends on [`ScanOptions::platform`].
    pub reads_platform: bool,
    /// A file may state both a hard and a soft reference to one asset, and both are listed.
    pub lists_both_edge_kinds: bool,
}

/// What an engine's module makes of a project.
pub(crate) struct Findings {
    pub graph: Graph,
    pub settings: EngineSettings,
    /// Only the counts that the graph and settings do not show.
    pub stats: ScanStats,
    pub warnings: Vec<String>,
}
