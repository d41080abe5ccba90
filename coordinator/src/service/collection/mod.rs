//! Collection: mark from the roots, then sweep rows and objects, one project at a time.
//!
//! Rows let go of an object before it is deleted, so a crash leaves only objects that no row
//! names, which the next collection finds by listing the store.

mod check;
mod faults;
mod holds;
mod orphans;
mod pins;
mod repack;
mod sweep;

use bundlefarm_model::ProjectId;
pub use check::check;
pub(super) use holds::Hold;
pub use pins::{list_pins, set_pin};
use serde_json::json;

use self::sweep::Sweep;
use super::{Farm, history, ledger};
use crate::db;
use crate::db::collection::marks;
use crate::domain::access::Caller;
use crate::domain::collection::{Collected, Collection, Marks, Retention};
use crate::domain::error::Result;
use crate::domain::ledger::Scope;

/// Of the project with that name, or of all if it is empty. `report` hears of each once it is done.
pub async fn collect<Sent: Future<Output = Result<()>>>(
    farm: &Farm,
    caller: &Caller,
    project: &str,
    retention: &Retention,
    mut report: impl FnMut(String, Collection) -> Sent,
) -> Result<()> {
    for (project, name) in db::collection::projects(&farm.pool, project).await? {
        // A new page first, so that a copy of this database knows that it has fallen behind.
        let doubt = match retention.dry_run {
            true => ledger::doubt(&farm.pool, &farm.store, &farm.id).await?,
            false => ledger::write(farm, Scope::Fresh).await?,
        };
        let collection = match doubt {
            Some(doubt) => Collection::Withheld(doubt),
            None => Collection::Done(collect_project(farm, caller, project, retention).await?),
        };
        report(name, collection).await?;
    }
    if !retention.dry_run {
        db::collection::forget_gone_workers(&farm.pool).await?;
    }
    Ok(())
}

async fn collect_project(
    farm: &Farm,
    caller: &Caller,
    project: ProjectId,
    retention: &Retention,
) -> Result<Collected> {
    history::catch_up(farm, project).await?;
    db::collection::holds::remove_abandoned(&farm.pool).await?;
    // Most of the marking is done without the lock, and only what is new since then with it.
    let mut marked = mark(farm, project, retention).await?;
    let repacked = repack::repack(farm, &mut marked, retention).await?;
    if repacked.objects > 0 && !retention.dry_run {
        marked = mark(farm, project, retention).await?;
    }
    let mut sweep = Sweep { farm, retention, marks: marked, builds: Default::default() };
    let mut turn = sweep.turn().await?;
    let detail = json!({
        "keep_seconds": retention.keep.as_secs(),
        "keep_last": retention.keep_last,
        "imports": retention.imports,
        "keep_records_seconds": retention.keep_records.as_secs(),
        "builds": Vec::from_iter(sweep.builds.iter().map(|build| build.0)),
    });
    db::access::audit(&mut turn, caller, "collect", Some(project), detail).await?;
    sweep::end(turn, retention).await?;

    let (outputs, packs) = (sweep.outputs().await?, sweep.packs().await?);
    let (rows, forgotten_builds) = sweep.rows().await?;
    let orphans = orphans::sweep(farm, project, retention).await?;
    Ok(Collected {
        kept_builds: sweep.marks.builds.len() as u64,
        builds: sweep.builds.len() as u64,
        forgotten_builds,
        outputs,
        packs,
        repacked,
        orphans,
        rows,
    })
}

async fn mark(farm: &Farm, project: ProjectId, retention: &Retention) -> Result<Marks> {
    let mut marked = Marks::new(project, marks::packs(&farm.pool, project).await?);
    marks::extend(&mut *farm.pool.acquire().await?, &mut marked, retention).await?;
    Ok(marked)
}
