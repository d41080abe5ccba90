//! Connecting to Postgres, and the locks that order writes to it.

use std::time::Duration;

use bundlefarm_model::{Digest, ProjectId, ProjectName};
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres};

use crate::error::{FarmError, Result};

pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

/// Rows in one statement of a bulk read or write.
pub(crate) const BATCH_ROWS: usize = 20_000;

pub(crate) static MIGRATIONS: Migrator = sqlx::migrate!("../migrations");

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that has rested longer is checked before its next use.
const TRUSTED_IDLE: Duration = Duration::from_millis(100);

/// Returns the number of the newest migration.
pub async fn migrate(url: &str) -> Result<i64, FarmError> {
    let newest = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
    Ok(newest.fetch_one(&connect(url).await?).await?)
}

pub(crate) fn options(url: &str) -> Result<PgConnectOptions> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(FarmError::BadDatabaseUrl("it must start with postgres://".to_owned()));
    }
    let options = url
        .parse::<PgConnectOptions>()
        .map_err(|error| FarmError::BadDatabaseUrl(error.to_string()))?
        .application_name("bundlefarm")
        .disable_statement_logging()
        .options([
            // Queue tables go from empty to large within one build, before any ANALYZE. A plan
            // cached while they were empty would scan them for every task.
            ("plan_cache_mode", "force_custom_plan"),
            ("enable_seqscan", "off"),
            // Rows that are looked up one by one are in memory or on an SSD.
            ("random_page_cost", "1.1"),
            ("jit", "off"),
            ("client_min_messages", "warning"),
            // A frozen coordinator must not hold a project's lock for ever.
            ("idle_in_transaction_session_timeout", "60s"),
        ]);
    Ok(options)
}

/// Unlike the pool, a single connection reports why it failed.
pub(crate) async fn connect_once(options: &PgConnectOptions) -> Result<PgConnection> {
    let connecting = tokio::time::timeout(CONNECT_TIMEOUT, options.connect());
    Ok(connecting.await.map_err(|_| sqlx::Error::PoolTimedOut)??)
}

pub(crate) async fn connect(url: &str) -> Result<PgPool> {
    let options = options(url)?;
    let mut first = connect_once(&options).await?;
    MIGRATIONS.run_direct(None, &mut first, false).await?;
    first.close().await?;
    let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(CONNECT_TIMEOUT);
    let pool = pool.test_before_acquire(false).before_acquire(|connection, usage| {
        Box::pin(async move {
            if usage.idle_for > TRUSTED_IDLE {
                connection.ping().await?;
            }
            Ok(true)
        })
    });
    Ok(pool.connect_lazy_with(options))
}

#[derive(Clone, Copy)]
pub(crate) enum Lock {
    /// Adding a project's content-addressed rows: snapshots, layouts, actions.
    Intake = 1,
    /// Any change to a project's builds, tasks, cache or pins, except claiming and renewing a
    /// lease. One at a time, these can neither race nor deadlock.
    Queue = 2,
    /// Adding to a project's history of bundles.
    History = 5,
    /// Asking for a project's patches.
    Patches = 6,
}

pub(crate) async fn lock(pool: &PgPool, lock: Lock, project: ProjectId) -> Result<Transaction> {
    let mut transaction = pool.begin().await?;
    also_lock(&mut transaction, lock, project).await?;
    Ok(transaction)
}

/// Whoever holds two takes them in the order of their numbers.
pub(crate) async fn also_lock(db: &mut PgConnection, lock: Lock, project: ProjectId) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1, ($2 % 2147483647)::int)")
        .bind(lock as i32)
        .bind(project.0)
        .execute(db)
        .await?;
    Ok(())
}

pub(crate) async fn find_project(pool: &PgPool, name: &ProjectName) -> Result<Option<ProjectId>> {
    let id = sqlx::query_scalar("SELECT id FROM projects WHERE name = $1").bind(name.as_str());
    Ok(id.fetch_optional(pool).await?.map(ProjectId))
}

pub(crate) async fn ensure_project(pool: &PgPool, name: &ProjectName) -> Result<ProjectId> {
    if let Some(project) = find_project(pool, name).await? {
        return Ok(project);
    }
    let id = sqlx::query_scalar(
        "INSERT INTO projects (name) VALUES ($1)
         ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id",
    );
    Ok(ProjectId(id.bind(name.as_str()).fetch_one(pool).await?))
}

/// SQL for the rows of project `$1` whose `key` is in the array `$2`, with one index probe each.
///
/// Given `= ANY`, the planner reads the whole project for every batch until ANALYZE has seen it.
macro_rules! look_up {
    ($columns:expr, $table:literal, $key:literal) => {
        concat!(
            "SELECT found.* FROM unnest($2::bytea[]) AS wanted, LATERAL (SELECT ",
            $columns,
            " FROM ",
            $table,
            " WHERE project_id = $1 AND ",
            $key,
            " = wanted OFFSET 0) found"
        )
    };
}
pub(crate) use look_up;

/// Runs a [`look_up`] of a digest and an id.
pub(crate) async fn ids_by_digest(
    connection: &mut PgConnection,
    query: &'static str,
    project: ProjectId,
    digests: &[Digest],
) -> Result<std::collections::HashMap<Digest, i64>> {
    let mut ids = std::collections::HashMap::with_capacity(digests.len());
    for batch in digests.chunks(BATCH_ROWS) {
        let rows = sqlx::query_as::<_, ([u8; 32], i64)>(query).bind(project.0).bind(bytea(batch));
        let rows = rows.fetch_all(&mut *connection).await?;
        ids.extend(rows.into_iter().map(|(digest, id)| (Digest(digest), id)));
    }
    Ok(ids)
}

pub(crate) fn bytea(digests: &[Digest]) -> Vec<[u8; 32]> {
    column(digests, |digest| digest.0)
}

/// One field of every row, to bind as an array for `unnest`.
pub(crate) fn column<'a, Row, Field>(
    rows: &'a [Row],
    field: impl Fn(&'a Row) -> Field,
) -> Vec<Field> {
    rows.iter().map(field).collect()
}

/// Postgres has no unsigned integers, and no real size comes near the difference.
pub(crate) fn signed(size: u64) -> i64 {
    i64::try_from(size).unwrap_or(i64::MAX)
}

/// Postgres text cannot hold NUL, which a tool's output may.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
