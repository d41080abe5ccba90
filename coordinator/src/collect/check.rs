//! `fsck`: comparing the store with the database, and mending what can be.

use std::collections::HashMap;

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::{Location, ObjectKey, PackWriter, StoreError};
use futures::{StreamExt, TryStreamExt, stream};
use sqlx::FromRow;

use crate::database::{self, Lock};
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;
use crate::{Farm, outputs, sources};

const READS_AT_ONCE: usize = 4;

#[derive(FromRow, Clone)]
struct Named {
    object: String,
    size: i64,
    /// Set for an output.
    digest: Option<[u8; 32]>,
    /// Set for a pack.
    pack: Option<i64>,
}

pub(crate) async fn check(
    farm: &Farm,
    request: v1::CheckStoreRequest,
    outbox: Outbox<v1::CheckStoreResponse>,
) -> Result<()> {
    for (project, name) in super::projects(&farm.pool, &request.project).await? {
        let (checked, faults) = find_faults(farm, project, request.quick).await?;
        let answer = v1::CheckStoreResponse { project: name, ..Default::default() };
        outbox.send(v1::CheckStoreResponse { checked: Some(checked), ..answer.clone() }).await?;
        if !request.dry_run {
            // All of them first, so that the rebuilds run side by side.
            for (named, _) in &faults {
                retire(farm, project, named).await?;
            }
        }
        for (named, problem) in faults {
            let outcome = match named.digest {
                _ if request.dry_run => "left",
                None => "forgotten",
                Some(digest) => await_rebuild(farm, project, Digest(digest)).await?,
            };
            let fault = v1::Fault {
                object: named.object,
                problem: problem.into(),
                outcome: outcome.into(),
            };
            outbox.send(v1::CheckStoreResponse { fault: Some(fault), ..answer.clone() }).await?;
        }
    }
    Ok(())
}

async fn named_objects(farm: &Farm, project: ProjectId) -> Result<Vec<Named>> {
    let query = sqlx::query_as(
        "SELECT object, size, NULL AS digest, id AS pack FROM packs p
         WHERE project_id = $1 AND (SELECT true FROM sources WHERE pack_id = p.id LIMIT 1)
         UNION SELECT object, size, digest, NULL FROM outputs WHERE project_id = $1 AND object IS NOT NULL
         ORDER BY 1",
    );
    Ok(query.bind(project.0).fetch_all(&farm.pool).await?)
}

async fn find_faults(
    farm: &Farm,
    project: ProjectId,
    quick: bool,
) -> Result<(v1::Amount, Vec<(Named, &'static str)>)> {
    // Before the listing, since an object is stored before it is named.
    let named = named_objects(farm, project).await?;
    let sizes = farm.store.list(project).map_ok(|object| (object.key, object.size));
    let sizes: &HashMap<ObjectKey, u64> = &sizes.try_collect().await?;
    let bytes = named.iter().map(|named| named.size as u64).fold(0, u64::saturating_add);
    let checked = v1::Amount { objects: named.len() as u64, bytes };

    let examine = |named: Named| async move {
        let problem = match sizes.get(&named.object.as_str().into()) {
            None => Some("missing"),
            Some(&size) if size < named.size as u64 => Some("damaged"),
            Some(_) if quick => None,
            Some(_) => match read(farm, &named).await {
                Err(FarmError::Store(StoreError::Missing(_))) => Some("missing"),
                Err(FarmError::Store(StoreError::Damaged(_))) => Some("damaged"),
                read => read.map(|()| None)?,
            },
        };
        Ok::<_, FarmError>(problem.map(|problem| (named, problem)))
    };
    let examined = stream::iter(named).map(examine).buffered(READS_AT_ONCE);
    let mut faults: Vec<_> =
        examined.try_filter_map(|fault| async { Ok(fault) }).try_collect().await?;
    if !faults.is_empty() {
        // What was collected meanwhile is no fault.
        let still = named_objects(farm, project).await?.into_iter().map(|named| named.object);
        let still: std::collections::HashSet<_> = still.collect();
        faults.retain(|(named, _)| still.contains(&named.object));
    }
    Ok((checked, faults))
}

async fn read(farm: &Farm, named: &Named) -> Result<()> {
    let contents: Vec<([u8; 32], i64, i64)> = match named.digest {
        Some(digest) => vec![(digest, 0, named.size)],
        None => {
            let members =
                sqlx::query_as("SELECT digest, start, size FROM sources WHERE pack_id = $1");
            members.bind(named.pack).fetch_all(&farm.pool).await?
        }
    };
    let location = |(digest, offset, size)| Location {
        object: named.object.as_str().into(),
        offset: offset as u64,
        size: size as u64,
        digest: Digest(digest),
    };
    let (small, large): (Vec<_>, Vec<_>) =
        contents.into_iter().map(location).partition(|at| at.size <= PackWriter::MAX_MEMBER_BYTES);
    farm.store.read_many(&small).await?;
    for location in large {
        farm.store.read(location).try_for_each(|_| async { Ok(()) }).await?;
    }
    Ok(())
}

async fn retire(farm: &Farm, project: ProjectId, named: &Named) -> Result<()> {
    if let Some(digest) = named.digest {
        return outputs::retire(farm, project, Digest(digest), Some(&named.object)).await;
    }
    let mut db = database::lock(&farm.pool, Lock::Queue, project).await?;
    sources::retire(&mut db, project, &named.object).await?;
    Ok(db.commit().await?)
}

async fn await_rebuild(farm: &Farm, project: ProjectId, digest: Digest) -> Result<&'static str> {
    match outputs::await_copy(farm, project, digest).await? {
        outputs::Whereabouts::At(_) => Ok("rebuilt"),
        outputs::Whereabouts::Queued => Ok("queued"),
        outputs::Whereabouts::Lost | outputs::Whereabouts::Collected => Ok("lost"),
    }
}
