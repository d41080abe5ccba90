//! Finds what is wrong with a project or its plan.
//!
//! A lint is a function that calls [`Linter::report`]. Ignores and order are applied here. An
//! engine's own lints are in its module.

mod bundles;
mod content;
mod errors;
mod files;
mod groups;
mod known;
mod secrets;
mod sizes;

use bundlefarm_model::{Finding, Graph, LintLevel, Plan, Rules};

pub use self::errors::{LintErrors, lint_errors};
pub use self::known::KnownFindings;
use crate::linter::{Found, Linter};
use crate::placement::index::PlanIndex;
use crate::placement::matcher::Matcher;
use crate::{PlanError, engines};

/// Gravest first, then by code and path.
pub fn lint(graph: &Graph, rules: &Rules, plan: &Plan) -> Result<Vec<Finding>, PlanError> {
    let (layout, all) = (PlanIndex::new(graph, plan), vec![true; plan.bundles.len()]);
    let found = run(&mut Linter::new(rules, &layout, &all, LintLevel::Note))?;
    Ok(found.into_iter().map(|it| it.finding).collect())
}

fn run(linter: &mut Linter<'_>) -> Result<Vec<Found>, PlanError> {
    files::check(linter);
    bundles::check(linter);
    engines::of(linter.rules).lint(linter);
    groups::check(linter)?;
    secrets::check(linter)?;
    sizes::check(linter)?;
    content::check(linter)?;

    let ignores = linter.rules.config.lint.ignore.iter();
    let patterns = ignores.flat_map(|ignore| ignore.paths.iter().map(move |it| (it, ignore)));
    let (globs, ignores): (Vec<_>, Vec<_>) = patterns.unzip();
    let ignored = Matcher::new(globs)?;
    let mut found = std::mem::take(&mut linter.found);
    found.retain(|Found { finding, .. }| {
        let covers = |pattern: usize| ignores[pattern].covers(finding.code);
        finding.level <= linter.least && !ignored.matches(&finding.path).into_iter().any(covers)
    });
    found.sort_by(|a, b| a.finding.cmp(&b.finding));
    // A report shows only the first few of each code.
    found.sort_by_cached_key(|Found { finding, ships, bytes }| {
        let ships = ships.unwrap_or_else(|| linter.ships_path(&finding.path));
        (finding.level, finding.code, !ships, std::cmp::Reverse(*bytes))
    });
    Ok(found)
}
