//! Reading what a later state of the database left in the ledger, and accepting that it is gone.

use bundlefarm_model::ProjectId;
use bundlefarm_proto::v1;
use bundlefarm_store::{Listed, Location};
use futures::TryStreamExt;
use serde_json::{Value, json};
use sqlx::{PgConnection, PgPool};
use tonic::Code;

use super::restore_build::restore_build;
use super::write::PULSE;
use super::{BUILD, KEPT, PROGRESS, Scope, Survey, write};
use crate::access::Caller;
use crate::database::{self, Lock, column};
use crate::error::{FarmError, Result};
use crate::{Farm, audit};

/// The entries of the page `$1` of pins and releases, each with its project and build here.
macro_rules! entries {
    () => {
        "SELECT kind, fields, built_at, project, p.id AS project_id, (
             SELECT id FROM builds WHERE created_at = built_at AND project_id = p.id AND collected_at IS NULL
             ORDER BY id <> (fields ->> 'build_id')::int8 LIMIT 1) AS build_id
         FROM jsonb_to_recordset($1) AS entry (kind text, fields jsonb, built_at timestamptz, project text)
         LEFT JOIN projects p ON p.name = project"
    };
}

/// Adds the pins, releases and kept builds that this database lacks. It takes nothing away, so it
/// is as safe in a drill as after a real restore.
pub(crate) async fn recover(farm: &Farm) -> Result<()> {
    let survey = Survey::take(&farm.pool, &farm.store, &farm.id).await?;
    for kind in [PROGRESS, BUILD, KEPT] {
        for page in Vec::from_iter(survey.unread().filter(|page| page.key.is_page_of(kind))) {
            let Some(content) = read(farm, page).await? else { continue };
            let restored = match kind {
                PROGRESS => skip_used_ids(&farm.pool, &content).await,
                BUILD => restore_build(&farm.pool, content).await,
                _ => restore_kept(&farm.pool, &content).await,
            };
            // The farm must start all the same. `settle` refuses while a build is lacking.
            if let Err(error) = &restored
                && error.code() != Code::Unavailable
            {
                tracing::error!(page = %page.key, "cannot recover a page of the ledger: {error}");
                continue;
            }
            restored?;
            // Once only, so that a pin which is removed afterwards stays so.
            note(&mut *farm.pool.acquire().await?, &[page], "recovered").await?;
            tracing::info!(page = %page.key, "recovered a page of the ledger");
        }
    }
    Ok(())
}

/// None if it is damaged, or its writer has replaced it meanwhile.
async fn read(farm: &Farm, page: &Listed) -> Result<Option<Value>> {
    let Some(digest) = page.key.digest() else { return Ok(None) };
    let location = Location { object: page.key.clone(), offset: 0, size: page.size, digest };
    match farm.store.read(location).try_collect::<Vec<_>>().await {
        Err(error) if error.lost_object().is_some() => Ok(None),
        pieces => Ok(serde_json::from_slice(&pieces?.concat()).ok()),
    }
}

async fn note(db: &mut PgConnection, pages: &[&Listed], origin: &str) -> Result<()> {
    sqlx::query(
        "INSERT INTO ledger_pages (object, origin) SELECT unnest($1::text[]), $2
         ON CONFLICT (object) DO UPDATE SET origin = $2 WHERE ledger_pages.origin = 'recovered'",
    )
    .bind(column(pages, |page| page.key.as_str()))
    .bind(origin)
    .execute(db)
    .await?;
    Ok(())
}

/// Sites and people name builds by their ids, and objects name their projects by theirs.
async fn skip_used_ids(pool: &PgPool, progress: &Value) -> Result<()> {
    let mut db = pool.begin().await?;
    let projects = sqlx::query("SELECT insert_rows('projects', $1 -> 'projects')");
    projects.bind(progress).execute(&mut *db).await?;
    sqlx::query(
        "SELECT setval(sequence, used) FROM (VALUES
             (pg_get_serial_sequence('builds', 'id')::regclass, ($1 ->> 'builds')::int8),
             (pg_get_serial_sequence('projects', 'id')::regclass, (SELECT max(id) FROM projects))) AS ids (sequence, used)
         WHERE used > coalesce(pg_sequence_last_value(sequence), 0)",
    )
    .bind(progress)
    .execute(&mut *db)
    .await?;
    Ok(db.commit().await?)
}

async fn restore_kept(pool: &PgPool, page: &Value) -> Result<()> {
    let projects: Vec<i64> = sqlx::query_scalar("SELECT id FROM projects").fetch_all(pool).await?;
    for project in projects {
        let mut db = database::lock(pool, Lock::Queue, ProjectId(project)).await?;
        let restore = sqlx::query(concat!(
            "SELECT insert_rows(kind::regclass,
                 jsonb_agg(fields || jsonb_build_object('project_id', project_id, 'build_id', build_id)))
             FROM (",
            entries!(),
            ") entries WHERE project_id = $2
                 AND (kind = 'releases' OR kind IN ('pins', 'offered_builds') AND build_id IS NOT NULL)
             GROUP BY kind",
        ));
        restore.bind(page).bind(project).execute(&mut *db).await?;
        // A publisher may have told the farm of a release before its build was back.
        let link = sqlx::query(
            "UPDATE releases r SET build_id = b.id FROM offered_builds o JOIN builds b ON b.id = o.build_id
             WHERE r.project_id = $1 AND r.build_id IS NULL AND (o.project_id, o.content) = ($1, r.content)
                 AND lower(b.platform) = lower(r.platform) AND b.collected_at IS NULL",
        );
        link.bind(project).execute(&mut *db).await?;
        db.commit().await?;
    }
    Ok(())
}

/// Makes this the database that the store belongs to, and so lets it collect.
pub(crate) async fn settle(
    farm: &Farm,
    caller: &Caller,
    force: bool,
) -> Result<v1::SettleStoreResponse> {
    recover(farm).await?;
    let survey = Survey::take(&farm.pool, &farm.store, &farm.id).await?;
    if survey.doubt(&farm.pool, &farm.store).await?.is_none() {
        return Ok(v1::SettleStoreResponse { changed: false });
    }
    let foreign = survey.foreign();
    if !force && let Some(objection) = objection(farm, &survey).await? {
        return Err(FarmError::Unsettled(objection));
    }
    let mut db = farm.pool.begin().await?;
    note(&mut db, &foreign, "settled").await?;
    let own = sqlx::query("UPDATE farm SET identity = database_identity(), asleep = NULL");
    own.execute(&mut *db).await?;
    audit::record(&mut db, caller, "store.settle", None, json!({ "force": force })).await?;
    db.commit().await?;
    write(farm, Scope::EveryBuild).await?;
    Ok(v1::SettleStoreResponse { changed: true })
}

async fn objection(farm: &Farm, survey: &Survey) -> Result<Option<String>> {
    let foreign = survey.foreign();
    let now = sqlx::query_scalar("SELECT extract(epoch FROM now())::int8");
    let now: i64 = now.fetch_one(&farm.pool).await?;
    let silence = foreign.iter().map(|page| (now - page.written_at).max(0)).min();
    if let Some(seconds) = silence.filter(|&seconds| seconds < 3 * PULSE.as_secs() as i64) {
        return Ok(Some(format!(
            "another database wrote to the store {seconds} s ago, so it may still be in use; \
             stop its coordinators and wait three minutes"
        )));
    }
    for page in foreign.iter().filter(|page| page.key.is_page_of(KEPT)) {
        let is_recovered = survey.unread().all(|unread| unread.key != page.key);
        let Some(content) = read(farm, page).await?.filter(|_| is_recovered) else {
            return Ok(Some(format!(
                "{} cannot be read, so pins and releases may be lacking",
                page.key
            )));
        };
        let lacking = sqlx::query_scalar(concat!(
            "SELECT string_agg(DISTINCT format('%s of %s', fields ->> 'build_id', project), ', ') FROM (",
            entries!(),
            ") entries WHERE kind <> 'offered_builds' AND built_at IS NOT NULL AND build_id IS NULL",
        ));
        let lacking: Option<String> = lacking.bind(content).fetch_one(&farm.pool).await?;
        if let Some(builds) = lacking {
            return Ok(Some(format!(
                "these pinned or released builds could not be recovered, and `gc` would delete their files: {builds}"
            )));
        }
    }
    Ok(None)
}
