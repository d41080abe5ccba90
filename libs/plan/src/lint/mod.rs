//! Finds what is wrong with a project or its plan.
//!
//! A lint is a function that calls [`Linter::report`]. Levels, ignores and order are applied here.

mod app;
mod bundles;
mod content;
mod files;
mod sizes;
mod unreal;

use std::fmt::Display;

use bundlefarm_model::{Finding, Graph, LintCode, LintLevel, Plan, RuleSource, Rules};

pub(crate) use self::unreal::cook_fault;
use crate::PlanError;
use crate::layout::Layout;
use crate::matcher::Matcher;

/// How many lines of evidence a finding keeps.
const MAX_DETAILS: usize = 50;

/// Gravest first, then by code and path.
pub fn lint(graph: &Graph, rules: &Rules, plan: &Plan) -> Result<Vec<Finding>, PlanError> {
    let layout = Layout::new(graph, plan);
    let mut linter = Linter { graph, rules, plan, layout: &layout, findings: Vec::new() };
    files::check(&mut linter);
    bundles::check(&mut linter);
    app::check(&mut linter);
    if rules.settings.unreal.is_some() {
        unreal::check(&mut linter);
    }
    sizes::check(&mut linter)?;
    content::check(&mut linter)?;

    let ignores = &rules.config.lint.ignore;
    let patterns =
        ignores.iter().flat_map(|ignore| ignore.paths.iter().map(|glob| (glob, &ignore.codes)));
    let (globs, codes): (Vec<_>, Vec<_>) = patterns.unzip();
    let ignored = Matcher::new(globs)?;
    let mut findings = linter.findings;
    findings.retain(|finding| {
        let covers =
            |pattern: usize| codes[pattern].is_empty() || codes[pattern].contains(&finding.code);
        finding.level != LintLevel::Allow && !ignored.matches(&finding.path).into_iter().any(covers)
    });
    findings.sort();
    Ok(findings)
}

pub(crate) fn level(code: LintCode, rules: &Rules, plan: &Plan) -> LintLevel {
    let chosen = rules.config.lint.level.get(&code).copied();
    chosen.unwrap_or_else(|| default_level(code, plan.source))
}

fn default_level(code: LintCode, source: RuleSource) -> LintLevel {
    use LintCode::*;
    match code {
        DuplicateGuid | PathCollision | LateDependency | OverBudget | MissingBone | NeedsNewApp => {
            LintLevel::Error
        }
        RedirectorLoop | MissingParent | NeverCookReference | IncompleteCook => LintLevel::Error,
        MixedLineEndings | LeftoverRedirector | MissingCook | StaleCook => LintLevel::Warn,
        // Nobody chose the default layout, so its weak points are no one's mistake.
        ResourcesInBundle | TinyBundles | PartedShader if source == RuleSource::Default => {
            LintLevel::Note
        }
        MissingReference | MissingMeta | OrphanMeta | BundleCycle | DuplicateBytes
        | ResourcesInBundle | TinyBundles | PartedShader => LintLevel::Warn,
        IdenticalFiles | UnreachableAsset | NonPowerOfTwo => LintLevel::Note,
    }
}

struct Linter<'a> {
    graph: &'a Graph,
    rules: &'a Rules,
    plan: &'a Plan,
    layout: &'a Layout<'a>,
    findings: Vec<Finding>,
}

impl Linter<'_> {
    fn report(&mut self, code: LintCode, path: impl Display, message: impl Display, fix: &str) {
        self.report_with(code, path, message, fix, [""; 0]);
    }

    fn report_with(
        &mut self,
        code: LintCode,
        path: impl Display,
        message: impl Display,
        fix: &str,
        evidence: impl IntoIterator<Item = impl Display>,
    ) {
        let mut evidence = evidence.into_iter();
        let mut details: Vec<_> =
            evidence.by_ref().take(MAX_DETAILS).map(|line| line.to_string()).collect();
        match evidence.count() {
            0 => {}
            rest => details.push(format!("and {rest} more")),
        }
        self.findings.push(Finding {
            level: level(code, self.rules, self.plan),
            code,
            path: path.to_string(),
            message: message.to_string(),
            fix: fix.to_owned(),
            details,
        });
    }
}
