//! Writes a delta: copies for unchanged ranges, and zstd against old bytes for the rest.

use std::io::{self, Write};

use fs_err::File;
use zstd::zstd_safe::{CCtx, CParameter, compress_bound};

use super::landmarks::Landmarks;
use super::{
    LEVEL, MAGIC, MAX_NEW_BYTES, MAX_STEPS, Segment, Step, WINDOW_LOG, barely_shrank, context,
    copy_range, matching, zstd_error,
};

pub(super) fn write(old: &mut File, new: &mut File, out: &mut impl Write) -> io::Result<()> {
    let matches = matching::find(old, new)?;
    let landmarks = Landmarks::within(old, &matches.unused)?;
    out.write_all(MAGIC)?;
    let (mut cursor, mut position) = (0, 0);
    for steps in segments(&matches.steps) {
        let (mut old_bytes, mut new_bytes) = (Vec::new(), Vec::new());
        for step in &steps {
            copy_range(new, &(position..position + step.new), &mut new_bytes)?;
            position += step.new + step.length;
        }
        let context = context::choose(&matches, &steps, cursor, landmarks.near(&new_bytes));
        cursor = steps.iter().fold(cursor, context::advance);
        for range in &context {
            copy_range(old, range, &mut old_bytes)?;
        }
        let mut frame = compress(&new_bytes, &old_bytes, 3)?;
        if !barely_shrank(&frame, &new_bytes) {
            frame = compress(&new_bytes, &old_bytes, LEVEL)?;
        }
        let segment = Segment { context, steps, frame_bytes: frame.len() as u64 };
        let header = postcard::to_allocvec(&segment).map_err(io::Error::other)?;
        out.write_all(&(header.len() as u32).to_le_bytes())?;
        out.write_all(&header)?;
        out.write_all(&frame)?;
    }
    Ok(())
}

fn segments(steps: &[Step]) -> Vec<Vec<Step>> {
    let (mut segments, mut current, mut room) = (Vec::new(), Vec::new(), MAX_NEW_BYTES);
    for &(mut step) in steps {
        while step.new > room || current.len() == MAX_STEPS {
            if current.len() < MAX_STEPS {
                current.push(Step { new: room, ..Step::default() });
                step.new -= room;
            }
            segments.push(std::mem::take(&mut current));
            room = MAX_NEW_BYTES;
        }
        room -= step.new;
        current.push(step);
    }
    segments.push(current);
    segments
}

fn compress(new: &[u8], old: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let mut encoder = CCtx::try_create().ok_or(io::ErrorKind::OutOfMemory)?;
    for parameter in [
        CParameter::CompressionLevel(level),
        CParameter::WindowLog(WINDOW_LOG),
        // The quick level's tables are too small to see all of the old bytes without it.
        CParameter::EnableLongDistanceMatching(level < LEVEL),
    ] {
        encoder.set_parameter(parameter).map_err(zstd_error)?;
    }
    let mut frame = Vec::with_capacity(compress_bound(new.len()));
    encoder.compress_with_prefix(&mut frame, new, old).map_err(zstd_error)?;
    Ok(frame)
}
