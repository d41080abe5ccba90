use bundlefarm_proto::v1;
use serde_json::json;

use super::Global;
use crate::build_name::{BuildScope, Newest};
use crate::failure::{Exit, Result};
use crate::output;

/// Keep a build from collection, or list the builds that are kept so
#[derive(Debug, clap::Args)]
#[command(mut_arg("of_project", |it| it.help("The project. Without a build, list only its pins")))]
pub struct Args {
    /// The build: an id, a branch, a revision, channel:NAME or a version [default: list the pins]
    id: Option<String>,
    /// Why it is kept
    #[arg(long, value_name = "TEXT", requires = "id")]
    reason: Option<String>,
    /// Let it be collected again
    #[arg(long, requires = "id")]
    remove: bool,
    #[command(flatten)]
    scope: BuildScope,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let mut admin = client.connection().admin();
        if let Some(name) = &self.id {
            let id = self.scope.find(&client, name, Newest::Succeeded).await?;
            let (reason, pinned) = (self.reason.unwrap_or_default(), !self.remove);
            admin.set_pin(v1::SetPinRequest { build_id: id.to_string(), pinned, reason }).await?;
            if global.json {
                output::print_json(&json!({ "id": id, "pinned": pinned }))?;
            } else {
                let state = if pinned { "pinned" } else { "not pinned" };
                output::print(|out| writeln!(out, "Build {id} is {state}"))?;
            }
            return Ok(Exit::Done);
        }
        let project = self.scope.of_project.map(|name| name.to_string()).unwrap_or_default();
        let pins =
            admin.list_pins(v1::ListPinsRequest { project }).await?.into_inner().pins.into_iter();
        if global.json {
            let pins = pins.map(|v1::Pin { build_id, project, reason, pinned_by, pinned_at }| {
                json!({ "id": build_id, "project": project, "reason": reason, "pinned_by": pinned_by, "pinned_at": pinned_at })
            });
            output::print_json(&json!({ "pins": Vec::from_iter(pins) }))?;
        } else {
            let row = |pin: v1::Pin| {
                vec![pin.build_id, pin.project, pin.pinned_by, pin.pinned_at, pin.reason]
            };
            let rows: Vec<_> = pins.map(row).collect();
            output::print(|out| {
                output::write_table(out, &["id", "project", "by", "since", "reason"], &rows)
            })?;
        }
        Ok(Exit::Done)
    }
}
