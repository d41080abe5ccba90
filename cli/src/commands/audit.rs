use std::collections::BTreeMap;

use bundlefarm_plan::{AuditColumn, AuditRow, AuditSubject, audit, sort_audit, write_audit_csv};

use super::Global;
use crate::failure::{Exit, Result};
use crate::output::{self, bytes};
use crate::project::{Project, ProjectArgs};

/// List assets, bundles or chunks with their sizes, users and duplicate bytes. Needs no database
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// What to list: assets, bundles or chunks
    #[arg(long, value_name = "WHAT", default_value_t = AuditSubject::Assets)]
    by: AuditSubject,
    /// name, type, size, inclusive, users, duplicate, or for Unreal cooked or usage; numbers come largest first
    #[arg(long, value_name = "COLUMN", default_value_t = AuditColumn::Size)]
    sort: AuditColumn,
    /// Only the first rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print CSV, with sizes in bytes
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let planned = Project::open(&self.project)?.plan()?;
        planned.remark();
        let mut rows = audit(&planned.scan.graph, &planned.plan, self.by);
        sort_audit(&mut rows, self.sort);
        rows.truncate(self.limit.unwrap_or(usize::MAX));
        if global.json {
            output::print_json(&BTreeMap::from([(self.by.as_str(), rows)]))?;
        } else if self.csv {
            output::print(|out| write_audit_csv(&rows, out))?;
        } else {
            let (extra, name) = match self.by {
                AuditSubject::Assets => ("bundles", "asset"),
                AuditSubject::Bundles => ("chunk", "bundle"),
                AuditSubject::Chunks => ("bundles", "chunk"),
            };
            let cooked = rows.first().and_then(|row| row.cooked_size).map(|_| "cooked");
            let usage = rows.first().and_then(|row| row.usage).map(|_| "usage");
            let mut header = Vec::from_iter(["size"].into_iter().chain(cooked).chain(usage));
            header.extend(["inclusive", "users", "duplicate", "type", "delivery", extra, name]);
            let cells: Vec<_> = rows.into_iter().map(|row| self.cells(row)).collect();
            output::print(|out| output::write_table(out, &header, &cells))?;
        }
        Ok(Exit::Done)
    }

    fn cells(&self, row: AuditRow) -> Vec<String> {
        let extra = match (self.by, row.chunks.first()) {
            (AuditSubject::Bundles, Some(chunk)) => chunk.to_string(),
            _ => row.bundles.len().to_string(),
        };
        let mut cells = vec![bytes(row.size)];
        cells.extend(row.cooked_size.map(bytes));
        cells.extend(row.usage.map(|usage| usage.to_string()));
        cells.extend([
            bytes(row.inclusive_size),
            row.users.to_string(),
            bytes(row.duplicate_bytes),
            row.asset_type.to_string(),
            row.delivery.map_or("-", |delivery| delivery.as_str()).to_owned(),
            extra,
            row.name,
        ]);
        cells
    }
}
