//! Writes, reads and compares bundle containers.

mod compress;
mod write;

pub use write::{Sources, WriteError, Written, tools, write_bundle};
