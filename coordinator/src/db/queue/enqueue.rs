//! Writing a build and its rows.

use std::collections::HashMap;

use bundlefarm_model::BuildId;

use crate::db::verdicts::is_verified;
use crate::db::{BATCH_ROWS, Connection, column, from_row, signed, sql, storable};
use crate::domain::error::Result;
use crate::domain::ids::{ActionId, RunId};
use crate::domain::intake::BuilderUse;
use crate::domain::queue::{CacheHit, NewBuild, QueuedRow, Rows};

pub async fn add_build(
    db: &mut Connection,
    build: &NewBuild<'_>,
    trace: Option<String>,
) -> Result<BuildId> {
    let id = sqlx::query_scalar(sql!(
        "INSERT INTO builds (project_id, platform, snapshot_id, rules_digest, partial, priority, notes, trace, verify_mode, facts, catalog, history)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, nullif($11::bytea[], '{}'), CASE WHEN $12 THEN 'recorded' ELSE 'owed' END)
         RETURNING id"
    ))
    .bind(build.project.0)
    .bind(build.platform.as_str())
    .bind(build.snapshot)
    .bind(build.rules_digest.0)
    .bind(build.partial)
    .bind(build.priority)
    .bind(column(build.notes, |note| storable(note)))
    .bind(trace)
    .bind(build.verify.to_string())
    .bind(sqlx::types::Json(build.facts))
    .bind(column(build.catalog, |page| page.0.0))
    .bind(build.is_early_step);
    Ok(BuildId(id.fetch_one(db).await?))
}

pub async fn cache_hits(
    db: &mut Connection,
    wanted: Rows<'_>,
) -> Result<HashMap<ActionId, CacheHit>> {
    let hits = sqlx::query_as(sql!(concat!(
        "SELECT id, run_id, ",
        is_verified!("a.id", "a.run_id", "$2", "$3"),
        " FROM actions a WHERE id = ANY($1) AND run_id IS NOT NULL"
    )));
    let [bases, warm_bases] = BuilderUse::bases(wanted.builders);
    let hits = hits.bind(column(wanted.rows, |row| row.action)).bind(bases).bind(warm_bases);
    let hits: Vec<(ActionId, RunId, bool)> = hits.fetch_all(db).await?;
    let hit = |(action, run, is_verified)| (action, CacheHit { run, is_verified });
    Ok(hits.into_iter().map(hit).collect())
}

pub async fn add_rows(db: &mut Connection, build: BuildId, rows: &[QueuedRow<'_>]) -> Result<()> {
    for batch in rows.chunks(BATCH_ROWS) {
        sqlx::query(sql!(
            "INSERT INTO build_rows (build_id, position, layout_id, action_id, slot, level, run_id, verify, blockers, state, cached, dependants, path_cost)
             SELECT $1::int8, position, layout, action, slot, level, run, verify, blockers, state, run IS NOT NULL, string_to_array(dependants, ',')::int4[], path_cost
             FROM unnest($2::int4[], $3::int8[], $4::int8[], $5::int4[], $6::int4[], $7::int8[], $8::bool[], $9::int4[], $10::text[], $11::text[], $12::int8[])
                 AS new (position, layout, action, slot, level, run, verify, blockers, state, dependants, path_cost)"
        ))
        .bind(build.0)
        .bind(column(batch, |row| row.position))
        .bind(column(batch, |row| row.new.layout))
        .bind(column(batch, |row| row.new.action))
        .bind(column(batch, |row| row.new.slot))
        .bind(column(batch, |row| row.new.level))
        .bind(column(batch, |row| row.cached_run))
        .bind(column(batch, |row| row.verify))
        .bind(column(batch, |row| row.blockers))
        .bind(column(batch, |row| row.state().as_str()))
        .bind(column(batch, |row| column(&row.dependants, usize::to_string).join(",")))
        .bind(column(batch, |row| signed(row.path_cost)))
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

/// Adds those that it lacks. False if the build has ended.
pub async fn note_if_running(
    db: &mut Connection,
    build: BuildId,
    notes: &[String],
) -> Result<bool> {
    let noted = sqlx::query(sql!(
        "UPDATE builds SET notes = notes || ARRAY(SELECT note FROM unnest($2::text[]) note WHERE note <> ALL(notes))
         WHERE id = $1 AND state = 'running'"
    ));
    let noted = noted.bind(build.0).bind(column(notes, |note| storable(note)));
    Ok(noted.execute(db).await?.rows_affected() > 0)
}

pub struct RemovedRow {
    pub action_id: ActionId,
    /// It was built, and was no cache hit.
    pub is_own_work: bool,
}
from_row!(RemovedRow { action_id, is_own_work });

/// With the build's builders.
pub async fn remove_rows(db: &mut Connection, build: BuildId) -> Result<Vec<RemovedRow>> {
    let rows = sqlx::query_as(sql!(
        "WITH builders AS (DELETE FROM build_builders WHERE build_id = $1)
         DELETE FROM build_rows WHERE build_id = $1 RETURNING action_id, state = 'built' AND NOT cached AS is_own_work"
    ));
    Ok(rows.bind(build.0).fetch_all(db).await?)
}

pub async fn mark_own_work(
    db: &mut Connection,
    build: BuildId,
    actions: &[ActionId],
) -> Result<()> {
    let update =
        sql!("UPDATE build_rows SET cached = false WHERE build_id = $1 AND action_id = ANY($2)");
    sqlx::query(update).bind(build.0).bind(actions).execute(db).await?;
    Ok(())
}
