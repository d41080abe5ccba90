//! Smaller ways to send a file: as zstd, or as a delta from an older one.
//!
//! A delta is `MAGIC` and then segments. Each is the length of its header (u32, little-endian),
//! the header (a `Segment` in postcard) and a zstd frame of new bytes. Making and applying both
//! work on one segment at a time, so memory does not grow with the file.

mod apply;
mod context;
mod delta;
mod landmarks;
mod matching;
mod sketch;

use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

pub use apply::apply;
use bundlefarm_model::Digest;
use fs_err::File;
use serde::{Deserialize, Serialize};
pub use sketch::Sketch;

use crate::durable::digest_of_file;
use crate::{Patch, parallel};

/// What a worker offers. The number rises whenever [`make`] changes, so that no old result is used.
pub const TOOL: &str = "patch/1";

const MAGIC: &[u8; 8] = b"BFDELTA1";
const LEVEL: i32 = 19;
const FRAME_BYTES: u64 = 32 << 20;
const MAX_NEW_BYTES: u64 = 4 << 20;
const MAX_CONTEXT_BYTES: u64 = 8 << 20;
const MAX_STEPS: usize = 1024;
/// Spans a segment's context and its new bytes.
const WINDOW_LOG: u32 = 24;
/// About what a patch adds to the manifest that every player downloads.
const LISTING_BYTES: u64 = 100;

#[derive(Debug, Serialize, Deserialize)]
struct Segment {
    /// Parts of the old file that, joined, are the frame's zstd prefix.
    context: Vec<Range<u64>>,
    steps: Vec<Step>,
    frame_bytes: u64,
}

/// Write `new` bytes of the frame, then copy `length` bytes from `offset` in the old file.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Step {
    new: u64,
    offset: u64,
    length: u64,
}

/// Whether a patch is worth keeping beside a download of `otherwise` bytes.
pub fn pays(size: u64, otherwise: u64) -> bool {
    size + LISTING_BYTES.max(otherwise / 20) <= otherwise
}

/// Writes to `out` a patch that gives `target`, from `base` or from nothing. `None` means that it
/// does not pay. A patch is only returned once applying it has given the right bytes.
pub fn make(target: &Path, base: Option<&Path>, out: &Path) -> io::Result<Option<Patch>> {
    let mut writer = BufWriter::new(File::create(out)?);
    match base {
        Some(base) => delta::write(&mut File::open(base)?, &mut File::open(target)?, &mut writer)?,
        None => compress(File::open(target)?, &mut writer)?,
    }
    writer.flush()?;
    let size = fs_err::metadata(out)?.len();
    if !pays(size, fs_err::metadata(target)?.len()) {
        return Ok(None);
    }
    let mut result = blake3::Hasher::new();
    apply(out, base, &mut result)?;
    if Digest::from(result.finalize()) != digest_of_file(target)? {
        return Err(io::Error::other(format!("a patch for {} came out wrong", target.display())));
    }
    let base = base.map(digest_of_file).transpose()?;
    Ok(Some(Patch { base, size, blake3: digest_of_file(out)? }))
}

/// Plain zstd frames, as `zstd -d` reads them.
fn compress(mut content: impl Read, out: &mut impl Write) -> io::Result<()> {
    // Callers work on several files at once. Letting only one of them spread out bounds memory.
    static WIDE: Mutex<()> = Mutex::new(());
    loop {
        let wide = WIDE.try_lock();
        let mut blocks = Vec::new();
        for _ in 0..if wide.is_ok() { parallel::cores() } else { 1 } {
            let mut block = Vec::new();
            if (&mut content).take(FRAME_BYTES).read_to_end(&mut block)? > 0 {
                blocks.push(block);
            }
        }
        let _wide = match blocks.len() {
            0 => return Ok(()),
            count => wide.ok().filter(|_| count > 1),
        };
        for frame in parallel::map(&blocks, blocks.len(), |block| frame_of(block))? {
            out.write_all(&frame)?;
        }
    }
}

fn frame_of(block: &[u8]) -> io::Result<Vec<u8>> {
    let quick = zstd::bulk::compress(block, 3)?;
    if barely_shrank(&quick, block) { Ok(quick) } else { zstd::bulk::compress(block, LEVEL) }
}

/// The high level would spend minutes a gigabyte on data that is compressed already.
fn barely_shrank(frame: &[u8], content: &[u8]) -> bool {
    content.len() > 1 << 20 && frame.len() > content.len() / 100 * 99
}

fn zstd_error(code: usize) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, zstd::zstd_safe::get_error_name(code))
}

/// Appends `range` of `file` to `out`.
fn copy_range(file: &mut File, range: &Range<u64>, out: &mut impl Write) -> io::Result<()> {
    io::Seek::seek(file, io::SeekFrom::Start(range.start))?;
    let length = range.end.saturating_sub(range.start);
    if io::copy(&mut file.take(length), out)? < length {
        let problem = format!("{} is shorter than the patch expects", file.path().display());
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, problem));
    }
    Ok(())
}
