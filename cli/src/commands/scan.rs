use serde_json::json;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;
use crate::project::{Project, ProjectArgs};

/// Read a project's assets and references. Needs no database
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// List the direct references as tab-separated from, to and kind
    #[arg(long)]
    edges: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (scan, _) = Project::open(&self.project)?.scan()?;
        for warning in &scan.warnings {
            output::remark(format_args!("warning: {warning}"));
        }
        let mut counts = serde_json::to_value(&scan.stats)?;
        counts["engine"] = json!(scan.engine);
        match (self.edges, global.json) {
            (true, true) => {
                let edges = scan
                    .stated_edges()
                    .map(|(from, to, kind)| json!({"from": from, "to": to, "kind": kind}));
                output::print_json(&json!({"edges": edges.collect::<Vec<_>>()}))
            }
            (true, false) => output::print(|out| {
                scan.stated_edges()
                    .try_for_each(|(from, to, kind)| writeln!(out, "{from}\t{to}\t{kind}"))
            }),
            (false, true) => output::print_json(&counts),
            (false, false) => output::print(|out| {
                writeln!(out, "Engine: {}", scan.engine)?;
                for (name, count) in counts.as_object().into_iter().flatten() {
                    if let Some(count) =
                        count.as_u64().filter(|&count| count > 0 || name == "assets")
                    {
                        let label = name.replace("spared", "known from the last scan");
                        writeln!(out, "{count:>10}  {}", label.replace('_', " "))?;
                    }
                }
                Ok(())
            }),
        }?;
        Ok(Exit::Done)
    }
}
