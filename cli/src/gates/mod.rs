//! What CI tells a build, and what it wants back: limits on the patch, lints and reports.

mod baseline;
mod files;
mod labels;

use baseline::Baseline;
use bundlefarm_model::{BuildId, BuildState, Platform, Size};
use bundlefarm_plan::KnownFindings;
use bundlefarm_proto::v1;
pub use files::{LintArgs, ReportFiles};
pub use labels::LabelArgs;
use tonic::Code;

use crate::client::Client;
use crate::failure::{Exit, Failure, Result};
use crate::reports::build::BuildReport;
use crate::reports::lints::LintReport;
use crate::reports::patch::Patch;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "CI")]
pub struct GateArgs {
    /// Measure the patch from this: a build id, a branch, revision:NAME, channel:NAME, version:NAME
    /// or merge-base:BRANCH. Of several, the first that has a build counts, and `none` passes
    #[arg(long, value_name = "BUILD")]
    baseline: Vec<String>,
    /// Fail if added and changed bundles come to more than this, such as 20MiB. Such a build is
    /// then no baseline, and is not published
    #[arg(long, value_name = "SIZE", requires = "baseline")]
    max_patch_size: Option<Size>,
    /// The same for the patch with deltas
    #[arg(long, value_name = "SIZE", requires = "baseline")]
    max_delta_size: Option<Size>,
    /// Measure only whole bundles, and do not wait for the workers to make deltas
    #[arg(long, conflicts_with = "max_delta_size")]
    no_deltas: bool,
    #[command(flatten)]
    pub files: ReportFiles,
}

impl GateArgs {
    pub fn for_platform(&self, platform: &Platform) -> Self {
        Self { files: self.files.for_platform(platform), ..self.clone() }
    }

    pub fn are_given(&self) -> bool {
        !self.baseline.is_empty() || self.files.paths().next().is_some()
    }

    /// Prints the report and writes the files, even if the baseline then turns out to be missing.
    pub async fn conclude(
        &self,
        client: &Client,
        report: &mut BuildReport,
        json: bool,
        allow_unstable: bool,
    ) -> Result<Exit> {
        self.conclude_with(client, report, allow_unstable, |report| report.print(json)).await
    }

    pub async fn conclude_with(
        &self,
        client: &Client,
        report: &mut BuildReport,
        allow_unstable: bool,
        print: impl FnOnce(&BuildReport) -> Result<()>,
    ) -> Result<Exit> {
        report.url = client.dashboard().map(|root| format!("{root}/builds/{}", report.build.id));
        self.judge_lints(report, &KnownFindings::default());
        let measured = self.measure(client, report).await;
        print(report)?;
        self.files.write(report, allow_unstable, measured.as_ref().err())?;
        measured.map(|()| report.exit(allow_unstable))
    }

    fn judge_lints(&self, report: &mut BuildReport, known: &KnownFindings) {
        if let Some((lint, findings)) = self.files.lint.as_ref().zip(self.files.findings.get()) {
            report.lint = Some(LintReport::new(findings.clone(), known, lint.deny_warnings));
        }
    }

    async fn measure(&self, client: &Client, report: &mut BuildReport) -> Result<()> {
        let (id, names) = (report.build.id.parse()?, baseline::names(&self.baseline));
        let found =
            baseline::find(client, id, &names, &self.files.checkout, &mut report.notes).await;
        if let Ok(Baseline::Found(old)) = found
            && report.lint.is_some()
        {
            match client.findings(old).await? {
                Some(known) => self.judge_lints(report, &KnownFindings::new(known)),
                None => report.notes.push(format!(
                    "the assets of build {old} were collected, so every finding counts as new"
                )),
            }
        }
        if report.build.state != BuildState::Succeeded || self.baseline.is_empty() {
            return Ok(());
        }
        self.set_budgets(client, id, [None; 2]).await?;
        let old = match found? {
            Baseline::Found(old) => old,
            Baseline::Waived => {
                report.notes.push("there is no baseline, so the patch was not measured".into());
                return self.set_budgets(client, id, [Some(0); 2]).await;
            }
            Baseline::Missing => {
                let (names, platform) = (self.baseline.join(", "), &report.build.platform);
                let missing = format!(
                    "the baseline {names:?} has no earlier whole build for {platform} that kept to its budget"
                );
                if self.max_patch_size.or(self.max_delta_size).is_some() {
                    return Err(Failure::bad_input(missing)
                        .hint("to pass without one, end the list with --baseline none"));
                }
                report.notes.push(missing);
                return Ok(());
            }
        };
        let (baseline, changes) = tokio::try_join!(client.build(old), client.compare(old, id))?;
        let mut patch = Patch::new(&baseline, report.size(), changes)?;
        if !self.no_deltas {
            match client.deltas(old, id).await? {
                Some(deltas) => patch.add_deltas(deltas),
                None if self.max_delta_size.is_none() => {}
                None => {
                    return Err(Failure::bad_input(
                        "measuring deltas needs a token with the role submit",
                    ));
                }
            }
        }
        patch.limit(self.max_patch_size, self.max_delta_size);
        let sizes = [Some(patch.size), patch.delta_size];
        report.patch = Some(patch);
        self.set_budgets(client, id, sizes).await
    }

    /// Takes the patch's size in whole bundles and with deltas. Without them, it keeps the build from
    /// being published before its patch is measured.
    pub async fn set_budgets(
        &self,
        client: &Client,
        id: BuildId,
        sizes: [Option<u64>; 2],
    ) -> Result<()> {
        let names = self.baseline.join(", ");
        let limits =
            [(names.clone(), self.max_patch_size), (names + " with deltas", self.max_delta_size)];
        let limits = limits
            .into_iter()
            .zip(sizes)
            .filter_map(|((name, max), bytes)| Some((name, max?.0, bytes)));
        let mut limits = Vec::from_iter(limits);
        // One measurement settles those that are open, so a failure must be on record first.
        limits.sort_by_key(|&(_, max, bytes)| bytes <= Some(max));
        for (baseline, max_bytes, bytes) in limits {
            let set = || async {
                let (build_id, baseline) = (id.into(), baseline.clone());
                match client
                    .releases()
                    .set_budget(v1::SetBudgetRequest { build_id, baseline, max_bytes, bytes })
                    .await
                {
                    // One who may only read can measure a build, but not pass or fail it.
                    Err(status) if status.code() != Code::PermissionDenied => Err(status.into()),
                    _ => Ok(()),
                }
            };
            client.patiently(set).await?;
        }
        Ok(())
    }
}
