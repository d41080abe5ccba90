use bundlefarm_model::BuildId;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;
use crate::progress::Progress;
use crate::report::BuildReport;

/// Show a build and each of its bundles
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The build
    id: BuildId,
    /// Wait for the build to end, and exit as `build` would
    #[arg(long)]
    wait: bool,
    /// With --wait, exit with 0 even if a bundle is unstable
    #[arg(long, requires = "wait")]
    allow_unstable: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let mut client = global.farm.connect().await?;
        let mut build = client.build(self.id).await?;
        if self.wait {
            build = client.wait(self.id, &Progress::new()).await?;
        }
        let report = BuildReport::new(&build, &client.bundles(self.id, false).await?)?;
        if !global.json {
            output::print(|out| report.write_bundles(out).and_then(|()| writeln!(out)))?;
        }
        report.print(global.json)?;
        Ok(if self.wait { report.exit(self.allow_unstable) } else { Exit::Done })
    }
}
