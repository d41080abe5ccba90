//! Source files: which the farm has, taking in the rest, and where they lie.

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_store::{Location, ObjectKey, ObjectKind, Pack, PackWriter, Store, Upload};
use bytes::Bytes;
use tokio::task::JoinSet;

use super::{Farm, quotas};
use crate::db::{self, BATCH_ROWS, Lock, Pool};
use crate::domain::access::Caller;
use crate::domain::error::{FarmError, Result};
use crate::domain::quotas::Allowance;
use crate::domain::sources::{PackMember, Piece, SourceLocation};

/// Packs on their way to the store while the next one fills. A client sends several streams.
const PACKS_IN_FLIGHT: usize = 1;

/// Those of `wanted` that the farm lacks, in order. The others are pinned against collection.
pub async fn missing(farm: &Farm, project: ProjectId, wanted: &[Digest]) -> Result<Vec<Digest>> {
    let mut missing = Vec::new();
    for batch in wanted.chunks(BATCH_ROWS) {
        let mut transaction = db::lock(&farm.pool, Lock::Queue, project).await?;
        let present = db::sources::find_and_pin(&mut transaction, project, batch).await?;
        transaction.commit().await?;
        missing.extend(batch.iter().filter(|digest| !present.contains(digest)));
    }
    Ok(missing)
}

/// Leaves out those that the farm lacks.
pub async fn locate(
    farm: &Farm,
    project: ProjectId,
    digests: &[Digest],
) -> Result<Vec<SourceLocation>> {
    db::sources::locate(&farm.pool, project, digests).await
}

/// Takes one client's stream of sources. Each is hashed here, and recorded only once it is
/// durable, so an interrupted upload keeps what it had stored.
pub struct SourceReceiver {
    pool: Pool,
    store: Store,
    project: ProjectId,
    allowance: Allowance,
    current: Option<Incoming>,
    pack: PackWriter,
    storing: JoinSet<Result<()>>,
}

struct Incoming {
    digest: Digest,
    size: u64,
    hasher: blake3::Hasher,
    sink: Sink,
}

enum Sink {
    Small(Vec<Bytes>),
    Large(ObjectKey, Box<Upload>),
}

impl SourceReceiver {
    pub async fn new(farm: &Farm, caller: &Caller, project: &str) -> Result<Self> {
        let project = db::projects::ensure_project(&farm.pool, &caller.project(project)?).await?;
        Ok(Self {
            project,
            allowance: quotas::allowance(farm, project).await?,
            pool: farm.pool.clone(),
            store: farm.store.clone(),
            current: None,
            pack: PackWriter::default(),
            storing: JoinSet::new(),
        })
    }

    pub async fn take(&mut self, piece: Piece) -> Result<()> {
        self.allowance.spend(piece.data.len() as u64)?;
        let digest = piece.digest;
        let mut source = self.current.take().unwrap_or_else(|| self.begin(digest, piece.size));
        source.hasher.update(&piece.data);
        if (source.digest, source.size) != (digest, piece.size)
            || source.hasher.count() > source.size
        {
            return Err(FarmError::WrongSource(source.digest));
        }
        match &mut source.sink {
            Sink::Small(pieces) => pieces.push(piece.data),
            Sink::Large(_, upload) => upload.write(piece.data).await?,
        }
        if source.hasher.count() < source.size {
            self.current = Some(source);
            return Ok(());
        }
        if Digest::from(source.hasher.finalize()) != digest {
            return Err(FarmError::WrongSource(digest));
        }
        match source.sink {
            Sink::Small(pieces) => {
                self.pack.add(digest, &pieces);
                if self.pack.is_full() {
                    self.flush().await?;
                }
                Ok(())
            }
            Sink::Large(key, upload) => {
                let members =
                    vec![Location { object: key.clone(), offset: 0, size: piece.size, digest }];
                self.record_later(async move {
                    upload.finish().await?;
                    Ok(Pack { key, members })
                })
                .await
            }
        }
    }

    fn begin(&self, digest: Digest, size: u64) -> Incoming {
        let sink = if size <= PackWriter::MAX_MEMBER_BYTES {
            Sink::Small(Vec::new())
        } else {
            let key = ObjectKey::fresh(self.project, ObjectKind::Sources, digest);
            let upload = Box::new(self.store.upload(&key, size));
            Sink::Large(key, upload)
        };
        Incoming { digest, size, hasher: blake3::Hasher::new(), sink }
    }

    pub async fn finish(mut self) -> Result<()> {
        self.flush().await?;
        while let Some(stored) = self.storing.join_next().await {
            stored??;
        }
        self.current.map_or(Ok(()), |cut_short| Err(FarmError::WrongSource(cut_short.digest)))
    }

    async fn flush(&mut self) -> Result<()> {
        let (pack, store, project) =
            (std::mem::take(&mut self.pack), self.store.clone(), self.project);
        if pack.is_empty() {
            return Ok(());
        }
        self.record_later(async move { Ok(pack.store(&store, project).await?) }).await
    }

    async fn record_later(
        &mut self,
        stored: impl Future<Output = Result<Pack>> + Send + 'static,
    ) -> Result<()> {
        if self.storing.len() >= PACKS_IN_FLIGHT
            && let Some(earlier) = self.storing.join_next().await
        {
            earlier??;
        }
        let (pool, project) = (self.pool.clone(), self.project);
        self.storing.spawn(async move { record(&pool, project, stored.await?).await });
        Ok(())
    }
}

pub(super) async fn record(pool: &Pool, project: ProjectId, pack: Pack) -> Result<()> {
    let member = |at: Location| PackMember { digest: at.digest, start: at.offset, size: at.size };
    let members = pack.members.into_iter().map(member).collect();
    db::sources::record_pack(pool, project, pack.key.as_str(), members).await
}
