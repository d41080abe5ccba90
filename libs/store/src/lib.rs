//! Content-addressed objects and source packs in an object store.
//!
//! Objects are immutable, and durable once a write returns. Every read checks a hash.

mod key;
mod list;
mod open;
mod pack;
mod read;
mod write;

use std::sync::Arc;

pub use key::{ObjectKey, ObjectKind};
pub use list::Listed;
use object_store::ObjectStore;
pub use pack::{Pack, PackWriter};
pub use read::Location;
pub use write::Upload;

#[derive(Debug, Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// The same store, for checks at start, which should fail soon.
    prompt: Arc<dyn ObjectStore>,
}

impl Store {
    /// For a bucket with a layout of its own, such as a release site.
    pub fn into_objects(self) -> Arc<dyn ObjectStore> {
        self.objects
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("store {url}: {problem}")]
    BadUrl { url: String, problem: String },
    #[error("object {0} is missing from the store")]
    Missing(ObjectKey),
    #[error("object {0} in the store does not match its hash")]
    Damaged(ObjectKey),
    #[error("the store failed: {0}")]
    Unavailable(#[from] object_store::Error),
}

impl StoreError {
    /// The object that no retry will bring back, if that is what went wrong.
    pub fn lost_object(&self) -> Option<&ObjectKey> {
        match self {
            Self::Missing(key) | Self::Damaged(key) => Some(key),
            Self::BadUrl { .. } | Self::Unavailable(_) => None,
        }
    }
}
