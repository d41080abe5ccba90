//! The segments of a snapshot: reading stored ones, and joining them into a graph.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bundlefarm_model::{Asset, AssetIndex, BuildId, Digest, Graph, ProjectId};
use bundlefarm_proto::v1;
use bytes::Bytes;
use prost::Message;
use rayon::prelude::*;
use sqlx::PgPool;

use super::planned::Planned;
use crate::database::{bytea, column, look_up};
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;

const MAX_ASSETS: usize = 5_000_000;
pub(super) const SEGMENTS_PER_STATEMENT: usize = 64;

pub(super) struct Segment {
    pub digest: Digest,
    pub body: Bytes,
    /// Where its assets are in the graph.
    pub assets: Range<usize>,
}

impl Segment {
    pub(super) fn indices(&self) -> impl Iterator<Item = AssetIndex> + use<> {
        self.assets.clone().map(|index| AssetIndex(index as u32))
    }
}

/// Where a segment's assets are to be had.
pub(super) enum Origin {
    Encoded(Bytes),
    /// An earlier submission, and which of its segments.
    Earlier(Arc<Planned>, usize),
}

impl Origin {
    fn open(self) -> Result<(Bytes, Vec<Asset>)> {
        match self {
            Self::Encoded(body) => Ok((body.clone(), assets_of(&body)?)),
            Self::Earlier(planned, at) => {
                let Segment { body, assets, .. } = &planned.segments[at];
                Ok((body.clone(), planned.graph.assets()[assets.clone()].to_vec()))
            }
        }
    }
}

fn decode(body: &[u8]) -> Result<v1::Segment> {
    v1::Segment::decode(body).map_err(|_| FarmError::Protocol("a segment cannot be decoded"))
}

pub(super) fn assets_of(body: &[u8]) -> Result<Vec<Asset>> {
    decode(body)?.assets.into_iter().map(|asset| Ok(asset.try_into()?)).collect()
}

pub(super) fn snapshot_digest(segments: &[Digest]) -> Digest {
    Digest::of(column(segments, |digest| digest.0).as_flattened())
}

/// Blocks.
pub(super) fn join(origins: Vec<(Digest, Origin)>) -> Result<(Graph, Vec<Segment>)> {
    let count = AtomicUsize::new(0);
    let opened = origins.into_par_iter().map(|(digest, origin)| {
        let (body, assets) = origin.open()?;
        if count.fetch_add(assets.len(), Ordering::Relaxed) + assets.len() > MAX_ASSETS {
            return Err(FarmError::TooLarge { what: "assets", limit: MAX_ASSETS });
        }
        Ok((digest, body, assets))
    });
    let opened: Vec<_> = opened.collect::<Result<_>>()?;
    let (mut assets, mut segments) = (Vec::with_capacity(count.into_inner()), Vec::new());
    for (digest, body, own) in opened {
        segments.push(Segment { digest, body, assets: assets.len()..assets.len() + own.len() });
        assets.extend(own);
    }
    if !assets.is_sorted_by_key(|asset| &asset.path) {
        return Err(FarmError::Protocol("assets must be sorted by path"));
    }
    Ok((Graph::resolve(assets)?, segments))
}

pub(super) async fn stored(
    pool: &PgPool,
    project: ProjectId,
    digests: &[Digest],
) -> Result<HashMap<Digest, Origin>> {
    let rows: Vec<([u8; 32], Vec<u8>)> =
        sqlx::query_as(look_up!("digest, body", "segments", "digest"))
            .bind(project.0)
            .bind(bytea(digests))
            .fetch_all(pool)
            .await?;
    let origin = |(digest, body): (_, Vec<u8>)| (Digest(digest), Origin::Encoded(body.into()));
    Ok(rows.into_iter().map(origin).collect())
}

pub(crate) async fn send(
    pool: &PgPool,
    build: BuildId,
    outbox: Outbox<v1::GetSnapshotResponse>,
) -> Result<()> {
    let ids = sqlx::query_scalar(
        "SELECT segment_ids FROM snapshots WHERE id = (SELECT snapshot_id FROM builds WHERE id = $1)",
    );
    let ids: Option<Vec<i64>> = ids.bind(build.0).fetch_optional(pool).await?;
    for batch in ids.ok_or(FarmError::NoSnapshot(build))?.chunks(SEGMENTS_PER_STATEMENT) {
        let bodies = sqlx::query_scalar("SELECT body FROM segments WHERE id = ANY($1)").bind(batch);
        let bodies: Vec<Vec<u8>> = bodies.fetch_all(pool).await?;
        for body in bodies {
            outbox.send(v1::GetSnapshotResponse { segment: Some(decode(&body)?) }).await?;
        }
    }
    Ok(())
}
