//! Finds the ranges that two files share, wherever they moved to.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use fastcdc::v2020::{AVERAGE_MAX, StreamCDC};
use fs_err::File;

use super::Step;

const MIN_AVERAGE_BYTES: u64 = 2048;
/// Chunks grow with the file, so that its index does not.
const MAX_CHUNKS: u64 = 1 << 19;

#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub key: u128,
    pub offset: u64,
    pub length: u64,
}

/// Cuts where the content says, so that an insertion moves no later cut.
pub(super) fn chunks(
    content: impl Read,
    average: usize,
) -> impl Iterator<Item = io::Result<Chunk>> {
    let content = BufReader::with_capacity(256 << 10, content);
    StreamCDC::new(content, average / 4, average, average * 4).map(|chunk| {
        let chunk = chunk?;
        let mut key = [0; 16];
        key.copy_from_slice(&blake3::hash(&chunk.data).as_bytes()[..16]);
        Ok(Chunk {
            key: u128::from_le_bytes(key),
            offset: chunk.offset,
            length: chunk.length as u64,
        })
    })
}

pub(super) struct Matches {
    /// Together they give the new file.
    pub steps: Vec<Step>,
    /// What no step copies: where the old versions of edited parts are.
    pub unused: Vec<Range<u64>>,
    pub old_size: u64,
}

pub(super) fn find(old: &mut File, new: &mut File) -> io::Result<Matches> {
    let old_size = old.metadata()?.len();
    let average = (old_size.max(new.metadata()?.len()) / MAX_CHUNKS).next_power_of_two();
    let average = average.clamp(MIN_AVERAGE_BYTES, AVERAGE_MAX as u64) as usize;
    let old: Vec<Chunk> = chunks(old, average).collect::<io::Result<_>>()?;
    let by_key: HashMap<u128, usize> =
        old.iter().enumerate().rev().map(|(index, chunk)| (chunk.key, index)).collect();

    let mut used = vec![false; old.len()];
    let (mut steps, mut step, mut next) = (Vec::new(), Step::default(), 0);
    for chunk in chunks(new, average) {
        let chunk = chunk?;
        // Of equal chunks, the next in line keeps a copy in one piece.
        let in_line = old.get(next).is_some_and(|old| old.key == chunk.key);
        if step.length > 0 && !in_line {
            steps.push(std::mem::take(&mut step));
        }
        match if in_line { Some(next) } else { by_key.get(&chunk.key).copied() } {
            Some(index) => {
                if step.length == 0 {
                    step.offset = old[index].offset;
                }
                step.length += chunk.length;
                used[index] = true;
                next = index + 1;
            }
            None => step.new += chunk.length,
        }
    }
    steps.push(step);
    let unused = old.iter().zip(used).filter(|(_, used)| !used);
    let unused = join(unused.map(|(chunk, _)| chunk.offset..chunk.offset + chunk.length));
    Ok(Matches { steps, unused, old_size })
}

/// Joins sorted ranges that touch.
pub(super) fn join(ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => joined.push(range),
        }
    }
    joined
}
