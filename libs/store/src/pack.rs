//! Packs: many small sources in one object. The database holds the offsets.

use bundlefarm_model::{Digest, ProjectId};
use bytes::Bytes;
use object_store::PutPayloadMut;

use crate::{Location, ObjectKey, ObjectKind, Store, StoreError};

/// A stored object and where each source lies in it.
#[derive(Debug)]
pub struct Pack {
    pub key: ObjectKey,
    pub members: Vec<Location>,
}

#[derive(Debug)]
pub struct PackWriter {
    content: PutPayloadMut,
    /// Digest and size.
    members: Vec<(Digest, u64)>,
}

impl Default for PackWriter {
    fn default() -> Self {
        Self {
            content: PutPayloadMut::new().with_block_size(Self::COPIED_BYTES),
            members: Vec::new(),
        }
    }
}

impl PackWriter {
    /// A larger source is an object of its own.
    pub const MAX_MEMBER_BYTES: u64 = 4 << 20;
    const FULL_BYTES: usize = 8 << 20;
    const FULL_MEMBERS: usize = 20_000;
    /// Smaller pieces are joined, since each would cost a write of its own.
    const COPIED_BYTES: usize = 32 << 10;

    /// The caller has checked `digest` against the content.
    pub fn add(&mut self, digest: Digest, content: &[Bytes]) {
        for piece in content {
            match piece.len() < Self::COPIED_BYTES {
                true => self.content.extend_from_slice(piece),
                false => self.content.push(piece.clone()),
            }
        }
        self.members.push((digest, content.iter().map(|piece| piece.len() as u64).sum()));
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.content.content_length() >= Self::FULL_BYTES
            || self.members.len() >= Self::FULL_MEMBERS
    }

    pub async fn store(self, store: &Store, project: ProjectId) -> Result<Pack, StoreError> {
        let digests: Vec<u8> = self.members.iter().flat_map(|(digest, _)| digest.0).collect();
        let key = ObjectKey::fresh(project, ObjectKind::Sources, Digest::of(&digests));
        store.put(&key, self.content.freeze()).await?;
        let mut end = 0;
        let members = self.members.into_iter().map(|(digest, size)| {
            end += size;
            Location { object: key.clone(), offset: end - size, size, digest }
        });
        Ok(Pack { members: members.collect(), key })
    }
}
