//! A track's history, laid out build by build.

use std::collections::HashMap;

use bundlefarm_model::{BuildId, Verdict};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::ids::TrackId;

/// The builds of one project, platform and branch.
#[derive(Clone, Serialize, ToSchema)]
pub struct HistoryTrack {
    #[serde(skip)]
    pub id: TrackId,
    pub project: String,
    pub platform: String,
    /// Empty for builds that named none.
    pub branch: String,
}

/// What is left open is chosen: `main` or `master` if there is one, and else what was built last.
#[derive(Default)]
pub struct TrackChoice {
    pub project: Option<String>,
    pub platform: Option<String>,
    /// Empty for the builds that named none.
    pub branch: Option<String>,
}

impl std::fmt::Display for TrackChoice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.project.as_deref().unwrap_or("any project"))?;
        self.platform.iter().try_for_each(|platform| write!(f, " for {platform}"))?;
        self.branch.iter().try_for_each(|branch| write!(f, " on the branch {branch:?}"))
    }
}

#[derive(Clone, Serialize, ToSchema)]
pub struct PastBuild {
    #[schema(value_type = String)]
    pub id: BuildId,
    pub revision: Option<String>,
    pub created_at: String,
    /// Otherwise only its history is left.
    pub is_kept: bool,
    /// Of the bundles asked about, those that a partial build had.
    #[serde(skip)]
    pub selection: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    Absent,
    Unchanged,
    Changed,
    Unstable,
}

#[derive(Default, Serialize, ToSchema)]
pub struct HeatMap {
    /// Oldest first.
    pub builds: Vec<PastBuild>,
    pub rows: Vec<HeatRow>,
}

#[derive(Serialize, ToSchema)]
pub struct HeatRow {
    pub bundle: String,
    /// One for each build.
    pub cells: Vec<Cell>,
}

/// A bundle's bytes and verdict, from one build on.
#[derive(Serialize, ToSchema)]
pub struct BundleVersion {
    #[schema(value_type = String)]
    pub build: BuildId,
    pub is_kept: bool,
    pub revision: Option<String>,
    pub created_at: String,
    pub size: i64,
    #[schema(value_type = String)]
    pub verdict: Verdict,
    /// Its bytes differ from those before.
    pub changed: bool,
    /// And did so though its inputs were the same.
    pub without_input: bool,
    pub wasted_bytes: i64,
    pub edited_assets: Vec<String>,
}

/// The builds through which a bundle's version held.
pub struct VersionSpan {
    pub name: String,
    pub build_id: BuildId,
    pub until_build: Option<BuildId>,
    pub changed: bool,
    pub verdict: Verdict,
}

impl VersionSpan {
    fn cell_in(&self, build: &PastBuild) -> Option<Cell> {
        let holds = self.build_id <= build.id
            && self.until_build.is_none_or(|until| build.id < until)
            && build.selection.as_ref().is_none_or(|names| names.contains(&self.name));
        holds.then_some(match self.verdict {
            Verdict::Unstable => Cell::Unstable,
            _ if self.changed && build.id == self.build_id => Cell::Changed,
            _ => Cell::Unchanged,
        })
    }
}

impl HeatMap {
    pub fn of(builds: Vec<PastBuild>, bundles: &[&str], spans: &[VersionSpan]) -> Self {
        let blank = || vec![Cell::Absent; builds.len()];
        let mut cells = HashMap::<&str, Vec<Cell>>::new();
        for span in spans {
            for (cell, build) in
                cells.entry(&span.name).or_insert_with(blank).iter_mut().zip(&builds)
            {
                *cell = span.cell_in(build).unwrap_or(*cell);
            }
        }
        let row = |&name: &&str| HeatRow {
            bundle: name.to_owned(),
            cells: cells.get(name).cloned().unwrap_or_else(blank),
        };
        Self { rows: bundles.iter().map(row).collect(), builds }
    }
}
