use std::path::PathBuf;

use bundlefarm_model::BuildState;
use bundlefarm_release::gate::{self, Check};

use super::Global;
use crate::build_name::{BuildArg, Newest};
use crate::client::Fetched;
use crate::failure::{Exit, Failure, Result};
use crate::output::{self, counted};
use crate::progress::Progress;

/// Write a build's bundles, manifest.json and MD5SUMS to a folder
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: BuildArg,
    /// The folder
    dir: PathBuf,
    /// Exit with 0 even if a bundle is unstable
    #[arg(long)]
    allow_unstable: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let id = self.build.find(&client, Newest::Succeeded).await?;
        let build = client.build(id).await?;
        if build.state.parse::<BuildState>()? != BuildState::Succeeded {
            let state = &build.state;
            return Err(Failure::new(
                Exit::Failed,
                format_args!("build {id} has no complete set of bundles; its state is: {state}"),
            ));
        }
        // A lost bundle is built again.
        client.lend_secrets(id).await?;
        let faults = client.assess(id).await?.faults;
        let manifest = client.manifest(id).await?;
        let fetched =
            client.download(&build.project, manifest, &self.dir, &Progress::new()).await?;
        match fetched {
            Fetched::Lost(bundle) => {
                let problem = format!(
                    "the store has lost the bundle {bundle}, and the farm could not make the same bytes again"
                );
                return Err(Failure::new(Exit::Failed, problem));
            }
            Fetched::All(manifest) if global.json => output::print_json(&manifest)?,
            Fetched::All(manifest) => output::print(|out| {
                let bundles = counted(manifest.bundles.len(), "bundle");
                writeln!(
                    out,
                    "Wrote {bundles}, manifest.json and MD5SUMS to {}",
                    self.dir.display()
                )
            })?,
        }
        // As with `build --out`, the files are there to be looked at, and the exit code stops a job
        // that would ship them.
        let allowed = self.allow_unstable.then_some(Check::Unstable).into_iter().collect();
        for fault in gate::admit_download(faults, allowed)? {
            output::remark(format_args!("warning: {}", fault.detail));
        }
        Ok(Exit::Done)
    }
}
