//! Has the farm run the builders' hash steps, whose reports the submission itself is keyed on.

use std::collections::BTreeMap;

use bundlefarm_model::{BuildId, BuildState, BuilderName, Hashes, Verdict, VerifyMode};
use bundlefarm_proto::{required, v1};
use serde::Serialize;

use super::{Client, Submission};
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;

/// The build that the steps were.
#[derive(Clone, Serialize)]
pub struct HashStep {
    pub id: String,
    pub cached: bool,
}

/// For a build that comes before the submission's own.
pub(super) fn early_options(
    options: &v1::BuildOptions,
    verify: fn(VerifyMode) -> VerifyMode,
) -> Result<v1::BuildOptions> {
    let labels = options.labels.clone();
    Ok(v1::BuildOptions {
        only: Vec::new(),
        verify: verify(options.verify.parse()?).to_string(),
        labels: labels.map(|it| v1::Labels { idempotency_key: String::new(), ..it }),
        ..options.clone()
    })
}

impl Client {
    /// Gives the submission its hashes. `None` if no builder has a step.
    pub async fn run_hash_steps(
        &mut self,
        submission: &mut Submission,
        options: &v1::BuildOptions,
        progress: &Progress,
        queued: &mut Option<BuildId>,
    ) -> Result<Option<HashStep>> {
        let builders = Vec::from_iter(submission.rules.config.hashing_builders().cloned());
        if builders.is_empty() {
            return Ok(None);
        }
        let mut options = early_options(options, VerifyMode::for_hash_step)?;
        submission.change_rules(|rules| rules.hashes = Hashes::Wanted)?;
        // If the store turns out to have lost something, once more with every source.
        loop {
            let (id, _) = self.submit(submission, options.clone(), progress).await?;
            *queued = Some(id);
            let build = self.wait(id, progress).await?;
            let hashes = match build.state.parse()? {
                BuildState::Succeeded => self.hashes(&build, &builders, progress).await?,
                _ if build.sources_lost => None,
                _ => return Err(self.failure_of(id, &build).await?),
            };
            if let Some(hashes) = hashes {
                submission.change_rules(|rules| rules.hashes = hashes)?;
                return Ok(Some(HashStep { id: build.id, cached: build.built == 0 }));
            }
            if std::mem::replace(&mut options.resend_sources, true) {
                let lost = format_args!("the store has lost files of the hash step, build {id}");
                return Err(Failure::new(Exit::Unreachable, lost));
            }
        }
    }

    /// `None` if the store has lost a report.
    async fn hashes(
        &self,
        build: &v1::Build,
        builders: &[BuilderName],
        progress: &Progress,
    ) -> Result<Option<Hashes>> {
        let (steps, mut reports) = (self.bundles(build.id.parse()?, false).await?, BTreeMap::new());
        for builder in builders {
            let name = builder.hash_step()?;
            let step = required(steps.iter().find(|it| it.name == name.as_str()), "hash step")?;
            let verdict: Verdict = step.verdict.parse()?;
            if verdict != Verdict::Reproducible {
                progress.remark(format_args!(
                    "warning: the hash step of builder {builder} is {verdict}, so its files are \
                     keyed by their content; `bundlefarm status {}` says why",
                    build.id
                ));
                continue;
            }
            let digest =
                required(step.content.as_ref(), "content")?.digest.as_slice().try_into()?;
            let file = tempfile::NamedTempFile::new()?;
            if !self.fetch(&build.project, digest, file.path(), progress).await? {
                return Ok(None);
            }
            reports.insert(builder.clone(), serde_json::from_slice(&fs_err::read(file.path())?)?);
        }
        Ok(Some(Hashes::Known(reports)))
    }

    async fn failure_of(&self, id: BuildId, build: &v1::Build) -> Result<Failure> {
        let error = self.bundles(id, false).await?.into_iter().find_map(|step| step.error);
        let cause = error.unwrap_or_else(|| format!("it is {}", build.state));
        let message = format_args!("the hash step failed: {cause}; see `bundlefarm logs {id}`");
        Ok(Failure::new(Exit::Failed, message))
    }
}
