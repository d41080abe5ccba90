use super::{Global, build};
use crate::failure::{Exit, Result};
use crate::gates::LintArgs;

/// Check a pull request: build, lint and budgets, with one summary and one exit code. Against a
/// baseline, only new findings fail it
#[derive(Debug, clap::Args)]
#[command(mut_arg("detach", |detach| detach.hide(true)))]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    build: build::Args,
    #[command(flatten)]
    lint: LintArgs,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        self.build.with_lint(self.lint).run(global).await
    }
}
