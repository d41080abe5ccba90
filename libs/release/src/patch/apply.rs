//! From a patch back to the file.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use fs_err::File;
use zstd::zstd_safe::DCtx;

use super::{MAGIC, MAX_CONTEXT_BYTES, MAX_NEW_BYTES, Segment, WINDOW_LOG, copy_range, zstd_error};

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Takes under 20 MiB at any size. The caller checks the hash of what comes out: a wrong `base`
/// gives wrong bytes.
pub fn apply(patch: &Path, base: Option<&Path>, out: &mut impl Write) -> io::Result<()> {
    let mut patch = BufReader::new(File::open(patch)?);
    let Some(base) = base else {
        let mut frames = zstd::Decoder::with_buffer(patch)?;
        frames.window_log_max(WINDOW_LOG)?;
        return io::copy(&mut frames, out).map(drop);
    };
    let mut old = File::open(base)?;
    let mut magic = [0; MAGIC.len()];
    patch.read_exact(&mut magic)?;
    if magic != *MAGIC {
        return Err(damaged());
    }
    let (mut input, mut context, mut new) = (Vec::new(), Vec::new(), Vec::new());
    while !patch.fill_buf()?.is_empty() {
        let mut length = [0; 4];
        patch.read_exact(&mut length)?;
        read_into(&mut input, &mut patch, u32::from_le_bytes(length).into(), MAX_HEADER_BYTES)?;
        let segment: Segment = postcard::from_bytes(&input).map_err(|_| damaged())?;

        let lengths = segment.context.iter().map(|range| range.end.saturating_sub(range.start));
        make_room(&mut context, lengths.fold(0, u64::saturating_add), MAX_CONTEXT_BYTES)?;
        for range in &segment.context {
            copy_range(&mut old, range, &mut context)?;
        }
        let new_bytes = segment.steps.iter().map(|step| step.new).fold(0, u64::saturating_add);
        make_room(&mut new, new_bytes, MAX_NEW_BYTES)?;
        read_into(&mut input, &mut patch, segment.frame_bytes, 2 * MAX_NEW_BYTES)?;
        let mut decoder = DCtx::try_create().ok_or(io::ErrorKind::OutOfMemory)?;
        decoder.ref_prefix(&context).map_err(zstd_error)?;
        decoder.decompress(&mut new, &input).map_err(zstd_error)?;

        let mut rest = &new[..];
        for step in &segment.steps {
            out.write_all(rest.split_off(..step.new as usize).ok_or_else(damaged)?)?;
            copy_range(&mut old, &(step.offset..step.offset.saturating_add(step.length)), out)?;
        }
    }
    Ok(())
}

fn make_room(buffer: &mut Vec<u8>, length: u64, limit: u64) -> io::Result<()> {
    if length > limit {
        return Err(damaged());
    }
    buffer.clear();
    buffer.reserve_exact(length as usize);
    Ok(())
}

fn read_into(
    buffer: &mut Vec<u8>,
    from: &mut impl Read,
    length: u64,
    limit: u64,
) -> io::Result<()> {
    make_room(buffer, length, limit)?;
    buffer.resize(length as usize, 0);
    from.read_exact(buffer)
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the delta is damaged")
}
