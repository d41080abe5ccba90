//! Handing a worker a shard of ready tasks of the built-in formats, lowest level first.

use bundlefarm_model::{Digest, ProjectId};

use crate::db;
use crate::db::queue::claim as queries;
use crate::db::workers::sessions::check_in;
use crate::domain::error::Result;
use crate::domain::queue::Shard;
use crate::domain::queue::claim::{SCARCE, carry_chains, choose};
use crate::domain::workers::Session;
use crate::service::Farm;

pub async fn claim(farm: &Farm, session: &Session) -> Result<Option<Shard>> {
    let _turn = farm.claiming.lock().await;
    let mut db = db::queue::begin_unsynced(&farm.pool).await?;
    let worker = check_in(&mut db, session).await?;
    for project in queries::projects_in_turn(&mut db, &worker).await? {
        let ready = queries::candidates(&mut db, &worker, project).await?;
        if !ready.is_empty() {
            let mut chosen = choose(&ready, worker.peers as usize);
            if ready.len() <= SCARCE {
                let links = queries::chained(&mut db, &worker, &chosen).await?;
                carry_chains(&mut chosen, &ready, &links);
            }
            let tasks = queries::take(&mut db, session, &chosen, farm.lease, None).await?;
            db.commit().await?;
            return Ok(Some(Shard { project, tasks, launch: None }));
        }
    }
    Ok(None)
}

/// The parts that actions name, in any order.
pub async fn parts(
    farm: &Farm,
    project: ProjectId,
    of: &[Digest],
    with_needs: bool,
) -> Result<Vec<Vec<u8>>> {
    match with_needs {
        true => queries::parts_with_needs(&farm.pool, project, of).await,
        false => queries::parts(&mut *farm.pool.acquire().await?, project, of).await,
    }
}
