//! What publishing needs from a folder or a bucket.

use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use bundlefarm_model::Digest;

use super::{Content, PublishError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// The key will never have other content.
    Forever,
    /// As `Forever`, but no cache may hand it to another player.
    Private,
    Revalidate,
}

impl Caching {
    /// The value of `Cache-Control`.
    pub fn header(self) -> &'static str {
        match self {
            Self::Forever => "public, max-age=31536000, immutable, no-transform",
            Self::Private => "private, max-age=31536000, immutable, no-transform",
            Self::Revalidate => "no-cache, no-transform",
        }
    }
}

/// Tells one write of a key from the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision {
    pub tag: Option<String>,
    pub generation: Option<String>,
}

/// An object in a listing.
#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub size: u64,
    /// By the site's clock.
    pub modified: SystemTime,
}

/// Writes appear whole or not at all, and are durable when they return. `None` means no such key.
pub trait Site: Sync {
    fn size(&self, key: &str) -> io::Result<Option<u64>>;

    /// Of what [`Self::put`] left there.
    fn digest(&self, key: &str) -> io::Result<Option<Digest>>;

    fn open(&self, key: &str) -> io::Result<Option<Box<dyn Read + '_>>>;

    fn put(&self, key: &str, file: &Path, content: Content, caching: Caching) -> io::Result<()>;

    /// Reads a small object, for [`Self::swap`].
    fn read(&self, key: &str) -> io::Result<Option<(Vec<u8>, Revision)>>;

    /// Writes only if the key is still at `expected`, and says whether it was.
    fn swap(&self, key: &str, expected: Option<&Revision>, bytes: &[u8]) -> io::Result<bool>;

    /// A key that is not there is no error.
    fn remove(&self, keys: &[String]) -> io::Result<()>;

    /// The objects under a folder, at any depth, in bounded memory. `visit` may write to the site.
    fn walk(&self, folder: &str, visit: &mut dyn FnMut(Entry) -> io::Result<()>) -> io::Result<()>;

    fn entries(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.walk(folder, &mut |entry| {
            entries.push(entry);
            Ok(())
        })?;
        Ok(entries)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self.entries(folder)?.into_iter().map(|entry| entry.key).collect())
    }
}

pub(super) fn read_checked(
    site: &dyn Site,
    key: &str,
    digest: Digest,
) -> Result<Vec<u8>, PublishError> {
    let mut bytes = Vec::new();
    if let Some(mut reader) = site.open(key)? {
        reader.read_to_end(&mut bytes)?;
    }
    if Digest::of(&bytes) == digest {
        Ok(bytes)
    } else {
        Err(PublishError::Damaged(key.to_owned()))
    }
}
