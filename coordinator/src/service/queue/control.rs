//! What users do to a build that exists.

use bundlefarm_model::BuildId;

use super::change::Change;
use crate::db;
use crate::db::queue::control as queries;
use crate::domain::error::{FarmError, Result};
use crate::service::Farm;

async fn begin(farm: &Farm, build: BuildId) -> Result<Change> {
    Change::begin(&farm.pool, db::builds::project_of(&farm.pool, build).await?).await
}

/// Returns whether anything was left to cancel. Tasks that other builds want go on.
pub async fn cancel(farm: &Farm, build: BuildId) -> Result<bool> {
    let mut change = begin(farm, build).await?;
    let actions = queries::cancel(&mut change.db, build).await?;
    let changed = !actions.is_empty();
    change.actions.extend(actions);
    change.builds.insert(build);
    change.commit().await?;
    Ok(changed)
}

/// Returns how many bundles will be rebuilt and compared. These rebuilds are always cold.
pub async fn verify(farm: &Farm, build: BuildId, all: bool) -> Result<usize> {
    let mut change = begin(farm, build).await?;
    db::collection::refuse_collected(&mut change.db, build).await?;
    if queries::lacks_support(&mut change.db, build).await? {
        return Err(FarmError::UnknownSupport(build));
    }
    if queries::packs_unverified_cooks(&mut change.db, build).await? {
        return Err(FarmError::UnverifiedCooks(build));
    }
    let actions = queries::verify(&mut change.db, build, all).await?;
    let bundles = actions.len();
    change.actions.extend(actions);
    change.commit().await?;
    Ok(bundles)
}
