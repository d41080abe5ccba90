use bundlefarm_model::ProjectName;
use bundlefarm_proto::v1;
use serde_json::{Value, json};

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;

/// Show who published, collected or changed a token, newest first
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this project's records
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// How many
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    limit: u32,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let project = self.project.map(|name| name.to_string()).unwrap_or_default();
        let request = v1::ListAuditRecordsRequest { project, limit: self.limit };
        let answer = client.connection().admin().list_audit_records(request).await?;
        let records = answer.into_inner().records.into_iter();
        if global.json {
            let records = records.map(|v1::AuditRecord { at, actor, action, project, detail }| {
                let detail: Value = serde_json::from_str(&detail)?;
                Ok(json!({ "at": at, "actor": actor, "action": action, "project": project, "detail": detail }))
            });
            output::print_json(&json!({ "records": records.collect::<Result<Vec<_>>>()? }))?;
        } else {
            let row = |v1::AuditRecord { at, actor, action, project, detail }| {
                vec![at, actor, action, project.unwrap_or_default(), detail]
            };
            let rows: Vec<_> = records.map(row).collect();
            let header = ["time", "actor", "action", "project", "detail"];
            output::print(|out| output::write_table(out, &header, &rows))?;
        }
        Ok(Exit::Done)
    }
}
