//! Announcing events. Call these in the transaction that makes the change, so that neither is kept
//! without the other.

use bundlefarm_model::{BuildId, ProjectId};

use crate::db::signals::Signal;
use crate::db::webhooks::events as queries;
use crate::db::{self, Connection};
use crate::domain::error::Result;
use crate::domain::webhooks::Event;

pub async fn announce(db: &mut Connection, project: ProjectId, event: Event) -> Result<()> {
    if queries::queue(db, project, &event).await? {
        Signal::MessagesQueued.send(db).await?;
    }
    Ok(())
}

/// For builds that have no work left: they have ended, or a later verification of theirs has.
pub async fn announce_settled(
    db: &mut Connection,
    project: ProjectId,
    builds: &[BuildId],
) -> Result<()> {
    if !queries::has_webhooks(db, project).await? {
        return Ok(());
    }
    for &id in builds {
        let Some(build) = db::builds::summary(&mut *db, id).await? else {
            continue;
        };
        let unstable = queries::unstable_bundles(db, id).await?;
        if queries::has_just_ended(db, id).await? {
            announce(db, project, Event::build_finished(&build, &unstable)).await?;
        }
        if !unstable.is_empty() {
            announce(db, project, Event::bundle_unstable(&build, &unstable)).await?;
        }
    }
    Ok(())
}
