//! Keeping the ledger up to date. Any coordinator may do so at any time, without a lock.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bundlefarm_model::{BuildId, Digest};
use bundlefarm_store::ObjectKey;

use super::Pages;
use crate::db;
use crate::db::ledger::contents;
use crate::db::signals::Signal;
use crate::domain::error::Result;
use crate::domain::ids::PageId;
use crate::domain::ledger::{Doubt, PULSE, PageKind, PageOrigin, Scope};
use crate::service::Farm;
use crate::service::progress::SUBMITTERS_TURN;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A database that was in doubt from its start writes nothing, so that a drill does not hold up
/// the original's collection.
pub async fn write(farm: &Farm, scope: Scope) -> Result<Option<Doubt>> {
    let pages = Pages::list(&farm.pool, &farm.store, &farm.id).await?;
    let doubt = pages.doubt(&farm.pool, &farm.store).await?;
    let was_sure = farm.has_written.fetch_or(doubt.is_none(), Ordering::Relaxed);
    if doubt.is_some() && !was_sure {
        return Ok(doubt);
    }
    let progress = contents::progress(&farm.pool).await?;
    let is_forced = scope == Scope::Fresh;
    let mut outdated = renew(farm, &pages, PageKind::Progress, progress, is_forced).await?;
    let kept = contents::pins_and_releases(&farm.pool).await?;
    outdated.extend(renew(farm, &pages, PageKind::Kept, kept, false).await?);
    if scope != Scope::Fresh {
        outdated.extend(write_builds(farm, &pages, scope).await?);
    }
    farm.store.delete(outdated).await?;
    Ok(doubt)
}

/// Adds a page unless the newest of its kind says the same. Returns the older ones.
async fn renew(
    farm: &Farm,
    pages: &Pages,
    kind: PageKind,
    content: String,
    is_forced: bool,
) -> Result<Vec<ObjectKey>> {
    let own = pages.with_origin(PageOrigin::Own);
    let alike = Vec::from_iter(own.filter(|it| it.0.key.is_page_of(kind.as_str())));
    let digest = Some(Digest::of(content.as_bytes())).filter(|_| !is_forced);
    let newest = match alike.iter().max_by_key(|(_, row)| row.id) {
        Some((page, row)) if page.key.digest() == digest => row.id,
        _ => add_page(farm, kind, None, content).await?,
    };
    Ok(alike.iter().filter(|it| it.1.id < newest).map(|it| it.0.key.clone()).collect())
}

/// Returns the pages that are no longer needed.
async fn write_builds(farm: &Farm, pages: &Pages, scope: Scope) -> Result<Vec<ObjectKey>> {
    let kept = contents::kept_builds(&farm.pool).await?;
    let written: HashSet<_> =
        pages.with_origin(PageOrigin::Own).filter_map(|(_, row)| row.build_id).collect();
    for &build in &kept {
        if scope.covers(build)
            && !written.contains(&build)
            && let Some(content) = contents::build(&farm.pool, build).await?
        {
            add_page(farm, PageKind::Build, Some(build), content).await?;
        }
    }
    if scope != Scope::EveryBuild {
        return Ok(Vec::new());
    }
    db::ledger::forget_old_pages(&farm.pool, &pages.keys()).await?;
    let kept: HashSet<_> = kept.into_iter().collect();
    let own = pages.with_origin(PageOrigin::Own);
    let unkept = own.filter(|(_, row)| row.build_id.is_some_and(|build| !kept.contains(&build)));
    let unneeded = unkept.chain(pages.with_origin(PageOrigin::Settled));
    Ok(unneeded.map(|(page, _)| page.key.clone()).collect())
}

async fn add_page(
    farm: &Farm,
    kind: PageKind,
    build: Option<BuildId>,
    content: String,
) -> Result<PageId> {
    let key = ObjectKey::fresh_page(&farm.id, kind.as_str(), Digest::of(content.as_bytes()));
    let id = db::ledger::add_own_page(&farm.pool, key.as_str(), build).await?;
    farm.store.put(&key, content.into()).await?;
    Ok(id)
}

pub async fn write_forever(farm: Arc<Farm>) {
    let mut settled = farm.signals.subscribe(Signal::BuildSettled);
    let (mut written, mut pulse) = (String::new(), Instant::now());
    loop {
        let round = async {
            let progress = contents::progress(&farm.pool).await?;
            if progress != written {
                write(&farm, Scope::EveryBuild).await?;
                (written, pulse) = (progress, Instant::now());
            } else if pulse.elapsed() >= PULSE {
                write(&farm, Scope::Fresh).await?;
                pulse = Instant::now();
            }
            Result::<()>::Ok(())
        };
        if let Err(error) = round.await {
            tracing::warn!("cannot write the ledger, and will try again: {error}");
        }
        settled.wait(POLL_INTERVAL - SUBMITTERS_TURN).await;
        tokio::time::sleep(SUBMITTERS_TURN).await;
    }
}
