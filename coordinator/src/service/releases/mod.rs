//! Recording what is published. The publisher holds the key and writes the site itself.

mod assessment;

use std::collections::BTreeMap;

pub use assessment::{assess, count_lint_warnings, set_budget};
use bundlefarm_model::{BuildId, Digest};
use serde_json::json;

use super::webhooks::events::announce;
use super::{Farm, ledger};
use crate::db::{self, Lock};
use crate::domain::access::Caller;
use crate::domain::error::Result;
use crate::domain::releases::{Release, ReleaseFilter, Track, TrackReleases, TrackState};
use crate::domain::webhooks::Event;

/// Called before a site is touched. There is no `build` for a promotion or a rollback.
pub async fn begin(
    farm: &Farm,
    caller: &Caller,
    track: &Track,
    build: Option<BuildId>,
    content: Digest,
) -> Result<()> {
    let project = db::projects::ensure_project(&farm.pool, &track.project).await?;
    let mut db = db::lock(&farm.pool, Lock::Queue, project).await?;
    if let Some(build) = build {
        db::collection::refuse_collected(&mut db, build).await?;
        db::releases::offer(&mut db, project, build, content).await?;
    }
    // A publisher that is killed once its release is live leaves only this.
    let detail = json!({ "track": track, "build": build, "content": content });
    db::access::audit(&mut db, caller, "publish.begin", Some(project), detail).await?;
    db.commit().await?;
    // So that the build outlives a restore of the database, before any player has it.
    if let Some(build) = build {
        ledger::write(farm, ledger::Scope::Build(build)).await?;
    }
    Ok(())
}

/// The build that was published with some content; the `named` one if that is so.
pub async fn find_build(
    farm: &Farm,
    track: &Track,
    content: Digest,
    named: Option<BuildId>,
) -> Result<Option<BuildId>> {
    db::releases::find_offered(&farm.pool, track, content, named).await
}

/// Moves what is on record under another path to the track's site.
pub async fn merge_site(farm: &Farm, track: &Track, alias: &str) -> Result<()> {
    let project = db::projects::ensure_project(&farm.pool, &track.project).await?;
    let mut db = db::lock(&farm.pool, Lock::Queue, project).await?;
    db::releases::tracks::merge_site(&mut db, project, &track.site, alias).await?;
    Ok(db.commit().await?)
}

/// Safe to repeat. `releases` are newest first, and may include some that are on record.
pub async fn record(
    farm: &Farm,
    caller: &Caller,
    track: &Track,
    releases: &[Release],
    state: Option<&TrackState>,
) -> Result<()> {
    let project = db::projects::ensure_project(&farm.pool, &track.project).await?;
    let mut db = db::lock(&farm.pool, Lock::Queue, project).await?;
    let was_share = db::releases::tracks::newest_share(&mut db, project, track).await?;
    let mut added = db::releases::add(&mut db, project, track, releases).await?;
    let is_changed = match state {
        Some(state) => {
            db::releases::tracks::set_state(&mut db, project, track, state, releases).await?
        }
        None => false,
    };
    if let Some(newest) = releases.first()
        && (added.contains(&newest.sequence) || is_changed && was_share != newest.share)
    {
        announce(&mut db, project, Event::release_changed(track, newest)).await?;
    }
    if let Some(live) = releases.first().filter(|_| !added.is_empty()) {
        added.retain(|&other| other != live.sequence);
        let detail = json!({
            "track": track,
            "sequence": live.sequence,
            "version": live.version,
            "build": live.build_id,
            "restores": live.restores,
            "rollout_percent": live.rollout_percent(),
            "recorded_late": added,
        });
        db::access::audit(&mut db, caller, "publish", Some(project), detail).await?;
    } else if let Some(state) = state.filter(|_| is_changed) {
        let detail = json!({
            "track": track,
            "sequence": releases.first().map(|newest| newest.sequence),
            "rollout_percent": releases.first().and_then(Release::rollout_percent),
            "staged": state.staged.as_ref().map(|staged| &staged.version),
            "frozen": state.frozen,
            "keys": state.keys,
            "removed": state.removed,
        });
        db::access::audit(&mut db, caller, "track.change", Some(project), detail).await?;
    }
    db.commit().await?;
    // The release is live whatever becomes of this, and `write_forever` makes up for it.
    let _ = ledger::write(farm, ledger::Scope::Fresh).await;
    Ok(())
}

pub async fn list(
    farm: &Farm,
    caller: &Caller,
    filter: &ReleaseFilter,
) -> Result<Vec<TrackReleases>> {
    filter.project.as_deref().map(|name| caller.project(name)).transpose()?;
    let (releases, states) = tokio::try_join!(
        db::releases::list(&farm.pool, filter, caller.projects()),
        db::releases::tracks::list(&farm.pool, filter, caller.projects()),
    )?;
    let mut tracks = BTreeMap::<Track, (TrackState, Vec<Release>)>::new();
    tracks.extend(states.into_iter().map(|(track, state)| (track, (state, Vec::new()))));
    for (track, release) in releases {
        tracks.entry(track).or_default().1.push(release);
    }
    tracks.retain(|_, (state, releases)| state.staged.is_some() || !releases.is_empty());
    let listed = |(track, (state, releases))| TrackReleases { track, state, releases }.settled();
    Ok(tracks.into_iter().map(listed).collect())
}
