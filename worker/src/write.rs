//! Running a shard of actions in built-in formats.

use std::io::{BufWriter, IntoInnerError};
use std::sync::Arc;

use bundlefarm_model::{Action, BundleSpec, ProjectId};
use bundlefarm_proto::v1;
use futures::future::BoxFuture;

use crate::Worker;
use crate::error::TaskError;
use crate::feed::Feed;
use crate::output::store_output;
use crate::session::HeldTask;

/// A larger bundle goes to a temporary file.
const IN_MEMORY_BYTES: usize = 8 << 20;

type Pending = Vec<(v1::Output, BoxFuture<'static, Result<(), TaskError>>)>;

pub(crate) async fn run(
    worker: &Arc<Worker>,
    project: ProjectId,
    tasks: &[HeldTask],
) -> Vec<v1::TaskResult> {
    let mut results = Vec::new();
    match write_all(worker, project, tasks).await {
        Ok(written) => {
            for (held, pending) in tasks.iter().zip(written) {
                results.push(result(
                    held,
                    durable(pending).await.as_mut().map(std::mem::take).map_err(|error| &*error),
                ));
            }
        }
        Err(error) => results.extend(tasks.iter().map(|held| result(held, Err(&error)))),
    }
    results
}

fn result(held: &HeldTask, outcome: Result<Vec<v1::Output>, &TaskError>) -> v1::TaskResult {
    let failure = outcome.as_ref().err().map(|&error| error.into());
    v1::TaskResult { lease: held.task.lease, outputs: outcome.unwrap_or_default(), failure }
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
    let mut feed = Feed::new(worker.store.clone(), inputs, locations);
    let (worker, tasks) = (worker.clone(), tasks.to_vec());
    let writing = tokio::task::spawn_blocking(move || {
        let write = |(held, action): (&HeldTask, Result<Action, _>)| {
            let Action::Write(bundles) = action?;
            feed.ended = held.ended.clone();
            let write =
                |(slot, spec)| write_one(&worker, project, &held.task, slot, spec, &mut feed);
            (0..).zip(&bundles).map(write).collect()
        };
        tasks.iter().zip(actions).map(write).collect()
    });
    Ok(writing.await?)
}

fn write_one(
    worker: &Worker,
    project: ProjectId,
    task: &v1::Task,
    slot: u32,
    spec: &BundleSpec,
    feed: &mut Feed,
) -> Result<(v1::Output, BoxFuture<'static, Result<(), TaskError>>), TaskError> {
    let mut bundle =
        BufWriter::new(tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, &worker.options.scratch));
    let written = bundlefarm_formats::write_bundle(spec, feed, &mut bundle)?;
    let mut bundle = bundle.into_inner().map_err(IntoInnerError::into_error)?;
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
    };
    Ok((output, stored.durable))
}
