use bundlefarm_proto::{required, v1};

use super::Global;
use crate::build_name::{BuildArg, Newest};
use crate::failure::{Exit, Result};
use crate::output;
use crate::reports::build::BuildLine;

/// Stop a build. Work that another build also wants goes on
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: BuildArg,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let id = self.build.find(&client, Newest::Submitted).await?;
        let answer = client
            .rpc()
            .cancel_build(v1::CancelBuildRequest { id: id.to_string() })
            .await?
            .into_inner();
        let build = BuildLine::try_from(&required(answer.build, "build")?)?;
        match (global.json, answer.changed) {
            (true, _) => output::print_json(&build),
            (false, true) => {
                output::print(|out| writeln!(out, "Cancelled what was left of build {}", build.id))
            }
            (false, false) => output::print(|out| {
                writeln!(out, "Build {} had ended already: {}", build.id, build.state)
            }),
        }?;
        Ok(Exit::Done)
    }
}
