//! The content-addressed rows that builds share: actions, layouts and documents.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{BuilderName, Digest, ProjectId, VerifyMode};
use sqlx::{PgConnection, PgPool};

use super::BuilderUse;
use super::schedule::{Schedule, ScheduledAction, ScheduledRow};
use crate::database::{BATCH_ROWS, bytea, column, ids_by_digest, look_up, signed};
use crate::error::Result;
use crate::queue::{NewRow, is_verified};

const BYTES_PER_STATEMENT: usize = 16 << 20;

const LAYOUT_IDS: &str = look_up!("digest, id", "layouts", "digest");

/// Which of a schedule's rows the database has. Their ids last while the submission holds them.
pub(super) struct Survey {
    actions: HashMap<Digest, KnownAction>,
    layouts: HashMap<Digest, i64>,
}

struct KnownAction {
    id: i64,
    cached_run: Option<i64>,
    is_verified: bool,
}

pub(super) async fn survey(
    pool: &PgPool,
    project: ProjectId,
    schedule: &Schedule,
) -> Result<Survey> {
    let actions = async {
        let mut known = HashMap::with_capacity(schedule.actions.len());
        let [bases, warm_bases] = BuilderUse::bases(&schedule.builders);
        for batch in column(&schedule.actions, |action| action.key).chunks(BATCH_ROWS) {
            let query = sqlx::query_as(look_up!(
                concat!("key, id, run_id, ", is_verified!("a.id", "a.run_id", "$3", "$4")),
                "actions a",
                "key"
            ));
            let query = query.bind(project.0).bind(bytea(batch)).bind(&bases).bind(&warm_bases);
            let rows = query.fetch_all(pool).await?;
            known.extend(rows.into_iter().map(|(key, id, cached_run, is_verified)| {
                (Digest(key), KnownAction { id, cached_run, is_verified })
            }));
        }
        Ok(known)
    };
    let layouts = async {
        let digests = column(&schedule.rows, |row| row.layout_digest);
        ids_by_digest(&mut *pool.acquire().await?, LAYOUT_IDS, project, &digests).await
    };
    let (actions, layouts) = tokio::try_join!(actions, layouts)?;
    Ok(Survey { actions, layouts })
}

/// The inputs of the actions that will run, each once, in the order that workers read them.
pub(super) fn sources_needed(
    schedule: &Schedule,
    survey: &Survey,
    verify: VerifyMode,
) -> Vec<Digest> {
    let is_settled = |known: &KnownAction| match verify {
        VerifyMode::Off => known.cached_run.is_some(),
        VerifyMode::Changed => known.is_verified,
        VerifyMode::All | VerifyMode::Sample(_) => false,
    };
    let to_run = schedule
        .actions
        .iter()
        .filter(|action| !survey.actions.get(&action.key).is_some_and(is_settled));
    let to_launch: HashSet<_> =
        to_run.clone().filter_map(|action| action.builder.as_ref()).collect();
    let builders = schedule.builders.iter().filter(|builder| to_launch.contains(&builder.name));
    let mut seen = HashSet::new();
    to_run
        .flat_map(|action| &action.inputs)
        .chain(builders.flat_map(|builder| &builder.sources))
        .copied()
        .filter(|&digest| seen.insert(digest))
        .collect()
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
    survey: &Survey,
) -> Result<Vec<NewRow>> {
    let unknown =
        schedule.actions.iter().filter(|action| !survey.actions.contains_key(&action.key));
    let actions = store_actions(db, project, unknown.collect()).await?;
    for builder in &schedule.builders {
        store_parts(db, project, &builder.parts).await?;
    }
    let unknown =
        schedule.rows.iter().filter(|row| !survey.layouts.contains_key(&row.layout_digest));
    let layouts = store_layouts(db, project, unknown.collect()).await?;
    let row = |row: &ScheduledRow| {
        let ScheduledAction { key, cost, .. } = &schedule.actions[row.action];
        let (known, layout) = (survey.actions.get(key), &row.layout_digest);
        NewRow {
            layout: survey.layouts.get(layout).copied().unwrap_or_else(|| layouts[layout]),
            action: known.map_or_else(|| actions[key], |known| known.id),
            slot: row.slot as i32,
            level: row.level as i32,
            cost: *cost,
            waits_for: row.waits_for.clone(),
        }
    };
    Ok(schedule.rows.iter().map(row).collect())
}

async fn store_actions(
    db: &mut PgConnection,
    project: ProjectId,
    actions: Vec<&ScheduledAction>,
) -> Result<HashMap<Digest, i64>> {
    let query = look_up!("key, id", "actions", "key");
    let mut ids = ids_by_digest(db, query, project, &column(&actions, |action| action.key)).await?;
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
    let query = look_up!("digest, project_id", "documents", "digest");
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
    rows: Vec<&ScheduledRow>,
) -> Result<HashMap<Digest, i64>> {
    let mut ids =
        ids_by_digest(db, LAYOUT_IDS, project, &column(&rows, |row| row.layout_digest)).await?;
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
