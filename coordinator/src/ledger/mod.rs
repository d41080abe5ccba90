//! The farm's own store, and the ledger that it keeps there.
//!
//! The ledger holds what a backup of the database would lack: how far the farm has come, its pins
//! and releases, and the builds that those keep. A page has its row before it is written, so a page
//! without one shows that the store has seen a later state than this database.

mod recover;
mod restore_build;
mod write;

use std::collections::HashMap;
use std::fmt;

use bundlefarm_store::{Listed, Store, StoreError};
pub(crate) use recover::{recover, settle};
use sqlx::{FromRow, PgPool};
pub(crate) use write::{Scope, write, write_forever};

use crate::database::{self, column};
use crate::error::{FarmError, Result};

/// The kinds of pages. Of the first two, only the newest is kept.
const PROGRESS: &str = "progress";
const KEPT: &str = "kept";
const BUILD: &str = "builds";

/// The farm's id and its store. Only a farm that never had a store marks one.
pub(crate) async fn open_store(pool: &PgPool, store: Store) -> Result<(String, Store)> {
    let (id, has_store): (String, bool) =
        sqlx::query_as("SELECT id::text, has_store FROM farm").fetch_one(pool).await?;
    let store = store.of_farm(&id);
    match store.check_mark().await {
        Err(StoreError::Unmarked { .. }) if !had_store(pool).await? => store.mark(&id).await?,
        checked => checked?,
    }
    if !has_store {
        sqlx::query("UPDATE farm SET has_store = true").execute(pool).await?;
    }
    Ok((id, store))
}

/// Earlier versions did not set `has_store`, and their schemas lack it.
pub(crate) async fn had_store(pool: &PgPool) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT to_jsonb(farm) @> '{\"has_store\": true}' OR EXISTS (SELECT FROM projects) FROM farm",
    );
    Ok(query.fetch_one(pool).await?)
}

/// Makes a store the farm's own, whatever it holds. False if it was so already.
pub async fn adopt_store(database_url: &str, store: Store) -> Result<bool, FarmError> {
    let pool = database::connect(database_url).await?;
    let id: String = sqlx::query_scalar("SELECT id::text FROM farm").fetch_one(&pool).await?;
    let store = store.of_farm(&id);
    match store.check_mark().await {
        Err(StoreError::Unmarked { .. }) => Ok(store.mark(&id).await.map(|()| true)?),
        checked => Ok(checked.map(|()| false)?),
    }
}

/// Why this database may not know all that the store is needed for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Doubt {
    Behind,
    Copy,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::Behind => "the store has seen a later state than this database",
            Self::Copy => "this database is a restored copy of the one that the store belongs to",
        };
        write!(
            f,
            "{cause}; if no other database uses the store any more, run `bundlefarm store settle`"
        )
    }
}

pub(crate) async fn doubt(pool: &PgPool, store: &Store, farm: &str) -> Result<Option<Doubt>> {
    Survey::take(pool, store, farm).await?.doubt(pool, store).await
}

#[derive(FromRow)]
struct Row {
    id: i64,
    object: String,
    origin: String,
    build_id: Option<i64>,
}

/// The pages that the store holds, each with its row if it has one.
struct Survey(Vec<(Listed, Option<Row>)>);

impl Survey {
    async fn take(pool: &PgPool, store: &Store, farm: &str) -> Result<Self> {
        // The store first, so that each page of this database's is sure to have its row.
        let pages = store.ledger(farm).await?;
        let rows = sqlx::query_as::<_, Row>(
            "SELECT id, object, origin, build_id FROM ledger_pages WHERE object = ANY($1)",
        );
        let rows = rows.bind(column(&pages, |page| page.key.as_str())).fetch_all(pool).await?;
        let mut rows: HashMap<_, _> = rows.into_iter().map(|it| (it.object.clone(), it)).collect();
        let with_row = |page: Listed| {
            let row = rows.remove(page.key.as_str());
            (page, row)
        };
        Ok(Self(pages.into_iter().map(with_row).collect()))
    }

    fn with_origin<'a>(&'a self, origin: &'a str) -> impl Iterator<Item = (&'a Listed, &'a Row)> {
        let known = self.0.iter().filter_map(|(page, row)| Some((page, row.as_ref()?)));
        known.filter(move |(_, row)| row.origin == origin)
    }

    fn unread(&self) -> impl Iterator<Item = &Listed> {
        self.0.iter().filter(|(_, row)| row.is_none()).map(|(page, _)| page)
    }

    /// Those that another state of the database wrote, and that no admin has settled.
    fn foreign(&self) -> Vec<&Listed> {
        self.unread().chain(self.with_origin("recovered").map(|(page, _)| page)).collect()
    }

    async fn doubt(&self, pool: &PgPool, store: &Store) -> Result<Option<Doubt>> {
        if !self.foreign().is_empty() {
            return Ok(Some(Doubt::Behind));
        }
        // The hour is for the store's clock.
        let (is_copy, from, until): (bool, Option<i64>, Option<i64>) = sqlx::query_as(
            "SELECT identity <> database_identity(), extract(epoch FROM lower(asleep) + interval '1 hour')::int8,
                 extract(epoch FROM upper(asleep))::int8 + 1 FROM farm",
        )
        .fetch_one(pool)
        .await?;
        if is_copy {
            return Ok(Some(Doubt::Copy));
        }
        // A version without a ledger may have gone on using the store, with the original database.
        match from.zip(until).map(|(from, until)| from..until).filter(|time| !time.is_empty()) {
            Some(asleep) => {
                let was_used = crate::collect::written_unseen(pool, store, asleep).await?;
                Ok(was_used.then_some(Doubt::Behind))
            }
            None => Ok(None),
        }
    }
}
