//! Storing the contents of imported files.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{Digest, Md5, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::{ObjectKey, ObjectKind, Store, StoreError, Upload};
use md5::Digest as _;
use sqlx::PgConnection;
use tokio::task::JoinSet;

use crate::database::{BATCH_ROWS, bytea, signed};
use crate::error::{FarmError, Result};

/// Objects on their way to the store while the next one arrives.
const IN_FLIGHT: usize = 8;

pub(super) struct Stored {
    pub object: String,
    pub size: i64,
    pub md5: Md5,
}

impl Stored {
    /// Those that the project has a copy of.
    pub async fn find(
        db: &mut PgConnection,
        project: ProjectId,
        digests: &[Digest],
    ) -> Result<HashMap<Digest, Self>> {
        let mut found = HashMap::new();
        for batch in digests.chunks(BATCH_ROWS) {
            let rows = sqlx::query_as(
                "SELECT wanted, o.* FROM unnest($2::bytea[]) AS wanted, LATERAL (
                     SELECT object, size, md5 FROM outputs
                     WHERE project_id = $1 AND digest = wanted AND object IS NOT NULL LIMIT 1) o",
            );
            let rows: Vec<([u8; 32], String, i64, [u8; 16])> =
                rows.bind(project.0).bind(bytea(batch)).fetch_all(&mut *db).await?;
            let stored = |(digest, object, size, md5)| {
                (Digest(digest), Self { object, size, md5: Md5(md5) })
            };
            found.extend(rows.into_iter().map(stored));
        }
        Ok(found)
    }
}

/// Hashes what it is sent, so a client's word for a digest is never taken.
pub(super) struct Receiver {
    store: Store,
    project: ProjectId,
    awaited: HashSet<Digest>,
    current: Option<Incoming>,
    finishing: JoinSet<Result<(), StoreError>>,
    stored: HashMap<Digest, Stored>,
}

struct Incoming {
    digest: Digest,
    size: u64,
    key: ObjectKey,
    upload: Upload,
    blake3: blake3::Hasher,
    md5: md5::Md5,
}

impl Receiver {
    pub fn new(store: Store, project: ProjectId, awaited: Vec<Digest>) -> Self {
        let awaited = awaited.into_iter().collect();
        Self {
            store,
            project,
            awaited,
            current: None,
            finishing: JoinSet::new(),
            stored: HashMap::new(),
        }
    }

    pub async fn take(&mut self, piece: v1::SourcePiece) -> Result<()> {
        let digest = Digest::try_from(piece.digest.as_slice())?;
        let mut file = self.current.take().map_or_else(|| self.begin(digest, piece.size), Ok)?;
        file.blake3.update(&piece.data);
        file.md5.update(&piece.data);
        file.upload.write(piece.data).await?;
        if (file.digest, file.size) == (digest, piece.size) && file.blake3.count() < file.size {
            self.current = Some(file);
            return Ok(());
        }
        if (Digest::from(file.blake3.finalize()), file.blake3.count()) != (file.digest, file.size) {
            return Err(FarmError::WrongSource(file.digest));
        }
        if self.finishing.len() >= IN_FLIGHT
            && let Some(earlier) = self.finishing.join_next().await
        {
            earlier??;
        }
        self.finishing.spawn(file.upload.finish());
        let md5 = Md5(file.md5.finalize().into());
        self.stored.insert(
            file.digest,
            Stored { object: file.key.to_string(), size: signed(file.size), md5 },
        );
        Ok(())
    }

    fn begin(&mut self, digest: Digest, size: u64) -> Result<Incoming> {
        if !self.awaited.remove(&digest) {
            return Err(FarmError::Protocol("content was sent that was not asked for"));
        }
        let key = ObjectKey::fresh(self.project, ObjectKind::Output, digest);
        let upload = self.store.upload(&key, size);
        Ok(Incoming {
            digest,
            size,
            key,
            upload,
            blake3: blake3::Hasher::new(),
            md5: md5::Md5::new(),
        })
    }

    /// Returns once all of it is durable.
    pub async fn finish(mut self) -> Result<HashMap<Digest, Stored>> {
        if self.current.is_some() || !self.awaited.is_empty() {
            return Err(FarmError::Protocol("content that was asked for did not come"));
        }
        while let Some(finished) = self.finishing.join_next().await {
            finished??;
        }
        Ok(self.stored)
    }
}
