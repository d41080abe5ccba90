use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::{BuildId, ChunkId, ProjectName};
use bundlefarm_plan::{
    AuditColumn, AuditRow, AuditSubject, HardReference, audit, keep_chunk, sort_audit,
    write_audit_csv,
};

use super::Global;
use crate::build_name::{self, BuildScope, Newest};
use crate::failure::{Exit, Failure, Result};
use crate::output::{self, bytes};
use crate::project::{Project, ProjectArgs};

/// List assets, bundles or chunks with their sizes, users and duplicate bytes. A project needs no database
#[derive(Debug, clap::Args)]
#[command(mut_arg("project", |project| project.help("The project's folder, or a build: an id, or branch:, revision:, channel: or version: and a name")))]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// The project, if a build's name fits several
    #[arg(long = "project", value_name = "NAME")]
    of_project: Option<ProjectName>,
    /// What to list: assets, bundles or chunks
    #[arg(long, value_name = "WHAT", default_value_t = AuditSubject::Assets)]
    by: AuditSubject,
    /// name, type, size, inclusive, users, duplicate, or for Unreal cooked or usage; numbers come largest first
    #[arg(long, value_name = "COLUMN", default_value_t = AuditColumn::Size)]
    sort: AuditColumn,
    /// Only what is in this chunk
    #[arg(long, value_name = "ID")]
    chunk: Option<u32>,
    /// Only the first rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print CSV, with sizes in bytes
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let mut rows = self.rows(global).await?;
        self.chunk.map(|chunk| keep_chunk(&mut rows, ChunkId(chunk))).transpose()?;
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
            let pulls: BTreeSet<_> = rows.iter().filter_map(why_installed).collect();
            let cells: Vec<_> = rows.into_iter().map(|row| self.cells(row)).collect();
            output::print(|out| {
                output::write_table(out, &header, &cells)?;
                pulls.iter().try_for_each(|line| writeln!(out, "{line}"))
            })?;
        }
        Ok(Exit::Done)
    }

    /// A path that exists wins over a build's name.
    async fn rows(&self, global: &Global) -> Result<Vec<AuditRow>> {
        let ProjectArgs { project, config, target, cooked, chunk_lists } = &self.project;
        let is_of_a_folder = [config, cooked, chunk_lists].iter().any(|it| it.is_some());
        let Some(name) = build_name::in_place_of(project) else {
            let planned = Project::open(&self.project)?.plan()?;
            planned.remark();
            return Ok(audit(&planned.scan.graph, &planned.plan, self.by));
        };
        let of_platform = (*target != Default::default()).then(|| target.platform.clone());
        if is_of_a_folder || of_platform.is_some() && name.parse::<BuildId>().is_ok() {
            return Err(Failure::bad_input(
                "--config, --platform, --cooked and --chunk-lists are for a project's folder, not for a build",
            ));
        }
        let (client, scope) = (
            global.farm.connect().await?,
            BuildScope { of_project: self.of_project.clone(), of_platform },
        );
        client.audit(scope.find(&client, name, Newest::Succeeded).await?, self.by).await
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

fn why_installed(row: &AuditRow) -> Option<String> {
    let (HardReference { from, to }, chunk) = row.pulled_in_by.as_ref().zip(row.chunks.first())?;
    Some(format!("Chunk {chunk} comes with the install, since {from} has a hard reference to {to}"))
}
