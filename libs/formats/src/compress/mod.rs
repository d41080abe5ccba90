//! Compression whose result depends on the data alone, on every core and in bounded memory.

mod codec;
mod deflate_join;
mod pipeline;
mod pool;
mod probe;
mod zstd_frame;

pub(crate) use codec::{Codec, zlib_blocks};
pub(crate) use pipeline::{Pipeline, Sink};
pub(crate) use probe::may_shrink;
pub(crate) use zstd_frame::{ZstdFrame, zstd_is_the_pinned_one};

/// Large entries are cut at multiples of this. It is part of every format revision.
pub(crate) const BLOCK: usize = 1 << 20;
