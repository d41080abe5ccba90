//! Reading built bundles, and mending the cache when one turns out to be lost.

use std::time::Duration;

use bundlefarm_model::{BuildId, Digest, ProjectId, ProjectName};
use bundlefarm_proto::MAX_DOWNLOADS_PER_CALL;
use bundlefarm_store::Location;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use super::Farm;
use crate::db::signals::Signal;
use crate::db::{self, Lock};
use crate::domain::error::{FarmError, Result};
use crate::domain::outputs::{Availability, OutputCopy};

/// A store takes a while to answer, however small the object.
const READS_AHEAD: usize = 4;
const REBUILD_POLL: Duration = Duration::from_millis(50);

/// Gives `send` the content, piece by piece. A copy that fails is rebuilt for the next call.
pub async fn download<Sent: Future<Output = Result<()>>>(
    farm: &Farm,
    project: &ProjectName,
    digest: Digest,
    mut send: impl FnMut(Bytes) -> Sent,
) -> Result<()> {
    let project = db::projects::find_project(&farm.pool, project).await?;
    let project = project.ok_or(FarmError::NoSuchOutput(digest))?;
    let copy = locate(farm, project, digest).await?;
    let mut content = farm.store.read(location(&copy));
    loop {
        match content.try_next().await {
            Ok(None) => return Ok(()),
            Ok(Some(data)) => send(data).await?,
            Err(error) if error.lost_object().is_some() => {
                tracing::warn!("{error}; rebuilding it");
                retire(farm, project, digest, Some(&copy.object)).await?;
                return Err(FarmError::OutputLost(digest));
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// Gives `send` each content's position and pieces, in order. It passes over one that is lost.
pub async fn download_many<Sent: Future<Output = Result<()>>>(
    farm: &Farm,
    project: &ProjectName,
    digests: &[Digest],
    mut send: impl FnMut(usize, Bytes) -> Sent,
) -> Result<()> {
    if digests.len() > MAX_DOWNLOADS_PER_CALL {
        return Err(FarmError::Protocol("too many downloads in one call"));
    }
    let Some(project) = db::projects::find_project(&farm.pool, project).await? else {
        return Ok(());
    };
    let copies = db::outputs::find_copies(&farm.pool, project, digests).await?;
    let found = digests
        .iter()
        .enumerate()
        .filter_map(|(position, digest)| Some((position, copies.get(digest)?)));
    let begun = found.map(|(position, copy)| {
        let content = farm.store.read(location(copy)).into_future();
        async move { (position, content.await) }
    });
    let mut begun = stream::iter(Vec::from_iter(begun)).buffered(READS_AHEAD);
    while let Some((position, (mut piece, mut rest))) = begun.next().await {
        loop {
            match piece {
                Some(Ok(data)) => send(position, data).await?,
                Some(Err(error)) if error.lost_object().is_none() => return Err(error.into()),
                _ => break,
            }
            piece = rest.next().await;
        }
    }
    Ok(())
}

/// A stored copy of the content. If none is left, has it rebuilt and waits for that.
async fn locate(farm: &Farm, project: ProjectId, digest: Digest) -> Result<OutputCopy> {
    // Nearly always there is one, and this takes a tenth as long to plan.
    if let Some(copy) =
        db::outputs::find_copies(&farm.pool, project, &[digest]).await?.remove(&digest)
    {
        return Ok(copy);
    }
    if let Some(copy) = look_again(farm, project, digest).await? {
        return Ok(copy);
    }
    let mut availability = await_rebuild(farm, project, digest).await?;
    if availability == Availability::Lost {
        retire(farm, project, digest, None).await?;
        availability = await_rebuild(farm, project, digest).await?;
    }
    match availability {
        Availability::Stored(copy) => Ok(copy),
        Availability::Collected => Err(FarmError::Collected(format!("the bundle {digest}"))),
        Availability::Rebuilding | Availability::Queued | Availability::Lost => {
            Err(FarmError::OutputLost(digest))
        }
    }
}

/// A copy that was lost and has turned up whole.
async fn look_again(farm: &Farm, project: ProjectId, digest: Digest) -> Result<Option<OutputCopy>> {
    for copy in db::outputs::lost_copies(&farm.pool, project, digest).await? {
        if is_whole(farm, &copy).await? {
            let mut transaction = db::lock(&farm.pool, Lock::Queue, project).await?;
            let is_named = db::outputs::take_back(&mut transaction, project, &copy).await?;
            transaction.commit().await?;
            return Ok(is_named.then_some(copy));
        }
    }
    Ok(None)
}

pub(super) async fn is_whole(farm: &Farm, copy: &OutputCopy) -> Result<bool> {
    match farm.store.read(location(copy)).try_for_each(|_| async { Ok(()) }).await {
        Err(error) if error.lost_object().is_some() => Ok(false),
        read => Ok(read.map(|()| true)?),
    }
}

fn location(copy: &OutputCopy) -> Location {
    Location {
        object: copy.object.as_str().into(),
        offset: 0,
        size: copy.size,
        digest: copy.digest,
    }
}

/// Waits only while a worker is there that can do a rebuild which is queued.
pub(super) async fn await_rebuild(
    farm: &Farm,
    project: ProjectId,
    digest: Digest,
) -> Result<Availability> {
    loop {
        match db::outputs::availability(&farm.pool, project, digest).await? {
            Availability::Rebuilding => tokio::time::sleep(REBUILD_POLL).await,
            settled => return Ok(settled),
        }
    }
}

/// Stops offering a lost copy as a cache hit, and queues the actions that are left with none.
pub(super) async fn retire(
    farm: &Farm,
    project: ProjectId,
    digest: Digest,
    object: Option<&str>,
) -> Result<()> {
    let mut transaction = db::lock(&farm.pool, Lock::Queue, project).await?;
    if let Some(object) = object {
        db::outputs::mark_lost(&mut transaction, project, digest, object).await?;
    }
    db::outputs::queue_rebuilds(&mut transaction, project, digest).await?;
    Signal::TasksReady.send(&mut transaction).await?;
    Ok(transaction.commit().await?)
}

/// The names of a build's bundles and other files of which the store has no copy left.
pub(super) async fn lost_in(farm: &Farm, build: BuildId) -> Result<Vec<String>> {
    db::outputs::lost_in(&farm.pool, build).await
}
