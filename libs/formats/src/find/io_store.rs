//! How long an IoStore table (`.utoc`) says that it and its data (`.ucas`) are.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

const MAGIC: &[u8] = b"-==--==--==--==-";
const HEADER_BYTES: usize = 144;
const NEWEST_VERSION: u8 = 10;
/// Its data comes from a server.
const ON_DEMAND: u8 = 16;
/// Far more than any engine writes, and few enough for a damaged table to cost little.
const MAX_PART: u64 = 10_000;

pub(super) struct Table {
    pub least_size: u64,
    /// Where the last block ends, in each file of the data.
    pub parts: BTreeMap<u64, u64>,
}

impl Table {
    /// `None` for another kind of file, or a later version's.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let mut file = BufReader::new(File::open(path)?);
        let (size, mut header) = (file.get_ref().metadata()?.len(), Vec::new());
        file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header)?;
        if !header.starts_with(MAGIC) || header.get(16) > Some(&NEWEST_VERSION) {
            return Ok(None);
        }
        header.resize(HEADER_BYTES, 0);
        let count = |at: usize| number(&header[at..at + 4]);
        let (chunks, blocks) = (count(24), count(28));
        // Ids and ranges, then the perfect hash's seeds and overflow.
        let before_blocks = chunks * 22 + (count(84) + count(96)) * 4;
        // Method names, the directory, and at least 24 bytes about each chunk.
        let after_blocks = (count(36) * count(40)).saturating_add(count(48) + chunks * 24);
        let least_size =
            (HEADER_BYTES as u64 + before_blocks + blocks * 12).saturating_add(after_blocks);
        let mut parts = BTreeMap::from([(0, 0)]);
        if least_size <= size && header[80] & ON_DEMAND == 0 {
            let part_size = Some(number(&header[88..96])).filter(|it| *it > 0).unwrap_or(u64::MAX);
            file.seek_relative(before_blocks as i64)?;
            let mut block = [0; 12];
            for _ in 0..blocks {
                file.read_exact(&mut block)?;
                let (offset, stored) = (number(&block[..5]), number(&block[5..8]));
                let end = parts.entry((offset / part_size).min(MAX_PART)).or_default();
                *end = (offset % part_size + stored).max(*end);
            }
        }
        Ok(Some(Self { least_size, parts }))
    }
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
