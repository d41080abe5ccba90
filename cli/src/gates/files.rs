//! The files that CI reads. Each says what happened, however the command ends.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bundlefarm_model::{Finding, LintLevel, Platform};

use crate::failure::{Failure, Result};
use crate::output;
use crate::reports::build::BuildReport;
use crate::reports::lints::LintReport;
use crate::reports::{annotations, junit, summary};

const UNFINISHED: &str = "the command was stopped before it had a result";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "CI")]
#[group(id = "reports")]
pub struct ReportFiles {
    /// Write a JUnit report with a test for each bundle
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a summary in Markdown, for a pull request
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[arg(skip)]
    pub lint: Option<LintArgs>,
    /// The project's folder, as it was typed.
    #[arg(skip = PathBuf::from("."))]
    pub checkout: PathBuf,
    #[arg(skip)]
    pub findings: Arc<OnceLock<Vec<Finding>>>,
    #[arg(skip)]
    are_written: Arc<AtomicBool>,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Lint")]
pub struct LintArgs {
    /// Fail on a new warning too
    #[arg(long)]
    pub deny_warnings: bool,
    /// Write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Write the findings as a Code Quality report for GitLab
    #[arg(long, value_name = "FILE")]
    code_quality: Option<PathBuf>,
    /// Print the new findings as annotations for GitHub Actions
    #[arg(long)]
    github_annotations: bool,
}

impl ReportFiles {
    /// For one of several builds: `report.xml` becomes `report-Android.xml`.
    pub fn for_platform(&self, platform: &Platform) -> Self {
        let mut own =
            Self { findings: Arc::default(), are_written: Arc::default(), ..self.clone() };
        let of_lint =
            own.lint.iter_mut().flat_map(|lint| [&mut lint.sarif, &mut lint.code_quality]);
        for file in [&mut own.junit, &mut own.summary].into_iter().chain(of_lint).flatten() {
            let mut name = file.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{platform}"));
            *file = file
                .with_file_name(name)
                .with_added_extension(file.extension().unwrap_or_default());
        }
        own
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let of_lint = self.lint.iter().flat_map(|lint| [&lint.sarif, &lint.code_quality]);
        [&self.junit, &self.summary].into_iter().chain(of_lint).flatten()
    }

    /// Runs a command's work. If that ends before it has written the files, they say why.
    pub async fn covering<T>(all: &[&Self], work: impl Future<Output = Result<T>>) -> Result<T> {
        // This also finds a bad path early, and keeps an earlier run's report from passing for this one's.
        let prepared = all.iter().try_for_each(|files| files.write_failure(UNFINISHED, true));
        let outcome = match prepared {
            Ok(()) => work.await,
            Err(failure) => Err(failure),
        };
        if let Err(failure) = &outcome {
            for files in all.iter().filter(|files| !files.are_written.load(Ordering::Relaxed)) {
                // The first failure is the one to tell.
                let _ = files.write_failure(&failure.in_lines(), false);
            }
        }
        outcome
    }

    pub fn write(
        &self,
        report: &BuildReport,
        allow_unstable: bool,
        gate_error: Option<&Failure>,
    ) -> Result<()> {
        self.are_written.store(true, Ordering::Relaxed);
        let error = gate_error.map(Failure::in_lines);
        save(&self.junit, false, || Ok(junit::render(report, allow_unstable, error.as_deref())?))?;
        save(&self.summary, false, || Ok(summary::render(report, error.as_deref()).into()))?;
        self.write_lints(report.lint.as_ref(), None, false)
    }

    fn write_failure(&self, cause: &str, is_early: bool) -> Result<()> {
        // With no baseline to tell the new from the old, the errors are all that is worth saying.
        let errors =
            self.findings.get().map(|all| all.iter().filter(|it| it.level == LintLevel::Error));
        let lints = errors
            .map(|errors| LintReport::new(errors.cloned().collect(), &Default::default(), false));
        let junit =
            save(&self.junit, is_early, || Ok(junit::render_failure(cause, lints.as_ref())?));
        let summary = save(&self.summary, is_early, || {
            Ok(summary::render_failure(cause, lints.as_ref()).into())
        });
        junit.and(summary).and(self.write_lints(lints.as_ref(), Some(cause), is_early))
    }

    fn write_lints(
        &self,
        lints: Option<&LintReport>,
        failure: Option<&str>,
        is_early: bool,
    ) -> Result<()> {
        let Some(args) = &self.lint else { return Ok(()) };
        let placed = annotations::Placed::new(lints, &self.checkout);
        save(&args.sarif, is_early, || Ok(serde_json::to_vec_pretty(&placed.sarif(failure))?))?;
        save(&args.code_quality, is_early, || {
            Ok(serde_json::to_vec_pretty(&placed.code_quality(failure))?)
        })?;
        // The runner reads both streams, and this leaves stdout to the result.
        placed.for_github().filter(|_| args.github_annotations).for_each(output::remark);
        Ok(())
    }
}

/// What is written early is replaced later, which only a plain file allows.
fn save(
    file: &Option<PathBuf>,
    is_early: bool,
    render: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<()> {
    let is_stream = |file: &Path| file.exists() && !file.is_file() && !file.is_dir();
    let Some(file) = file.as_deref().filter(|file| !(is_early && is_stream(file))) else {
        return Ok(());
    };
    file.parent().map(fs_err::create_dir_all).transpose()?;
    Ok(fs_err::write(file, render()?)?)
}
