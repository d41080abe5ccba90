//! Compresses one piece of at most a block. Every choice here is part of the format revisions.

use std::io;

use libdeflater::{CompressionLvl, Compressor};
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
}

impl Codec {
    /// Whether a piece may be left as it is. A part of a compressed entry may not.
    fn is_optional(self) -> bool {
        !matches!(self, Self::DeflatePart { .. })
    }
}

/// Enough for any codec's output.
pub(super) const fn room_for(length: usize) -> usize {
    length + length / 64 + 128
}

/// Each is made on first use and holds nothing from one piece to the next.
#[derive(Default)]
pub(super) struct Compressors {
    deflate: Option<Compressor>,
    deflate_stored: Option<Compressor>,
    zstd: Option<CCtx<'static>>,
}

impl Compressors {
    /// The length written to `out`, or `None` where `raw` is better left as it is.
    pub fn run(&mut self, codec: Codec, raw: &[u8], out: &mut [u8]) -> io::Result<Option<usize>> {
        let length = match codec {
            Codec::None => return Ok(None),
            _ if codec.is_optional() && !may_shrink(raw) => return Ok(None),
            Codec::Deflate => {
                self.deflate(true).deflate_compress(raw, out).map_err(io::Error::other)?
            }
            Codec::DeflatePart { last } => self.deflate_part(raw, out, last)?,
            Codec::Zstd => {
                let context = self.zstd.get_or_insert_with(CCtx::create);
                context.compress(out, raw, ZSTD_LEVEL).map_err(zstd_error)?
            }
        };
        Ok((length < raw.len() || !codec.is_optional()).then_some(length))
    }

    fn deflate_part(&mut self, raw: &[u8], out: &mut [u8], last: bool) -> io::Result<usize> {
        let compressor = self.deflate(may_shrink(raw));
        let length = compressor.deflate_compress(raw, out).map_err(io::Error::other)?;
        if last {
            return Ok(length);
        }
        leave_open(out, length).ok_or_else(|| io::Error::other("libdeflate wrote a bad stream"))
    }

    /// Level 6 is the fastest that matches the size of `zip -6` on Unity's YAML.
    fn deflate(&mut self, worthwhile: bool) -> &mut Compressor {
        let (slot, level) =
            if worthwhile { (&mut self.deflate, 6) } else { (&mut self.deflate_stored, 0) };
        slot.get_or_insert_with(|| Compressor::new(CompressionLvl::new(level).unwrap_or_default()))
    }
}
