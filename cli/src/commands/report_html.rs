use std::path::PathBuf;

use bundlefarm_proto::v1;
use serde_json::json;

use super::Global;
use crate::build_name::{self, BuildScope, Newest};
use crate::failure::{Exit, Failure, Result};
use crate::output;

/// Write one self-contained page with a build's summary, stability and size map
#[derive(Debug, clap::Args)]
#[command(mut_arg("of_project", |it| it.help("The project. Without a build, its newest")))]
pub struct Args {
    #[arg(required_unless_present = "of_project", help = build_name::HELP)]
    id: Option<String>,
    #[command(flatten)]
    scope: BuildScope,
    /// Where to write it
    #[arg(long, value_name = "FILE", default_value = "bundlefarm-report.html")]
    out: PathBuf,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let project = self.scope.of_project.as_ref().map(ToString::to_string).unwrap_or_default();
        let build_id = match &self.id {
            Some(name) => self.scope.find(&client, name, Newest::Submitted).await?.to_string(),
            None => {
                let platform = self.scope.of_platform.as_ref().map(ToString::to_string);
                let request = v1::ListBuildsRequest {
                    project: project.clone(),
                    limit: 1,
                    platform,
                    branch: None,
                };
                let newest = client.rpc().list_builds(request).await?.into_inner().builds.pop();
                let none = format!("{project} has no builds");
                newest
                    .ok_or_else(|| {
                        Failure::bad_input(none).hint("`bundlefarm builds` shows the projects")
                    })?
                    .id
            }
        };
        let request = v1::RenderReportRequest { build_id: build_id.clone() };
        let page = client.connection().reports().render_report(request).await?.into_inner().html;
        self.out.parent().map(fs_err::create_dir_all).transpose()?;
        fs_err::write(&self.out, page)?;
        let file = self.out.display().to_string();
        if global.json {
            output::print_json(&json!({ "id": build_id, "file": file }))?;
        } else {
            output::print(|out| writeln!(out, "wrote the report of build {build_id} to {file}"))?;
        }
        Ok(Exit::Done)
    }
}
