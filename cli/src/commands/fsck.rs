use bundlefarm_model::ProjectName;
use bundlefarm_proto::v1;
use serde_json::json;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;

/// Check the store against the database, and rebuild the bundles that are missing or damaged
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this project's
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Check only that objects are there and not cut short, without reading them
    #[arg(long)]
    quick: bool,
    /// Say what is wrong, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let project = self.project.map(|name| name.to_string()).unwrap_or_default();
        let request = v1::CheckStoreRequest { project, quick: self.quick, dry_run: self.dry_run };
        let mut answers = client.connection().admin().check_store(request).await?.into_inner();
        let (mut objects, mut bytes, mut faults, mut mended) = (0, 0, Vec::new(), true);
        while let Some(v1::CheckStoreResponse { project, checked, fault }) =
            answers.message().await?
        {
            objects += checked.unwrap_or_default().objects;
            bytes += checked.unwrap_or_default().bytes;
            let Some(v1::Fault { object, problem, outcome }) = fault else { continue };
            mended &= matches!(outcome.as_str(), "rebuilt" | "forgotten");
            if !global.json {
                output::print(|out| {
                    writeln!(out, "{project}: {object} is {problem}{}", explain(&outcome))
                })?;
            }
            faults.push(json!({ "project": project, "object": object, "problem": problem, "outcome": outcome }));
        }
        if global.json {
            output::print_json(&json!({ "objects": objects, "bytes": bytes, "faults": faults }))?;
        } else {
            let (objects, faults) = (
                output::counted(objects as usize, "object"),
                output::counted(faults.len(), "fault"),
            );
            output::print(|out| {
                writeln!(out, "Checked {objects} ({}): {faults}", output::bytes(bytes))
            })?;
        }
        Ok(if mended { Exit::Done } else { Exit::Failed })
    }
}

fn explain(outcome: &str) -> &'static str {
    match outcome {
        "rebuilt" => "; rebuilt with the same bytes",
        "queued" => "; its rebuild waits for a worker",
        "forgotten" => "; the next build that needs those sources uploads them again",
        "lost" => "; it could not be rebuilt with the same bytes",
        _ => "",
    }
}
