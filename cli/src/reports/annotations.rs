//! Lint findings as code hosts show them: SARIF, GitLab's Code Quality and GitHub's annotations.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use bundlefarm_model::{Config, Digest, LintLevel};
use serde_json::{Value, json};

use crate::reports::lints::{Judged, LintReport};

/// Each finding with its file, from the working folder. One about a bundle has the configuration.
pub struct Placed<'a> {
    findings: Vec<(&'a Judged, String)>,
    config: String,
}

fn word(level: LintLevel, [error, warning, note]: [&str; 3]) -> &str {
    match level {
        LintLevel::Error => error,
        LintLevel::Warn => warning,
        LintLevel::Note | LintLevel::Allow => note,
    }
}

impl<'a> Placed<'a> {
    pub fn new(lints: Option<&'a LintReport>, project: &Path) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let inside = project.strip_prefix(here).ok().or(project.is_relative().then_some(project));
        let folders =
            inside.iter().flat_map(|path| path.components()).filter(|it| *it != Component::CurDir);
        let prefix = String::from_iter(folders.map(|it| format!("{}/", it.as_os_str().display())));
        let config = format!("{prefix}{}", Config::FILE_NAME);
        let place = |it: &'a Judged| match project.join(&it.finding.path).is_file() {
            true => (it, format!("{prefix}{}", it.finding.path)),
            false => (it, config.clone()),
        };
        Self {
            findings: lints.into_iter().flat_map(|it| &it.findings).map(place).collect(),
            config,
        }
    }

    pub fn sarif(&self, failure: Option<&str>) -> Value {
        let result = |(it, file): &(&Judged, String)| {
            let parts = file.split('/').map(|part| {
                String::from_iter(url::form_urlencoded::byte_serialize(part.as_bytes()))
            });
            let uri = Vec::from_iter(parts).join("/").replace('+', "%20");
            json!({
                "ruleId": it.finding.code,
                "level": word(it.finding.level, ["error", "warning", "note"]),
                "baselineState": if it.new { "new" } else { "unchanged" },
                "message": {"text": it.in_full()},
                "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}}],
            })
        };
        let codes = BTreeSet::from_iter(self.findings.iter().map(|(it, _)| it.finding.code));
        let rules = Vec::from_iter(codes.iter().map(|code| json!({"id": code})));
        let notices = Vec::from_iter(
            failure.map(|text| json!({"level": "error", "message": {"text": text}})),
        );
        json!({
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "Bundlefarm", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": failure.is_none(), "toolExecutionNotifications": notices}],
                "results": Vec::from_iter(self.findings.iter().map(result)),
            }],
        })
    }

    /// GitLab tells the new from the old by their fingerprints.
    pub fn code_quality(&self, failure: Option<&str>) -> Value {
        let issue = |check: &str, severity: &str, subject: &str, text: &str, file: &str| {
            json!({
                "check_name": check,
                "severity": severity,
                "description": text,
                "fingerprint": Digest::of(format!("{check} {subject}").as_bytes()),
                "location": {"path": file, "lines": {"begin": 1}},
            })
        };
        let findings = self.findings.iter().map(|(it, file)| {
            let severity = word(it.finding.level, ["critical", "minor", "info"]);
            issue(it.finding.code.as_str(), severity, &it.finding.path, &it.in_full(), file)
        });
        failure
            .map(|text| issue("build", "blocker", "", text, &self.config))
            .into_iter()
            .chain(findings)
            .collect()
    }

    /// A workflow command for each new error and warning.
    pub fn for_github(&self) -> impl Iterator<Item = String> {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let news =
            self.findings.iter().filter(|(it, _)| it.new && it.finding.level != LintLevel::Note);
        news.map(move |(it, file)| {
            let (level, file) = (
                word(it.finding.level, ["error", "warning", "notice"]),
                data(file).replace(':', "%3A").replace(',', "%2C"),
            );
            format!("::{level} file={file},title={}::{}", it.finding.code, data(&it.in_full()))
        })
    }
}
