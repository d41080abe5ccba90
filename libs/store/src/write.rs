//! Writing objects.

use bundlefarm_model::{Digest, ProjectId};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::{ObjectStoreExt, PutPayload, WriteMultipart};

use crate::{Location, ObjectKey, ObjectKind, Store, StoreError};

const PART_BYTES: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 2;
/// S3 takes 10,000.
const MAX_PARTS: u64 = 9000;

impl Store {
    pub async fn put(&self, key: &ObjectKey, content: PutPayload) -> Result<(), StoreError> {
        self.persist(|| async {
            self.check_mounted().await?;
            let put = self.objects.put(&key.0, content.clone()).await;
            put.map_err(|error| self.failure(key.as_str(), error))?;
            self.check_landed(key).await
        })
        .await
    }

    /// Starts an object of `size` bytes, which holds a few parts in memory at most.
    pub fn upload(&self, key: &ObjectKey, size: u64) -> Upload {
        let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS)) as usize;
        let (store, key) = (self.clone(), key.clone());
        Upload { store, key, part_bytes, start: Vec::new(), start_bytes: 0, parts: None }
    }

    /// Writes so many bytes and reads them back, among a project's bundles if one is given.
    /// Returns the object, for the caller to delete.
    pub async fn probe(
        &self,
        project: Option<ProjectId>,
        size: usize,
    ) -> Result<ObjectKey, StoreError> {
        let content = Bytes::from(vec![b'?'; size]);
        let (size, digest) = (size as u64, Digest::of(&content));
        let beside_bundles = |project| ObjectKey::fresh(project, ObjectKind::Output, digest);
        let key = project.map_or_else(ObjectKey::probe, beside_bundles);
        self.check_mark().await?;
        let mut upload = self.upload(&key, size);
        upload.write(content).await?;
        upload.finish().await?;
        let written = self.read(Location { object: key.clone(), offset: 0, size, digest });
        written.try_for_each(|_| async { Ok(()) }).await?;
        Ok(key)
    }
}

/// Nothing appears under the key until [`Upload::finish`]. Dropping it discards the parts.
pub struct Upload {
    store: Store,
    key: ObjectKey,
    part_bytes: usize,
    /// What has come, until it fills a part. A smaller object takes one request.
    start: Vec<Bytes>,
    start_bytes: usize,
    parts: Option<WriteMultipart>,
}

impl Upload {
    pub async fn write(&mut self, bytes: Bytes) -> Result<(), StoreError> {
        let (store, key) = (&self.store, &self.key);
        let failed = |error| store.failure(key.as_str(), error);
        if let Some(parts) = &mut self.parts {
            parts.wait_for_capacity(PARTS_AT_ONCE).await.map_err(failed)?;
            parts.put(bytes);
            return Ok(());
        }
        self.start_bytes += bytes.len();
        self.start.push(bytes);
        if self.start_bytes >= self.part_bytes {
            let begun = store.persist(|| async {
                store.check_mounted().await?;
                store.objects.put_multipart(&key.0).await.map_err(failed)
            });
            let mut parts = WriteMultipart::new_with_chunk_size(begun.await?, self.part_bytes);
            self.start.drain(..).for_each(|bytes| parts.put(bytes));
            self.parts = Some(parts);
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<(), StoreError> {
        let (start, parts) = (std::mem::take(&mut self.start), self.parts.take());
        let (store, key) = (&self.store, &self.key);
        let Some(parts) = parts else { return store.put(key, PutPayload::from_iter(start)).await };
        parts.finish().await.map_err(|error| store.failure(key.as_str(), error))?;
        store.check_landed(key).await
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let (Some(parts), Ok(runtime)) =
            (self.parts.take(), tokio::runtime::Handle::try_current())
        {
            // Best effort: parts that stay behind are for the bucket's lifecycle rule.
            runtime.spawn(parts.abort());
        }
    }
}
