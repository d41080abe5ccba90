//! Sources for a writer on a blocking thread: small ones fetched in batches, large ones streamed.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::Arc;

use bundlefarm_formats::Sources;
use bundlefarm_model::{Digest, Entry};
use bundlefarm_store::{Location, PackWriter, Store, StoreError};
use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tempfile::NamedTempFile;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::error::TaskError;
use crate::{SourceCache, Worker};

const BATCH_BYTES: u64 = 8 << 20;

pub(crate) struct Feed {
    store: Store,
    cache: Option<Arc<SourceCache>>,
    runtime: Handle,
    locations: HashMap<Digest, Location>,
    /// Everything that will be opened, in order, and how far that has come.
    expected: Vec<Digest>,
    position: usize,
    fetched: HashMap<Digest, Bytes>,
    /// Of the task being served.
    pub ended: CancellationToken,
}

impl Feed {
    pub(crate) fn new(
        worker: &Worker,
        expected: Vec<Digest>,
        locations: HashMap<Digest, Location>,
    ) -> Self {
        let (runtime, ended) = (Handle::current(), CancellationToken::new());
        let (store, cache) = (worker.store.clone(), worker.options.cache.clone());
        Self {
            store,
            cache,
            runtime,
            locations,
            expected,
            position: 0,
            fetched: HashMap::new(),
            ended,
        }
    }

    fn small(&mut self, wanted: Location) -> Result<Bytes, StoreError> {
        if let Some(content) = self.fetched.get(&wanted.digest) {
            return Ok(content.clone());
        }
        self.position += self.expected[self.position..]
            .iter()
            .position(|&digest| digest == wanted.digest)
            .unwrap_or(0);
        let upcoming = self
            .expected
            .iter()
            .skip(self.position + 1)
            .filter(|&&digest| !self.cache.as_ref().is_some_and(|cache| cache.holds(digest)))
            .filter_map(|digest| self.locations.get(digest));
        let mut bytes = wanted.size;
        let fitting =
            upcoming.filter(|next| next.size <= PackWriter::MAX_MEMBER_BYTES).take_while(|next| {
                bytes += next.size;
                bytes <= BATCH_BYTES
            });
        let batch: Vec<Location> = std::iter::once(&wanted).chain(fitting).cloned().collect();
        self.fetched.clear();
        let contents = match self.runtime.block_on(self.store.read_many(&batch)) {
            // Another task's source must not fail this one.
            Err(error) if error.lost_object().is_some_and(|lost| *lost != wanted.object) => {
                self.runtime.block_on(self.store.read_many(&batch[..1]))
            }
            contents => contents,
        };
        self.fetched.extend(batch.iter().map(|location| location.digest).zip(contents?));
        Ok(self.fetched.get(&wanted.digest).cloned().unwrap_or_default())
    }
}

impl Sources for Feed {
    fn open(&mut self, entry: &Entry) -> io::Result<Box<dyn Read + '_>> {
        let location =
            self.locations.get(&entry.digest).filter(|location| location.size == entry.size);
        let location = location
            .cloned()
            .ok_or_else(|| io::Error::other(TaskError::NoSource(entry.path.clone())))?;
        // Only now, so that a hash gives no access to what another project left in the cache.
        if let Some(cached) = self.cache.as_ref().and_then(|cache| cache.get(entry.digest)) {
            return Ok(Box::new(cached));
        }
        let draft = self.cache.as_ref().and_then(|cache| cache.draft(entry.size));
        let pieces = if location.size <= PackWriter::MAX_MEMBER_BYTES {
            stream::iter([self.small(location)]).boxed()
        } else {
            self.store.read(location)
        };
        Ok(Box::new(SourceReader {
            feed: self,
            entry: entry.clone(),
            draft,
            missing: entry.size,
            pieces,
            piece: Bytes::new(),
        }))
    }
}

struct SourceReader<'a> {
    feed: &'a Feed,
    entry: Entry,
    /// A copy for the cache, and how many bytes it lacks.
    draft: Option<NamedTempFile>,
    missing: u64,
    pieces: BoxStream<'static, Result<Bytes, StoreError>>,
    piece: Bytes,
}

impl SourceReader<'_> {
    /// The store gives the last piece only if the whole has the right hash.
    fn receive(&mut self, piece: Bytes) {
        self.draft.take_if(|draft| draft.write_all(&piece).is_err());
        self.missing = self.missing.saturating_sub(piece.len() as u64);
        if let Some((cache, draft)) =
            self.feed.cache.as_ref().zip(self.draft.take_if(|_| self.missing == 0))
        {
            cache.keep(draft, self.entry.digest, self.entry.size);
        }
        self.piece = piece;
    }
}

impl Read for SourceReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let next =
                self.feed.runtime.block_on(self.feed.ended.run_until_cancelled(self.pieces.next()));
            match next.ok_or_else(|| io::Error::other(TaskError::Ended))? {
                Some(Ok(piece)) => self.receive(piece),
                Some(Err(error)) => {
                    return Err(io::Error::other(TaskError::Source {
                        path: self.entry.path.clone(),
                        error,
                    }));
                }
                None => return Ok(0),
            }
        }
        (&mut self.piece).reader().read(buffer)
    }
}
