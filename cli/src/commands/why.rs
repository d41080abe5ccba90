use std::io::{self, Write};

use bundlefarm_plan::{Chain, ManagedBy, Placement, Why, find_asset, in_words, why};

use super::Global;
use crate::failure::{Exit, Result};
use crate::output::{self, bytes};
use crate::project::{Project, ProjectArgs};

/// How many users of a shared asset are shown unless all are asked for.
const FEW_CHAINS: usize = 5;

/// Show the rule and the references that put an asset in each of its bundles. Needs no database
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// The asset's path, the end of its path with or without the extension, its guid or its Unreal package name
    asset: String,
    /// Show the chain from every bundle that shares the asset
    #[arg(long)]
    all: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let project = Project::open(&self.project)?;
        let planned = project.plan()?;
        let graph = &planned.scan.graph;
        // A shell completes the path from the working folder, not from the project.
        let on_disk = std::fs::canonicalize(&self.asset).ok();
        let in_project =
            on_disk.as_deref().and_then(|path| path.strip_prefix(&project.root).ok()?.to_str());
        let asset = find_asset(graph, &self.asset)
            .or_else(|error| find_asset(graph, in_project.ok_or(error)?))?;
        planned.warn();
        let most_chains = if self.all || global.json { usize::MAX } else { FEW_CHAINS };
        let why = why(graph, &planned.plan, asset, most_chains);
        if global.json {
            output::print_json(&why)
        } else {
            output::print(|out| self.write(out, &why))
        }?;
        Ok(Exit::Done)
    }

    fn write(&self, out: &mut dyn Write, why: &Why) -> io::Result<()> {
        writeln!(out, "{} ({}, {})", why.asset, why.asset_type, bytes(why.size))?;
        if let Some(cause) = &why.left_out {
            writeln!(out, "is in no bundle: {cause}")?;
        }
        for Placement { bundle, chunk, delivery, reason, chains, omitted_chains } in &why.bundles {
            writeln!(out, "\nis in {bundle} (chunk {chunk}, {delivery})\n  {}", in_words(*reason))?;
            for Chain { rule, assets, .. } in chains {
                let Some((first, rest)) = assets.split_first() else { continue };
                writeln!(out, "  {rule} claims {first}")?;
                rest.iter().try_for_each(|asset| writeln!(out, "    -> {asset}"))?;
            }
            output::write_more(out, *omitted_chains, "--all shows them")?;
        }
        self.write_managers(out, &why.managers)
    }

    fn write_managers(&self, out: &mut dyn Write, managers: &[ManagedBy]) -> io::Result<()> {
        if !managers.is_empty() {
            writeln!(out, "\nis managed")?;
        }
        let shown = if self.all { managers.len() } else { FEW_CHAINS };
        for ManagedBy { primary_asset, priority, chunk, explicit, .. } in
            managers.iter().take(shown)
        {
            let how = if *explicit { "explicitly" } else { "by reference" };
            let chunk = chunk.map_or("no chunk".to_owned(), |id| format!("chunk {id}"));
            writeln!(out, "  {how} by {primary_asset} (priority {priority}, {chunk})")?;
        }
        if managers.len() > shown {
            writeln!(out, "  and by {} more; --all shows them", managers.len() - shown)?;
        }
        Ok(())
    }
}
