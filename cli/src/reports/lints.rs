//! A check's lint findings, and which of them its baseline does not have.

use bundlefarm_model::{Finding, LintLevel};
use bundlefarm_plan::KnownFindings;
use serde::Serialize;

use crate::output::counted;

#[derive(Serialize)]
pub struct LintReport {
    pub failed: bool,
    /// Gravest first.
    pub findings: Vec<Judged>,
}

#[derive(Serialize)]
pub struct Judged {
    #[serde(flatten)]
    pub finding: Finding,
    pub new: bool,
    pub fails: bool,
}

impl LintReport {
    pub fn new(findings: Vec<Finding>, known: &KnownFindings, deny_warnings: bool) -> Self {
        let mildest = if deny_warnings { LintLevel::Warn } else { LintLevel::Error };
        let judged = |finding: Finding| {
            let new = !known.has(&finding);
            Judged { new, fails: new && finding.level <= mildest, finding }
        };
        let findings = Vec::from_iter(findings.into_iter().map(judged));
        Self { failed: findings.iter().any(|it| it.fails), findings }
    }

    /// Errors and warnings, without notes.
    pub fn news(&self) -> impl Iterator<Item = &Judged> {
        self.findings.iter().filter(|it| it.new && it.finding.level != LintLevel::Note)
    }

    pub fn headline(&self) -> String {
        let new = |level| self.news().filter(|it| it.finding.level == level).count();
        let old = self
            .findings
            .iter()
            .filter(|it| !it.new && it.finding.level != LintLevel::Note)
            .count();
        let (errors, warnings) = (
            counted(new(LintLevel::Error), "new error"),
            counted(new(LintLevel::Warn), "new warning"),
        );
        let known =
            if old > 0 { format!("; {old} more that the baseline has too") } else { String::new() };
        format!("{errors}, {warnings}{known}")
    }
}

impl Judged {
    pub fn line(&self) -> String {
        let Finding { level, code, path, message, .. } = &self.finding;
        format!("{level}[{code}] {path} {message}")
    }

    /// With its evidence and its fix, a line each.
    pub fn in_full(&self) -> String {
        let Finding { path, message, details, fix, .. } = &self.finding;
        [&[format!("{path} {message}")], &details[..], &[format!("fix: {fix}")]].concat().join("\n")
    }
}
