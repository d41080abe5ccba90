//! Reads the values that packages are made of. No length is believed before its bytes are seen.

use std::borrow::Cow;
use std::fmt::Display;

use crate::error::ParseError;

pub(super) type Result<T> = std::result::Result<T, ParseError>;

#[derive(Clone)]
pub(super) struct Reader<'a> {
    /// From the start of the file, so that positions are the file's.
    bytes: &'a [u8],
    position: usize,
}

/// A table as the summary states it.
#[derive(Clone, Copy, Default)]
pub(super) struct Table {
    pub count: usize,
    pub offset: usize,
}

impl<'a> Reader<'a> {
    pub fn at(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    pub fn damaged(&self, problem: impl Display) -> ParseError {
        ParseError::Bad(format!("is damaged near byte {}: {problem}", self.position))
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let rest = self.bytes.get(self.position..).unwrap_or_default();
        let Some(taken) = rest.get(..length) else {
            return Err(ParseError::Bad(format!(
                "is cut short or damaged: byte {} starts a field of {length} bytes, \
                 but the data ends at byte {}",
                self.position,
                self.bytes.len()
            )));
        };
        self.position += length;
        Ok(taken)
    }

    pub fn skip(&mut self, length: usize) -> Result<()> {
        self.take(length).map(drop)
    }

    pub fn skip_if(&mut self, present: bool, length: usize) -> Result<()> {
        self.skip(if present { length } else { 0 })
    }

    /// A reader of just the next `length` bytes.
    pub fn section(&mut self, length: usize) -> Result<Self> {
        let start = self.position;
        self.skip(length)?;
        Ok(Self::at(self.bytes.get(..self.position).unwrap_or_default(), start))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A count, a length or an offset.
    pub fn size(&mut self) -> Result<usize> {
        let value = self.i32()?;
        value.try_into().map_err(|_| self.damaged(format_args!("{value} is no size or offset")))
    }

    pub fn table(&mut self) -> Result<Table> {
        Ok(Table { count: self.size()?, offset: self.size()? })
    }

    /// A count and then that many items. The result grows only as items are really read.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.size()?).map(|_| item(self)).collect()
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let length = self.i32()?;
        let units = length.unsigned_abs() as usize;
        if length >= 0 {
            let bytes = self.take(units)?;
            return Ok(String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes)));
        }
        let bytes = self.take(units.saturating_mul(2))?;
        let bytes = bytes.strip_suffix(&[0, 0]).unwrap_or(bytes);
        Ok(encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0)
    }

    pub fn skip_string(&mut self) -> Result<()> {
        let length = self.i32()?;
        let unit = if length < 0 { 2 } else { 1 };
        self.skip((length.unsigned_abs() as usize).saturating_mul(unit))
    }
}

impl Table {
    pub fn read<'a, T>(
        self,
        bytes: &'a [u8],
        mut item: impl FnMut(&mut Reader<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut reader = Reader::at(bytes, self.offset);
        (0..self.count).map(|_| item(&mut reader)).collect()
    }
}
