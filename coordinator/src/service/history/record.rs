//! Adding builds to the history of their tracks.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::{BuildId, ProjectId, Verdict};

use crate::db::history::record as rows;
use crate::db::signals::Signal;
use crate::db::{self, Connection, Lock, column};
use crate::domain::compare::{BUNDLES_PER_BATCH, BuiltBundle, Contents, Moves};
use crate::domain::error::Result;
use crate::domain::history::{AssetList, NewVersion, Version, steps};
use crate::domain::states::HistoryState;
use crate::service::Farm;
use crate::service::progress::SUBMITTERS_TURN;

const POLL: Duration = Duration::from_secs(30);

pub async fn record_forever(farm: Arc<Farm>) {
    let mut settled = farm.signals.subscribe(Signal::BuildSettled);
    loop {
        if let Err(error) = catch_up_all(&farm).await {
            tracing::warn!("cannot record the history of builds: {error}");
        }
        settled.wait(POLL).await;
        tokio::time::sleep(SUBMITTERS_TURN).await;
    }
}

pub async fn catch_up_all(farm: &Farm) -> Result<()> {
    let mut outcome = Ok(());
    for project in db::history::projects_behind(&farm.pool).await? {
        outcome = outcome.and(catch_up(farm, project).await);
    }
    outcome
}

/// Records the builds that have succeeded, oldest first. To be called before any is collected.
pub async fn catch_up(farm: &Farm, project: ProjectId) -> Result<()> {
    loop {
        let mut db = db::lock(&farm.pool, Lock::History, project).await?;
        match db::history::take_next(&mut db, project).await? {
            Some((build, HistoryState::Owed)) => record(&mut db, project, build).await?,
            Some((build, _)) => update_verdicts(&mut db, build).await?,
            None => return Ok(db.commit().await?),
        }
        db.commit().await?;
    }
}

/// For a build that is being verified after it ended.
pub async fn expect_new_verdicts(farm: &Farm, project: ProjectId, build: BuildId) -> Result<()> {
    let mut db = db::lock(&farm.pool, Lock::History, project).await?;
    db::history::mark_stale(&mut db, build).await?;
    Ok(db.commit().await?)
}

async fn record(db: &mut Connection, project: ProjectId, build: BuildId) -> Result<()> {
    let track = rows::track_of(db, build).await?;
    let bundles = db::compare::built_bundles(db, build, None).await?;
    rows::set_size(db, build, bundles.iter().map(|bundle| bundle.size).sum()).await?;
    if !rows::rewind_to(db, track, build).await? {
        return Ok(());
    }
    let versions = rows::versions_at(db, track, build).await?;
    raise_verdicts(db, &bundles, |bundle| {
        versions.get(&bundle.name).filter(|it| it.goes_on_as(bundle))
    })
    .await?;
    let (partial, previous_found_keys) = rows::add_build(db, track, build, &bundles).await?;

    let (nothing, mut moves) = (Contents::default(), Moves::default());
    for batch in steps(versions, &bundles, partial).chunks(BUNDLES_PER_BATCH) {
        let olds: Vec<_> = batch.iter().filter_map(|(old, _)| old.as_ref()).collect();
        let news: Vec<_> = batch.iter().filter_map(|(_, new)| *new).collect();
        let kept = rows::kept_contents(db, project, &column(&olds, |old| old.digest)).await?;
        let contents = db::compare::contents(db, &news).await?;
        let (mut afters, mut begun) = (contents.iter(), Vec::new());
        for (old, new) in batch {
            let before = old.as_ref().and_then(|old| kept.get(&old.digest)).unwrap_or(&nothing);
            let after = new.and_then(|_| afters.next()).unwrap_or(&nothing);
            if let Some(name) = new.map(|new| &new.name).or(old.as_ref().map(|old| &old.name)) {
                moves.note(name, before, after);
            }
            begun.extend(new.map(|new| {
                NewVersion::of(old.as_ref(), new, [before, after], &previous_found_keys)
            }));
        }
        let (ended, lists) = (column(&olds, |old| old.id), column(&contents, AssetList::of));
        rows::keep_lists(db, project, &lists).await?;
        rows::replace_versions(db, track, build, &ended, &begun, &lists).await?;
        rows::keep_contents(db, project, &news, &contents).await?;
    }
    rows::add_moves(db, track, build, &moves).await?;
    rows::forget_contents(db, project, track).await
}

async fn update_verdicts(db: &mut Connection, build: BuildId) -> Result<()> {
    let track = rows::track_of(db, build).await?;
    let versions = rows::versions_at(db, track, build).await?;
    let bundles = db::compare::built_bundles(db, build, None).await?;
    raise_verdicts(db, &bundles, |bundle| {
        versions.get(&bundle.name).filter(|it| it.digest == bundle.digest())
    })
    .await
}

/// From unverified to reproducible to unstable, and never back.
async fn raise_verdicts<'a>(
    db: &mut Connection,
    bundles: &[BuiltBundle],
    version_of: impl Fn(&BuiltBundle) -> Option<&'a Version>,
) -> Result<()> {
    for verdict in [Verdict::Reproducible, Verdict::Unstable] {
        let versions =
            bundles.iter().filter(|bundle| bundle.verdict == verdict).filter_map(&version_of);
        let ids: Vec<_> = versions.filter(|it| it.verdict != verdict).map(|it| it.id).collect();
        rows::set_verdicts(db, &ids, verdict).await?;
    }
    Ok(())
}
