//! Source files: which the farm has, taking in the rest, and where they lie.

use std::collections::HashSet;

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::{Location, ObjectKey, ObjectKind, Pack, PackWriter, Store, Upload};
use bytes::Bytes;
use sqlx::{PgConnection, PgPool};
use tokio::task::JoinSet;

use crate::database::{self, BATCH_ROWS, Lock, bytea, column, look_up, signed};
use crate::error::{FarmError, Result};

/// Packs on their way to the store while the next one fills.
const PACKS_IN_FLIGHT: usize = 3;

/// Those of `wanted` that the farm lacks, in order. The others are pinned against collection.
pub(crate) async fn missing(
    pool: &PgPool,
    project: ProjectId,
    wanted: &[Digest],
) -> Result<Vec<Digest>> {
    let mut missing = Vec::new();
    for batch in wanted.chunks(BATCH_ROWS) {
        let mut transaction = database::lock(pool, Lock::Queue, project).await?;
        let present: Vec<[u8; 32]> = sqlx::query_scalar(concat!(
            "WITH found AS (",
            look_up!("digest, pack_id", "sources", "digest"),
            "),
             pinned AS (
                 UPDATE packs SET pinned_until = now() + interval '1 day'
                 WHERE id = ANY(ARRAY(SELECT DISTINCT pack_id FROM found))
                     AND pinned_until < now() + interval '12 hours')
             SELECT digest FROM found",
        ))
        .bind(project.0)
        .bind(bytea(batch))
        .fetch_all(&mut *transaction)
        .await?;
        transaction.commit().await?;
        let present: HashSet<_> = present.into_iter().map(Digest).collect();
        missing.extend(batch.iter().filter(|digest| !present.contains(digest)));
    }
    Ok(missing)
}

pub(crate) async fn locate(
    pool: &PgPool,
    project: ProjectId,
    digests: &[Vec<u8>],
) -> Result<Vec<v1::SourceLocation>> {
    let rows: Vec<(Vec<u8>, String, i64, i64)> = sqlx::query_as(look_up!(
        "digest, (SELECT object FROM packs WHERE id = pack_id), start, size",
        "sources",
        "digest"
    ))
    .bind(project.0)
    .bind(digests)
    .fetch_all(pool)
    .await?;
    let location = |(digest, object, offset, size)| v1::SourceLocation {
        digest,
        object,
        offset: offset as u64,
        size: size as u64,
    };
    Ok(rows.into_iter().map(location).collect())
}

/// Sets aside what lay in a lost pack, so that the next submission uploads it again.
pub(crate) async fn retire(
    connection: &mut PgConnection,
    project: ProjectId,
    object: &str,
) -> Result<()> {
    sqlx::query(
        "WITH lost AS (
             DELETE FROM sources WHERE pack_id = (SELECT id FROM packs WHERE project_id = $1 AND object = $2)
             RETURNING pack_id, start, size, project_id, digest)
         INSERT INTO lost_sources SELECT * FROM lost ON CONFLICT DO NOTHING",
    )
        .bind(project.0)
        .bind(object)
        .execute(connection)
        .await?;
    Ok(())
}

/// For a lost pack that has turned up whole.
pub(crate) async fn take_back(pool: &PgPool, project: ProjectId, pack: i64) -> Result<()> {
    let mut db = database::lock(pool, Lock::Queue, project).await?;
    // In the order of `record`, which does not take the lock.
    let found = sqlx::query(
        "WITH found AS (DELETE FROM lost_sources WHERE pack_id = $1 RETURNING *)
         INSERT INTO sources (pack_id, start, size, project_id, digest)
         SELECT * FROM found ORDER BY digest ON CONFLICT DO NOTHING",
    );
    found.bind(pack).execute(&mut *db).await?;
    Ok(db.commit().await?)
}

/// Takes one client's stream of sources. Each is hashed here, and recorded only once it is
/// durable, so an interrupted upload keeps what it had stored.
pub(crate) struct Receiver {
    pool: PgPool,
    store: Store,
    project: ProjectId,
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

impl Receiver {
    pub(crate) fn new(pool: PgPool, store: Store, project: ProjectId) -> Self {
        Self {
            pool,
            store,
            project,
            current: None,
            pack: PackWriter::default(),
            storing: JoinSet::new(),
        }
    }

    pub(crate) async fn take(&mut self, piece: v1::SourcePiece) -> Result<()> {
        let digest = Digest::try_from(piece.digest.as_slice())?;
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

    pub(crate) async fn finish(mut self) -> Result<()> {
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

/// The newest copy of a source wins, which is how resending mends a damaged one.
async fn record(pool: &PgPool, project: ProjectId, mut pack: Pack) -> Result<()> {
    let size: u64 = pack.members.iter().map(|member| member.size).sum();
    // In one order, so that two uploads of the same files cannot deadlock.
    pack.members.sort_by_key(|member| member.digest);
    pack.members.dedup_by_key(|member| member.digest);
    sqlx::query(
        "WITH pack AS (INSERT INTO packs (project_id, object, size) VALUES ($1, $2, $3) RETURNING id)
         INSERT INTO sources (project_id, pack_id, digest, start, size)
         SELECT $1, (SELECT id FROM pack), * FROM unnest($4::bytea[], $5::int8[], $6::int8[])
         ON CONFLICT (project_id, digest) DO UPDATE
             SET pack_id = excluded.pack_id, start = excluded.start",
    )
    .bind(project.0)
    .bind(pack.key.as_str())
    .bind(signed(size))
    .bind(column(&pack.members, |member| member.digest.0))
    .bind(column(&pack.members, |member| signed(member.offset)))
    .bind(column(&pack.members, |member| signed(member.size)))
    .execute(pool)
    .await?;
    Ok(())
}
