//! Keeping what a build's scan learned of each file. The farm does not read it.

use std::collections::HashSet;

use bundlefarm_model::{BuildId, Digest, ProjectId};

use crate::db::intake::{inventory, shared_rows};
use crate::db::{self, Lock, column};
use crate::domain::error::{FarmError, Result};
use crate::domain::intake::check_opening;
use crate::service::Farm;

const PAGES_PER_STATEMENT: usize = 64;

/// Stores those of `sent` that it lacks, and returns what it still lacks of `listed`.
pub async fn keep_inventory(
    farm: &Farm,
    project: ProjectId,
    build: BuildId,
    listed: &[Digest],
    sent: Vec<Vec<u8>>,
) -> Result<Vec<Digest>> {
    check_opening(listed.len(), 0)?;
    let mut db = db::lock(&farm.pool, Lock::Intake, project).await?;
    inventory::list_pages(&mut db, build, listed).await?;
    let pages = inventory::pages(&mut db, build).await?;
    // A repeated submission may have seen other files that ship nowhere.
    if column(&pages, |page| page.digest) != listed {
        return Ok(Vec::new());
    }
    let mut missing = HashSet::<_>::from_iter(
        pages.iter().filter(|page| !page.is_stored).map(|page| page.digest),
    );
    let sent = sent.into_iter().map(|page| (Digest::of(&page), page));
    let wanted = Vec::from_iter(sent.filter(|(digest, _)| missing.remove(digest)));
    shared_rows::store_parts(&mut db, project, &wanted).await?;
    db.commit().await?;
    Ok(missing.into_iter().collect())
}

/// Gives `send` its pages in order, or none if it lacks any.
pub async fn send_inventory<Sent: Future<Output = Result<()>>>(
    farm: &Farm,
    project: ProjectId,
    build: BuildId,
    mut send: impl FnMut(Vec<u8>) -> Sent,
) -> Result<()> {
    let pages = inventory::pages(&mut *farm.pool.acquire().await?, build).await?;
    if pages.iter().any(|page| !page.is_stored) {
        return Ok(());
    }
    for batch in column(&pages, |page| page.digest).chunks(PAGES_PER_STATEMENT) {
        let bodies = inventory::bodies(&mut *farm.pool.acquire().await?, project, batch).await?;
        for body in bodies {
            send(body.ok_or(FarmError::NoSnapshot(build))?).await?;
        }
    }
    Ok(())
}
