//! Writes, reads and compares bundle containers.

mod compress;
mod diff;
mod find;
mod read;
mod write;

pub use diff::{diff_bytes, diff_files};
pub use find::{
    FindError, Found, FoundBundle, PackedAsset, find_bundles, find_bundles_with_layout,
};
pub use read::{Fault, Listed, ReadError, is_lzma, list_entries, parse_project_settings, read_app};
pub use write::{Sources, WriteError, Written, tools, write_bundle};
