//! Compresses one piece of at most a block. Every choice here is part of the format revisions.

use std::io;

use libdeflater::{CompressionLvl, Compressor};
use lz4::block::CompressionMode;
use zstd::zstd_safe::CCtx;

use super::deflate_join::leave_open;
use super::may_shrink;
use super::zstd_frame::{ZSTD_LEVEL, zstd_error};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    None,
    Deflate,
    /// One block of a longer deflate stream.
    DeflatePart {
        last: bool,
    },
    Zstd,
    /// A zlib stream for every `stride` bytes. Take them apart with [`zlib_blocks`].
    ZlibBlocks {
        stride: usize,
        optional: bool,
    },
    /// One raw block, from the slow compressor that Unity uses too.
    Lz4,
}

impl Codec {
    /// Whether a piece may be left as it is. A part of a compressed entry may not.
    fn is_optional(self) -> bool {
        !matches!(self, Self::DeflatePart { .. } | Self::ZlibBlocks { optional: false, .. })
    }
}

/// The fastest level that matches the size of `zip -6` on Unity's YAML.
const ZIP_LEVEL: usize = 6;
const PAK_LEVEL: usize = 4;
const LZ4_LEVEL: i32 = 9;

/// The streams that [`Codec::ZlibBlocks`] made. Each comes after its length.
pub(crate) fn zlib_blocks(mut packed: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = packed.split_first_chunk()?;
        let block;
        (block, packed) = rest.split_at(u32::from_le_bytes(*length) as usize);
        Some(block)
    })
}

/// Enough for any codec's output.
pub(super) const fn room_for(length: usize) -> usize {
    length + length / 64 + 128
}

/// Each is made on first use and holds nothing from one piece to the next.
#[derive(Default)]
pub(super) struct Compressors {
    deflate_by_level: [Option<Compressor>; ZIP_LEVEL + 1],
    zstd: Option<CCtx<'static>>,
}

impl Compressors {
    /// The length written to `out`, or `None` where `raw` is better left as it is.
    pub fn run(&mut self, codec: Codec, raw: &[u8], out: &mut [u8]) -> io::Result<Option<usize>> {
        let length = match codec {
            Codec::None => return Ok(None),
            _ if codec.is_optional() && !may_shrink(raw) => return Ok(None),
            Codec::Deflate => self
                .deflate(ZIP_LEVEL, true)
                .deflate_compress(raw, out)
                .map_err(io::Error::other)?,
            Codec::DeflatePart { last } => self.deflate_part(raw, out, last)?,
            Codec::ZlibBlocks { stride, .. } => self.zlib_blocks(raw, out, stride)?,
            Codec::Lz4 => {
                let mode = CompressionMode::HIGHCOMPRESSION(LZ4_LEVEL);
                lz4::block::compress_to_buffer(raw, Some(mode), false, out)?
            }
            Codec::Zstd => {
                let context = self.zstd.get_or_insert_with(CCtx::create);
                context.compress(out, raw, ZSTD_LEVEL).map_err(zstd_error)?
            }
        };
        Ok((length < raw.len() || !codec.is_optional()).then_some(length))
    }

    fn deflate_part(&mut self, raw: &[u8], out: &mut [u8], last: bool) -> io::Result<usize> {
        let compressor = self.deflate(ZIP_LEVEL, may_shrink(raw));
        let length = compressor.deflate_compress(raw, out).map_err(io::Error::other)?;
        if last {
            return Ok(length);
        }
        leave_open(out, length).ok_or_else(|| io::Error::other("libdeflate wrote a bad stream"))
    }

    fn zlib_blocks(&mut self, raw: &[u8], out: &mut [u8], stride: usize) -> io::Result<usize> {
        let mut at = 0;
        for block in raw.chunks(stride) {
            let (prefix, room) = out[at..].split_at_mut(4);
            let compressor = self.deflate(PAK_LEVEL, may_shrink(block));
            let length = compressor.zlib_compress(block, room).map_err(io::Error::other)?;
            prefix.copy_from_slice(&(length as u32).to_le_bytes());
            at += 4 + length;
        }
        Ok(at)
    }

    /// Level 0 only wraps the data.
    fn deflate(&mut self, level: usize, worthwhile: bool) -> &mut Compressor {
        let level = if worthwhile { level } else { 0 };
        let new = || Compressor::new(CompressionLvl::new(level as i32).unwrap_or_default());
        self.deflate_by_level[level].get_or_insert_with(new)
    }
}
