//! An Unreal pak. Its indexes get the right hashes, or no changed one would be parsed.

#![no_main]

use sha1::{Digest, Sha1};

const MAGIC: [u8; 4] = 0x5A6F_12E1_u32.to_le_bytes();

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut pak = data.to_vec();
    if let Some(magic) = pak.windows(4).rposition(|bytes| bytes == MAGIC) {
        seal_secondary_indexes(&mut pak, magic);
        seal(&mut pak, magic + 8);
        bundlefarm_fuzz::read_bundle(&pak);
    }
});

/// No input is large enough to need the high half of a 64-bit field.
fn number(pak: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*pak.get(at..)?.first_chunk()?) as usize)
}

/// `pointer` is the place of an offset, a size and a hash.
fn seal(pak: &mut [u8], pointer: usize) -> Option<()> {
    let hash = Sha1::digest(pak.get(number(pak, pointer)?..)?.get(..number(pak, pointer + 8)?)?);
    pak.get_mut(pointer + 16..pointer + 36)?.copy_from_slice(&hash);
    Some(())
}

fn seal_secondary_indexes(pak: &mut [u8], magic: usize) -> Option<()> {
    number(pak, magic + 4).filter(|&version| version >= 10)?;
    let index = number(pak, magic + 8)?;
    // The mount point, the file count, the seed and a flag come first.
    let path_hashes = index + 4 + number(pak, index)? + 16;
    seal(pak, path_hashes);
    seal(pak, path_hashes + 40)
}
