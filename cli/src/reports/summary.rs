//! A build in Markdown, short enough for a comment on a pull request.

use bundlefarm_model::Finding;

use crate::output::{bytes, counted};
use crate::reports::build::BuildReport;
use crate::reports::lints::LintReport;
use crate::reports::markup::{code_block, markdown, markdown_table};
use crate::reports::patch::{Change, Patch};

const PROBLEMS_SHOWN: usize = 10;
const ROWS_SHOWN: usize = 20;

pub fn render(report: &BuildReport, gate_error: Option<&str>) -> String {
    let (build, unstable) = (&report.build, report.instabilities());
    let mut outcome = build.state.to_string();
    if !unstable.is_empty() {
        outcome += ", but unstable";
    }
    if report.patch.as_ref().is_some_and(|patch| patch.too_large) {
        outcome += "; the patch is too large";
    }
    if report.lint.as_ref().is_some_and(|lint| lint.failed) {
        outcome += "; the lint failed";
    }
    let mut blocks = vec![
        format!("## {}: {outcome}", markdown(&report.title())),
        format!("{}. {}.", report.totals(), report.verdicts()),
    ];
    // The cause, and then each hint.
    let mut error = gate_error.into_iter().flat_map(str::lines).map(markdown);
    blocks.extend(error.next().map(|cause| format!("**The patch was not measured:** {cause}")));
    blocks.extend(error);
    let failed = report.steps().filter_map(|it| Some((it.name.as_str(), it.error.clone()?)));
    add_problems(&mut blocks, "Failed", failed.collect());
    add_problems(&mut blocks, "Unstable", unstable);
    report.lint.iter().for_each(|lints| add_lints(&mut blocks, lints));
    report.patch.iter().for_each(|patch| add_patch(&mut blocks, patch));
    blocks.extend(report.notes.iter().map(|note| format!("Note: {}", markdown(note))));
    if let Some(url) = &report.url {
        let compare = |patch: &Patch| {
            format!(" · [All changes](<{url}/compare?baseline={}>)", patch.baseline)
        };
        blocks.push(format!(
            "[This build on the dashboard](<{url}>){}",
            report.patch.as_ref().map(compare).unwrap_or_default()
        ));
    }
    blocks.join("\n\n") + "\n"
}

/// For a command that has no build to report.
pub fn render_failure(cause: &str, lints: Option<&LintReport>) -> String {
    let mut blocks = vec!["## Bundlefarm: failed".to_owned(), code_block(cause)];
    lints.iter().filter(|lints| lints.failed).for_each(|lints| add_lints(&mut blocks, lints));
    blocks.join("\n\n") + "\n"
}

fn add_lints(blocks: &mut Vec<String>, lints: &LintReport) {
    blocks.extend(["### Lint".to_owned(), format!("{}.", lints.headline())]);
    let rows = Vec::from_iter(lints.news().map(|it| {
        let Finding { level, code, path, message, fix, .. } = &it.finding;
        vec![level.to_string(), code.to_string(), format!("{path} {message}"), fix.clone()]
    }));
    add_table(blocks, &["level", "lint", "finding", "fix"], &rows);
}

fn add_patch(blocks: &mut Vec<String>, patch: &Patch) {
    let figures = Vec::from_iter(patch.figures().iter().map(|figure| format!("- {figure}")));
    blocks.extend([
        "### Patch".to_owned(),
        format!("{}.", markdown(&patch.headline())),
        figures.join("\n"),
    ]);
    let row = |it: &Change| {
        let size = |size: Option<u64>| size.map(bytes).unwrap_or_default();
        let bundle = &it.bundle;
        let sizes = [
            size(bundle.old_size),
            size(bundle.new_size),
            it.growth().to_string(),
            size(it.delta_size),
        ];
        [
            std::slice::from_ref(&bundle.name),
            &sizes[..],
            &[bytes(bundle.wasted_bytes), it.reason(2)],
        ]
        .concat()
    };
    let header = ["bundle", "before", "after", "growth", "delta", "wasted", "why"];
    // Many new bundles must not push every changed one out of sight.
    for alike in patch.changes.chunk_by(|a, b| a.bundle.change == b.bundle.change) {
        blocks.push(format!("#### {}: {}", alike[0].bundle.change, counted(alike.len(), "bundle")));
        add_table(blocks, &header, &Vec::from_iter(alike.iter().map(row)));
    }
}

fn add_table(blocks: &mut Vec<String>, header: &[&str], rows: &[Vec<String>]) {
    blocks.extend(
        (!rows.is_empty()).then(|| markdown_table(header, &rows[..rows.len().min(ROWS_SHOWN)])),
    );
    blocks.extend(more(rows.len(), ROWS_SHOWN));
}

fn add_problems(blocks: &mut Vec<String>, title: &str, problems: Vec<(&str, String)>) {
    blocks.extend((!problems.is_empty()).then(|| format!("### {title}")));
    for (name, why) in problems.iter().take(PROBLEMS_SHOWN) {
        blocks.extend([format!("#### {}", markdown(name)), code_block(why)]);
    }
    blocks.extend(more(problems.len(), PROBLEMS_SHOWN));
}

fn more(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("And {} more.", count - shown))
}
