//! Deleting the objects that no row names: those of interrupted uploads, tasks and collections.

use std::collections::HashSet;

use bundlefarm_model::ProjectId;
use bundlefarm_proto::v1;
use futures::TryStreamExt;

use super::Retention;
use crate::Farm;
use crate::error::Result;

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
    let named = sqlx::query_scalar::<_, String>(
        "SELECT object FROM packs WHERE project_id = $1
         UNION ALL SELECT object FROM outputs WHERE project_id = $1 AND object IS NOT NULL
         UNION ALL SELECT object FROM patch_tasks
             WHERE project_id = $1 AND object IS NOT NULL AND wanted_until > now() - interval '1 day'",
    );
    let named: HashSet<String> = named.bind(project.0).fetch(&farm.pool).try_collect().await?;

    let (mut stored, mut orphans, mut bytes) = (farm.store.list(project), Vec::new(), 0);
    while let Some(object) = stored.try_next().await? {
        if object.written_at < cutoff && !named.contains(object.key.as_str()) {
            bytes += object.size;
            orphans.push(object.key);
        }
    }
    let amount = v1::Amount { objects: orphans.len() as u64, bytes };
    if !retention.dry_run {
        farm.store.delete(orphans).await?;
    }
    Ok(Some(amount))
}
