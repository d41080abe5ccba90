//! The content-addressed rows that builds share: actions, layouts and documents.
//!
//! Whoever adds one holds the project's intake lock.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{BuilderName, Digest, ProjectId};

use crate::db::verdicts::is_verified;
use crate::db::{
    BATCH_ROWS, Connection, Pool, Stored, bytea, column, ids_by_digest, look_up, signed, sql,
};
use crate::domain::error::Result;
use crate::domain::ids::{ActionId, LayoutId, RunId};
use crate::domain::intake::{BuilderUse, KnownAction, Schedule, ScheduledAction, ScheduledRow};

const BYTES_PER_STATEMENT: usize = 16 << 20;

/// By key.
pub async fn known_actions(
    pool: &Pool,
    project: ProjectId,
    schedule: &Schedule,
) -> Result<HashMap<Digest, KnownAction>> {
    let mut known = HashMap::with_capacity(schedule.actions.len());
    let [bases, warm_bases] = BuilderUse::bases(&schedule.builders);
    for batch in column(&schedule.actions, |action| action.key).chunks(BATCH_ROWS) {
        let query =
            sqlx::query_as::<_, (Stored<Digest>, ActionId, Option<RunId>, bool)>(sql!(look_up!(
                concat!("key, id, run_id, ", is_verified!("a.id", "a.run_id", "$3", "$4")),
                "actions a",
                "key"
            )));
        let query = query.bind(project.0).bind(bytea(batch)).bind(&bases).bind(&warm_bases);
        known.extend(query.fetch_all(pool).await?.into_iter().map(
            |(key, id, run, is_verified)| {
                (key.0, KnownAction { id, is_cached: run.is_some(), is_verified })
            },
        ));
    }
    Ok(known)
}

pub async fn layout_ids(
    db: &mut Connection,
    project: ProjectId,
    digests: &[Digest],
) -> Result<HashMap<Digest, LayoutId>> {
    ids_by_digest(db, sql!(look_up!("digest, id", "layouts", "digest")), project, digests).await
}

pub async fn store_document(
    db: &mut Connection,
    project: ProjectId,
    body: &[u8],
) -> Result<Digest> {
    let digest = Digest::of(body);
    let insert = sqlx::query(sql!(
        "INSERT INTO documents (project_id, digest, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    ));
    insert.bind(project.0).bind(digest.0).bind(body).execute(db).await?;
    Ok(digest)
}

pub async fn store_actions(
    db: &mut Connection,
    project: ProjectId,
    actions: Vec<&ScheduledAction>,
) -> Result<HashMap<Digest, ActionId>> {
    let query = sql!(look_up!("key, id", "actions", "key"));
    let mut ids = ids_by_digest(db, query, project, &column(&actions, |action| action.key)).await?;
    // Bundles that differ only in name have one action.
    let mut seen = HashSet::new();
    let new: Vec<_> = actions
        .iter()
        .filter(|action| !ids.contains_key(&action.key) && seen.insert(action.key))
        .collect();
    for batch in batches(&new, |action| action.body.len()) {
        let inserted: Vec<(Stored<Digest>, ActionId)> = sqlx::query_as(sql!(
            "INSERT INTO actions (project_id, key, body, cost, bundles, builder, tools)
             SELECT $1, key, body, cost, bundles, builder, string_to_array(tools, E'\\n')
             FROM unnest($2::bytea[], $3::bytea[], $4::int8[], $5::int4[], $6::text[], $7::text[])
                 AS new (key, body, cost, bundles, tools, builder)
             RETURNING key, id"
        ))
        .bind(project.0)
        .bind(column(batch, |action| action.key.0))
        .bind(column(batch, |action| action.body.as_slice()))
        .bind(column(batch, |action| signed(action.cost)))
        .bind(column(batch, |action| action.bundles as i32))
        .bind(column(batch, |action| action.tools.join("\n")))
        .bind(column(batch, |action| action.builder.as_ref().map(BuilderName::as_str)))
        .fetch_all(&mut *db)
        .await?;
        ids.extend(inserted.into_iter().map(|(key, id)| (key.0, id)));
    }
    Ok(ids)
}

pub async fn store_parts(
    db: &mut Connection,
    project: ProjectId,
    parts: &[(Digest, Vec<u8>)],
) -> Result<()> {
    let query = sql!(look_up!("digest, project_id", "documents", "digest"));
    let known: HashMap<_, ProjectId> =
        ids_by_digest(db, query, project, &column(parts, |part| part.0)).await?;
    let new: Vec<_> = parts.iter().filter(|part| !known.contains_key(&part.0)).collect();
    for batch in batches(&new, |part| part.1.len()) {
        sqlx::query(sql!(
            "INSERT INTO documents (project_id, digest, body) SELECT $1, * FROM unnest($2::bytea[], $3::bytea[])"
        ))
        .bind(project.0)
        .bind(column(batch, |part| part.0.0))
        .bind(column(batch, |part| part.1.as_slice()))
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

pub async fn store_layouts(
    db: &mut Connection,
    project: ProjectId,
    rows: Vec<&ScheduledRow>,
) -> Result<HashMap<Digest, LayoutId>> {
    let mut ids = layout_ids(db, project, &column(&rows, |row| row.layout_digest)).await?;
    let new: Vec<_> = rows.iter().filter(|row| !ids.contains_key(&row.layout_digest)).collect();
    for batch in batches(&new, |row| row.layout.len()) {
        let inserted: Vec<(Stored<Digest>, LayoutId)> = sqlx::query_as(sql!(
            "INSERT INTO layouts (project_id, digest, name, file, level, chunk, delivery, dependencies, assets, addresses, offer)
             SELECT $1, new.digest, l.* FROM unnest($2::bytea[], $3::text[]) AS new (digest, layout),
                 jsonb_to_record(new.layout::jsonb) AS l (name text, file text, level int, chunk int8,
                     delivery text, dependencies text[], assets text[], addresses jsonb, offer jsonb)
             RETURNING digest, id"
        ))
        .bind(project.0)
        .bind(column(batch, |row| row.layout_digest.0))
        .bind(column(batch, |row| row.layout.as_str()))
        .fetch_all(&mut *db)
        .await?;
        ids.extend(inserted.into_iter().map(|(digest, id)| (digest.0, id)));
    }
    Ok(ids)
}

fn batches<T>(mut items: &[T], bytes: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut batches = Vec::new();
    while !items.is_empty() {
        let mut total = 0;
        let full = items.iter().position(|item| {
            total += bytes(item);
            total >= BYTES_PER_STATEMENT
        });
        let (batch, rest) = items.split_at(full.map_or(items.len(), |last| last + 1));
        batches.push(batch);
        items = rest;
    }
    batches
}
