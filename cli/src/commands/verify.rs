use bundlefarm_proto::v1;

use super::Global;
use crate::build_name::{BuildArg, Newest};
use crate::failure::{Exit, Result};
use crate::output::{self, counted};
use crate::progress::Progress;
use crate::reports::build::BuildReport;

/// Rebuild and compare a build's unverified bundles or, if it has none, all of them
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: BuildArg,
    /// Also those that have a verdict
    #[arg(long)]
    all: bool,
    /// Exit with 0 even if a bundle is unstable
    #[arg(long)]
    allow_unstable: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let mut client = global.farm.connect().await?;
        let id = self.build.find(&client, Newest::Succeeded).await?;
        client.lend_secrets(id).await?;
        let request = |all| v1::VerifyBuildRequest { id: id.to_string(), all };
        let mut queued = client.rpc().verify_build(request(self.all)).await?.get_ref().bundles;
        if queued == 0 {
            queued = client.rpc().verify_build(request(true)).await?.get_ref().bundles;
        }
        if !global.json {
            output::remark(format_args!("Rebuilding {}", counted(queued as usize, "bundle")));
        }
        let build = client.wait(id, &Progress::new()).await?;
        let report = BuildReport::new(&build, &client.bundles(id, false).await?)?;
        report.print(global.json)?;
        Ok(report.exit(self.allow_unstable))
    }
}
