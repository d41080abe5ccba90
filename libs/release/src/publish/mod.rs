//! Puts a release on a site.
//!
//! Everything that a pointer leads to is immutable and durable before the pointer is swapped in,
//! and the swap succeeds only if the pointer is still the one that the release was planned
//! against. So a kill leaves the old release live, and a publisher that loses a race faces the
//! [gate](crate::gate) again, with the winner as the live release.

mod bases;
mod cost;
mod draft;
mod engine;
mod error;
mod folder;
mod history;
mod publisher;
mod site;
mod supplier;
mod transfer;
mod versions;

pub use cost::Cost;
pub use draft::Draft;
pub use error::PublishError;
pub use folder::FolderSite;
pub use history::History;
pub use publisher::{Published, Publisher};
pub use site::{Caching, Revision, Site};
pub use supplier::{Content, Made, PatchJob, SiteOnly, Supplier};
