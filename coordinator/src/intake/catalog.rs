//! The content-addressed rows that builds share: actions, layouts and documents.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{BuilderName, Digest, ProjectId, VerifyMode};
use sqlx::{PgConnection, PgPool};

use super::schedule::{Schedule, ScheduledAction, ScheduledRow};
use crate::database::{column, ids_by_digest, signed};
use crate::error::Result;
use crate::queue::NewRow;

const BYTES_PER_STATEMENT: usize = 16 << 20;

/// The inputs of the actions that will run, each once, in the order that workers read them.
pub(super) async fn sources_needed(
    pool: &PgPool,
    project: ProjectId,
    schedule: &Schedule,
    verify: VerifyMode,
) -> Result<Vec<Digest>> {
    let query = match verify {
        VerifyMode::Off => "SELECT key, id FROM actions WHERE project_id = $1 AND key = ANY($2) AND run_id IS NOT NULL",
        VerifyMode::Changed => {
            "SELECT key, id FROM actions a WHERE project_id = $1 AND key = ANY($2) AND run_id IS NOT NULL
                 AND (SELECT bool_or(kind = 'verify' AND id > a.run_id AND revoked_at IS NULL) FROM runs WHERE action_id = a.id)"
        }
        VerifyMode::All | VerifyMode::Sample(_) => "SELECT key, id FROM actions WHERE project_id = $1 AND key = ANY($2) AND false",
    };
    let keys = column(&schedule.actions, |action| action.key);
    let settled = ids_by_digest(&mut *pool.acquire().await?, query, project, &keys).await?;
    let to_run = schedule.actions.iter().filter(|action| !settled.contains_key(&action.key));
    let to_launch: HashSet<_> =
        to_run.clone().filter_map(|action| action.builder.as_ref()).collect();
    let builders = schedule.builders.iter().filter(|builder| to_launch.contains(&builder.name));
    let mut seen = HashSet::new();
    Ok(to_run
        .flat_map(|action| &action.inputs)
        .chain(builders.flat_map(|builder| &builder.sources))
        .copied()
        .filter(|&digest| seen.insert(digest))
        .collect())
}

pub(super) async fn store_document(
    db: &mut PgConnection,
    project: ProjectId,
    body: &[u8],
) -> Result<Digest> {
    let digest = Digest::of(body);
    sqlx::query("INSERT INTO documents (project_id, digest, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
        .bind(project.0)
        .bind(digest.0)
        .bind(body)
        .execute(db)
        .await?;
    Ok(digest)
}

/// The caller holds the project's intake lock.
pub(super) async fn store(
    db: &mut PgConnection,
    project: ProjectId,
    schedule: &Schedule,
) -> Result<Vec<NewRow>> {
    let actions = store_actions(db, project, &schedule.actions).await?;
    for builder in &schedule.builders {
        store_parts(db, project, &builder.parts).await?;
    }
    let layouts = store_layouts(db, project, &schedule.rows).await?;
    let row = |row: &ScheduledRow| NewRow {
        layout: layouts[&row.layout_digest],
        action: actions[&schedule.actions[row.action].key],
        slot: row.slot as i32,
        level: row.level as i32,
        cost: schedule.actions[row.action].cost,
        waits_for: row.waits_for.clone(),
    };
    Ok(schedule.rows.iter().map(row).collect())
}

async fn store_actions(
    db: &mut PgConnection,
    project: ProjectId,
    actions: &[ScheduledAction],
) -> Result<HashMap<Digest, i64>> {
    let query = "SELECT key, id FROM actions WHERE project_id = $1 AND key = ANY($2)";
    let mut ids = ids_by_digest(db, query, project, &column(actions, |action| action.key)).await?;
    // Bundles that differ only in name have one action.
    let mut seen = HashSet::new();
    let new: Vec<_> = actions
        .iter()
        .filter(|action| !ids.contains_key(&action.key) && seen.insert(action.key))
        .collect();
    for batch in batches(&new, |action| action.body.len()) {
        let inserted: Vec<([u8; 32], i64)> = sqlx::query_as(
            "INSERT INTO actions (project_id, key, body, cost, bundles, builder, tools)
             SELECT $1, key, body, cost, bundles, builder, string_to_array(tools, E'\\n')
             FROM unnest($2::bytea[], $3::bytea[], $4::int8[], $5::int4[], $6::text[], $7::text[])
                 AS new (key, body, cost, bundles, tools, builder)
             RETURNING key, id",
        )
        .bind(project.0)
        .bind(column(batch, |action| action.key.0))
        .bind(column(batch, |action| action.body.as_slice()))
        .bind(column(batch, |action| signed(action.cost)))
        .bind(column(batch, |action| action.bundles as i32))
        .bind(column(batch, |action| action.tools.join("\n")))
        .bind(column(batch, |action| action.builder.as_ref().map(BuilderName::as_str)))
        .fetch_all(&mut *db)
        .await?;
        ids.extend(inserted.into_iter().map(|(key, id)| (Digest(key), id)));
    }
    Ok(ids)
}

async fn store_parts(
    db: &mut PgConnection,
    project: ProjectId,
    parts: &[(Digest, Vec<u8>)],
) -> Result<()> {
    let query =
        "SELECT digest, project_id FROM documents WHERE project_id = $1 AND digest = ANY($2)";
    let known = ids_by_digest(db, query, project, &column(parts, |part| part.0)).await?;
    let new: Vec<_> = parts.iter().filter(|part| !known.contains_key(&part.0)).collect();
    for batch in batches(&new, |part| part.1.len()) {
        sqlx::query("INSERT INTO documents (project_id, digest, body) SELECT $1, * FROM unnest($2::bytea[], $3::bytea[])")
            .bind(project.0)
            .bind(column(batch, |part| part.0.0))
            .bind(column(batch, |part| part.1.as_slice()))
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

async fn store_layouts(
    db: &mut PgConnection,
    project: ProjectId,
    rows: &[ScheduledRow],
) -> Result<HashMap<Digest, i64>> {
    let query = "SELECT digest, id FROM layouts WHERE project_id = $1 AND digest = ANY($2)";
    let mut ids = ids_by_digest(db, query, project, &column(rows, |row| row.layout_digest)).await?;
    let new: Vec<_> = rows.iter().filter(|row| !ids.contains_key(&row.layout_digest)).collect();
    for batch in batches(&new, |row| row.layout.len()) {
        let inserted: Vec<([u8; 32], i64)> = sqlx::query_as(
            "INSERT INTO layouts (project_id, digest, name, file, level, chunk, delivery, dependencies, assets, addresses)
             SELECT $1, new.digest, l.* FROM unnest($2::bytea[], $3::text[]) AS new (digest, layout),
                 jsonb_to_record(new.layout::jsonb) AS l (name text, file text, level int, chunk int8,
                     delivery text, dependencies text[], assets text[], addresses jsonb)
             RETURNING digest, id",
        )
        .bind(project.0)
        .bind(column(batch, |row| row.layout_digest.0))
        .bind(column(batch, |row| row.layout.as_str()))
        .fetch_all(&mut *db)
        .await?;
        ids.extend(inserted.into_iter().map(|(digest, id)| (Digest(digest), id)));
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
