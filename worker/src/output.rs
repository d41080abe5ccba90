//! Hashing a finished bundle and making it durable, and fetching one again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::{Location, ObjectKey, ObjectKind, Store, Upload};
use bytes::Bytes;
use futures::StreamExt;
use futures::future::{self, BoxFuture, FutureExt};
use md5::{Digest as _, Md5};
use tempfile::NamedTempFile;
use tokio::runtime::Handle;

use crate::Worker;
use crate::error::TaskError;
use crate::scratch::in_scratch;

const PIECE_BYTES: u64 = 2 << 20;

pub(crate) type Durable = BoxFuture<'static, Result<(), TaskError>>;

pub(crate) struct Stored {
    pub content: v1::Content,
    /// None if the store had this content already.
    pub object: Option<String>,
    /// The object may be named to the coordinator only after this.
    pub durable: Durable,
}

/// Blocks, but leaves the last of the upload to go on beside the next bundle's compression.
pub(crate) fn store_output(
    store: &Store,
    project: ProjectId,
    bundle: &mut (impl Read + Seek + Send),
    already_stored: &[Vec<u8>],
) -> Result<Stored, TaskError> {
    let size = bundle.seek(SeekFrom::End(0))?;
    let bundle = Mutex::new(bundle);
    let read = |start: u64| -> io::Result<Bytes> {
        let mut bundle = bundle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut piece = vec![0; PIECE_BYTES.min(size - start) as usize];
        bundle.seek(SeekFrom::Start(start))?;
        bundle.read_exact(&mut piece).map(|()| piece.into())
    };
    let whole = (size <= PIECE_BYTES).then(|| read(0)).transpose()?;
    let pieces = || {
        (0..size)
            .step_by(PIECE_BYTES as usize)
            .map(|start| whole.clone().map_or_else(|| read(start), Ok))
    };
    let upload = || upload_if_new(store, project, size, pieces, already_stored);
    // MD5 takes as long as all the rest, and cannot start sooner: a header is written last.
    let (sums, uploaded) = match whole {
        Some(_) => (checksums(pieces()), upload()),
        None => std::thread::scope(|scope| {
            let (summing, uploaded) = (scope.spawn(|| checksums(pieces())), upload());
            (summing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), uploaded)
        }),
    };
    let ((md5, crc), (digest, upload)) = (sums?, uploaded?);
    let (object, upload) = upload.unzip();
    let durable = match upload {
        Some(upload) => {
            let finishing = Handle::current().spawn(upload.finish());
            async move { Ok(finishing.await??) }.boxed()
        }
        None => future::ok(()).boxed(),
    };
    let content =
        v1::Content { digest: digest.0.into(), md5, size, crc: None, file_crc: Some(crc) };
    Ok(Stored { content, object: object.as_ref().map(ObjectKey::to_string), durable })
}

/// MD5 and CRC-32.
fn checksums(pieces: impl Iterator<Item = io::Result<Bytes>>) -> io::Result<(Vec<u8>, u32)> {
    let (mut md5, mut crc) = (Md5::new(), crc32fast::Hasher::new());
    for piece in pieces {
        let piece = piece?;
        md5.update(&piece);
        crc.update(&piece);
    }
    Ok((md5.finalize().to_vec(), crc.finalize()))
}

/// Goes through the content twice, since an object's key holds its hash.
fn upload_if_new<Pieces: Iterator<Item = io::Result<Bytes>>>(
    store: &Store,
    project: ProjectId,
    size: u64,
    pieces: impl Fn() -> Pieces,
    already_stored: &[Vec<u8>],
) -> Result<(Digest, Option<(ObjectKey, Upload)>), TaskError> {
    let mut hasher = blake3::Hasher::new();
    for piece in pieces() {
        hasher.update(&piece?);
    }
    let digest = Digest::from(hasher.finalize());
    if already_stored.iter().any(|stored| stored == digest.as_bytes()) {
        return Ok((digest, None));
    }
    let object = ObjectKey::fresh(project, ObjectKind::Output, digest);
    let mut upload = store.upload(&object, size);
    for piece in pieces() {
        Handle::current().block_on(upload.write(piece?))?;
    }
    Ok((digest, Some((object, upload))))
}

/// Blocks.
pub(crate) fn fetch_output(worker: &Worker, at: Location) -> Result<NamedTempFile, TaskError> {
    in_scratch(worker, |scratch| {
        let (mut pieces, mut copy) = (worker.store.read(at), NamedTempFile::new_in(scratch)?);
        while let Some(piece) = Handle::current().block_on(pieces.next()) {
            copy.write_all(&piece?)?;
        }
        Ok(copy)
    })
}
