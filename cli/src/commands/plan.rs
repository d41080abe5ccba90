use std::path::{Path, PathBuf};

use bundlefarm_model::Lock;
use bundlefarm_plan::{Diagram, Notation, compare, seed_lock};

use super::Global;
use crate::failure::{Exit, Result};
use crate::output::{self, counted};
use crate::project::{self, Planned, Project, ProjectArgs};
use crate::reports;

/// Show which bundles a build would make. Needs no database
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// Record new automatic chunk ids in the project's bundlefarm.lock
    #[arg(long, conflicts_with = "locked")]
    lock: bool,
    /// With --lock, first take ids from this table of names and ids
    #[arg(long, value_name = "CSV", requires = "lock")]
    seed: Option<PathBuf>,
    /// Fail if bundlefarm.lock lacks an automatic chunk id
    #[arg(long)]
    locked: bool,
    /// Show what changes for players who have the bundles of this configuration file or checkout
    #[arg(long, value_name = "FILE|DIR")]
    against: Option<PathBuf>,
    /// Print the bundles as a graph: dot or mermaid
    #[arg(long, value_name = "NOTATION", conflicts_with_all = ["against", "json"])]
    graph: Option<Notation>,
    /// List or draw each bundle's assets too; with --against, list every move
    #[arg(long)]
    assets: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let mut project = Project::open(&self.project)?;
        project.locked = self.locked;
        let mut baseline = self.against.as_deref().map(|other| self.baseline(other)).transpose()?;
        // Such files may lie in the project, and are no assets of either side.
        for file in [&self.project.config, &self.against, &self.seed].into_iter().flatten() {
            if file.is_file() {
                project.leave_out(file);
                baseline.iter_mut().for_each(|baseline| baseline.leave_out(file));
            }
        }
        let mut planned = project.plan()?;
        if self.lock {
            self.update_lock(&project, &mut planned)?;
        }
        planned.remark();

        let (graph, plan) = (&planned.scan.graph, &planned.plan);
        let before = baseline.map(|baseline| baseline.plan()).transpose()?;
        let comparison =
            before.map(|before| compare(before.parts(), planned.parts())).transpose()?;
        if global.json {
            output::print_json(&reports::plan::json(graph, plan, comparison.as_ref()))?;
        } else {
            output::print(|out| match (self.graph, &comparison) {
                (Some(notation), _) => {
                    write!(out, "{}", Diagram { graph, plan, notation, assets: self.assets })
                }
                (None, Some(comparison)) => {
                    reports::plan::write_comparison(out, comparison, self.assets)
                }
                (None, None) => reports::plan::write_plan(out, graph, plan, self.assets),
            })?;
        }
        Ok(Exit::Done)
    }

    fn baseline(&self, other: &Path) -> Result<Project> {
        let mut args = self.project.clone();
        if other.is_dir() && fs_err::canonicalize(other)? == fs_err::canonicalize(&args.project)? {
            // The project as it stands, which may have no configuration file to name.
            args.config = None;
        } else if other.is_dir() {
            // Another checkout has a cook of its own.
            args = ProjectArgs { project: other.to_owned(), ..args.without_cook() };
        } else {
            args.config = Some(other.to_owned());
        }
        Project::open(&args)
    }

    fn update_lock(&self, project: &Project, planned: &mut Planned) -> Result<()> {
        let before = planned.rules.lock.chunks.len();
        if let Some(table) = &self.seed {
            let seeded = project::read_piped(table, |csv| {
                seed_lock(csv, &planned.rules.lock, &planned.plan)
            })?;
            for name in &seeded.unmatched {
                let table = table.display();
                output::remark(format_args!(
                    "warning: {name:?} in {table} fits no bundle with chunk = \"auto\"; its id is kept out of use"
                ));
            }
            planned.relock(seeded.lock)?;
        }
        let mut lock = planned.rules.lock.clone();
        lock.chunks.append(&mut planned.plan.unlocked_chunks);
        match lock.chunks.len() - before {
            0 => output::remark(format_args!("{} needs no new chunk id", Lock::FILE_NAME)),
            added => {
                planned.relock(lock)?;
                project.write_lock(&planned.rules.lock)?;
                output::remark(format_args!(
                    "Added {} to {}",
                    counted(added, "chunk id"),
                    Lock::FILE_NAME
                ));
            }
        }
        Ok(())
    }
}
