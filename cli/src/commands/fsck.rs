use bundlefarm_model::ProjectName;
use bundlefarm_proto::v1;
use serde_json::json;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;

/// JSON has them all.
const NAMES_SHOWN: usize = 5;

/// Check the store against the database, rebuild the bundles that are missing or damaged, and
/// take back those that have turned up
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
            let Some(fault) = fault else { continue };
            mended &= matches!(fault.outcome.as_str(), "rebuilt" | "recovered" | "forgotten");
            if !global.json {
                output::print(|out| writeln!(out, "{project}: {}", describe(&fault)))?;
            }
            let v1::Fault { object, problem, outcome, holds, names, builds } = fault;
            faults.push(json!({
                "project": project,
                "object": object,
                "problem": problem,
                "outcome": outcome,
                "holds": holds,
                "names": names,
                "builds": builds,
            }));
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

fn describe(v1::Fault { object, problem, outcome, holds, names, builds }: &v1::Fault) -> String {
    let is_pack = holds == "sources";
    let what = match (is_pack, names.is_empty()) {
        (true, true) => "a pack of sources".to_owned(),
        (true, false) => format!("the pack of sources with {}", some_of(names)),
        (false, true) => format!("{object}, which no kept build has,"),
        (false, false) => format!("bundle {}", some_of(names)),
    };
    let whose = match builds.len() {
        0 => String::new(),
        1 => format!(" of build {}", builds[0]),
        _ => format!(" of builds {}", some_of(builds)),
    };
    let state =
        if problem == "found" { "was lost, and is whole again" } else { &format!("is {problem}") };
    let outcome = match outcome.as_str() {
        "recovered" if problem == "found" => "; taken back",
        "recovered" => "; another copy takes its place",
        "rebuilt" => "; rebuilt with the same bytes",
        "queued" => "; its rebuild waits for a worker",
        "forgotten" if is_pack => "; the next build that needs those sources uploads them again",
        "lost" => "; it is lost, since it cannot be rebuilt with the same bytes",
        _ => "",
    };
    format!("{what}{whose} {state}{outcome}")
}

fn some_of(items: &[String]) -> String {
    let shown = items[..items.len().min(NAMES_SHOWN)].join(", ");
    if items.len() > NAMES_SHOWN { shown + " and more" } else { shown }
}
