//! Reading what a builder has printed so far into its log, without the secrets.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::log::{Log, plain};
use super::secrets::Secrets;

/// A longer line is passed on in parts.
const CHUNK_BYTES: u64 = 64 << 10;
/// Of output that comes faster than this, only the end is looked at.
const MOST_BYTES_AT_ONCE: u64 = 64 << 20;
const LONGEST_QUOTE: usize = 300;

pub(super) struct Tail<'a> {
    file: File,
    log: &'a Log,
    secrets: &'a Secrets,
    /// Read, but not yet passed on.
    held: Vec<u8>,
    /// What comes next may be the end of a secret whose start was skipped.
    is_after_a_gap: bool,
    is_mid_line: bool,
    first_error: Option<String>,
    errors: usize,
    last_line: Option<String>,
}

impl<'a> Tail<'a> {
    /// `file` has an offset of its own.
    pub fn new(file: File, log: &'a Log, secrets: &'a Secrets) -> Self {
        let (held, first_error, last_line) = Default::default();
        Self {
            file,
            log,
            secrets,
            held,
            is_after_a_gap: false,
            is_mid_line: false,
            first_error,
            errors: 0,
            last_line,
        }
    }

    pub fn read(&mut self) -> io::Result<()> {
        let mut left = self.file.metadata()?.len().saturating_sub(self.file.stream_position()?);
        if let Some(excess) = left.checked_sub(MOST_BYTES_AT_ONCE).filter(|&it| it > 0) {
            self.file.seek(SeekFrom::Current(excess as i64))?;
            self.log.leave_out(excess + std::mem::take(&mut self.held).len() as u64);
            (left, self.is_after_a_gap) = (MOST_BYTES_AT_ONCE, true);
        }
        while left > 0 {
            (&self.file).take(left.min(CHUNK_BYTES)).read_to_end(&mut self.held)?;
            left = left.saturating_sub(CHUNK_BYTES);
            let line_end = self.held.iter().rposition(|byte| b"\n\r".contains(byte));
            let is_long = self.held.len() as u64 >= 2 * CHUNK_BYTES;
            let end = line_end.map_or(if is_long { self.held.len() } else { 0 }, |at| at + 1);
            let safe = self.secrets.safe_end(&self.held[..end]);
            self.pass_on(if is_long && safe == 0 { end } else { safe });
        }
        Ok(())
    }

    fn pass_on(&mut self, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let mut text = self.secrets.mask(&String::from_utf8_lossy(&self.held[..bytes]));
        self.held.drain(..bytes);
        if std::mem::take(&mut self.is_after_a_gap) {
            text = text.split_once('\n').map_or("", |(_, rest)| rest).to_owned();
        }
        self.log.add(&text, &mut |line| {
            self.errors += 1;
            self.first_error.get_or_insert(line);
        });
        let last_line = text.lines().rev().map(plain).find(|line| !line.is_empty());
        self.last_line = last_line.or(self.last_line.take());
        self.is_mid_line = !text.ends_with('\n');
    }

    /// Reads the rest, and returns what best tells why the builder failed.
    pub fn finish(mut self) -> io::Result<String> {
        self.read()?;
        self.pass_on(self.held.len());
        if self.is_mid_line {
            self.log.add("\n", &mut |_| ());
        }
        let line = self.first_error.or(self.last_line).unwrap_or_else(|| "no output".into());
        let quote = String::from_iter(line.chars().take(LONGEST_QUOTE));
        Ok(match self.errors {
            0 | 1 => quote,
            errors => format!("{quote} (the first of {errors} error lines)"),
        })
    }
}
