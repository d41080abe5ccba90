//! A builder's shard, from its tasks to their results.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bundlefarm_model::{Action, BuildSpec, Digest, LaunchOutcome, ProjectId, TaskKind, Variation};
use bundlefarm_proto::{Malformed, required, v1};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::collect::BuiltFile;
use super::conditions::Conditions;
use super::diagnose::{Finding, Suspect, diagnose};
use super::launcher::{Launcher, Start};
use super::log::Log;
use crate::error::TaskError;
use crate::output::{Durable, store_output};
use crate::session::HeldTask;
use crate::{Worker, explain};

const UPLOADS_AT_ONCE: usize = 8;

pub(crate) async fn run(
    worker: &Arc<Worker>,
    project: ProjectId,
    tasks: &[HeldTask],
    launch: v1::Launch,
) -> (Vec<v1::TaskResult>, v1::LaunchReport) {
    let (stop, blank) =
        (CancellationToken::new(), v1::LaunchReport { id: launch.id, ..Default::default() });
    let _stop_if_dropped = stop.clone().drop_guard();
    let (log, has_ended) = (Log::default(), CancellationToken::new());
    let mut running = tokio::task::spawn_blocking({
        let (worker, tasks, stop, log, mut report) =
            (worker.clone(), tasks.to_vec(), stop.clone(), log.clone(), blank.clone());
        move || (build(&worker, project, &tasks, &launch, stop, &log, &mut report), report)
    });
    let ending = async {
        let _ends_the_log = has_ended.drop_guard_ref();
        tokio::select! {
            ended = &mut running => ended,
            () = HeldTask::all_ended(tasks) => {
                stop.cancel();
                running.await
            }
        }
    };
    let (ended, ()) =
        tokio::join!(ending, log.send_until(&worker.session, blank.id, has_ended.cancelled()));
    let (results, mut report) = ended.unwrap_or_else(|panic| (Err(panic.into()), blank));
    let outcome = match &results {
        Ok(_) => LaunchOutcome::Done,
        Err(TaskError::TryLater(_)) => LaunchOutcome::TryLater,
        Err(TaskError::Ended) => LaunchOutcome::Abandoned,
        Err(_) => LaunchOutcome::Failed,
    };
    report.outcome = outcome.to_string();
    let results = results.unwrap_or_else(|error| {
        let label = if outcome == LaunchOutcome::Failed { "error: " } else { "" };
        log.note(format_args!("{label}{error}"));
        tasks.iter().map(|held| held.result(Err(&error))).collect()
    });
    report.log = log.rest();
    (results, report)
}

pub(super) fn decode(action: &[u8]) -> Result<BuildSpec, TaskError> {
    match Action::decode(action)? {
        Action::Build(spec) => Ok(*spec),
        _ => Err(TaskError::WrongShard),
    }
}

fn build(
    worker: &Worker,
    project: ProjectId,
    tasks: &[HeldTask],
    launch: &v1::Launch,
    stop: CancellationToken,
    log: &Log,
    report: &mut v1::LaunchReport,
) -> Result<Vec<v1::TaskResult>, TaskError> {
    let began = Instant::now();
    let actions = tasks.iter().map(|held| &held.task.action).chain(&launch.companions);
    let specs = actions.map(|action| decode(action)).collect::<Result<Vec<_>, _>>()?;
    let mut specs: Vec<&BuildSpec> = specs.iter().collect();
    // A lone cook saw only its own files, and a companion would be converted for nothing.
    if tasks.len() == 1 && specs[0].is_cook {
        specs.truncate(1);
    }
    let kind = required(tasks.first(), "task")?.task.kind.parse().map_err(Malformed::from)?;
    let part = |digest: &[u8]| Digest::try_from(digest).map_err(Malformed::from);
    let mut launcher = Launcher {
        program: worker.options.builders.for_spec(specs[0], launch)?,
        workspace: worker.workspaces.open(&launch.workspace, kind)?,
        unkeyed: Some(part(&launch.unkeyed)?),
        support: launch.support.as_deref().map(part).transpose()?,
        parts: Default::default(),
        log,
        worker,
        project,
        kind,
        stop,
    };
    if launcher.workspace.catch_up(launch.generation)? {
        launcher.note(format_args!("starting from empty kept folders, since they were stale"));
    }
    let start = match kind {
        TaskKind::Build => Start { kept_folders: launch.may_be_warm, ..Start::WARM },
        TaskKind::Verify if launch.may_be_warm => Start::WARM,
        TaskKind::Verify => Start::COLD,
    };
    report.warm = start.kept_folders && launcher.workspace.is_warm();
    report.cold = !start.kept_folders
        || kind == TaskKind::Build && !launcher.workspace.holds_any(&launcher.program.builder.keep);
    let (mut made, mut results) = make(&mut launcher, tasks, &specs, start, report)?;
    report.milliseconds = milliseconds(began.elapsed());
    report.spread_milliseconds = spread(&made).map_or(0, milliseconds);
    if kind == TaskKind::Build {
        return Ok(results);
    }

    // The coordinator judges by the digests alone, so a failure here only costs the explanation.
    let firsts = explain::first_runs(worker, project, results.iter()).unwrap_or_else(|error| {
        launcher.note(format_args!("cannot compare: {error}"));
        HashMap::new()
    });
    let mut suspects = compare(worker, &firsts, &made, &mut results);
    if !report.cold && !suspects.is_empty() {
        launcher.note(format_args!("the warm rebuild differs, and either may be the stale one"));
        (made, results) = make(&mut launcher, tasks, &specs, Start::COLD, report)?;
        suspects = compare(worker, &firsts, &made, &mut results);
        report.cold = true;
    }
    let findings = diagnose(&mut launcher, &specs, &suspects);
    for (suspect, Finding { variation, is_stale }) in suspects.iter().zip(findings) {
        let mut explanations = suspect.mismatch.explanations(variation);
        if is_stale {
            let finding = stale_finding(&launcher, variation);
            for explanation in &mut explanations {
                (explanation.stale, explanation.finding) = (true, Some(finding.clone()));
            }
        }
        results[suspect.position].explanations.extend(explanations);
    }
    Ok(results)
}

/// For each action of a shard.
type ShardFiles = Vec<Result<Vec<BuiltFile>, TaskError>>;

fn make(
    launcher: &mut Launcher<'_>,
    tasks: &[HeldTask],
    specs: &[&BuildSpec],
    start: Start,
    report: &mut v1::LaunchReport,
) -> Result<(ShardFiles, Vec<v1::TaskResult>), TaskError> {
    let launched = launcher.launch(specs, &Conditions::of(launcher.kind), start, launcher.log)?;
    report.bundle_seconds = launched.bundle_seconds;
    let hinted = |error| launcher.with_hint(error, start);
    let made = launched.made.map_err(hinted)?;
    let made: ShardFiles = made.into_iter().map(|one| one.map_err(hinted)).collect();
    let results = store(launcher, tasks, &made)?;
    for failure in results.iter().filter_map(|result| result.failure.as_ref()) {
        launcher.note(format_args!("error: {}", failure.message));
    }
    Ok((made, results))
}

fn stale_finding(launcher: &Launcher<'_>, variation: Option<Variation>) -> String {
    let kept = launcher.program.builder.keep.iter().map(|folder| folder.0.as_str());
    match variation {
        Some(Variation::KeptFolders) => format!(
            "the kept folders ({}) were stale: two cold builds agree, and the warm one differs",
            Vec::from_iter(kept).join(", ")
        ),
        _ => format!("it changed with {}", Variation::Support.in_words()),
    }
}

fn milliseconds(time: Duration) -> u32 {
    time.as_millis().try_into().unwrap_or(u32::MAX)
}

/// The time from the first action's output to the last one's.
fn spread(made: &[Result<Vec<BuiltFile>, TaskError>]) -> Option<Duration> {
    let firsts = made.iter().flatten().filter_map(|files| files.first());
    let times = firsts.filter_map(|file| file.location.metadata().ok()?.modified().ok());
    let times: Vec<_> = times.collect();
    times.iter().max()?.duration_since(*times.iter().min()?).ok()
}

fn store(
    launcher: &Launcher<'_>,
    tasks: &[HeldTask],
    made: &[Result<Vec<BuiltFile>, TaskError>],
) -> Result<Vec<v1::TaskResult>, TaskError> {
    let (runtime, mut uploads) = (Handle::current(), VecDeque::<Durable>::new());
    let mut results = Vec::new();
    for (held, made) in tasks.iter().zip(made) {
        let mut outputs = Vec::new();
        for file in made.iter().flatten() {
            let mut content = fs_err::File::open(&file.location)?;
            let (store, project) = (&launcher.worker.store, launcher.project);
            let stored = store_output(store, project, &mut content, &held.task.stored)?;
            outputs.push(v1::Output {
                content: Some(v1::Content { crc: file.crc, ..stored.content }),
                entries: stored.object.as_ref().and_then(|_| entries(file)),
                objects: stored.object.as_ref().and_then(|_| file.output.objects.clone()),
                object: stored.object,
                ..file.output.clone()
            });
            uploads.push_back(stored.durable);
            if uploads.len() > UPLOADS_AT_ONCE
                && let Some(oldest) = uploads.pop_front()
            {
                runtime.block_on(oldest)?;
            }
        }
        results.push(held.result(made.as_ref().map(|_| outputs)));
    }
    uploads.into_iter().try_for_each(|upload| runtime.block_on(upload))?;
    Ok(results)
}

/// An engine may write any container, so one that cannot be read merely has no entries on record.
fn entries(file: &BuiltFile) -> Option<v1::Entries> {
    let entries = bundlefarm_formats::list_entries(&file.location).ok()??.into_iter();
    let entries = entries.map(|listed| v1::Entry {
        path: listed.name,
        asset: listed.asset,
        digest: listed.digest.0.into(),
        size: listed.size,
        stored_size: listed.stored_size,
    });
    Some(v1::Entries { entries: entries.collect() })
}

/// Returns the differences whose cause is not known yet, and adds the others to the results.
fn compare(
    worker: &Worker,
    firsts: &HashMap<i64, v1::FirstRun>,
    made: &ShardFiles,
    results: &mut [v1::TaskResult],
) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for (position, (result, made)) in results.iter_mut().zip(made).enumerate() {
        let (Some(first), Ok(made)) = (firsts.get(&explain::task_of(result)), made) else {
            continue;
        };
        let locations: Vec<_> = made.iter().map(|file| file.location.as_path()).collect();
        for mismatch in explain::mismatches(worker, first, &result.outputs, &locations) {
            match first.explained {
                true => result.explanations.extend(mismatch.explanations(None)),
                false => suspects.push(Suspect {
                    position,
                    task: first.task,
                    was_warm: first.was_warm,
                    had_other_support: first.had_other_support,
                    had_other_code: first.had_other_code,
                    mismatch,
                }),
            }
        }
    }
    suspects
}
