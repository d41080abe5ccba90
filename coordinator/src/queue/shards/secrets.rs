//! The secrets that commands lend a local farm for their builds. They are only ever in memory,
//! and a command that waits for its build lends them again after a restart.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bundlefarm_model::BuildId;
use sqlx::PgConnection;

use super::situation::Batch;
use crate::Farm;
use crate::error::Result;
use crate::signals::Signal;

const BUILDS_REMEMBERED: usize = 1000;

pub(super) type Values = HashMap<String, String>;

#[derive(Default)]
pub(crate) struct LentSecrets(Mutex<BTreeMap<i64, Values>>);

impl LentSecrets {
    fn all(&self) -> MutexGuard<'_, BTreeMap<i64, Values>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the batch must wait for them.
    pub(super) async fn for_batch(
        &self,
        db: &mut PgConnection,
        batch: &Batch,
    ) -> Result<Option<Values>> {
        if batch.secrets.is_empty() {
            return Ok(Some(Values::new()));
        }
        let mut lent = self.all().get(&batch.build_id).cloned();
        if lent.is_none() {
            let sharing = sqlx::query_scalar::<_, i64>(
                "SELECT DISTINCT r.build_id FROM tasks t,
                     LATERAL (SELECT build_id FROM build_rows WHERE action_id = t.action_id AND live OFFSET 0) r
                 WHERE t.by_builder AND t.live AND t.build_id = $1 AND t.builder = $2 ORDER BY 1",
            );
            let sharing =
                sharing.bind(batch.build_id).bind(&batch.builder).fetch_all(&mut *db).await?;
            // No command would ever come for the rebuild of a lost output, so it gets the farm's own.
            let own = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
            let is_local = batch.settings.is_some();
            lent = match sharing.is_empty() {
                true => Some(batch.secrets.iter().filter(|_| is_local).filter_map(own).collect()),
                false => sharing.iter().find_map(|build| self.all().get(build).cloned()),
            };
        }
        if batch.awaits_secrets != lent.is_none() {
            sqlx::query("UPDATE build_builders SET awaits_secrets = $3 WHERE build_id = $1 AND builder = $2")
                .bind(batch.build_id)
                .bind(&batch.builder)
                .bind(lent.is_none())
                .execute(db)
                .await?;
        }
        Ok(lent)
    }
}

/// Returns the names that the build wants. A running build keeps the values that it was lent first,
/// so that someone who only watches it changes nothing.
pub(crate) async fn lend(
    farm: &Farm,
    build: BuildId,
    values: Option<Values>,
) -> Result<Vec<String>> {
    let mut db = farm.pool.acquire().await?;
    let (names, is_busy): (Vec<String>, bool) = sqlx::query_as(
        "SELECT ARRAY(SELECT DISTINCT unnest(secrets) FROM build_builders WHERE build_id = $1),
             EXISTS (SELECT FROM build_rows WHERE build_id = $1 AND live)",
    )
    .bind(build.0)
    .fetch_one(&mut *db)
    .await?;
    let Some(mut values) = values else { return Ok(names) };
    values.retain(|name, _| names.contains(name));
    {
        let mut all = farm.lent_secrets.all();
        if all.len() >= BUILDS_REMEMBERED {
            all.pop_first();
        }
        if !is_busy || !all.contains_key(&build.0) {
            all.insert(build.0, values);
        }
    }
    let lent = sqlx::query("UPDATE build_builders SET awaits_secrets = false WHERE build_id = $1");
    lent.bind(build.0).execute(&mut *db).await?;
    Signal::TasksReady.send(&mut db).await?;
    Ok(names)
}
