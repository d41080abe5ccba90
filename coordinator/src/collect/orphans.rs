//! Deleting the objects that no row names: those of interrupted uploads, tasks and collections.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::{ObjectKey, ObjectKind, Store};
use futures::TryStreamExt;
use sqlx::PgPool;

use super::Retention;
use crate::Farm;
use crate::error::Result;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// None if another database uses the store too, whose objects would all look like orphans.
pub(super) async fn sweep(
    farm: &Farm,
    project: ProjectId,
    retention: &Retention,
) -> Result<Option<v1::Amount>> {
    if farm.store.farms().await? != [farm.id.as_str()] {
        return Ok(None);
    }
    // An object that a row will yet name is no older than its task or submission. The hour is for
    // the store's clock. This comes before reading the names, so that nothing slips in between.
    let cutoff: i64 = sqlx::query_scalar(
        "SELECT extract(epoch FROM least(
             now() - $2,
             (SELECT min(started_at) FROM tasks WHERE project_id = $1 AND state = 'running'),
             (SELECT min(created_at) FROM holds WHERE project_id = $1)) - interval '1 hour')::int8",
    )
    .bind(project.0)
    .bind(retention.grace)
    .fetch_one(&farm.pool)
    .await?;
    // The next publisher drops the row of a patch that nobody has wanted for a day.
    let named = named_objects(&farm.pool, project, DAY).await?;
    let wanted = sqlx::query_scalar::<_, [u8; 32]>(
        "SELECT DISTINCT digest FROM outputs WHERE project_id = $1 AND NOT collected",
    );
    let mut without_copy: HashSet<Digest> =
        wanted.bind(project.0).fetch(&farm.pool).map_ok(Digest).try_collect().await?;
    let content =
        |key: &ObjectKey| key.digest().filter(|_| key.belongs_to(project, ObjectKind::Output));

    let (mut stored, mut orphans) = (farm.store.list(project), Vec::new());
    while let Some(object) = stored.try_next().await? {
        match (named.get(object.key.as_str()), content(&object.key)) {
            (Some(Named { is_lost: false }), Some(digest)) => drop(without_copy.remove(&digest)),
            (None, _) if object.written_at < cutoff => orphans.push(object),
            _ => {}
        }
    }
    // It may be the only copy of a kept bundle, which `fsck` takes back.
    orphans.retain(|object| content(&object.key).is_none_or(|it| !without_copy.contains(&it)));
    let bytes = orphans.iter().map(|object| object.size).sum();
    let amount = v1::Amount { objects: orphans.len() as u64, bytes };
    if !retention.dry_run {
        farm.store.delete(orphans.into_iter().map(|object| object.key).collect()).await?;
    }
    Ok(Some(amount))
}

struct Named {
    is_lost: bool,
}

/// With the patches that were wanted within `patch_age`.
async fn named_objects(
    pool: &PgPool,
    project: ProjectId,
    patch_age: Duration,
) -> Result<HashMap<String, Named>> {
    let named = sqlx::query_as::<_, (String, bool)>(
        "SELECT object, false FROM packs WHERE project_id = $1
         UNION ALL SELECT coalesce(object, lost_object), object IS NULL FROM outputs
             WHERE project_id = $1 AND (object IS NOT NULL OR lost_object IS NOT NULL AND NOT collected)
         UNION ALL SELECT object, false FROM patch_tasks
             WHERE project_id = $1 AND object IS NOT NULL AND wanted_until > now() - $2",
    );
    let named = named.bind(project.0).bind(patch_age).fetch(pool);
    Ok(named.map_ok(|(object, is_lost)| (object, Named { is_lost })).try_collect().await?)
}

/// Whether an object that no row names was written in this time, in seconds since 1970.
pub(crate) async fn written_unseen(pool: &PgPool, store: &Store, time: Range<i64>) -> Result<bool> {
    for (project, _) in super::projects(pool, "").await? {
        let named = named_objects(pool, project, super::FOR_EVER).await?;
        let mut stored = store.list(project);
        while let Some(object) = stored.try_next().await? {
            if time.contains(&object.written_at) && !named.contains_key(object.key.as_str()) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
