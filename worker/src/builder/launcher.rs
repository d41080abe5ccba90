//! One start of a builder: lay out, describe the job, run, collect. Blocks.

use std::collections::HashMap;
use std::path::Path;

use bundlefarm_formats::Sources;
use bundlefarm_model::{BuildSpec, Digest, Entry, ProjectId, TaskKind};
use bundlefarm_proto::required;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::Program;
use super::collect::{BuiltFile, Report, collect};
use super::conditions::Conditions;
use super::job::{Job, Parts};
use super::layout::{LaidOutFiles, locate, misplaced_on_windows};
use super::log::Log;
use super::process::{self, Ending};
use super::workspace::{Workspace, remove};
use crate::Worker;
use crate::error::TaskError;
use crate::feed::Feed;

pub(super) struct Launcher<'a> {
    pub worker: &'a Worker,
    pub project: ProjectId,
    pub program: Program,
    pub kind: TaskKind,
    pub workspace: Workspace,
    /// The part with all the files that are laid out but not keyed.
    pub unkeyed: Option<Digest>,
    /// The part with the support files among those.
    pub support: Option<Digest>,
    pub parts: Parts,
    pub stop: CancellationToken,
    pub log: &'a Log,
}

/// What a launch finds besides its keyed files and the support files.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Start {
    /// What earlier launches left in the kept folders.
    pub kept_folders: bool,
    /// The rest of the project, under `lay_out = "project"`.
    pub unkeyed_files: bool,
}

impl Start {
    pub const COLD: Self = Self { kept_folders: false, unkeyed_files: false };
    pub const WARM: Self = Self { kept_folders: true, unkeyed_files: true };
}

pub(super) struct Launched {
    /// For each spec.
    pub made: Result<Vec<Result<Vec<BuiltFile>, TaskError>>, TaskError>,
    /// By bundle name, as far as the builder reported them.
    pub bundle_seconds: HashMap<String, f64>,
}

impl Launcher<'_> {
    pub fn note(&self, line: std::fmt::Arguments<'_>) {
        self.log.note(line);
    }

    /// Adds to a builder's failure what a verification lacked that its first build had.
    pub fn with_hint(&self, error: TaskError, start: Start) -> TaskError {
        let mut hints = Vec::new();
        if !start.unkeyed_files && self.unkeyed != self.support {
            hints.push("sees only keyed files, so add what it needs to `inputs`");
        }
        if self.kind == TaskKind::Verify && !self.program.builder.share_home {
            hints.push("has an empty home folder unless `share_home` is set");
        }
        let hinted = |text: String| format!("{text} (a verification {})", hints.join("; it "));
        match error {
            _ if hints.is_empty() => error,
            TaskError::BadOutput(fault) => TaskError::BadOutput(hinted(fault)),
            TaskError::BuilderFailed { status, quote } => {
                TaskError::BuilderFailed { status, quote: hinted(quote) }
            }
            other => other,
        }
    }

    /// An error means that the command was not started.
    pub fn launch(
        &mut self,
        specs: &[&BuildSpec],
        conditions: &Conditions,
        start: Start,
        log: &Log,
    ) -> Result<Launched, TaskError> {
        let Program { builder, secrets, .. } = &self.program;
        let unkeyed = if start.unkeyed_files { self.unkeyed } else { self.support };
        let roots = specs.iter().flat_map(|spec| spec.parts()).chain(unkeyed).collect();
        Handle::current().block_on(self.parts.fetch(&self.worker.session, self.project, roots))?;
        let job = Job::new(specs, &self.parts, unkeyed);
        if cfg!(windows)
            && let Some(fault) = misplaced_on_windows(job.files.values().map(|it| &it.path))
        {
            return Err(TaskError::BadOutput(format!("{fault}; rename it")));
        }
        if !start.kept_folders {
            self.workspace.empty()?;
        }
        let (project, job_folder) = self.workspace.prepare(conditions.folder())?;

        let caches = builder.output_caches.iter().filter(|_| self.kind == TaskKind::Verify);
        for folder in caches.chain(specs.iter().filter_map(|spec| spec.outputs.as_ref())) {
            remove(&locate(&project, &folder.0))?;
        }
        let mut layout = LaidOutFiles::load(&self.workspace);
        let missing = layout.prune(&project, &job.files, &builder.keep)?;
        let (count, all) = (missing.len(), job.files.len());
        let written = self.write(&mut layout, &project, missing, conditions);
        layout.save()?;
        written?;

        let platform = &required(specs.first(), "action")?.platform;
        let job_file = job_folder.join("job.json");
        fs_err::write(&job_file, job.describe(&job_folder, conditions.reverses_bundles())?)?;
        log.note(format_args!("wrote {count} of the workspace's {all} files"));
        let (ending, quote) = process::run(
            &self.program,
            conditions,
            &project,
            &job_file,
            platform,
            &self.stop,
            log,
        )?;
        let mut bundle_seconds = HashMap::new();
        let made = match ending {
            Ending::Exited(status) if status.success() => {
                if start.unkeyed_files {
                    self.workspace.mark_warm()?;
                }
                let masked = |error| match error {
                    TaskError::BadOutput(fault) => TaskError::BadOutput(secrets.mask(&fault)),
                    other => other,
                };
                let report = Report::read(&job_folder);
                bundle_seconds.extend(report.iter().flat_map(|report| report.seconds(&job)));
                let made =
                    report.map(|report| collect(&job, specs, &project, &job_folder, &report));
                let made = made.map_err(masked);
                made.map(|made| made.into_iter().map(|one| one.map_err(masked)).collect())
            }
            Ending::Exited(status) => Err(match status.code() {
                Some(code) if builder.try_later.contains(&code) => TaskError::TryLater(code),
                _ => TaskError::BuilderFailed { status, quote },
            }),
            Ending::Overdue => Err(TaskError::Overdue(builder.deadline)),
            Ending::Stopped => Err(TaskError::Ended),
        };
        Ok(Launched { made, bundle_seconds })
    }

    fn write(
        &self,
        layout: &mut LaidOutFiles,
        project: &Path,
        mut entries: Vec<&Entry>,
        conditions: &Conditions,
    ) -> Result<(), TaskError> {
        if conditions.reverses_files() {
            entries.reverse();
        }
        let digests: Vec<_> = entries.iter().map(|entry| entry.digest).collect();
        let locating = self.worker.session.locate(self.project, &digests);
        let locations = Handle::current().block_on(locating)?;
        let mut feed = Feed::new(self.worker, digests, locations);
        feed.ended = self.stop.clone();
        for entry in entries {
            layout.write(project, entry, feed.open(entry)?, conditions)?;
        }
        Ok(())
    }
}
