//! One zstd frame for an entry of many blocks.
//!
//! Some zip readers stop at the end of an entry's first frame, so blocks cannot be frames of their
//! own, and only libzstd's own threads can share one frame. Its bytes depend on the job size, but
//! not on the number of threads.

use std::io::{self, Write};

use zstd::zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_continue, ZSTD_e_end};
use zstd::zstd_safe::{self, CCtx, CParameter, InBuffer, OutBuffer, ResetDirective};

use super::BLOCK;
use super::pool::{Lease, Pool};

pub(super) const ZSTD_LEVEL: i32 = 3;
const MAX_THREADS: usize = 4;

static CONTEXTS: Pool<Option<CCtx<'static>>> = Pool::new(2);

/// A build can be told to link the system's libzstd, whose bytes may differ.
pub(crate) fn zstd_is_the_pinned_one() -> bool {
    zstd_safe::version_number() == 1_06_00
}

pub(super) fn zstd_error(code: usize) -> io::Error {
    io::Error::other(format!("zstd: {}", zstd_safe::get_error_name(code)))
}

pub(crate) struct ZstdFrame {
    context: Lease<Option<CCtx<'static>>>,
    left: u64,
    buffer: Vec<u8>,
}

impl ZstdFrame {
    /// Waits while other threads hold all the contexts.
    pub fn start(size: u64) -> io::Result<Self> {
        let mut lease = CONTEXTS.take();
        let context = lease.get_or_insert_with(CCtx::create);
        context.reset(ResetDirective::SessionAndParameters).map_err(zstd_error)?;
        for parameter in [
            CParameter::CompressionLevel(ZSTD_LEVEL),
            CParameter::NbWorkers(rayon::current_num_threads().min(MAX_THREADS) as u32),
            CParameter::JobSize(BLOCK as u32),
            // Each job sees the 64 KiB before it.
            CParameter::OverlapSizeLog(4),
        ] {
            context.set_parameter(parameter).map_err(zstd_error)?;
        }
        context.set_pledged_src_size(Some(size)).map_err(zstd_error)?;
        Ok(Self { context: lease, left: size, buffer: vec![0; CCtx::out_size()] })
    }

    /// The frame ends with the block that completes its size.
    pub fn compress(&mut self, block: &[u8], out: &mut impl Write) -> io::Result<()> {
        self.left -= block.len() as u64;
        let directive = if self.left == 0 { ZSTD_e_end } else { ZSTD_e_continue };
        let context = self.context.get_or_insert_with(CCtx::create);
        let mut input = InBuffer::around(block);
        loop {
            let mut output = OutBuffer::around(&mut self.buffer[..]);
            let unflushed =
                context.compress_stream2(&mut output, &mut input, directive).map_err(zstd_error)?;
            out.write_all(output.as_slice())?;
            if input.pos() == block.len() && (self.left > 0 || unflushed == 0) {
                return Ok(());
            }
        }
    }
}

impl Drop for ZstdFrame {
    /// A frame that was given up still has jobs running, so its context is not passed on.
    fn drop(&mut self) {
        if self.left > 0 {
            *self.context = None;
        }
    }
}
