//! Builds and their bundles, as readers see them.

mod bundles;
mod names;

use bundlefarm_model::{Branch, BuildId, BuildState, BundleState, Platform, ProjectName, Verdict};
pub use bundles::{Bundle, Content, Explanation, File, Unbuilt, explain_unbuilt, level_found};
pub use names::{BuildName, BuildScope, Label, NamedBuild};

#[derive(Debug, Clone)]
pub struct Build {
    pub id: BuildId,
    pub project: ProjectName,
    pub platform: Platform,
    pub state: BuildState,
    /// RFC 3339, by the database's clock.
    pub created_at: String,
    pub seconds: f64,
    /// Built with `--only`.
    pub partial: bool,
    pub revision: Option<String>,
    pub branch: Option<String>,
    pub imported: bool,
    pub priority: i32,
    pub sources_lost: bool,
    pub notes: Vec<String>,
    pub bundles: u32,
    pub built: u32,
    pub cached: u32,
    pub failed: u32,
    pub to_build: u32,
    pub to_verify: u32,
    pub levels: u32,
    /// Of its bundles, once it is in history.
    pub size: Option<u64>,
    /// The lowest level with a bundle to build.
    pub level: u32,
    /// These are left empty in a list.
    pub troubles: Troubles,
    pub catalog: Option<Catalog>,
}

/// A build's last step.
#[derive(Debug, Clone)]
pub struct Catalog {
    pub state: BundleState,
    pub cached: bool,
    pub verdict: Verdict,
    pub built_by: Option<String>,
    pub verified_by: Option<String>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Troubles {
    /// Why work that is ready cannot start.
    pub stalls: Vec<String>,
    pub awaits_sick_workers: bool,
    /// Those that it lacks, though another run on the same inputs made them.
    pub missing_bundles: Vec<String>,
    /// Those of which the store is known to have no copy.
    pub lost_bundles: Vec<String>,
}

impl Build {
    pub fn has_work_left(&self) -> bool {
        self.to_build + self.to_verify > 0
    }
}

#[derive(Default)]
pub struct BuildFilter {
    /// None for all of them.
    pub projects: Option<Vec<String>>,
    pub platform: Option<String>,
    pub branch: Option<Branch>,
    /// The start of one.
    pub revision: Option<String>,
    pub state: Option<BuildState>,
    pub before: Option<BuildId>,
}

/// Changes whenever a verdict of a build may have: the count and the sum of its actions' runs.
#[derive(PartialEq)]
pub struct RunTally {
    pub count: u64,
    pub sum_of_ids: String,
}
