//! Sending the sources that the farm lacks.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Read};
use std::sync::Arc;

use bundlefarm_model::{Digest, SourceFile};
use bundlefarm_proto::{PAGE_BYTES, v1};
use bundlefarm_scan::Scan;
use futures::future::join_all;
use serde::Serialize;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Code;

use super::submit::out_of_turn;
use super::transfers::Runs;
use super::{Client, Submission};
use crate::failure::{Failure, Result};
use crate::progress::Progress;

/// What a piece adds to a message besides its data.
const PIECE_OVERHEAD: usize = 64;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Uploaded {
    pub files: usize,
    pub bytes: u64,
}

impl Client {
    pub(super) async fn upload(
        &self,
        project: String,
        Submission { scan, rules, .. }: &Submission,
        digests: &[Digest],
        progress: &Progress,
    ) -> Result<Uploaded> {
        if digests.is_empty() {
            return Ok(Uploaded::default());
        }
        let (mut cooked, mut fetched) = (Vec::new(), None);
        if !rules.config.cooks.is_empty() {
            let folder = tempfile::tempdir()?;
            cooked =
                self.fetch_cooked(&project, &rules.cooks, digests, folder.path(), progress).await?;
            fetched = Some(Arc::new((folder, cooked.iter().map(|file| file.digest).collect())));
        }
        let files = files_with(scan, &cooked, digests)?;
        let uploaded =
            Uploaded { files: files.len(), bytes: files.iter().map(|file| file.size).sum() };
        progress.transfer("uploading", uploaded.bytes);

        let connections = self.transfer_connections()?;
        let sizes = Vec::from_iter(files.iter().map(|file| file.size));
        let runs = Arc::new(Runs::new(&sizes, connections.len(), usize::MAX));
        let streams = connections.iter().take(runs.count()).map(async |connection| {
            let (sender, requests) = mpsc::channel(1);
            let reader = Reader {
                project: project.clone(),
                scan: scan.clone(),
                fetched: fetched.clone(),
                sender,
                progress: progress.clone(),
            };
            let reading = tokio::task::spawn_blocking({
                let (files, runs) = (files.clone(), runs.clone());
                move || {
                    reader.send_all(std::iter::from_fn(|| runs.take()).flat_map(|run| &files[run]))
                }
            });
            let answer = connection.farm().upload_sources(ReceiverStream::new(requests)).await;
            runs.drop_the_rest();
            reading.await??;
            match answer {
                Err(status) if status.code() == Code::Aborted => {
                    let culprit =
                        files.iter().find(|file| file.digest.as_bytes() == status.details());
                    Err(culprit.map_or_else(|| status.into(), changed))
                }
                answer => Ok(answer.map(drop)?),
            }
        });
        // All end, so that what they have sent is kept for the next try.
        join_all(streams).await.into_iter().collect::<Result<()>>().map(|()| uploaded)
    }
}

fn files_with(scan: &Scan, cooked: &[SourceFile], digests: &[Digest]) -> Result<Arc<[SourceFile]>> {
    let mut found: HashMap<Digest, Option<&SourceFile>> =
        digests.iter().map(|&digest| (digest, None)).collect();
    for file in cooked.iter().chain(scan.graph.assets().iter().flat_map(|asset| &asset.files)) {
        found.entry(file.digest).and_modify(|found| *found = found.or(Some(file)));
    }
    digests.iter().map(|digest| found[digest].cloned().ok_or_else(out_of_turn)).collect()
}

fn changed(file: &SourceFile) -> Failure {
    Failure::bad_input(format_args!("{} changed after it was scanned", file.path))
        .hint("build again once it is saved")
}

/// An empty file is one empty piece. `None` stands for one that the file has become too short for.
pub(super) fn pieces_of(
    mut content: impl Read,
    digest: &[u8],
    size: u64,
) -> impl Iterator<Item = std::io::Result<Option<v1::SourcePiece>>> {
    (0..size.max(1)).step_by(PAGE_BYTES).map(move |start| {
        let mut data = vec![0; (size - start).min(PAGE_BYTES as u64) as usize];
        match content.read_exact(&mut data) {
            Ok(()) => Ok(Some(v1::SourcePiece { digest: digest.into(), size, data: data.into() })),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            Err(error) => Err(error),
        }
    })
}

struct Reader {
    project: String,
    scan: Arc<Scan>,
    /// The cooked files, which no checkout holds.
    fetched: Option<Arc<(tempfile::TempDir, HashSet<Digest>)>>,
    sender: mpsc::Sender<v1::UploadSourcesRequest>,
    progress: Progress,
}

impl Reader {
    /// Ends early, and well, if the farm stops listening: its answer says why.
    fn send_all<'a>(self, files: impl Iterator<Item = &'a SourceFile>) -> Result<()> {
        let (mut pieces, mut bytes) = (Vec::new(), 0);
        for file in files {
            let location = match self.fetched.as_deref().filter(|it| it.1.contains(&file.digest)) {
                Some((folder, _)) => folder.path().join(file.path.as_str()),
                None => self.scan.locate(&file.path),
            };
            let content = fs_err::File::open(location).map_err(|error| {
                let hint = "the farm lacks this file, so the checkout must hold it";
                let is_absent = error.kind() == ErrorKind::NotFound;
                Failure::from(error).hints(is_absent.then_some(hint))
            })?;
            for piece in pieces_of(content, &file.digest.0, file.size) {
                let piece = piece?.ok_or_else(|| changed(file))?;
                bytes += piece.data.len() + PIECE_OVERHEAD;
                self.progress.transferred(piece.data.len());
                pieces.push(piece);
                if bytes >= PAGE_BYTES {
                    bytes = 0;
                    if !self.send(std::mem::take(&mut pieces)) {
                        return Ok(());
                    }
                }
            }
        }
        self.send(pieces);
        Ok(())
    }

    fn send(&self, pieces: Vec<v1::SourcePiece>) -> bool {
        self.sender
            .blocking_send(v1::UploadSourcesRequest { project: self.project.clone(), pieces })
            .is_ok()
    }
}
