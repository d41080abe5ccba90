use super::Global;
use crate::build_name::{BuildArg, Newest};
use crate::failure::{Exit, Failure, Result};
use crate::gates::{GateArgs, ReportFiles};
use crate::output;
use crate::progress::Progress;
use crate::reports::build::BuildReport;

/// Show a build and each of its bundles
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: BuildArg,
    /// Wait for the build to end, and exit as `build` would
    #[arg(long)]
    wait: bool,
    /// With --wait, exit with 0 even if a bundle is unstable
    #[arg(long, requires = "wait")]
    allow_unstable: bool,
    #[command(flatten)]
    gates: GateArgs,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        ReportFiles::covering(&[&self.gates.files], self.show(global)).await
    }

    async fn show(&self, global: &Global) -> Result<Exit> {
        if !self.wait && self.gates.are_given() {
            return Err(Failure::bad_input("--baseline, --junit and --summary need --wait"));
        }
        let mut client = global.farm.connect().await?;
        let id = self.build.find(&client, Newest::Submitted).await?;
        let mut build = client.build(id).await?;
        if self.wait {
            build = client.wait(id, &Progress::new()).await?;
        }
        let mut report = BuildReport::new(&build, &client.bundles(id, false).await?)?;
        if !global.json {
            output::print(|out| report.write_bundles(out).and_then(|()| writeln!(out)))?;
        }
        let exit =
            self.gates.conclude(&client, &mut report, global.json, self.allow_unstable).await?;
        let exit = if report.lost_bundles.is_empty() { exit } else { Exit::Failed };
        Ok(if self.wait { exit } else { Exit::Done })
    }
}
