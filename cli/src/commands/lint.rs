use std::io::{self, Write};

use bundlefarm_model::{Finding, LintCode, LintLevel};
use serde_json::json;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output::{self, counted};
use crate::project::{Project, ProjectArgs};

/// How many warnings of a code, and how many lines of evidence, are shown unless all are asked for.
const FEW: usize = 10;

/// Find faults in a project and its plan, and exit with 1 on an error. Needs no database
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// Report only this code, in full. May be repeated
    #[arg(long)]
    code: Vec<LintCode>,
    /// Show every finding, notes included
    #[arg(long)]
    all: bool,
    /// Exit with 1 on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let planned = Project::open(&self.project)?.plan_for_lint()?;
        planned.remark();
        let mut findings = planned.lint()?;
        findings.retain(|finding| self.code.is_empty() || self.code.contains(&finding.code));
        let [errors, warnings, notes] = [LintLevel::Error, LintLevel::Warn, LintLevel::Note]
            .map(|level| findings.iter().filter(|finding| finding.level == level).count());
        if global.json {
            output::print_json(
                &json!({"findings": findings, "errors": errors, "warnings": warnings, "notes": notes}),
            )?;
        } else {
            output::print(|out| {
                findings
                    .chunk_by(|a, b| (a.level, a.code) == (b.level, b.code))
                    .try_for_each(|alike| self.write(out, alike))?;
                let counts = [
                    counted(errors, "error"),
                    counted(warnings, "warning"),
                    counted(notes, "note"),
                ];
                writeln!(out, "{}", counts.join(", "))
            })?;
        }
        Ok(if errors > 0 || (self.deny_warnings && warnings > 0) {
            Exit::Failed
        } else {
            Exit::Done
        })
    }

    /// `alike` are the findings of one code and level.
    fn write(&self, out: &mut dyn Write, alike: &[Finding]) -> io::Result<()> {
        let Finding { level, code, .. } = alike[0];
        let few = if self.all || !self.code.is_empty() { usize::MAX } else { FEW };
        if level == LintLevel::Note && few == FEW {
            return writeln!(
                out,
                "note[{code}] {}; --code {code} lists them",
                counted(alike.len(), "finding")
            );
        }
        let shown = if level == LintLevel::Error { alike } else { &alike[..alike.len().min(few)] };
        for same_fix in shown.chunk_by(|a, b| a.fix == b.fix) {
            for Finding { path, message, details, .. } in same_fix {
                writeln!(out, "{level}[{code}] {path} {message}")?;
                details.iter().take(few).try_for_each(|detail| writeln!(out, "    {detail}"))?;
                if details.len() > few {
                    writeln!(out, "    ...")?;
                }
            }
            writeln!(out, "  fix: {}", same_fix[0].fix)?;
        }
        output::write_more(
            out,
            alike.len() - shown.len(),
            format_args!("--code {code} lists them"),
        )?;
        writeln!(out)
    }
}
