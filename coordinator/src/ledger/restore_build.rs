//! Putting a build back from its page of the ledger.
//!
//! It comes back as an import does: with its files and what speaks against them, but with no graph, and with
//! actions of its own that nothing can run or hit.

use std::collections::HashMap;

use bundlefarm_model::{Digest, ProjectId};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{PgConnection, PgPool};

use crate::database::{self, BATCH_ROWS, Lock};
use crate::error::Result;

type Fields = serde_json::Map<String, Value>;

#[derive(Deserialize)]
struct Page {
    project: String,
    build: Fields,
    budgets: Vec<Fields>,
    rows: Vec<Fields>,
    layouts: Vec<Fields>,
    /// Oldest first.
    runs: Vec<Fields>,
    outputs: Vec<Fields>,
}

/// From the ids in the page to those here.
type Ids = HashMap<i64, i64>;

fn id(row: &Fields, column: &str) -> i64 {
    row.get(column).and_then(Value::as_i64).unwrap_or_default()
}

fn renumber(rows: &mut [Fields], column: &str, ids: &Ids) {
    for row in rows {
        row.insert(column.into(), ids.get(&id(row, column)).copied().into());
    }
}

fn set(rows: &mut [Fields], column: &str, value: impl Into<Value>) {
    let value = value.into();
    rows.iter_mut().for_each(|row| drop(row.insert(column.into(), value.clone())));
}

/// Does nothing if the build is here, or if its project's id, which its objects name, is another's.
pub(super) async fn restore_build(pool: &PgPool, page: Value) -> Result<()> {
    let Page { project, build, mut budgets, mut rows, layouts, mut runs, mut outputs } =
        serde_json::from_value(page)?;
    let project_id = ProjectId(id(&build, "project_id"));
    let mut db = database::lock(pool, Lock::Intake, project_id).await?;
    database::also_lock(&mut db, Lock::Queue, project_id).await?;
    // It keeps its id, unless that was given out again.
    let number: Option<i64> = sqlx::query_scalar(
        "SELECT CASE WHEN $3 <= pg_sequence_last_value(ids) AND NOT EXISTS (SELECT FROM builds WHERE id = $3)
             THEN $3 ELSE nextval(ids) END
         FROM projects, CAST(pg_get_serial_sequence('builds', 'id') AS regclass) AS ids
         WHERE (id, name) = ($1, $2)
             AND NOT EXISTS (SELECT FROM builds WHERE project_id = $1 AND created_at = $4::timestamptz)",
    )
    .bind(project_id.0)
    .bind(project)
    .bind(id(&build, "id"))
    .bind(build.get("created_at").and_then(Value::as_str))
    .fetch_optional(&mut *db)
    .await?;
    let Some(number) = number else { return Ok(()) };

    let mut builds = [build];
    for column in ["snapshot_id", "rules_digest", "idempotency_key"] {
        set(&mut builds, column, Value::Null);
    }
    set(&mut builds, "id", number);
    set(&mut builds, "history", "recorded");
    set(&mut builds, "notes", ["recovered from the store after a restore, without its graph"]);
    insert(&mut db, "builds", &builds).await?;
    set(&mut budgets, "build_id", number);
    insert(&mut db, "budgets", &budgets).await?;

    let action_ids = add_actions(&mut db, project_id, number, &rows).await?;
    let run_ids =
        fresh_ids(&mut db, "tasks", runs.iter().map(|run| id(run, "id")).collect()).await?;
    renumber(&mut runs, "id", &run_ids);
    renumber(&mut runs, "action_id", &action_ids);
    renumber(&mut runs, "checked_run_id", &run_ids);
    // The build's builders are not recovered, so a difference counts whatever they were given.
    set(&mut runs, "basis", Value::Null);
    insert(&mut db, "runs", &runs).await?;
    renumber(&mut outputs, "run_id", &run_ids);
    renumber(&mut outputs, "origin", &run_ids);
    insert(&mut db, "outputs", &outputs).await?;

    renumber(&mut rows, "layout_id", &add_layouts(&mut db, project_id, layouts).await?);
    renumber(&mut rows, "action_id", &action_ids);
    renumber(&mut rows, "run_id", &run_ids);
    set(&mut rows, "build_id", number);
    set(&mut rows, "verify", false);
    insert(&mut db, "build_rows", &rows).await?;
    Ok(db.commit().await?)
}

async fn insert(db: &mut PgConnection, table: &str, rows: &[Fields]) -> Result<()> {
    for batch in rows.chunks(BATCH_ROWS) {
        let insert = sqlx::query("SELECT insert_rows($1::regclass, $2)");
        insert.bind(table).bind(sqlx::types::Json(batch)).execute(&mut *db).await?;
    }
    Ok(())
}

/// In the order of the old ones.
async fn fresh_ids(db: &mut PgConnection, table: &str, old: Vec<i64>) -> Result<Ids> {
    let ids = sqlx::query_as::<_, (i64, i64)>(
        "SELECT id, nextval(pg_get_serial_sequence($1, 'id'))
         FROM (SELECT DISTINCT unnest($2::int8[]) AS id ORDER BY 1) old",
    );
    Ok(ids.bind(table).bind(old).fetch_all(db).await?.into_iter().collect())
}

async fn add_actions(
    db: &mut PgConnection,
    project: ProjectId,
    build: i64,
    rows: &[Fields],
) -> Result<Ids> {
    let ids =
        fresh_ids(db, "actions", rows.iter().map(|row| id(row, "action_id")).collect()).await?;
    let ids_here = Vec::from_iter(ids.values().copied());
    let body = |id: &i64| json!({ "recovered": [build, id] }).to_string().into_bytes();
    let bodies = Vec::from_iter(ids_here.iter().map(body));
    sqlx::query(
        "INSERT INTO actions (project_id, cost, bundles, tools, id, body, key) OVERRIDING SYSTEM VALUE
         SELECT $1, 0, 1, '{}', * FROM unnest($2::int8[], $3::bytea[], $4::bytea[])",
    )
    .bind(project.0)
    .bind(&ids_here)
    .bind(&bodies)
    .bind(database::column(&bodies, |body| Digest::of(body).0))
    .execute(db)
    .await?;
    Ok(ids)
}

async fn add_layouts(
    db: &mut PgConnection,
    project: ProjectId,
    mut layouts: Vec<Fields>,
) -> Result<Ids> {
    let old = database::column(&layouts, |layout| id(layout, "id"));
    layouts.iter_mut().for_each(|layout| drop(layout.remove("id")));
    insert(db, "layouts", &layouts).await?;
    let ids = sqlx::query_as::<_, (i64, i64)>(
        "SELECT old, (SELECT id FROM layouts WHERE project_id = $1 AND digest = hex::bytea)
         FROM unnest($2::int8[], $3::text[]) AS given (old, hex)",
    );
    let digests = database::column(&layouts, |it| it.get("digest").and_then(Value::as_str));
    Ok(ids.bind(project.0).bind(old).bind(digests).fetch_all(db).await?.into_iter().collect())
}
