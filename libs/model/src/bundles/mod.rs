//! What is planned, what is asked of a writer, and what comes out.

mod action;
mod build_spec;
mod catalog_spec;
mod cooks;
mod diff;
mod format;
mod hashes;
mod manifest;
mod offer;
mod pak_version;
mod plan;
mod stored_entry;
mod succession;

pub use action::*;
pub use build_spec::*;
pub use catalog_spec::*;
pub use cooks::*;
pub use diff::*;
pub use format::*;
pub use hashes::*;
pub use manifest::*;
pub use offer::*;
pub use pak_version::*;
pub use plan::*;
pub use stored_entry::*;
pub use succession::*;
