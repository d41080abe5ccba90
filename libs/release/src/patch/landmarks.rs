//! Finds where edited bytes came from, when they also moved and no whole chunk of them is left.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use fastcdc::v2020::AVERAGE_MIN;
use fs_err::File;

use super::matching::chunks;

const MAX_LANDMARKS: u64 = 1 << 19;

/// Where a sample of very small chunks lies in the old file.
pub(super) struct Landmarks {
    offsets: HashMap<u64, u64>,
    /// How far the bytes around a landmark are taken to match as well.
    reach: u64,
}

impl Landmarks {
    pub fn within(old: &mut File, ranges: &[Range<u64>]) -> io::Result<Self> {
        let bytes: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let stride = bytes / AVERAGE_MIN as u64 / MAX_LANDMARKS + 1;
        let mut offsets = HashMap::new();
        for range in ranges {
            old.seek(SeekFrom::Start(range.start))?;
            for chunk in chunks(old.by_ref().take(range.end - range.start), AVERAGE_MIN) {
                let chunk = chunk?;
                if (chunk.key as u64).is_multiple_of(stride) {
                    offsets.insert(chunk.key as u64, range.start + chunk.offset);
                }
            }
        }
        Ok(Self { offsets, reach: 8 * stride * AVERAGE_MIN as u64 })
    }

    pub fn near(&self, new: &[u8]) -> Vec<Range<u64>> {
        let found =
            chunks(new, AVERAGE_MIN).flatten().filter_map(|it| self.offsets.get(&(it.key as u64)));
        found.map(|offset| offset.saturating_sub(self.reach)..offset + self.reach).collect()
    }
}
