//! Compresses pieces on rayon's threads and hands them on in their order.
//!
//! The calling thread reads and writes. Pieces travel in batches, so that small files cost no
//! thread switch each; a piece's bytes never depend on its batch.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::codec::{Compressors, room_for};
use super::pool::{Lease, Pool, lock};
use super::{BLOCK, Codec};

const MAX_BATCHES: usize = 16;
const MAX_PIECES: usize = 256;
/// A batch is sent off at this size, so that a small bundle still keeps several threads busy.
const BATCH_BYTES: usize = 128 << 10;

static BUFFERS: Pool<Buffers> = Pool::new(MAX_BATCHES);
static COMPRESSORS: Pool<Compressors> = Pool::new(MAX_BATCHES);

/// Takes the pieces in the order that they were put in.
pub(crate) trait Sink {
    type Tag;

    /// `packed` is `None` for a piece that was left as it is.
    fn accept(&mut self, tag: Self::Tag, raw: &[u8], packed: Option<&[u8]>) -> io::Result<()>;
}

#[derive(Default)]
struct Buffers {
    raw: Vec<u8>,
    packed: Vec<u8>,
}

struct Piece {
    codec: Codec,
    raw: Range<usize>,
    packed: Option<Range<usize>>,
}

struct Batch {
    buffers: Lease<Buffers>,
    pieces: Vec<Piece>,
    outcome: Option<io::Result<()>>,
}

impl Batch {
    fn new(mut buffers: Lease<Buffers>) -> Self {
        if buffers.raw.is_empty() {
            let packed = vec![0; room_for(BLOCK) + MAX_PIECES * room_for(0)];
            *buffers = Buffers { raw: vec![0; BLOCK], packed };
        }
        Self { buffers, pieces: Vec::new(), outcome: None }
    }

    fn filled(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.raw.end)
    }

    fn compress_once(&mut self) {
        if self.outcome.is_none() {
            self.outcome = Some(self.compress());
        }
    }

    fn compress(&mut self) -> io::Result<()> {
        let mut compressors = COMPRESSORS.take();
        let Buffers { raw, packed } = &mut *self.buffers;
        let mut at = 0;
        for piece in &mut self.pieces {
            let room = &mut packed[at..at + room_for(piece.raw.len())];
            if let Some(length) = compressors.run(piece.codec, &raw[piece.raw.clone()], room)? {
                piece.packed = Some(at..at + length);
                at += length;
            }
        }
        Ok(())
    }
}

/// Whichever thread locks it first compresses it. So the caller never waits for rayon to find a
/// free thread, and may itself be one of rayon's.
type SharedBatch = Arc<Mutex<Option<Batch>>>;

pub(crate) struct Pipeline<S: Sink> {
    sink: S,
    filling: Option<Batch>,
    sent: VecDeque<SharedBatch>,
    tags: VecDeque<S::Tag>,
    window: usize,
}

impl<S: Sink> Pipeline<S> {
    pub fn new(sink: S) -> Self {
        // One stalled source must not hold every buffer.
        let window = (2 * rayon::current_num_threads() + 2).min(MAX_BATCHES * 3 / 4);
        Self { sink, filling: None, sent: VecDeque::new(), tags: VecDeque::new(), window }
    }

    /// Room for the next piece, of at most a block. It counts once `commit` is called; until
    /// then the same call gives the same room.
    pub fn reserve(&mut self, length: usize) -> io::Result<&mut [u8]> {
        let is_full = |batch: &mut Batch| {
            let filled = batch.filled();
            filled >= BATCH_BYTES || filled + length > BLOCK || batch.pieces.len() == MAX_PIECES
        };
        if let Some(batch) = self.filling.take_if(is_full) {
            self.send(batch)?;
        }
        let batch = match self.filling.take() {
            Some(batch) => batch,
            None => Batch::new(self.free_buffers()?),
        };
        let start = batch.filled();
        Ok(&mut self.filling.insert(batch).buffers.raw[start..start + length])
    }

    /// Adds the piece that `reserve` just gave room for.
    pub fn commit(&mut self, length: usize, codec: Codec, tag: S::Tag) {
        if let Some(batch) = &mut self.filling {
            let start = batch.filled();
            batch.pieces.push(Piece { codec, raw: start..start + length, packed: None });
            self.tags.push_back(tag);
        }
    }

    /// Hands every piece to the sink, and gives back all buffers.
    pub fn drain(&mut self) -> io::Result<&mut S> {
        let mut last = self.filling.take();
        last.iter_mut().for_each(Batch::compress_once);
        while self.finish_oldest()? {}
        last.map_or(Ok(()), |batch| self.deliver(batch))?;
        Ok(&mut self.sink)
    }

    fn send(&mut self, batch: Batch) -> io::Result<()> {
        let is_plain = batch.pieces.iter().all(|piece| piece.codec == Codec::None);
        if is_plain && self.sent.is_empty() {
            return self.deliver(batch);
        }
        let shared = Arc::new(Mutex::new(Some(batch)));
        self.sent.push_back(shared.clone());
        rayon::spawn_fifo(move || lock(&shared).iter_mut().for_each(Batch::compress_once));
        Ok(())
    }

    fn free_buffers(&mut self) -> io::Result<Lease<Buffers>> {
        loop {
            if self.sent.len() < self.window
                && let Some(buffers) = BUFFERS.take_spare()
            {
                return Ok(buffers);
            }
            if !self.finish_oldest()? {
                return Ok(BUFFERS.take());
            }
        }
    }

    /// False if there was none.
    fn finish_oldest(&mut self) -> io::Result<bool> {
        let oldest = self.sent.pop_front().and_then(|shared| lock(&shared).take());
        oldest.map_or(Ok(false), |batch| self.deliver(batch).map(|()| true))
    }

    fn deliver(&mut self, mut batch: Batch) -> io::Result<()> {
        batch.outcome.take().unwrap_or_else(|| batch.compress())?;
        let Buffers { raw, packed } = &*batch.buffers;
        let tags = self.tags.drain(..batch.pieces.len());
        for (piece, tag) in batch.pieces.drain(..).zip(tags) {
            self.sink.accept(tag, &raw[piece.raw], piece.packed.map(|range| &packed[range]))?;
        }
        Ok(())
    }
}

impl<S: Sink> Drop for Pipeline<S> {
    /// After an error, spares rayon the work and returns the buffers at once.
    fn drop(&mut self) {
        for shared in &self.sent {
            lock(shared).take();
        }
    }
}
