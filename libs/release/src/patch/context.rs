//! Chooses the old bytes that a segment's new bytes are compressed against.

use std::collections::BTreeSet;
use std::ops::Range;

use super::matching::{Matches, join};
use super::{MAX_CONTEXT_BYTES, Step};

const PAGE: u64 = 4096;
/// zstd takes as long over its context as over new bytes, so a small edit gets a small one.
const MIN_BYTES: u64 = 1 << 20;
const BYTES_PER_NEW_BYTE: u64 = 16;
const MARGIN_BYTES: u64 = 16 << 10;

/// `cursor` is where in the old file the segment's first byte would be, had nothing moved.
/// `found` is where pieces of the new bytes were seen in it.
pub(super) fn choose(
    matches: &Matches,
    steps: &[Step],
    cursor: u64,
    found: Vec<Range<u64>>,
) -> Vec<Range<u64>> {
    let new_bytes: u64 = steps.iter().map(|step| step.new).sum();
    let budget = (new_bytes * BYTES_PER_NEW_BYTE).clamp(MIN_BYTES, MAX_CONTEXT_BYTES);
    if new_bytes == 0 {
        return Vec::new();
    }

    // New bytes most likely replace what follows the copy before them, or precedes the one after.
    let (mut following, mut preceding) = (Vec::new(), Vec::new());
    let mut position = cursor;
    for step in steps {
        if step.new > 0 {
            following.push(position..position + step.new);
            if step.length > 0 {
                preceding.push(step.offset.saturating_sub(step.new)..step.offset);
            }
        }
        position = advance(position, step);
    }
    let likely = following.into_iter().chain(preceding);
    let widened = likely.clone().map(|range| {
        let margin = MARGIN_BYTES.max((range.end - range.start) / 2);
        range.start.saturating_sub(margin)..range.end + margin
    });
    let mut unused = matches.unused.clone();
    unused.sort_by_key(|range| range.start.abs_diff(cursor));
    let whole = (matches.old_size <= budget).then_some(0..matches.old_size);

    let wishes = whole.into_iter().chain(found).chain(likely).chain(widened).chain(unused);
    let pages_of =
        |range: Range<u64>| range.start / PAGE..range.end.min(matches.old_size).div_ceil(PAGE);
    let mut pages = BTreeSet::new();
    for page in wishes.flat_map(pages_of) {
        if pages.len() as u64 >= budget / PAGE {
            break;
        }
        pages.insert(page);
    }
    join(pages.into_iter().map(|page| page * PAGE..matches.old_size.min((page + 1) * PAGE)))
}

pub(super) fn advance(cursor: u64, step: &Step) -> u64 {
    if step.length > 0 { step.offset + step.length } else { cursor + step.new }
}
