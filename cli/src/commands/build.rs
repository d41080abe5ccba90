use std::collections::BTreeSet;
use std::path::PathBuf;

use bundlefarm_model::{BuildId, BuildState, VerifyMode};
use bundlefarm_proto::v1;
use serde_json::json;
use tokio::task::spawn_blocking;

use super::Global;
use crate::client::{Client, CookStep, Fetched, HashStep, Submission, Uploaded};
use crate::failure::{Exit, Failure, Result};
use crate::gates::{GateArgs, LabelArgs, LintArgs, ReportFiles};
use crate::output;
use crate::progress::Progress;
use crate::project::changelist::{Changelist, ChangelistArgs};
use crate::project::{Platforms, Project, ProjectArgs};
use crate::reports::build::BuildReport;
use crate::reports::cooks::refuse_faults;
use crate::server::stop_signal;

/// Build a project's bundles, and verify them by building them again
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs<Platforms>,
    /// Build only the bundles whose names match, and their dependencies. May be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Which bundles to rebuild and compare: changed (those still unverified), all, off, or
    /// sample:N for N percent
    #[arg(long, value_name = "WHICH", default_value_t)]
    verify: VerifyMode,
    /// Write the bundles, manifest.json and MD5SUMS here; with several platforms, in a folder for each
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Exit with 0 even if a bundle is unstable
    #[arg(long)]
    allow_unstable: bool,
    /// Bundle Git LFS pointers as they are
    #[arg(long)]
    allow_lfs_pointers: bool,
    /// Fail if bundlefarm.lock lacks an automatic chunk id
    #[arg(long)]
    locked: bool,
    /// Stands in for the builders' `support` files: bundles are rebuilt when it changes, not they
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    fingerprint: Option<String>,
    /// Builds with a higher number go first, up to the token's limit
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    priority: i32,
    /// Return once the build is queued, and do not wait for it
    #[arg(long, conflicts_with_all = ["out", "baseline", "reports"])]
    detach: bool,
    #[command(flatten)]
    changelist: ChangelistArgs,
    #[command(flatten)]
    labels: LabelArgs,
    #[command(flatten)]
    gates: GateArgs,
}

/// What differs between the builds of one command.
struct Target {
    options: v1::BuildOptions,
    out: Option<PathBuf>,
    gates: GateArgs,
    /// Its latest build, or that of its hash step or its cooks, once the farm has one.
    queued: Option<BuildId>,
}

/// A build that the farm has taken.
struct Queued {
    id: BuildId,
    uploaded: Uploaded,
    hash_step: Option<HashStep>,
    cook: Option<CookStep>,
}

impl Args {
    pub fn with_lint(mut self, lint: LintArgs) -> Self {
        self.gates.files.lint = Some(lint);
        self
    }

    pub async fn run(mut self, global: &Global) -> Result<Exit> {
        self.gates.files.checkout = self.project.project.clone();
        let gates = match self.project.platforms() {
            [] | [_] => vec![self.gates.clone()],
            several => several.iter().map(|platform| self.gates.for_platform(platform)).collect(),
        };
        let files = Vec::from_iter(gates.iter().map(|gates| &gates.files));
        ReportFiles::covering(&files, self.run_with(&gates, global)).await
    }

    /// `gates` has those of each platform.
    async fn run_with(&self, gates: &[GateArgs], global: &Global) -> Result<Exit> {
        if self.detach && self.gates.files.lint.is_some() {
            return Err(Failure::bad_input(
                "a check waits for its build, so --detach is not for it",
            ));
        }
        let (mut projects, changelists) = self.open_projects(global).await?;
        let are_several = projects.len() > 1;
        let targets = projects
            .iter()
            .zip(gates)
            .map(|(project, gates)| self.target(project, gates.clone(), are_several));
        let mut targets = targets.collect::<Result<Vec<_>>>()?;
        for project in &mut projects {
            let reports = targets.iter().flat_map(|target| target.gates.files.paths());
            self.out.iter().chain(reports).for_each(|path| project.leave_out(path));
        }

        let progress = Progress::new();
        progress.step("scanning");
        let scanning = async {
            let files = Vec::from_iter(gates.iter().map(|gates| gates.files.clone()));
            let scanned = spawn_blocking(move || {
                lint(&projects, &files).and_then(|()| scan(projects, changelists))
            });
            scanned.await?.inspect(|_| progress.step("starting the farm"))
        };
        let (mut submissions, mut client) = tokio::try_join!(scanning, global.farm.connect())?;
        let (warnings, mut told) =
            (submissions.iter().flat_map(|it| &it.scan.warnings), BTreeSet::new());
        for warning in warnings.filter(|&warning| told.insert(warning)) {
            progress.remark(format_args!("warning: {warning}"));
        }

        let reports = tokio::select! {
            reports = self.build(&mut client, &mut targets, &mut submissions, &progress) => reports?,
            () = stop_signal() => return Err(interrupted(&client, &targets).await),
        };
        progress.clear();
        let running = reports.iter().find(|report| report.build.state == BuildState::Running);
        if let Some(report) = running.filter(|_| self.detach && client.is_local()) {
            output::remark(format_args!(
                "note: the local farm works only while a command runs, such as `bundlefarm status {} --wait` or `serve`",
                report.build.id
            ));
        }
        // Freeing a large graph takes a while, and the process need not wait for that.
        spawn_blocking(move || drop(submissions));
        let exit = self.conclude(&client, &targets, reports, global.json).await?;
        Ok(if self.detach { Exit::Done } else { exit })
    }

    /// One for each platform.
    async fn open_projects(
        &self,
        global: &Global,
    ) -> Result<(Vec<Project>, Vec<Option<Changelist>>)> {
        let platforms = self.project.for_each_platform()?;
        let changes = self.changelist.load(&platforms[0], global.farm.connect()).await?;
        let open = |args: &ProjectArgs| {
            let (mut project, changelist) = match &changes {
                Some(changes) => changes.open(args)?,
                None => (Project::open(args)?, None),
            };
            project.locked = self.locked;
            project.fingerprint = self.fingerprint.clone();
            Ok((project, changelist))
        };
        platforms.iter().map(open).collect()
    }

    fn target(
        &self,
        project: &Project,
        gates: GateArgs,
        is_one_of_several: bool,
    ) -> Result<Target> {
        let (mut out, mut labels) = (self.out.clone(), self.labels.or_of_the_job());
        if is_one_of_several {
            let platform = &project.scan_options().platform;
            out = out.map(|out| out.join(platform.as_str()));
            if !labels.idempotency_key.is_empty() {
                labels.idempotency_key += &format!("/{platform}");
            }
        }
        let is_root = |out| std::fs::canonicalize(out).is_ok_and(|out| project.root == out);
        if self.out.iter().chain(&out).any(is_root) {
            return Err(
                Failure::bad_input("--out is the project's own folder").hint("choose another")
            );
        }
        out.as_deref().map(Client::previous_manifest).transpose()?;
        let options = v1::BuildOptions {
            project: project.name.to_string(),
            only: self.only.clone(),
            verify: self.verify.to_string(),
            allow_lfs_pointers: self.allow_lfs_pointers,
            priority: self.priority,
            labels: Some(labels),
            ..Default::default()
        };
        Ok(Target { options, out, gates, queued: None })
    }

    /// One after the other, so that the farm has a source from the first when the second names it.
    /// It works on all of them at once.
    async fn build(
        &self,
        client: &mut Client,
        targets: &mut [Target],
        submissions: &mut [Submission],
        progress: &Progress,
    ) -> Result<Vec<BuildReport>> {
        let (mut queue, mut reports) = (Vec::new(), Vec::new());
        for (target, submission) in targets.iter_mut().zip(&mut *submissions) {
            let Target { options, queued, .. } = target;
            let hash_step = client.run_hash_steps(submission, options, progress, queued).await?;
            let cook =
                client.run_cooks(submission, options, progress, queued, refuse_faults).await?;
            queue.push(Queued {
                hash_step,
                cook,
                ..target.submit(client, submission, progress).await?
            });
        }
        for ((target, submission), queued) in targets.iter_mut().zip(&*submissions).zip(queue) {
            reports.push(self.finish(client, target, submission, queued, progress).await?);
        }
        Ok(reports)
    }

    /// If the store turns out to have lost something, submits once more with every source.
    async fn finish(
        &self,
        client: &mut Client,
        target: &mut Target,
        submission: &Submission,
        Queued { mut id, mut uploaded, hash_step, cook }: Queued,
        progress: &Progress,
    ) -> Result<BuildReport> {
        loop {
            let build = if self.detach {
                client.build(id).await?
            } else {
                client.wait(id, progress).await?
            };
            let listing = client.listing(id, target.out.is_some()).await?;
            let report = BuildReport {
                uploaded: Some(uploaded),
                hash_step: hash_step.clone(),
                cook: cook.clone(),
                ..BuildReport::new(&build, &listing.bundles)?
            };
            let lost = match &target.out {
                Some(out) if report.build.state == BuildState::Succeeded => {
                    let manifest = listing.try_into()?;
                    match client.download(&build.project, manifest, out, progress).await? {
                        Fetched::All(_) => return Ok(report),
                        Fetched::Lost(bundle) => format!("the store has lost the bundle {bundle}"),
                    }
                }
                _ if build.sources_lost && !target.options.resend_sources => {
                    "the store has lost sources".to_owned()
                }
                _ => return Ok(report),
            };
            if std::mem::replace(&mut target.options.resend_sources, true) {
                return Err(Failure::new(Exit::Unreachable, lost));
            }
            progress.remark(format_args!("warning: {lost}; submitting again"));
            Queued { id, uploaded, .. } = target.submit(client, submission, progress).await?;
        }
    }

    /// Every build is reported, whatever became of those before it. The gravest exit counts.
    async fn conclude(
        &self,
        client: &Client,
        targets: &[Target],
        mut reports: Vec<BuildReport>,
        json: bool,
    ) -> Result<Exit> {
        let (is_one_list, mut exits) = (json && targets.len() > 1, Vec::new());
        for (Target { gates, out, .. }, report) in targets.iter().zip(&mut reports) {
            let print =
                |report: &BuildReport| if is_one_list { Ok(()) } else { report.print(json) };
            exits.push(gates.conclude_with(client, report, self.allow_unstable, print).await);
            if let Some(out) =
                out.as_ref().filter(|_| !json && report.build.state == BuildState::Succeeded)
            {
                output::print(|stdout| {
                    writeln!(
                        stdout,
                        "Wrote the bundles, manifest.json and MD5SUMS to {}",
                        out.display()
                    )
                })?;
            }
        }
        if is_one_list {
            output::print_json(&json!({ "builds": reports }))?;
        }
        let exits = exits.into_iter().collect::<Result<Vec<_>>>()?;
        let gravest = [Exit::Failed, Exit::Unstable].into_iter().find(|exit| exits.contains(exit));
        Ok(gravest.unwrap_or(Exit::Done))
    }
}

impl Target {
    async fn submit(
        &mut self,
        client: &Client,
        submission: &Submission,
        progress: &Progress,
    ) -> Result<Queued> {
        let (id, uploaded) = client.submit(submission, self.options.clone(), progress).await?;
        self.queued = Some(id);
        self.gates.set_budgets(client, id, [None; 2]).await?;
        if let Some(inventory) = &submission.scan.inventory {
            match client.keep_inventory(id, inventory).await {
                // The build can do without, and waiting for it brings a local farm back.
                Err(failure) if failure.exit == Exit::Unreachable => progress.remark(format_args!(
                    "warning: no partial checkout can start from build {id}: {failure}"
                )),
                kept => kept?,
            }
        }
        Ok(Queued { id, uploaded, hash_step: None, cook: None })
    }
}

/// Gives each platform's reports their findings, if they want any. It blocks.
fn lint(projects: &[Project], reports: &[ReportFiles]) -> Result<()> {
    for (project, files) in projects.iter().zip(reports).filter(|(_, files)| files.lint.is_some()) {
        let findings = project.plan_for_lint()?.lint()?;
        files.findings.get_or_init(|| findings);
    }
    Ok(())
}

/// One submission for each platform. They share the first one's scan where they can. It blocks.
fn scan(
    mut projects: Vec<Project>,
    changelists: Vec<Option<Changelist>>,
) -> Result<Vec<Submission>> {
    let mut submissions: Vec<Submission> = Vec::new();
    for (position, changelist) in changelists.into_iter().enumerate() {
        if let Some(first) = submissions.first()
            && let Some(rules) = projects[position].share_scan(&projects[0], &first.scan)?
        {
            submissions.push(first.with_rules(rules)?);
            continue;
        }
        let (scan, rules) = projects[position].scan_for_build()?;
        changelist.map_or(Ok(()), |changelist| changelist.check(&scan.graph))?;
        submissions.push(Submission::new(scan, &rules)?);
    }
    Ok(submissions)
}

async fn interrupted(client: &Client, targets: &[Target]) -> Failure {
    let mut message = "interrupted".to_owned();
    for id in targets.iter().filter_map(|target| target.queued) {
        let mut farm = client.rpc();
        let cancelling = farm.cancel_build(v1::CancelBuildRequest { id: id.to_string() });
        let fate = match tokio::time::timeout(std::time::Duration::from_secs(2), cancelling).await {
            Ok(Ok(answer)) if answer.get_ref().changed => "is cancelled",
            Ok(Ok(_)) => "had ended",
            _ => "may still be running",
        };
        message += &format!("; build {id} {fate}");
    }
    Failure::new(Exit::Interrupted, message)
}
