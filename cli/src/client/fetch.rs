//! Fetching stored bundles into files, each checked against its hash.

use std::io::Write;
use std::path::{Path, PathBuf};

use bundlefarm_model::Digest;
use bundlefarm_proto::{Connection, MAX_DOWNLOADS_PER_CALL, v1};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tonic::Code;

use super::Client;
use super::transfers::Runs;
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;

/// The first failure retires a damaged copy; the next call gets another, or waits for a rebuild.
const TRIES: usize = 3;

#[derive(Clone)]
pub(super) struct Wanted {
    pub digest: Digest,
    pub size: u64,
    pub file: PathBuf,
}

impl Client {
    /// Returns the position of one that the farm has lost, if there is any.
    pub(super) async fn fetch_all(
        &self,
        project: &str,
        wanted: &[Wanted],
        progress: &Progress,
    ) -> Result<Option<usize>> {
        let (connections, sizes) =
            (self.transfer_connections()?, Vec::from_iter(wanted.iter().map(|it| it.size)));
        let runs = &Runs::new(&sizes, connections.len(), MAX_DOWNLOADS_PER_CALL);
        let lanes = connections.into_iter().map(async |connection| {
            let mut passed_over = Vec::new();
            while let Some(run) = runs.take() {
                let (connection, project) = (connection.clone(), project.to_owned());
                let (own, progress) = (wanted[run.clone()].to_vec(), progress.clone());
                let arrived =
                    spawn_blocking(move || fetch_run(&connection, project, &own, &progress))
                        .await??;
                passed_over
                    .extend(run.zip(arrived).filter(|(_, is_whole)| !is_whole).map(|(at, _)| at));
            }
            Ok::<_, Failure>(passed_over)
        });
        let passed_over = try_join_all(lanes).await?.concat();
        let singly = stream::iter(passed_over).map(async |at| {
            let is_whole =
                self.fetch(project, wanted[at].digest, &wanted[at].file, progress).await?;
            Ok((!is_whole).then_some(at))
        });
        let mut lost = singly.buffer_unordered(8).try_filter_map(futures::future::ok);
        lost.try_next().await
    }

    /// False if the farm has lost the bundle.
    pub async fn fetch(
        &self,
        project: &str,
        digest: Digest,
        file: &Path,
        progress: &Progress,
    ) -> Result<bool> {
        self.patiently(|| self.fetch_any_copy(project, digest, file, progress)).await
    }

    async fn fetch_any_copy(
        &self,
        project: &str,
        digest: Digest,
        file: &Path,
        progress: &Progress,
    ) -> Result<bool> {
        for _ in 0..TRIES {
            let request =
                v1::DownloadRequest { project: project.to_owned(), digest: digest.0.into() };
            let (mut content, mut hasher) = (fs_err::File::create(file)?, blake3::Hasher::new());
            let mut pieces = stream::once(async {
                self.rpc().download(request).await.map(|answer| answer.into_inner())
            })
            .try_flatten()
            .boxed();
            let ended = loop {
                match pieces.try_next().await {
                    Ok(Some(piece)) => {
                        hasher.update(&piece.data);
                        content.write_all(&piece.data)?;
                        progress.transferred(piece.data.len());
                    }
                    ended => break ended,
                }
            };
            match ended {
                Err(status) if status.code() == Code::DataLoss => {}
                Err(status) => return Err(status.into()),
                Ok(_) if Digest::from(hasher.finalize()) == digest => return Ok(true),
                Ok(_) => {
                    return Err(Failure::new(
                        Exit::Unreachable,
                        format_args!("the bundle {digest} was damaged on its way here"),
                    ));
                }
            }
        }
        Ok(false)
    }
}

/// Says of each whether it arrived whole. Whatever the farm fails at is left to [`Client::fetch`],
/// which mends it or names the cause. Blocks.
fn fetch_run(
    connection: &Connection,
    project: String,
    wanted: &[Wanted],
    progress: &Progress,
) -> Result<Vec<bool>> {
    let (runtime, mut arrived) = (Handle::current(), vec![false; wanted.len()]);
    let digests = wanted.iter().map(|it| it.digest.0.into()).collect();
    let Ok(answer) = runtime
        .block_on(connection.farm().download_many(v1::DownloadManyRequest { project, digests }))
    else {
        return Ok(arrived);
    };
    let (mut pieces, mut open) = (answer.into_inner(), None);
    while let Ok(Some(piece)) = runtime.block_on(pieces.message()) {
        let position = piece.position as usize;
        let Some(own) = wanted.get(position) else { break };
        let (_, file, hasher) = match open.take().filter(|(at, ..): &(usize, _, _)| *at == position)
        {
            Some(same) => open.insert(same),
            None => {
                open.insert((position, fs_err::File::create(&own.file)?, blake3::Hasher::new()))
            }
        };
        hasher.update(&piece.data);
        file.write_all(&piece.data)?;
        progress.transferred(piece.data.len());
        arrived[position] =
            hasher.count() == own.size && Digest::from(hasher.finalize()) == own.digest;
    }
    Ok(arrived)
}
