//! Reads one entry's content, and holds it to its declared size.

use std::io::{self, ErrorKind, Read};

use bundlefarm_model::Entry;

use super::{Sources, WriteError};
use crate::compress::BLOCK;

pub(super) struct Source<'a> {
    reader: Box<dyn Read + 'a>,
    entry: &'a Entry,
    left: u64,
}

impl<'a> Source<'a> {
    pub fn open(sources: &'a mut dyn Sources, entry: &'a Entry) -> Result<Self, WriteError> {
        let reader = sources.open(entry).map_err(WriteError::Source)?;
        Ok(Self { reader, entry, left: entry.size })
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn is_at_start(&self) -> bool {
        self.left == self.entry.size
    }

    /// Puts back what was last read.
    pub fn unread(self, bytes: &[u8]) -> Self {
        let reader = Box::new(io::Cursor::new(bytes.to_vec()).chain(self.reader));
        Self { reader, entry: self.entry, left: self.left + bytes.len() as u64 }
    }

    pub fn next_block_length(&self) -> usize {
        self.left.min(BLOCK as u64) as usize
    }

    /// Unlike `read_exact`, tells a short file from a reader's own `UnexpectedEof`.
    pub fn fill(&mut self, mut buffer: &mut [u8]) -> Result<(), WriteError> {
        while !buffer.is_empty() {
            match self.reader.read(buffer) {
                Ok(0) => return Err(self.wrong_size(self.entry.size - self.left)),
                Ok(count) => {
                    self.left -= count as u64;
                    buffer = &mut buffer[count..];
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(WriteError::Source(error)),
            }
        }
        Ok(())
    }

    /// Passes all that is left through `buffer`.
    pub fn for_each_block(
        &mut self,
        buffer: &mut [u8],
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), WriteError> {
        while self.left > 0 {
            let length = self.left.min(buffer.len() as u64) as usize;
            self.fill(&mut buffer[..length])?;
            take(&buffer[..length])?;
        }
        Ok(())
    }

    /// Reads on to the end, where the reader vouches for all that it gave.
    pub fn finish(mut self) -> Result<(), WriteError> {
        let rest = io::copy(&mut self.reader, &mut io::sink()).map_err(WriteError::Source)?;
        if rest != self.left {
            return Err(self.wrong_size(self.entry.size - self.left + rest));
        }
        Ok(())
    }

    fn wrong_size(&self, found: u64) -> WriteError {
        WriteError::WrongSize { path: self.entry.path.clone(), expected: self.entry.size, found }
    }
}
