//! Godot's pack: format 1 for Godot 3, format 2 for Godot 4. Neither compresses.

use std::io::Write;

use bundlefarm_model::Entry;
use md5::{Digest, Md5};

use super::output::{Output, fields};
use super::source::Source;
use super::{Sources, WriteError, Written};

const ALIGNMENT: u64 = 16;

pub(super) fn write(
    engine_major: u32,
    entries: &[Entry],
    sources: &mut dyn Sources,
    mut out: Output,
) -> Result<Written, WriteError> {
    if !matches!(engine_major, 3 | 4) {
        return Err(WriteError::Unfit(format!("no pck format is known for Godot {engine_major}")));
    }
    let mut pack =
        Pack { engine_major, entries, base: 0, places: vec![(0, [0; 16]); entries.len()] };
    pack.base = (pack.header().len() as u64).next_multiple_of(ALIGNMENT);
    out.pad_to(pack.base)?;
    let mut buffer = vec![0; 64 << 10];
    for (entry, place) in entries.iter().zip(&mut pack.places) {
        let offset = out.position().next_multiple_of(ALIGNMENT);
        out.pad_to(offset)?;
        let (mut source, mut md5) = (Source::open(sources, entry)?, Md5::new());
        source.for_each_block(&mut buffer, |block| {
            md5.update(block);
            out.write_all(block)
        })?;
        source.finish()?;
        *place = (offset, md5.finalize().into());
    }
    out.patch(0, &pack.header())?;
    out.flush()?;
    Ok(Written { stored_sizes: entries.iter().map(|entry| entry.size).collect(), crc: None })
}

struct Pack<'a> {
    engine_major: u32,
    entries: &'a [Entry],
    /// Where the data starts.
    base: u64,
    /// Each entry's offset in the file, and its MD5.
    places: Vec<(u64, [u8; 16])>,
}

impl Pack<'_> {
    /// With the directory. An engine refuses a pack from a newer one, so the version is `major.0.0`.
    fn header(&self) -> Vec<u8> {
        let is_format_2 = self.engine_major == 4;
        let versions = [1 + u32::from(is_format_2), self.engine_major, 0, 0];
        let mut header = fields![b"GDPC", versions.map(u32::to_le_bytes).as_flattened()];
        let (flags, origin): (&[u8], _) = if is_format_2 { (&[0; 4], self.base) } else { (&[], 0) };
        if is_format_2 {
            header.extend(fields![flags, origin.to_le_bytes()]);
        }
        header.extend(fields![[0; 64], (self.entries.len() as u32).to_le_bytes()]);
        for (entry, (offset, md5)) in self.entries.iter().zip(&self.places) {
            let mut path = format!("res://{}", entry.path).into_bytes();
            path.resize(path.len().next_multiple_of(4), 0);
            header.extend(fields![
                (path.len() as u32).to_le_bytes(),
                path,
                (offset - origin).to_le_bytes(),
                entry.size.to_le_bytes(),
                md5,
                flags,
            ]);
        }
        header
    }
}
