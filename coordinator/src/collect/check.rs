//! `fsck`: comparing the store with the database, and mending what can be.
//!
//! What is marked lost is looked for again each time, and is a fault for as long as it matters.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::{Location, ObjectKey, ObjectKind, PackWriter, StoreError};
use futures::{StreamExt, TryStreamExt, stream};
use sqlx::FromRow;

use super::losses::{self, Users};
use crate::database::{self, Lock};
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;
use crate::{Farm, ledger, outputs, sources};

const READS_AT_ONCE: usize = 4;

#[derive(FromRow, Clone)]
struct Named {
    object: String,
    size: i64,
    /// Set for an output.
    digest: Option<[u8; 32]>,
    /// Set for a pack.
    pack: Option<i64>,
    /// An earlier read or check found it missing or damaged.
    is_lost: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Problem {
    Missing,
    Damaged,
    /// It is whole, but marked lost.
    Found,
}

struct Fault {
    named: Named,
    problem: Problem,
    /// For an output, a whole copy that no row names.
    spare: Option<Location>,
}

/// What the store holds of a project.
struct Stock {
    sizes: HashMap<ObjectKey, u64>,
    unnamed_outputs: HashMap<Digest, Vec<ObjectKey>>,
}

pub(crate) async fn check(
    farm: &Farm,
    request: v1::CheckStoreRequest,
    outbox: Outbox<v1::CheckStoreResponse>,
) -> Result<()> {
    if !request.dry_run {
        ledger::recover(farm).await?;
    }
    for (project, name) in super::projects(&farm.pool, &request.project).await? {
        let (checked, faults) = find_faults(farm, project, request.quick).await?;
        let answer = v1::CheckStoreResponse { project: name, ..Default::default() };
        outbox.send(v1::CheckStoreResponse { checked: Some(checked), ..answer.clone() }).await?;
        let faults = with_users(farm, project, faults).await?;
        if !request.dry_run {
            // Sources before the rebuilds that need them, and those all first, to run side by side.
            let (packs, bundles): (Vec<_>, Vec<_>) =
                faults.iter().map(|(fault, _)| fault).partition(|it| it.named.pack.is_some());
            for fault in packs.into_iter().chain(bundles) {
                mend(farm, project, fault).await?;
            }
        }
        for (fault, users) in faults {
            let outcome = match request.dry_run {
                true => "left",
                false => outcome(farm, project, &fault, &users).await?,
            };
            let fault = Some(describe(fault, users, outcome));
            outbox.send(v1::CheckStoreResponse { fault, ..answer.clone() }).await?;
        }
    }
    Ok(())
}

async fn named_objects(farm: &Farm, project: ProjectId) -> Result<Vec<Named>> {
    let query = sqlx::query_as(
        "SELECT object, size, NULL AS digest, id AS pack, is_used IS NULL AS is_lost
         FROM (SELECT *, (SELECT true FROM sources WHERE pack_id = p.id LIMIT 1) AS is_used FROM packs p WHERE project_id = $1) p
         WHERE is_used OR (SELECT true FROM missing_sources WHERE pack_id = p.id LIMIT 1)
         UNION SELECT object, size, digest, NULL, false FROM outputs WHERE project_id = $1 AND object IS NOT NULL
         UNION SELECT max(lost_object), size, digest, NULL, true FROM lost_outputs WHERE project_id = $1 GROUP BY 2, 3
         ORDER BY 1",
    );
    Ok(query.bind(project.0).fetch_all(&farm.pool).await?)
}

async fn take_stock(farm: &Farm, project: ProjectId, named: &[Named]) -> Result<Stock> {
    farm.store.check_mark().await?;
    let sizes = farm.store.list(project).map_ok(|object| (object.key, object.size));
    let sizes: HashMap<ObjectKey, u64> = sizes.try_collect().await?;
    farm.store.check_mark().await?;
    let named: HashSet<_> = named.iter().map(|named| named.object.as_str()).collect();
    let mut unnamed_outputs = HashMap::<_, Vec<_>>::new();
    for key in sizes.keys().filter(|key| !named.contains(key.as_str())) {
        if let Some(digest) = key.digest().filter(|_| key.belongs_to(project, ObjectKind::Output)) {
            unnamed_outputs.entry(digest).or_default().push(key.clone());
        }
    }
    Ok(Stock { sizes, unnamed_outputs })
}

async fn find_faults(
    farm: &Farm,
    project: ProjectId,
    quick: bool,
) -> Result<(v1::Amount, Vec<Fault>)> {
    // Before the listing, since an object is stored before it is named.
    let named = named_objects(farm, project).await?;
    let stock = &take_stock(farm, project, &named).await?;
    let bytes = named.iter().map(|named| named.size as u64).fold(0, u64::saturating_add);
    let checked = v1::Amount { objects: named.len() as u64, bytes };

    let examined = stream::iter(named).map(|named| examine(farm, stock, named, quick));
    let faults = examined.buffered(READS_AT_ONCE).try_filter_map(|fault| async { Ok(fault) });
    let mut faults: Vec<_> = faults.try_collect().await?;
    if !faults.is_empty() {
        // What was collected meanwhile is no fault.
        let still = named_objects(farm, project).await?.into_iter().map(|named| named.object);
        let still: HashSet<_> = still.collect();
        faults.retain(|fault| still.contains(&fault.named.object));
    }
    Ok((checked, faults))
}

async fn examine(farm: &Farm, stock: &Stock, named: Named, quick: bool) -> Result<Option<Fault>> {
    let problem = match stock.sizes.get(&named.object.as_str().into()) {
        None => Problem::Missing,
        Some(&size) if size < named.size as u64 => Problem::Damaged,
        Some(_) if quick && !named.is_lost => return Ok(None),
        Some(_) => match read(farm, &named).await {
            Ok(()) if named.is_lost => Problem::Found,
            Ok(()) => return Ok(None),
            Err(FarmError::Store(StoreError::Missing(_))) => Problem::Missing,
            Err(FarmError::Store(StoreError::Damaged(_))) => Problem::Damaged,
            Err(error) => return Err(error),
        },
    };
    let mut spare = None;
    if let Some(digest) = named.digest.map(Digest) {
        let copy = |object| Location { object, offset: 0, size: named.size as u64, digest };
        spare = (problem == Problem::Found).then(|| copy(named.object.as_str().into()));
        for other in stock.unnamed_outputs.get(&digest).cloned().unwrap_or_default() {
            if spare.is_none() && outputs::is_whole(farm, &copy(other.clone())).await? {
                spare = Some(copy(other));
            }
        }
    }
    Ok(Some(Fault { named, problem, spare }))
}

async fn read(farm: &Farm, named: &Named) -> Result<()> {
    let contents: Vec<([u8; 32], i64, i64)> = match named.digest {
        Some(digest) => vec![(digest, 0, named.size)],
        None => {
            let members = sqlx::query_as(
                "SELECT digest, start, size FROM sources WHERE pack_id = $1
                 UNION ALL SELECT digest, start, size FROM lost_sources WHERE pack_id = $1",
            );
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

/// Leaves out the known losses of bundles that no kept build has.
async fn with_users(
    farm: &Farm,
    project: ProjectId,
    faults: Vec<Fault>,
) -> Result<Vec<(Fault, Users)>> {
    let digests: HashSet<_> = faults.iter().filter_map(|it| it.named.digest.map(Digest)).collect();
    let packs = Vec::from_iter(faults.iter().filter_map(|fault| fault.named.pack));
    let of_outputs = losses::of_outputs(&farm.pool, project, &Vec::from_iter(digests)).await?;
    let of_packs = losses::of_packs(&farm.pool, project, &packs).await?;
    let with_users = |fault: Fault| {
        let users = match (fault.named.digest, fault.named.pack) {
            (Some(digest), _) => of_outputs.get(&Digest(digest)),
            (None, pack) => pack.and_then(|pack| of_packs.get(&pack)),
        };
        let is_old_news =
            fault.named.is_lost && fault.named.pack.is_none() && fault.spare.is_none();
        (users.is_some() || !is_old_news).then(|| (fault, users.cloned().unwrap_or_default()))
    };
    Ok(faults.into_iter().filter_map(with_users).collect())
}

async fn mend(farm: &Farm, project: ProjectId, fault: &Fault) -> Result<()> {
    let Named { object, digest, pack, .. } = &fault.named;
    match (digest.map(Digest), &fault.spare, pack) {
        (Some(digest), Some(spare), _) => {
            let mut db = database::lock(&farm.pool, Lock::Queue, project).await?;
            if !fault.named.is_lost {
                outputs::mark_lost(&mut db, project, digest, object).await?;
            }
            outputs::take_back(&mut db, project, spare).await?;
            Ok(db.commit().await?)
        }
        (Some(digest), None, _) => {
            let object = (!fault.named.is_lost).then_some(object.as_str());
            outputs::retire(farm, project, digest, object).await
        }
        (None, _, Some(pack)) if fault.problem == Problem::Found => {
            sources::take_back(&farm.pool, project, *pack).await
        }
        (None, ..) => {
            let mut db = database::lock(&farm.pool, Lock::Queue, project).await?;
            sources::retire(&mut db, project, object).await?;
            Ok(db.commit().await?)
        }
    }
}

async fn outcome(
    farm: &Farm,
    project: ProjectId,
    fault: &Fault,
    users: &Users,
) -> Result<&'static str> {
    if fault.problem == Problem::Found || fault.spare.is_some() {
        return Ok("recovered");
    }
    let Some(digest) = fault.named.digest else { return Ok("forgotten") };
    Ok(match outputs::await_copy(farm, project, Digest(digest)).await? {
        outputs::Whereabouts::At(_) => "rebuilt",
        _ if users.builds.is_empty() => "forgotten",
        outputs::Whereabouts::Queued => "queued",
        outputs::Whereabouts::Lost | outputs::Whereabouts::Collected => "lost",
    })
}

fn describe(Fault { named, problem, .. }: Fault, users: Users, outcome: &str) -> v1::Fault {
    let problem = match problem {
        Problem::Missing => "missing",
        Problem::Damaged => "damaged",
        Problem::Found => "found",
    };
    v1::Fault {
        object: named.object,
        problem: problem.into(),
        outcome: outcome.into(),
        holds: if named.pack.is_some() { "sources" } else { "bundle" }.into(),
        names: users.names,
        builds: users.builds.iter().map(i64::to_string).collect(),
    }
}
