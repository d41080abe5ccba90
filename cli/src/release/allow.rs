//! The flags that let a fault through the gate, and the way out of each refusal.

use std::collections::BTreeSet;

use bundlefarm_release::gate::{Check, Refusal};

use crate::failure::{Exit, Failure};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Faults to allow")]
pub struct AllowArgs {
    /// A rebuild of some bundle gave other bytes
    #[arg(long)]
    allow_unstable: bool,
    /// Some bundle was not rebuilt and compared. This also skips that
    #[arg(long)]
    allow_unverified: bool,
    /// The build was made with --only. Players lose the bundles that it lacks
    #[arg(long)]
    allow_partial: bool,
    /// The build failed --max-patch-size or a lint budget
    #[arg(long)]
    allow_over_budget: bool,
    /// The build has another lint error
    #[arg(long)]
    allow_lint_errors: bool,
    /// The imported folder has a damaged file, or lacks one that it names
    #[arg(long)]
    allow_incomplete: bool,
    /// Players lose all or most of their assets, or a whole group or chunk
    #[arg(long)]
    allow_removal: bool,
    /// A chunk id stands for other bundles than in the live release
    #[arg(long)]
    allow_chunk_change: bool,
}

impl AllowArgs {
    pub fn checks(&self) -> BTreeSet<Check> {
        let flags = [
            (self.allow_unstable, Check::Unstable),
            (self.allow_unverified, Check::Unverified),
            (self.allow_partial, Check::Partial),
            (self.allow_over_budget, Check::OverBudget),
            (self.allow_lint_errors, Check::LintError),
            (self.allow_incomplete, Check::Incomplete),
            (self.allow_removal, Check::Removal),
            (self.allow_chunk_change, Check::ChunkChange),
        ];
        flags.into_iter().filter_map(|(is_given, check)| is_given.then_some(check)).collect()
    }
}

fn way_out(check: Check) -> &'static str {
    match check {
        Check::Partial => "pass --allow-partial if you mean that",
        Check::Unstable => "mend the cause, or pass --allow-unstable",
        Check::Unverified => {
            "`bundlefarm verify` tries again and shows what is in the way, or pass --allow-unverified"
        }
        Check::RevokedOutput => "build it again, and publish the new build",
        Check::RevokedVerdict => "run `bundlefarm verify` on the build",
        Check::OverBudget => "raise the budget, or pass --allow-over-budget",
        Check::LintError => {
            "mend it or accept it under [lint] and build again, or pass --allow-lint-errors"
        }
        Check::Incomplete => "import the engine's whole output, or pass --allow-incomplete",
        Check::EditorFiles => {
            "build with a builder or from a cook, or set format = \"zip\" in bundlefarm.toml if your game reads these files itself"
        }
        Check::UnlockedChunks => "run `bundlefarm plan --lock`, commit the file and build again",
        Check::ChunkChange => {
            "give the bundles their former ids in bundlefarm.lock, or pass --allow-chunk-change"
        }
        Check::Removal => "check that it is the right build, and pass --allow-removal if so",
        Check::StaleSite => {
            "mount or restore the site, or pass --allow-stale-site to go on from the farm's number"
        }
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal(faults): Refusal) -> Self {
        let exit = match faults.first().map(|fault| fault.check) {
            Some(Check::Partial) => Exit::BadInput,
            Some(Check::Unstable) => Exit::Unstable,
            _ => Exit::Failed,
        };
        let reasons = faults.iter().map(|it| format!("{}; {}", it.detail, way_out(it.check)));
        Self::new(exit, reasons.collect::<Vec<_>>().join(". Also, "))
    }
}
