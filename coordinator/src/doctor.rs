//! Whether a database and a store are fit for a farm. Nothing is migrated or marked.

use std::time::Duration;

use bundlefarm_proto::v1;
use bundlefarm_store::{Store, StoreError};
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{PgConnection, PgPool};

use crate::error::{FarmError, Result};
use crate::{Farm, collect, database, ledger};

const OLDEST_POSTGRES: i32 = 15;
const NOTICE_LIMIT: Duration = Duration::from_secs(10);

fn finding(part: &str, outcome: Result<String, String>) -> v1::Diagnosis {
    v1::Diagnosis {
        part: part.to_owned(),
        ok: outcome.is_ok(),
        text: outcome.unwrap_or_else(|text| text),
    }
}

/// For an operator who has the URLs.
pub async fn diagnose(
    database_url: Option<&str>,
    store: Option<&Store>,
) -> Result<Vec<v1::Diagnosis>, FarmError> {
    Ok(examine(database_url.map(database::options).transpose()?.as_ref(), store).await)
}

pub(crate) async fn examine_farm(farm: &Farm) -> Vec<v1::Diagnosis> {
    let mut findings = examine(Some(&farm.pool.connect_options()), Some(&farm.store)).await;
    let outcome = examine_workers(&farm.pool).await;
    findings.push(finding("workers", outcome.unwrap_or_else(|error| Err(error.to_string()))));
    let outcome = examine_bundles(&farm.pool).await;
    findings.push(finding("bundles", outcome.unwrap_or_else(|error| Err(error.to_string()))));
    findings
}

async fn examine_bundles(pool: &PgPool) -> Result<Result<String, String>> {
    Ok(match collect::builds_with_losses(pool).await?.as_slice() {
        [] => Ok("none is known to be lost; `fsck` reads them all".to_owned()),
        [only] => Err(format!("build {only} has lost bundles; `fsck` names them")),
        [others @ .., newest] => Err(format!(
            "build {newest} and {} more have lost bundles; `fsck` names them",
            others.len()
        )),
    })
}

async fn examine_workers(pool: &PgPool) -> Result<Result<String, String>> {
    let sick: Option<String> = sqlx::query_scalar(
        "SELECT string_agg(name || ' is sick: ' || sickness, '; ' ORDER BY name) FROM workers WHERE live_until > now()",
    )
    .fetch_one(pool)
    .await?;
    let (workers, unoffered): (i64, Option<String>) = sqlx::query_as(
        "SELECT (SELECT count(*) FROM workers WHERE live_until > now()), string_agg(tools[1], ', ')
         FROM (SELECT DISTINCT tools FROM tasks WHERE state = 'ready') t
         WHERE NOT EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools)",
    )
    .fetch_one(pool)
    .await?;
    let conflicts = crate::setups::Setups::read(pool).await?.conflicts();
    if !conflicts.is_empty() {
        return Ok(Err(conflicts.join(". ")));
    }
    // None at all is no fault, since pools may be scaled to zero.
    let unoffered = unoffered.map(|tools| format!("tasks wait for what no worker offers: {tools}"));
    let faults = Vec::from_iter(sick.into_iter().chain(unoffered));
    Ok(if faults.is_empty() { Ok(format!("{workers} connected")) } else { Err(faults.join("; ")) })
}

struct KnownFarm {
    id: String,
    pool: PgPool,
    is_migrated: bool,
}

async fn examine(options: Option<&PgConnectOptions>, store: Option<&Store>) -> Vec<v1::Diagnosis> {
    let (mut findings, mut farm) = (Vec::new(), None);
    if let Some(options) = options {
        let outcome = examine_database(options, &mut farm).await;
        findings.push(finding("database", outcome.unwrap_or_else(|error| Err(error.to_string()))));
    }
    if let Some(store) = store {
        let outcome = examine_store(store, farm).await;
        findings.push(finding("store", outcome.unwrap_or_else(|error| Err(error.to_string()))));
    }
    findings
}

async fn examine_database(
    options: &PgConnectOptions,
    farm: &mut Option<KnownFarm>,
) -> Result<Result<String, String>> {
    let mut db = database::connect_once(options).await?;
    let (major, encoding, is_writable, has_schema): (i32, String, bool, bool) = sqlx::query_as(
        "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
             NOT current_setting('transaction_read_only')::bool AND has_schema_privilege(current_schema(), 'CREATE') IS TRUE,
             to_regclass('farm') IS NOT NULL",
    )
    .fetch_one(&mut db)
    .await?;
    if major < OLDEST_POSTGRES {
        return Ok(Err(format!(
            "Postgres {major} is too old; it must be {OLDEST_POSTGRES} or newer"
        )));
    } else if encoding != "UTF8" {
        return Ok(Err(format!("its encoding is {encoding}; it must be UTF8")));
    } else if !is_writable {
        return Ok(Err("it is read-only, or this user may not create tables".to_owned()));
    } else if !relays_notices(&PgPoolOptions::new().connect_lazy_with(options.clone()), &mut db)
        .await?
    {
        return Ok(Err(
            "NOTIFY does not arrive; a pool in between must be in session mode".to_owned()
        ));
    }
    let mut applied = Vec::new();
    if has_schema {
        applied =
            sqlx::query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(&mut db).await?;
        *farm = Some(KnownFarm {
            id: sqlx::query_scalar("SELECT id::text FROM farm").fetch_one(&mut db).await?,
            pool: PgPoolOptions::new().max_connections(1).connect_lazy_with(options.clone()),
            is_migrated: applied.len() == database::MIGRATIONS.iter().count(),
        });
    }
    if let Some(&unknown) =
        applied.iter().find(|&&version| !database::MIGRATIONS.version_exists(version))
    {
        return Err(FarmError::NewerDatabase(unknown));
    }
    Ok(Ok(match database::MIGRATIONS.iter().count() - applied.len() {
        0 => format!("Postgres {major}, up to date"),
        owed => format!(
            "Postgres {major}; `migrate` or a coordinator will apply {owed} of the migrations"
        ),
    }))
}

async fn relays_notices(pool: &PgPool, db: &mut PgConnection) -> Result<bool> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen("bundlefarm_doctor").await?;
    sqlx::query("NOTIFY bundlefarm_doctor").execute(db).await?;
    Ok(matches!(tokio::time::timeout(NOTICE_LIMIT, listener.recv()).await, Ok(Ok(_))))
}

async fn examine_store(store: &Store, farm: Option<KnownFarm>) -> Result<Result<String, String>> {
    let store = store.impatient();
    if let Some(KnownFarm { id, pool, is_migrated }) = &farm {
        let own = store.clone().of_farm(id);
        match own.check_mark().await {
            Err(StoreError::Unmarked { .. }) if !ledger::had_store(pool).await? => {}
            Ok(()) if *is_migrated => {
                if let Some(doubt) = ledger::doubt(pool, &own, id).await? {
                    return Ok(Err(format!("`gc` collects nothing, since {doubt}")));
                }
            }
            checked => checked?,
        }
    }
    store.delete(vec![store.probe(None, 1).await?]).await?;
    let others = store
        .farms()
        .await?
        .into_iter()
        .filter(|id| farm.as_ref().is_some_and(|own| own.id != *id));
    Ok(match others.map(|id| format!("farms/{id}")).collect::<Vec<_>>().join(", ") {
        marks if marks.is_empty() => {
            Ok("objects can be written, read, listed and deleted".to_owned())
        }
        marks => Err(format!(
            "it was used with another database; delete {marks} only if that is gone for good"
        )),
    })
}
