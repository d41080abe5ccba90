//! Running a shard of actions in built-in formats.

use std::path::Path;
use std::sync::Arc;

use bundlefarm_model::{Action, BundleSpec, ProjectId, TaskKind, Variation};
use bundlefarm_proto::v1;
use futures::future::{self, FutureExt};

use crate::error::TaskError;
use crate::feed::Feed;
use crate::output::{Durable, store_output};
use crate::scratch::in_scratch;
use crate::session::HeldTask;
use crate::{Worker, catalog, explain};

/// A larger bundle goes to a temporary file.
const IN_MEMORY_BYTES: usize = 8 << 20;

type Pending = Vec<(v1::Output, Durable)>;

pub(crate) async fn run(
    worker: &Arc<Worker>,
    project: ProjectId,
    tasks: &[HeldTask],
) -> Vec<v1::TaskResult> {
    let mut results = Vec::new();
    match write_all(worker, project, tasks).await {
        Ok(written) => {
            for (held, pending) in tasks.iter().zip(written) {
                let mut outputs = durable(pending).await;
                let mut result =
                    held.result(outputs.as_mut().map(std::mem::take).map_err(|error| &*error));
                let is_news = result.outputs.iter().any(|output| output.object.is_some());
                if is_news && held.task.kind == TaskKind::Verify.as_str() {
                    result.explanations = explained(worker.clone(), project, result.clone()).await;
                }
                results.push(result);
            }
        }
        Err(error) => results.extend(tasks.iter().map(|held| held.result(Err(&error)))),
    }
    results
}

/// A built-in writer sees nothing but its action, which leaves only a worker to be at fault.
async fn explained(
    worker: Arc<Worker>,
    project: ProjectId,
    result: v1::TaskResult,
) -> Vec<v1::Difference> {
    let comparing = tokio::task::spawn_blocking(move || {
        let firsts = explain::first_runs(&worker, project, [&result].into_iter());
        let mismatches = firsts.iter().flat_map(|firsts| firsts.values());
        let mismatches =
            mismatches.flat_map(|it| explain::mismatches(&worker, it, &result.outputs, &[]));
        mismatches.flat_map(|mismatch| mismatch.explanations(Some(Variation::Worker))).collect()
    });
    comparing.await.unwrap_or_default()
}

async fn durable(pending: Result<Pending, TaskError>) -> Result<Vec<v1::Output>, TaskError> {
    let mut outputs = Vec::new();
    for (output, durable) in pending? {
        durable.await?;
        outputs.push(output);
    }
    Ok(outputs)
}

async fn write_all(
    worker: &Arc<Worker>,
    project: ProjectId,
    tasks: &[HeldTask],
) -> Result<Vec<Result<Pending, TaskError>>, TaskError> {
    let actions: Vec<_> = tasks.iter().map(|held| Action::decode(&held.task.action)).collect();
    let inputs: Vec<_> =
        actions.iter().flatten().flat_map(Action::inputs).map(|entry| entry.digest).collect();
    let locations = worker.session.locate(project, &inputs).await?;
    let mut feed = Feed::new(worker, inputs, locations);
    let (worker, tasks) = (worker.clone(), tasks.to_vec());
    let writing = tokio::task::spawn_blocking(move || {
        let write = |(held, action): (&HeldTask, Result<Action, _>)| {
            let bundles = match action? {
                Action::Write(bundles) => bundles,
                Action::Catalog(spec) => {
                    let outputs = catalog::write(&worker, project, &held.task, &spec)?;
                    return Ok(outputs
                        .into_iter()
                        .map(|it| (it, future::ok(()).boxed()))
                        .collect());
                }
                Action::Build(_) => return Err(TaskError::WrongShard),
            };
            feed.ended = held.ended.clone();
            let write = |(slot, spec)| {
                in_scratch(&worker, |scratch| {
                    write_one(&worker, scratch, project, &held.task, slot, spec, &mut feed)
                })
            };
            (0..).zip(&bundles).map(write).collect()
        };
        tasks.iter().zip(actions).map(write).collect()
    });
    Ok(writing.await?)
}

fn write_one(
    worker: &Worker,
    scratch: &Path,
    project: ProjectId,
    task: &v1::Task,
    slot: u32,
    spec: &BundleSpec,
    feed: &mut Feed,
) -> Result<(v1::Output, Durable), TaskError> {
    let mut bundle = tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, scratch);
    let written = bundlefarm_formats::write_bundle(spec, feed, &mut bundle)?;
    let stored = store_output(&worker.store, project, &mut bundle, &task.stored)?;
    let entries =
        spec.entries.iter().zip(written.stored_sizes).map(|(entry, stored_size)| v1::Entry {
            path: entry.path.to_string(),
            digest: entry.digest.0.into(),
            size: entry.size,
            stored_size,
            asset: None,
        });
    let output = v1::Output {
        slot,
        file: String::new(),
        content: Some(v1::Content { crc: written.crc, ..stored.content }),
        // A rebuild that matches has the entries that are on record.
        entries: stored.object.is_some().then(|| v1::Entries { entries: entries.collect() }),
        object: stored.object,
        found: None,
        objects: None,
    };
    Ok((output, stored.durable))
}
