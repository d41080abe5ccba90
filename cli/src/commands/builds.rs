use bundlefarm_model::{Platform, ProjectName};
use bundlefarm_proto::v1;
use serde_json::json;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;
use crate::reports::build::BuildLine;

/// List builds, newest first
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this project's
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Only this platform's
    #[arg(long)]
    platform: Option<Platform>,
    /// Only this branch's
    #[arg(long)]
    branch: Option<String>,
    /// How many
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: u32,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let project = self.project.map(|name| name.to_string()).unwrap_or_default();
        let is_filtered = !project.is_empty() || self.platform.is_some() || self.branch.is_some();
        let (platform, branch) = (self.platform.map(|it| it.to_string()), self.branch);
        let request = v1::ListBuildsRequest { project, limit: self.limit, platform, branch };
        let answer = client.rpc().list_builds(request).await?;
        let builds = answer
            .get_ref()
            .builds
            .iter()
            .map(BuildLine::try_from)
            .collect::<Result<Vec<_>, _>>()?;
        if global.json {
            output::print_json(&json!({ "builds": builds }))?;
        } else if builds.is_empty() && is_filtered {
            output::remark("No build matches.");
        } else if builds.is_empty() {
            output::remark("No builds yet. `bundlefarm build PROJECT` makes one.");
        } else {
            let header = [
                "id", "project", "platform", "state", "created", "seconds", "built", "cached",
                "size", "priority", "branch", "revision",
            ];
            let rows: Vec<_> = builds.into_iter().map(row).collect();
            output::print(|out| output::write_table(out, &header, &rows))?;
        }
        Ok(Exit::Done)
    }
}

fn row(build: BuildLine) -> Vec<String> {
    let BuildLine { id, project, platform, state, created_at, seconds, built, cached, .. } = build;
    vec![
        id,
        project,
        platform,
        state.to_string(),
        created_at,
        format!("{seconds:.1}"),
        built.to_string(),
        cached.to_string(),
        build.size.map(output::bytes).unwrap_or_default(),
        build.priority.to_string(),
        build.branch.unwrap_or_default(),
        build.revision.unwrap_or_default(),
    ]
}
