//! The starts of builders, and their logs.

use bundlefarm_model::{BuildId, BundleName, LOG_END_BYTES};

use crate::db::{Pool, Stored, column, from_row, sql, storable};
use crate::domain::error::Result;
use crate::domain::ids::LaunchId;
use crate::domain::workers::{LaunchRecord, LogPiece, Session};

from_row!(LaunchRecord {
    id,
    builder,
    kind,
    worker,
    outcome,
    warm,
    started_at,
    seconds,
    bundles,
    failed_bundles,
    is_used
});
from_row!(LogPiece { start, text, is_kept });

pub async fn list(
    pool: &Pool,
    build: BuildId,
    bundle: Option<&BundleName>,
) -> Result<Vec<LaunchRecord>> {
    let launches = sqlx::query_as(sql!(
        "WITH named AS MATERIALIZED (
             SELECT action_id, (SELECT name FROM layouts WHERE id = layout_id), error IS NOT NULL AS has_failed,
                 (SELECT launch_id FROM runs WHERE id = run_id) AS made_in
             FROM build_rows WHERE build_id = $1)
         SELECT l.id, l.builder, l.kind, l.worker, l.warm, rfc3339(l.started_at) AS started_at, held.*,
             CASE WHEN NOT is_running THEN coalesce(l.outcome, 'abandoned') END AS outcome,
             -- One whose worker was lost ended when it was last heard of.
             extract(epoch FROM CASE WHEN is_running THEN now() WHEN l.warm IS NOT NULL THEN l.ended_at ELSE
                 coalesce((SELECT max(sent_at) FROM log_pieces WHERE launch_id = l.id), l.started_at) END - l.started_at)::float8 AS seconds
         FROM builds b JOIN launches l ON l.project_id = b.project_id,
             LATERAL (SELECT EXISTS (SELECT FROM running_launches WHERE id = l.id) AS is_running,
                 l.build_id = b.id OR (l.ended_at < b.created_at OR l.started_at > b.finished_at) IS NOT TRUE AS is_in_time) own,
             LATERAL (
                 SELECT coalesce(array_agg(name ORDER BY name), '{}') AS bundles,
                     coalesce(array_agg(name ORDER BY name) FILTER (WHERE has_failed AND is_in_time), '{}') AS failed_bundles,
                     bool_or(made_in = l.id) IS TRUE AS is_used
                 FROM named JOIN unnest(l.actions) AS own (action_id) USING (action_id)) held
         WHERE b.id = $1 AND CASE
             WHEN $2::text IS NOT NULL THEN l.actions && ARRAY(SELECT action_id FROM named WHERE name = $2)
             WHEN l.build_id = b.id THEN true
             WHEN l.ended_at < b.created_at OR l.started_at > b.finished_at THEN false
             ELSE l.actions && ARRAY(SELECT action_id FROM named) END
         ORDER BY l.id"
    ));
    Ok(launches.bind(build.0).bind(bundle.map(BundleName::as_str)).fetch_all(pool).await?)
}

/// From an offset on. What came with the launch's report is the last piece.
pub async fn log(pool: &Pool, launch: LaunchId, from: u64) -> Result<Vec<LogPiece>> {
    let pieces = sqlx::query_as(sql!(
        "SELECT * FROM (
             SELECT start, text, is_kept FROM log_pieces WHERE launch_id = $1
             UNION ALL
             SELECT coalesce((SELECT start + octet_length(text) FROM log_pieces WHERE launch_id = $1 ORDER BY start DESC LIMIT 1), 0), log, true
             FROM launches WHERE id = $1 AND log <> '') pieces
         WHERE start >= $2 ORDER BY start"
    ));
    Ok(pieces.bind(launch).bind(Stored(from)).fetch_all(pool).await?)
}

/// Only for the worker's own launch, until that is reported. The middle of a long log is dropped.
pub async fn append(
    pool: &Pool,
    session: &Session,
    launch: LaunchId,
    pieces: &[LogPiece],
) -> Result<()> {
    sqlx::query(sql!(
        "WITH own AS (SELECT id FROM launches WHERE (id, worker, session) = ($1, $2, $3) AND warm IS NULL FOR KEY SHARE),
         added AS (
             INSERT INTO log_pieces (launch_id, start, text, is_kept)
             SELECT own.id, piece.* FROM own, unnest($4::int8[], $5::text[], $6::bool[]) piece
             ON CONFLICT DO NOTHING RETURNING start + octet_length(text) AS size)
         DELETE FROM log_pieces WHERE launch_id = $1 AND NOT is_kept AND start < (SELECT max(size) FROM added) - $7"
    ))
    .bind(launch)
    .bind(session.worker.as_str())
    .bind(session.number)
    .bind(column(pieces, |piece| Stored(piece.start)))
    .bind(column(pieces, |piece| storable(&piece.text)))
    .bind(column(pieces, |piece| piece.is_kept))
    .bind(Stored(LOG_END_BYTES))
    .execute(pool)
    .await?;
    Ok(())
}
