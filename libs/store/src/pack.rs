//! Packs: many small sources in one object. The database holds the offsets.

use bundlefarm_model::{Digest, ProjectId};
use bytes::Bytes;

use crate::{Location, ObjectKey, ObjectKind, Store, StoreError};

/// A stored object and where each source lies in it.
#[derive(Debug)]
pub struct Pack {
    pub key: ObjectKey,
    pub members: Vec<Location>,
}

#[derive(Debug, Default)]
pub struct PackWriter {
    content: Vec<u8>,
    /// Digest and size.
    members: Vec<(Digest, u64)>,
}

impl PackWriter {
    /// A larger source is an object of its own.
    pub const MAX_MEMBER_BYTES: u64 = 4 << 20;
    const FULL_BYTES: usize = 8 << 20;
    const FULL_MEMBERS: usize = 20_000;

    /// The caller has checked `digest` against the content.
    pub fn add(&mut self, digest: Digest, content: &[Bytes]) {
        let start = self.content.len();
        // Growing would copy it all, and room that is never written costs no memory.
        if self.is_empty() {
            self.content.reserve(Self::FULL_BYTES + Self::MAX_MEMBER_BYTES as usize);
        }
        for piece in content {
            self.content.extend_from_slice(piece);
        }
        self.members.push((digest, (self.content.len() - start) as u64));
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.content.len() >= Self::FULL_BYTES || self.members.len() >= Self::FULL_MEMBERS
    }

    pub async fn store(self, store: &Store, project: ProjectId) -> Result<Pack, StoreError> {
        let digests: Vec<u8> = self.members.iter().flat_map(|(digest, _)| digest.0).collect();
        let key = ObjectKey::fresh(project, ObjectKind::Sources, Digest::of(&digests));
        store.put(&key, self.content.into()).await?;
        let mut end = 0;
        let members = self.members.into_iter().map(|(digest, size)| {
            end += size;
            Location { object: key.clone(), offset: end - size, size, digest }
        });
        Ok(Pack { members: members.collect(), key })
    }
}
