//! Small bundles that claim to hold a great deal, or hold more than they claim.

use std::io::Read;

use bundlefarm_formats::list_entries;
use bundlefarm_model::ZipMethod;
use sha1::{Digest, Sha1};

use crate::support::{Files, MIB, zip};

fn refusal(bundle: &[u8]) -> String {
    let work = tempfile::tempdir().unwrap();
    std::fs::write(work.path().join("a"), bundle).unwrap();
    list_entries(&work.path().join("a")).unwrap_err().to_string()
}

/// Of three entries with a megabyte of zeros each.
fn zip_claiming(method: ZipMethod, size: u32) -> Vec<u8> {
    let mut bytes =
        Files::of(["a", "b", "c"].map(|name| (name, vec![0; MIB]))).write(zip(method)).0;
    for at in memchr::memmem::find_iter(&bytes.clone(), b"PK\x01\x02") {
        bytes[at + 24..at + 28].copy_from_slice(&size.to_le_bytes());
    }
    bytes
}

#[test]
fn zip_is_held_to_its_directory() {
    for method in [ZipMethod::Deflate, ZipMethod::Zstd] {
        let message = refusal(&zip_claiming(method, 0xf000_0000));
        assert!(message.ends_with("claim to hold 12079595520, as a bomb would"), "{message}");
        let message = refusal(&zip_claiming(method, 100));
        assert!(message.ends_with("a: it is longer than stated"), "{message}");
    }
}

/// Of version 3, with one entry of a megabyte of zeros.
fn pak_claiming(size: u64) -> Vec<u8> {
    let (zeros, mut packed) = (vec![0; MIB], Vec::new());
    flate2::read::ZlibEncoder::new(&zeros[..], Default::default())
        .read_to_end(&mut packed)
        .unwrap();
    let wide =
        |values: &[u64]| -> Vec<u8> { values.iter().flat_map(|it| it.to_le_bytes()).collect() };
    let (one, name) = (&1_u32.to_le_bytes()[..], &b"\x02\0\0\0a\0"[..]);
    let sizes = wide(&[0, packed.len() as u64, size]);
    // Zlib, the hash, one block, and the flags and block size.
    let record = [&sizes, one, &Sha1::digest(&packed), one, &[0; 16], &[0; 5]].concat();
    let index = [name, one, name, &record].concat();
    let place = wide(&[(record.len() + packed.len()) as u64, index.len() as u64]);
    let footer = [&b"\xe1\x12\x6f\x5a\x03\0\0\0"[..], &place, &Sha1::digest(&index)].concat();
    [record, packed, index, footer].concat()
}

#[test]
fn pak_is_held_to_its_index() {
    let message = refusal(&pak_claiming(1 << 40));
    assert!(message.ends_with("claim to hold 1099511627776, as a bomb would"), "{message}");
    let message = refusal(&pak_claiming(100));
    assert!(message.ends_with("a: it is longer than stated"), "{message}");
}

/// With one serialized file in blocks of 1,000 bytes, which no decoder would accept.
fn unityfs_claiming(blocks: u32, size_of_each: u32, method: u16) -> Vec<u8> {
    let block = [&size_of_each.to_be_bytes()[..], &1000_u32.to_be_bytes(), &method.to_be_bytes()];
    let total = u64::from(blocks) * u64::from(size_of_each);
    let file = [&1_u32.to_be_bytes()[..], &[0; 8], &total.to_be_bytes(), b"\0\0\0\x04a\0"].concat();
    let table =
        [&[0; 16][..], &blocks.to_be_bytes(), &block.concat().repeat(blocks as usize), &file]
            .concat();
    let length = (table.len() as u32).to_be_bytes();
    let header = [&b"UnityFS\0\0\0\0\x06\0\0"[..], &[0; 8], &length, &length, &[0; 4]].concat();
    [header, table, vec![0xff; 1000 * blocks as usize]].concat()
}

#[test]
fn unityfs_is_refused_before_any_block_is_unpacked() {
    let (lzma, lz4) = (1, 2);
    let message = refusal(&unityfs_claiming(1100, 8_000_000, lzma));
    assert!(message.ends_with("claim to hold 8800000000, as a bomb would"), "{message}");
    for method in [lzma, lz4] {
        let message = refusal(&unityfs_claiming(1, u32::MAX, method));
        assert!(message.ends_with("a block of 1000 bytes cannot hold 4294967295"), "{message}");
    }
}
