//! The rows of an imported build, written in one transaction.

use bundlefarm_model::{BuildId, Digest};
use bundlefarm_release::gate::Fault;
use prost::Message;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use super::receive::Stored;
use super::{Import, origins};
use crate::compare::BUNDLES_PER_BATCH;
use crate::database::{self, Lock, column};
use crate::error::Result;
use crate::releases::assessment;
use crate::report_error::ReportError;
use crate::signals::Signal;

pub(super) async fn record(pool: &PgPool, mut import: Import) -> Result<BuildId> {
    let project = import.project;
    let mut db = database::lock(pool, Lock::Queue, project).await?;
    if let Some(earlier) = import.labels.repeated(&mut db, project).await? {
        return Ok(earlier);
    }
    // Under the lock that collection takes, so what is found stays until rows name it.
    let mut wanted = import.digests();
    wanted.retain(|digest| !import.uploaded.contains_key(digest));
    let held = Stored::find(&mut db, project, &wanted).await?;
    if held.len() < wanted.len() {
        return Err(ReportError::Collected.into());
    }
    import.uploaded.extend(held);

    let build = sqlx::query_scalar(
        "INSERT INTO builds (project_id, platform, partial, priority, notes, state, finished_at)
         VALUES ($1, $2, false, 0, '{}', 'succeeded', clock_timestamp()) RETURNING id",
    );
    let build =
        BuildId(build.bind(project.0).bind(import.platform.as_str()).fetch_one(&mut *db).await?);
    import.labels.attach(&mut db, build).await?;
    let run = add_run(&mut db, &import, build).await?;
    add_outputs(&mut db, &import, run).await?;
    assessment::keep(&mut *db, build, &import.facts).await?;
    let refusal =
        |fault: Fault| format!("warning: {}, so `publish` refuses this build", fault.detail);
    let mut notes = Vec::from_iter(import.facts.faults().map(refusal));
    notes.extend(origins::trace(&mut db, run).await?);
    let noted = sqlx::query("UPDATE builds SET notes = $2 WHERE id = $1");
    noted.bind(build.0).bind(notes).execute(&mut *db).await?;
    sqlx::query("INSERT INTO explanations (run_id, slot, file, diff) SELECT $1, 0, key, value FROM jsonb_each($2)")
        .bind(run)
        .bind(sqlx::types::Json(&import.diffs))
        .execute(&mut *db)
        .await?;
    sqlx::query(
        "UPDATE builds earlier SET history = 'stale' FROM builds new
         WHERE new.id = $1 AND earlier.project_id = new.project_id AND earlier.revision = new.revision
             AND earlier.rules_digest IS NULL AND earlier.history = 'recorded'",
    )
    .bind(build.0)
    .execute(&mut *db)
    .await?;
    Signal::BuildSettled.send(&mut db).await?;
    db.commit().await?;
    Ok(build)
}

/// One row of the build stands for all the bundles of the run.
async fn add_run(db: &mut PgConnection, import: &Import, build: BuildId) -> Result<i64> {
    let action = match &import.labels.revision {
        Some(revision) => import.action(revision),
        None => import.action(json!({"unnamed": build})),
    };
    let run = sqlx::query_scalar(
        "WITH action AS (
             INSERT INTO actions (project_id, key, body, cost, bundles, tools) VALUES ($1, $3, $4, 0, 1, '{}')
             ON CONFLICT (project_id, key) DO UPDATE SET cost = 0 RETURNING id),
         layout AS (
             INSERT INTO layouts (project_id, digest, name, file, level, chunk, delivery, dependencies, assets, addresses)
             VALUES ($1, $5, 'import', 'import', 0, 0, 'install', '{}', '{}', '[]')
             ON CONFLICT (project_id, digest) DO UPDATE SET level = 0 RETURNING id),
         run AS (
             INSERT INTO runs (id, action_id, started_at, kind, worker)
             SELECT nextval(pg_get_serial_sequence('tasks', 'id')), id, now(), 'import', 'import ' || $2 FROM action
             RETURNING id, action_id)
         INSERT INTO build_rows (build_id, layout_id, action_id, run_id, position, slot, level, blockers, cached, verify, state, dependants)
         SELECT $2, layout.id, run.action_id, run.id, 0, 0, 0, 0, false, false, 'built', '{}' FROM layout, run
         RETURNING run_id",
    );
    let run = run.bind(import.project.0).bind(build.0).bind(Digest::of(&action).0).bind(&action);
    Ok(run.bind(Digest::of(b"import").0).fetch_one(db).await?)
}

async fn add_outputs(db: &mut PgConnection, import: &Import, run: i64) -> Result<()> {
    let files: Vec<_> = import
        .files
        .values()
        .map(|(digest, file)| (digest, file, &import.uploaded[digest]))
        .collect();
    for batch in files.chunks(BUNDLES_PER_BATCH) {
        sqlx::query(
            r"INSERT INTO outputs (project_id, run_id, slot, digest, md5, size, object, file, found_bundle, entries,
                  found_dependencies, found_assets, modified, inode)
              SELECT $1, $2, 0, digest, md5, size, object, file, bundle, entries,
                  string_to_array(dependencies, E'\n'), string_to_array(assets, E'\n'), modified, inode
              FROM unnest($3::bytea[], $4::bytea[], $5::int8[], $6::text[], $7::text[], $8::text[], $9::bytea[], $10::text[], $11::text[],
                      $12::int8[], $13::int8[])
                  AS new (digest, md5, size, object, file, bundle, entries, dependencies, assets, modified, inode)",
        )
        .bind(import.project.0)
        .bind(run)
        .bind(column(batch, |(digest, ..)| digest.0))
        .bind(column(batch, |(.., stored)| stored.md5.0))
        .bind(column(batch, |(.., stored)| stored.size))
        .bind(column(batch, |(.., stored)| stored.object.as_str()))
        .bind(column(batch, |(_, file, _)| file.path.as_str()))
        .bind(column(batch, |(_, file, _)| file.bundle.as_str()))
        .bind(column(batch, |(_, file, _)| file.entries.as_ref().map(Message::encode_to_vec)))
        .bind(column(batch, |(_, file, _)| file.dependencies.join("\n")))
        .bind(column(batch, |(_, file, _)| file.assets.join("\n")))
        .bind(column(batch, |(_, file, _)| file.stamp.map(|stamp| stamp.modified)))
        .bind(column(batch, |(_, file, _)| file.stamp?.inode.map(u64::cast_signed)))
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}
