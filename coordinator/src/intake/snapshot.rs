//! Storing a graph. Segments and edge sets that an earlier snapshot has are shared with it.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use bundlefarm_model::{AssetIndex, BuildId, Digest, FileRole, Graph, ProjectId};
use bundlefarm_proto::v1;
use prost::Message;
use sqlx::{PgConnection, PgPool};

use crate::database::{BATCH_ROWS, bytea, column, ids_by_digest, signed, storable};
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;

const SEGMENTS_PER_STATEMENT: usize = 64;

pub(super) struct Segment {
    pub digest: Digest,
    pub body: Vec<u8>,
    /// Where its assets are in the graph.
    pub assets: Range<usize>,
}

impl Segment {
    fn indices(&self) -> impl Iterator<Item = AssetIndex> + use<> {
        self.assets.clone().map(|index| AssetIndex(index as u32))
    }
}

pub(super) async fn segment_bodies(
    pool: &PgPool,
    project: ProjectId,
    digests: &[Digest],
) -> Result<HashMap<Digest, Vec<u8>>> {
    let rows: Vec<([u8; 32], Vec<u8>)> = sqlx::query_as(
        "SELECT digest, body FROM segments WHERE project_id = $1 AND digest = ANY($2)",
    )
    .bind(project.0)
    .bind(bytea(digests))
    .fetch_all(pool)
    .await?;
    Ok(rows.into_iter().map(|(digest, body)| (Digest(digest), body)).collect())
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
            let segment = v1::Segment::decode(body.as_slice());
            let segment =
                segment.map_err(|_| FarmError::Protocol("a segment cannot be decoded"))?;
            outbox.send(v1::GetSnapshotResponse { segment: Some(segment) }).await?;
        }
    }
    Ok(())
}

pub(super) fn digest(segments: &[Segment]) -> Digest {
    Digest::of(column(segments, |segment| segment.digest.0).as_flattened())
}

/// Returns the snapshot's id. The caller holds the project's intake lock.
pub(super) async fn store(
    db: &mut PgConnection,
    project: ProjectId,
    graph: &Graph,
    segments: &[Segment],
) -> Result<i64> {
    let segment_digests = column(segments, |segment| segment.digest);
    let digest = digest(segments);
    let query = "SELECT digest, id FROM snapshots WHERE project_id = $1 AND digest = ANY($2)";
    if let Some(&id) = ids_by_digest(db, query, project, &[digest]).await?.get(&digest) {
        return Ok(id);
    }

    let path_hashes = column(graph.assets(), |asset| Digest::of(asset.path.as_str().as_bytes()));
    let edge_digests = column(segments, |segment| edge_set_digest(graph, &path_hashes, segment));
    let query = "SELECT digest, id FROM segments WHERE project_id = $1 AND digest = ANY($2)";
    let mut segment_ids = ids_by_digest(db, query, project, &segment_digests).await?;
    let query = "SELECT digest, id FROM edge_sets WHERE project_id = $1 AND digest = ANY($2)";
    let mut edge_set_ids = ids_by_digest(db, query, project, &edge_digests).await?;

    let new_segments: Vec<_> =
        segments.iter().filter(|segment| !segment_ids.contains_key(&segment.digest)).collect();
    // Segments without edges all have the same empty set.
    let new_edge_sets: HashMap<Digest, &Segment> = edge_digests
        .iter()
        .copied()
        .zip(segments)
        .filter(|(digest, _)| !edge_set_ids.contains_key(digest))
        .collect();
    let mut new_edge_sets: Vec<_> = new_edge_sets.into_iter().collect();
    new_edge_sets.sort_by_key(|(_, segment)| segment.assets.start);

    let mut named: Vec<AssetIndex> =
        new_segments.iter().flat_map(|segment| segment.indices()).collect();
    for from in new_edge_sets.iter().flat_map(|(_, segment)| segment.indices()) {
        named.push(from);
        named.extend(graph.edges_from(from).iter().map(|edge| edge.to));
    }
    let path_ids = intern_paths(db, project, graph, &path_hashes, named).await?;
    let loader = Loader { project, graph, path_ids };
    for batch in new_segments.chunks(SEGMENTS_PER_STATEMENT) {
        segment_ids.extend(loader.segments(db, batch).await?);
    }
    for batch in new_edge_sets.chunks(SEGMENTS_PER_STATEMENT) {
        edge_set_ids.extend(loader.edge_sets(db, batch).await?);
    }

    let id = sqlx::query_scalar(
        "INSERT INTO snapshots (project_id, digest, segment_ids, edge_set_ids) VALUES ($1, $2, $3, $4) RETURNING id",
    )
    .bind(project.0)
    .bind(digest.0)
    .bind(segment_ids.into_values().collect::<Vec<_>>())
    .bind(edge_set_ids.into_values().collect::<Vec<_>>());
    Ok(id.fetch_one(db).await?)
}

fn edge_set_digest(graph: &Graph, path_hashes: &[Digest], segment: &Segment) -> Digest {
    let mut bytes = Vec::new();
    for from in segment.indices() {
        for edge in graph.edges_from(from) {
            bytes.extend(path_hashes[from.get()].0);
            bytes.extend(path_hashes[edge.to.get()].0);
            bytes.extend(edge.kind.as_str().as_bytes());
        }
    }
    Digest::of(&bytes)
}

/// Path ids by asset index, set for the `named` assets only.
async fn intern_paths(
    db: &mut PgConnection,
    project: ProjectId,
    graph: &Graph,
    hashes: &[Digest],
    mut named: Vec<AssetIndex>,
) -> Result<Vec<i64>> {
    named.sort_unstable();
    named.dedup();
    let mut ids = vec![0; hashes.len()];
    for batch in named.chunks(BATCH_ROWS) {
        let query = "SELECT hash, id FROM paths WHERE project_id = $1 AND hash = ANY($2)";
        let mut known =
            ids_by_digest(db, query, project, &column(batch, |asset| hashes[asset.get()])).await?;
        let new: Vec<_> =
            batch.iter().filter(|asset| !known.contains_key(&hashes[asset.get()])).collect();
        let inserted: Vec<([u8; 32], i64)> = sqlx::query_as(
            "INSERT INTO paths (project_id, hash, path) SELECT $1, * FROM unnest($2::bytea[], $3::text[]) RETURNING hash, id",
        )
        .bind(project.0)
        .bind(column(&new, |asset| hashes[asset.get()].0))
        .bind(column(&new, |&&asset| graph[asset].path.as_str()))
        .fetch_all(&mut *db)
        .await?;
        known.extend(inserted.into_iter().map(|(hash, id)| (Digest(hash), id)));
        for asset in batch {
            ids[asset.get()] = known[&hashes[asset.get()]];
        }
    }
    Ok(ids)
}

struct Loader<'a> {
    project: ProjectId,
    graph: &'a Graph,
    path_ids: Vec<i64>,
}

fn by_digest(rows: Vec<([u8; 32], i64)>) -> HashMap<Digest, i64> {
    rows.into_iter().map(|(digest, id)| (Digest(digest), id)).collect()
}

impl Loader<'_> {
    async fn segments(
        &self,
        db: &mut PgConnection,
        batch: &[&Segment],
    ) -> Result<HashMap<Digest, i64>> {
        let inserted = sqlx::query_as(
            "INSERT INTO segments (project_id, digest, body) SELECT $1, * FROM unnest($2::bytea[], $3::bytea[]) RETURNING digest, id",
        )
        .bind(self.project.0)
        .bind(column(batch, |segment| segment.digest.0))
        .bind(column(batch, |segment| segment.body.as_slice()));
        let ids = by_digest(inserted.fetch_all(&mut *db).await?);

        let mut rows = Vec::new();
        for segment in batch {
            let id = ids[&segment.digest];
            rows.extend(
                segment.indices().map(|index| (id, self.path_ids[index.get()], &self.graph[index])),
            );
        }
        sqlx::query(
            "INSERT INTO segment_assets (segment_id, path_id, size, ships, type, key, digest)
             SELECT * FROM unnest($1::int8[], $2::int8[], $3::int8[], $4::bool[], $5::text[], $6::text[], $7::bytea[])",
        )
        .bind(column(&rows, |row| row.0))
        .bind(column(&rows, |row| row.1))
        .bind(column(&rows, |row| signed(row.2.size())))
        .bind(column(&rows, |row| row.2.ships))
        .bind(column(&rows, |row| row.2.asset_type.as_str()))
        .bind(column(&rows, |row| row.2.key.as_ref().map(|key| storable(&key.to_string()))))
        .bind(column(&rows, |row| row.2.files_of(FileRole::Source).next().map(|file| file.digest.0)))
        .execute(db)
        .await?;
        Ok(ids)
    }

    async fn edge_sets(
        &self,
        db: &mut PgConnection,
        batch: &[(Digest, &Segment)],
    ) -> Result<HashMap<Digest, i64>> {
        let inserted =
            sqlx::query_as("INSERT INTO edge_sets (project_id, digest) SELECT $1, unnest($2::bytea[]) RETURNING digest, id")
                .bind(self.project.0)
                .bind(column(batch, |(digest, _)| digest.0));
        let ids = by_digest(inserted.fetch_all(&mut *db).await?);

        let mut rows = String::new();
        for (digest, segment) in batch {
            let set = ids[digest];
            for from in segment.indices() {
                for edge in self.graph.edges_from(from) {
                    let (from, to) = (self.path_ids[from.get()], self.path_ids[edge.to.get()]);
                    let _ = writeln!(rows, "{set}\t{from}\t{to}\t{}", edge.kind);
                }
            }
        }
        let mut copy = db
            .copy_in_raw("COPY edges (edge_set_id, from_path_id, to_path_id, kind) FROM STDIN")
            .await?;
        copy.send(rows.as_bytes()).await?;
        copy.finish().await?;
        Ok(ids)
    }
}
