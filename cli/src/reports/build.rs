//! A build's outcome, as JSON or a short summary, and the exit code it earns.

use std::io::{self, Write};

use bundlefarm_model::{BuildState, BundleDiff, BundleState, Verdict};
use bundlefarm_proto::v1;
use serde::Serialize;

use crate::client::{CookStep, HashStep, Uploaded};
use crate::failure::{Exit, Result};
use crate::output::{self, counted, write_some};
use crate::reports::lints::LintReport;
use crate::reports::patch::Patch;

const ENTRIES_SHOWN: usize = 3;

#[derive(Serialize)]
pub struct BuildLine {
    pub id: String,
    pub project: String,
    pub platform: String,
    pub revision: Option<String>,
    pub branch: Option<String>,
    pub imported: bool,
    pub priority: i32,
    pub state: BuildState,
    pub created_at: String,
    pub seconds: f64,
    pub partial: bool,
    pub built: u32,
    pub cached: u32,
    pub failed: u32,
    pub to_build: u32,
    pub to_verify: u32,
    /// Of its bundles, once they are built.
    pub size: Option<u64>,
}

impl TryFrom<&v1::Build> for BuildLine {
    type Error = bundlefarm_model::InvalidValue;

    fn try_from(build: &v1::Build) -> Result<Self, Self::Error> {
        Ok(Self {
            id: build.id.clone(),
            project: build.project.clone(),
            platform: build.platform.clone(),
            revision: build.revision.clone(),
            branch: build.branch.clone(),
            imported: build.imported,
            priority: build.priority,
            state: build.state.parse()?,
            created_at: build.created_at.clone(),
            seconds: build.seconds,
            partial: build.partial,
            built: build.built,
            cached: build.cached,
            failed: build.failed,
            to_build: build.to_build,
            to_verify: build.to_verify,
            size: build.size,
        })
    }
}

#[derive(Serialize)]
pub struct BuildReport {
    #[serde(flatten)]
    pub build: BuildLine,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uploaded: Option<Uploaded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash_step: Option<HashStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cook: Option<CookStep>,
    pub notes: Vec<String>,
    pub stalls: Vec<String>,
    pub bundles: Vec<BundleLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalog: Option<BundleLine>,
    /// Made by another run on the same inputs, but not by this build's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_bundles: Vec<String>,
    /// The store has no copy of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost_bundles: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lint: Option<LintReport>,
    /// Of its page on a cluster's dashboard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Serialize)]
pub struct BundleLine {
    pub name: String,
    pub level: u32,
    pub state: BundleState,
    pub cached: bool,
    pub verdict: Verdict,
    pub built_by: Option<String>,
    pub verified_by: Option<String>,
    /// It is unverified, though a rebuild that was not cold gave the same bytes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub warm_match: bool,
    pub size: Option<u64>,
    pub error: Option<String>,
    /// It is not built, and a worker has it in hand.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub building: bool,
    /// Why it was skipped or cancelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

#[derive(Serialize)]
pub struct Explanation {
    pub variation: Option<String>,
    pub finding: Option<String>,
    pub diff: Option<BundleDiff>,
}

impl TryFrom<v1::Explanation> for Explanation {
    type Error = serde_json::Error;

    fn try_from(
        v1::Explanation { variation, finding, diff }: v1::Explanation,
    ) -> Result<Self, Self::Error> {
        Ok(Self {
            variation,
            finding,
            diff: diff.as_deref().map(serde_json::from_str).transpose()?,
        })
    }
}

impl BuildReport {
    pub fn new(build: &v1::Build, bundles: &[v1::Bundle]) -> Result<Self> {
        let line = |bundle: &v1::Bundle| {
            Ok(BundleLine {
                name: bundle.name.clone(),
                level: bundle.level,
                state: bundle.state.parse()?,
                cached: bundle.cached,
                verdict: bundle.verdict.parse()?,
                built_by: bundle.built_by.clone(),
                verified_by: bundle.verified_by.clone(),
                warm_match: bundle.warm_match,
                size: bundle.total_size(),
                error: bundle.error.clone(),
                building: bundle.building,
                reason: bundle.reason.clone(),
                explanation: bundle.explanation.clone().map(TryInto::try_into).transpose()?,
            })
        };
        Ok(Self {
            build: BuildLine {
                size: bundles.iter().map(v1::Bundle::total_size).sum(),
                ..build.try_into()?
            },
            lint: None,
            url: None,
            uploaded: None,
            hash_step: None,
            cook: None,
            patch: None,
            notes: build.notes.clone(),
            stalls: build.stalls.clone(),
            missing_bundles: build.missing_bundles.clone(),
            lost_bundles: build.lost_bundles.clone(),
            catalog: build.catalog.as_ref().map(line).transpose()?,
            bundles: bundles.iter().map(line).collect::<Result<_>>()?,
        })
    }

    /// Of the bundles that are built.
    pub fn size(&self) -> u64 {
        self.bundles.iter().filter_map(|bundle| bundle.size).sum()
    }

    /// The bundles, and then the catalog.
    pub fn steps(&self) -> impl Iterator<Item = &BundleLine> {
        self.bundles.iter().chain(&self.catalog)
    }

    fn with(&self, verdict: Verdict) -> impl Iterator<Item = &BundleLine> {
        self.bundles
            .iter()
            .filter(move |bundle| bundle.state == BundleState::Built && bundle.verdict == verdict)
    }

    /// Each bundle that makes the build unstable, with what is known of the reason.
    pub fn instabilities(&self) -> Vec<(&str, String)> {
        let unstable = self
            .with(Verdict::Unstable)
            .chain(self.catalog.iter().filter(|catalog| catalog.verdict == Verdict::Unstable))
            .map(|bundle| (&*bundle.name, bundle.instability(self.build.imported)));
        let why = "another run on the same inputs made it, and this one did not";
        unstable.chain(self.missing_bundles.iter().map(|name| (&**name, why.to_owned()))).collect()
    }

    pub fn exit(&self, allow_unstable: bool) -> Exit {
        let too_large = self.patch.as_ref().is_some_and(|patch| patch.too_large);
        let fails_a_gate = too_large || self.lint.as_ref().is_some_and(|lint| lint.failed);
        if self.build.state != BuildState::Succeeded || self.build.failed > 0 || fails_a_gate {
            Exit::Failed
        } else if !allow_unstable && !self.instabilities().is_empty() {
            Exit::Unstable
        } else {
            Exit::Done
        }
    }

    pub fn print(&self, json: bool) -> Result<()> {
        if json { output::print_json(self) } else { output::print(|out| self.write_summary(out)) }
    }

    pub fn title(&self) -> String {
        let BuildLine { id, project, platform, branch, revision, .. } = &self.build;
        let labels: Vec<&str> =
            [platform].into_iter().chain(branch).chain(revision).map(|it| &**it).collect();
        format!("Build {id} of {project} ({})", labels.join(", "))
    }

    pub fn totals(&self) -> String {
        let BuildLine { built, cached, imported, .. } = &self.build;
        let in_state = |state| self.bundles.iter().filter(|bundle| bundle.state == state).count();
        let others = [
            BundleState::Waiting,
            BundleState::Ready,
            BundleState::Failed,
            BundleState::Skipped,
            BundleState::Cancelled,
        ];
        let others = others.into_iter().filter(|&state| in_state(state) > 0);
        let others: String = others.map(|state| format!(", {} {state}", in_state(state))).collect();
        let levels = self.bundles.iter().map(|bundle| bundle.level as usize + 1).max().unwrap_or(0);
        let size = output::bytes(self.size());
        let (bundles, levels) = (counted(self.bundles.len(), "bundle"), counted(levels, "level"));
        let made = if *imported {
            String::new()
        } else {
            format!(": {built} built, {cached} cached{others}")
        };
        format!("{bundles} in {levels}, {size}{made}")
    }

    pub fn verdicts(&self) -> String {
        let verdicts = [Verdict::Reproducible, Verdict::Unstable, Verdict::Unverified];
        let counts = verdicts.map(|verdict| format!("{} {verdict}", self.with(verdict).count()));
        match self.bundles.iter().filter(|bundle| bundle.warm_match).count() {
            0 => counts.join(", "),
            warm => format!("{} ({warm} with only a warm match)", counts.join(", ")),
        }
    }

    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let BuildLine { state, seconds, imported, .. } = self.build;
        let outcome = match state {
            _ if imported => "imported".to_owned(),
            BuildState::Running => format!("{state} for {seconds:.1} s"),
            _ => format!("{state} after {seconds:.1} s"),
        };
        writeln!(out, "{}: {outcome}\n  {}\n  {}", self.title(), self.totals(), self.verdicts())?;
        if self.build.priority != 0 {
            writeln!(out, "  priority: {}", self.build.priority)?;
        }
        if let Some(HashStep { id, cached }) = &self.hash_step {
            writeln!(
                out,
                "  hash step: {}, as build {id}",
                if *cached { "cached" } else { "run" }
            )?;
        }
        if let Some(CookStep { id, cooked, cached }) = &self.cook {
            writeln!(out, "  assets: {cooked} cooked, {cached} cached, as build {id}")?;
        }
        match self.catalog.as_ref().filter(|_| !self.build.partial) {
            Some(BundleLine { state: BundleState::Built, cached, verdict, .. }) => {
                writeln!(
                    out,
                    "  catalog: {}, {verdict}",
                    if *cached { "cached" } else { "built" }
                )?;
            }
            Some(catalog) => writeln!(out, "  catalog: {}", catalog.state)?,
            None => {}
        }
        if let Some(Uploaded { files, bytes }) = self.uploaded {
            writeln!(
                out,
                "  uploaded {}, {}",
                counted(files, if imported { "file" } else { "source" }),
                output::bytes(bytes)
            )?;
        }

        let failed = self
            .steps()
            .filter_map(|bundle| Some(format!("{}: {}", bundle.name, bundle.error.as_ref()?)));
        write_some(out, "failed", failed.collect())?;
        let lost =
            |name| format!("{name}: the store has no copy; `bundlefarm fsck` mends what it can");
        write_some(out, "lost", self.lost_bundles.iter().map(lost).collect())?;
        let unstable = self.instabilities().into_iter();
        let unstable = unstable.map(|(name, why)| format!("{name}: {}", why.replace('\n', "\n  ")));
        write_some(out, "unstable", unstable.collect())?;
        if let Some(patch) = &self.patch {
            writeln!(out, "patch: {}", patch.headline())?;
            patch.figures().iter().try_for_each(|figure| writeln!(out, "patch: {figure}"))?;
            write_some(out, "patch", patch.lines(2))?;
        }
        if let Some(lint) = &self.lint {
            writeln!(out, "lint: {}", lint.headline())?;
            write_some(out, "lint", lint.news().map(|it| it.line()).collect())?;
        }
        write_some(out, "waiting", self.stalls.clone())?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{}", crate::output::labelled(note)))
    }

    pub fn write_bundles(&self, out: &mut dyn Write) -> io::Result<()> {
        let lost = std::collections::HashSet::<_>::from_iter(&self.lost_bundles);
        let row = |bundle: &BundleLine| {
            vec![
                bundle.level.to_string(),
                match (lost.contains(&bundle.name), bundle.cached) {
                    (true, _) => "lost".to_owned(),
                    (_, true) => "cached".to_owned(),
                    _ if bundle.building => "building".to_owned(),
                    _ => bundle.state.to_string(),
                },
                format!(
                    "{}{}",
                    bundle.verdict,
                    if bundle.warm_match { " (warm match)" } else { "" }
                ),
                bundle.built_by.clone().unwrap_or_default(),
                bundle.verified_by.clone().unwrap_or_default(),
                bundle.size.map(output::bytes).unwrap_or_default(),
                bundle
                    .reason
                    .iter()
                    .fold(bundle.name.clone(), |name, why| format!("{name} ({why})")),
            ]
        };
        let header = ["level", "state", "verdict", "built by", "verified by", "size", "bundle"];
        output::write_table(out, &header, &self.bundles.iter().map(row).collect::<Vec<_>>())
    }
}

impl BundleLine {
    fn instability(&self, imported: bool) -> String {
        let [first, second] =
            [&self.built_by, &self.verified_by].map(|worker| worker.as_deref().unwrap_or("?"));
        let mut lines = vec![match imported {
            true => format!("{first} and {second} are of one revision, but differ"),
            false => format!("built on {first}, and a rebuild on {second} gave other bytes"),
        }];
        if let Some(Explanation { variation, finding, diff }) = &self.explanation {
            let varies = variation.as_ref().map(|variation| format!("it varies with: {variation}"));
            lines.extend(finding.clone().or(varies));
            lines.extend(diff.as_ref().map(|diff| abridged(diff).to_string()));
        }
        lines.join("\n")
    }
}

/// The first few entries, and the first range of each.
fn abridged(diff: &BundleDiff) -> BundleDiff {
    let mut diff = diff.clone();
    diff.omitted_entries += diff.entries.len().saturating_sub(ENTRIES_SHOWN) as u64;
    diff.entries.truncate(ENTRIES_SHOWN);
    diff.entries.iter_mut().for_each(|entry| entry.ranges.truncate(1));
    diff.ranges.truncate(ENTRIES_SHOWN);
    diff
}
