//! Storing a graph. Segments and edge sets that an earlier snapshot has are shared with it.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use bundlefarm_model::{AssetIndex, Digest, Edge, FileRole, Graph, ProjectId};
use rayon::prelude::*;
use sqlx::PgConnection;
use tokio::task::spawn_blocking;

use super::planned::{Planned, Request};
use super::segments::{SEGMENTS_PER_STATEMENT, Segment};
use crate::database::{BATCH_ROWS, column, ids_by_digest, look_up, signed, storable};
use crate::error::Result;

/// Returns the snapshot's id. The caller holds the project's intake lock.
pub(super) async fn store(db: &mut PgConnection, planned: &Arc<Planned>) -> Result<i64> {
    let Planned { graph, segments, .. } = &**planned;
    let Request { project, snapshot: digest, .. } = planned.request;
    let query = look_up!("digest, id", "snapshots", "digest");
    if let Some(&id) = ids_by_digest(db, query, project, &[digest]).await?.get(&digest) {
        return Ok(id);
    }

    let (planned, segment_digests) = (planned.clone(), column(segments, |segment| segment.digest));
    let (path_hashes, edge_digests) = spawn_blocking(move || hashes(&planned)).await?;
    let query = look_up!("digest, id", "segments", "digest");
    let mut segment_ids = ids_by_digest(db, query, project, &segment_digests).await?;
    let query = look_up!("digest, id", "edge_sets", "digest");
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

    let mut is_named = vec![false; path_hashes.len()];
    new_segments.iter().for_each(|segment| is_named[segment.assets.clone()].fill(true));
    for from in new_edge_sets.iter().flat_map(|(_, segment)| segment.indices()) {
        is_named[from.get()] = true;
        graph.edges_from(from).iter().for_each(|edge| is_named[edge.to.get()] = true);
    }
    let named: Vec<_> =
        graph.iter().map(|(index, _)| index).filter(|it| is_named[it.get()]).collect();
    let path_ids = intern_paths(db, project, graph, &path_hashes, &named).await?;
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

/// Of each asset's path, and of each segment's edges.
fn hashes(Planned { graph, segments, .. }: &Planned) -> (Vec<Digest>, Vec<Digest>) {
    let paths = graph.assets().par_iter().map(|asset| Digest::of(asset.path.as_str().as_bytes()));
    let paths: Vec<_> = paths.collect();
    let edge_sets =
        segments.par_iter().map(|segment| edge_set_digest(graph, &paths, segment)).collect();
    (paths, edge_sets)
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
    named: &[AssetIndex],
) -> Result<Vec<i64>> {
    let mut ids = vec![0; hashes.len()];
    for batch in named.chunks(BATCH_ROWS) {
        let query = look_up!("hash, id", "paths", "hash");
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
        .bind(column(batch, |segment| &segment.body[..]));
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
                let mut edges = self.graph.edges_from(from).to_vec();
                edges.sort_by_key(|edge| edge.kind);
                for alike in edges.chunk_by(|a, b| a.kind == b.kind) {
                    self.write_edge_list(&mut rows, set, from, alike);
                }
            }
        }
        let mut copy = db
            .copy_in_raw(
                "COPY edge_lists (edge_set_id, from_path_id, kind, to_path_ids) FROM STDIN",
            )
            .await?;
        copy.send(rows.as_bytes()).await?;
        copy.finish().await?;
        Ok(ids)
    }

    /// One line in the text format of `COPY`, for some edges of one kind.
    fn write_edge_list(&self, rows: &mut String, set: i64, from: AssetIndex, edges: &[Edge]) {
        let _ = write!(rows, "{set}\t{}\t{}\t", self.path_ids[from.get()], edges[0].kind);
        for (nth, edge) in edges.iter().enumerate() {
            let _ = write!(
                rows,
                "{}{}",
                if nth == 0 { '{' } else { ',' },
                self.path_ids[edge.to.get()]
            );
        }
        rows.push_str("}\n");
    }
}
