//! One start of a builder: lay out, describe the job, run, collect. Blocks.

use std::fmt::Write;
use std::path::Path;

use bundlefarm_formats::Sources;
use bundlefarm_model::{BuildSpec, Builder, Digest, Entry, ProjectId, TaskKind};
use bundlefarm_proto::required;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::collect::{Made, collect};
use super::conditions::Conditions;
use super::job::{Job, Parts};
use super::layout::{Layout, locate};
use super::process::{self, Ending};
use super::workspace::{Workspace, remove};
use crate::Worker;
use crate::error::TaskError;
use crate::feed::Feed;

pub(super) struct Launcher<'a> {
    pub worker: &'a Worker,
    pub project: ProjectId,
    pub builder: Builder,
    pub kind: TaskKind,
    pub workspace: Workspace,
    pub unkeyed: Digest,
    pub parts: Parts,
    pub stop: CancellationToken,
    pub log: &'a mut String,
}

/// How much of what the workspace holds may be used again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reuse {
    All,
    /// The job's own files are created anew, so that their order and mode are the conditions'.
    Caches,
    Nothing,
}

pub(super) struct Launched {
    /// For each spec.
    pub made: Result<Vec<Result<Vec<Made>, TaskError>>, TaskError>,
    pub printed: String,
}

impl Launcher<'_> {
    pub fn note(&mut self, line: std::fmt::Arguments<'_>) {
        let _ = writeln!(self.log, "[bundlefarm] {line}");
    }

    /// An error means that the command was not started.
    pub fn launch(
        &mut self,
        specs: &[&BuildSpec],
        conditions: &Conditions,
        reuse: Reuse,
    ) -> Result<Launched, TaskError> {
        let roots = specs.iter().flat_map(|spec| spec.parts()).chain([self.unkeyed]).collect();
        Handle::current().block_on(self.parts.fetch(&self.worker.session, self.project, roots))?;
        let job = Job::new(specs, &self.parts, self.unkeyed);
        let (project, job_folder) = self.workspace.prepare(conditions.folder())?;

        let caches = self.builder.output_caches.iter().filter(|_| self.kind == TaskKind::Verify);
        for folder in caches.chain(specs.iter().filter_map(|spec| spec.outputs.as_ref())) {
            remove(&locate(&project, &folder.0))?;
        }
        let keep = if reuse == Reuse::Nothing { &[][..] } else { &self.builder.keep };
        let mut layout = Layout::load(&self.workspace);
        let is_reusable = |path: &str| reuse == Reuse::All || !job.keyed.contains(path);
        let missing = layout.prune(&project, &job.files, keep, is_reusable)?;
        let (count, all) = (missing.len(), job.files.len());
        let written = self.write(&mut layout, &project, missing, conditions);
        layout.save()?;
        written?;

        let platform = &required(specs.first(), "action")?.platform;
        let job_file = job_folder.join("job.json");
        fs_err::write(&job_file, job.describe(&job_folder, conditions.reverses_bundles())?)?;
        let (ending, log) =
            process::run(&self.builder, conditions, &project, &job_file, platform, &self.stop)?;
        let made = match ending {
            Ending::Exited(status) if status.success() => {
                self.workspace.mark_warm()?;
                collect(&job, specs, &project, &job_folder)
            }
            Ending::Exited(status) => Err(match status.code() {
                Some(code) if self.builder.try_later.contains(&code) => TaskError::TryLater(code),
                _ => TaskError::BuilderFailed { status, last_line: last_line(&log) },
            }),
            Ending::Overdue => Err(TaskError::Overdue(self.builder.deadline)),
            Ending::Stopped => Err(TaskError::Ended),
        };
        let end = if log.is_empty() || log.ends_with('\n') { "" } else { "\n" };
        let printed =
            format!("[bundlefarm] wrote {count} of the workspace's {all} files\n{log}{end}");
        Ok(Launched { made, printed })
    }

    fn write(
        &self,
        layout: &mut Layout,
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

fn last_line(log: &str) -> String {
    let line = log.lines().map(str::trim).rfind(|line| !line.is_empty());
    line.unwrap_or("no output").chars().filter(|c| !c.is_control()).take(300).collect()
}
