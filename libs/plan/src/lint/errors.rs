//! The findings that keep a plan from being built or released.

use std::fmt;

use bundlefarm_model::{Finding, Graph, Hint, LintCode, LintLevel, Plan, Rules};

use super::run;
use crate::PlanError;
use crate::linter::{Found, Linter, default_level};
use crate::placement::index::PlanIndex;

#[derive(Debug, Clone, Default)]
pub struct LintErrors {
    /// These make a bundle's content wrong, so nothing is built.
    pub fatal: Vec<Finding>,
    /// A build with these is not released.
    pub others: Vec<Finding>,
}

/// `chosen` says of each bundle whether it is to be built. Only lints that can be errors are run.
pub fn lint_errors(
    graph: &Graph,
    rules: &Rules,
    plan: &Plan,
    chosen: &[bool],
) -> Result<LintErrors, PlanError> {
    let layout = PlanIndex::new(graph, plan);
    let mut linter = Linter::new(rules, &layout, chosen, LintLevel::Error);
    let mut errors = LintErrors::default();
    for Found { finding, ships, .. } in run(&mut linter)? {
        let code = finding.code;
        let is_raised = default_level(code, plan.source) != LintLevel::Error
            && rules.config.lint.level.get(&code) == Some(&LintLevel::Error);
        if code.spoils_content() && ships.unwrap_or_else(|| linter.ships_path(&finding.path)) {
            errors.fatal.push(finding);
        } else if code.spoils_content() && is_raised
            || !code.spoils_content() && plan.find(&finding.path).is_none_or(|it| chosen[it.get()])
        {
            errors.others.push(finding);
        }
    }
    // A secret is the most urgent to hear of.
    errors.fatal.sort_by_key(|it| (it.code != LintCode::SigningKey, it.code != LintCode::Secret));
    Ok(errors)
}

impl LintErrors {
    fn first(&self) -> Option<&Finding> {
        self.fatal.first().or(self.others.first())
    }
}

/// The first error.
impl fmt::Display for LintErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Finding { path, message, details, .. }) = self.first() else { return Ok(()) };
        match &details[..] {
            [] => write!(f, "{path} {message}"),
            [only] => write!(f, "{path} {message} ({only})"),
            [first, ..] => write!(f, "{path} {message} ({first}, ...)"),
        }
    }
}

impl Hint for LintErrors {
    fn hint(&self) -> Option<String> {
        let Finding { code, fix, .. } = self.first()?;
        let rest = match self.fatal.len() + self.others.len() {
            1 => String::new(),
            count => format!("; `bundlefarm lint` lists all {count} errors"),
        };
        Some(format!(
            "{fix}; to accept it, add a [[lint.ignore]] with its path and codes = [\"{code}\"]{rest}"
        ))
    }
}
