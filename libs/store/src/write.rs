//! Writing objects.

use bytes::Bytes;
use object_store::buffered::BufWriter;
use object_store::{ObjectStoreExt, PutPayload};
use tokio::io::AsyncWriteExt;

use crate::{ObjectKey, Store, StoreError};

const PART_BYTES: u64 = 8 << 20;
/// S3 takes 10,000.
const MAX_PARTS: u64 = 9000;

impl Store {
    pub async fn put(&self, key: &ObjectKey, content: PutPayload) -> Result<(), StoreError> {
        self.objects.put(&key.0, content).await?;
        Ok(())
    }

    /// Starts an object of `size` bytes, which holds a few parts in memory at most.
    pub fn upload(&self, key: &ObjectKey, size: u64) -> Upload {
        let part = PART_BYTES.max(size.div_ceil(MAX_PARTS)) as usize;
        let writer = BufWriter::with_capacity(self.objects.clone(), key.0.clone(), part);
        Upload { writer: Some(writer.with_max_concurrency(2)) }
    }
}

/// Nothing appears under the key until [`Upload::finish`]. Dropping it discards the parts.
pub struct Upload {
    writer: Option<BufWriter>,
}

impl Upload {
    pub async fn write(&mut self, bytes: Bytes) -> Result<(), StoreError> {
        if let Some(writer) = &mut self.writer {
            writer.put(bytes).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<(), StoreError> {
        if let Some(mut writer) = self.writer.take() {
            let failed = |error: std::io::Error| object_store::Error::Generic {
                store: "upload",
                source: error.into(),
            };
            writer.shutdown().await.map_err(failed)?;
        }
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let (Some(mut writer), Ok(runtime)) =
            (self.writer.take(), tokio::runtime::Handle::try_current())
        {
            // Best effort: parts that stay behind are for the bucket's lifecycle rule.
            runtime.spawn(async move { writer.abort().await });
        }
    }
}
