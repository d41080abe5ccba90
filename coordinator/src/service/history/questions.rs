//! How a size moved, and where an asset has been.

use bundlefarm_model::{BuildId, ChunkId};
use bundlefarm_plan::{UnknownAsset, find_path, nearest};
use tokio::task::spawn_blocking;

use super::catch_up;
use crate::db::history::{assets, tracks};
use crate::db::{self, Pool};
use crate::domain::access::Caller;
use crate::domain::error::{FarmError, Result};
use crate::domain::history::{
    AssetList, AssetTrace, HistoryTrack, Holding, SizePoint, SizeSubject, Stay, TrackChoice,
    size_points, stays,
};
use crate::domain::ids::TrackId;
use crate::service::Farm;

const DEFAULT_BUILDS: u32 = 30;
const MAX_BUILDS: u32 = 500;
const MAX_STAYS: usize = 200;

/// With the builds that have just ended in it.
pub async fn choose_track(
    farm: &Farm,
    caller: &Caller,
    choice: &TrackChoice,
) -> Result<HistoryTrack> {
    let projects = caller.filter(choice.project.as_deref().unwrap_or_default())?;
    for project in db::history::projects_behind(&farm.pool).await? {
        catch_up(farm, project).await?;
    }
    let (platform, branch) = (choice.platform.as_deref(), choice.branch.as_deref());
    let track = tracks::choose(&farm.pool, projects.as_deref(), platform, branch).await?;
    track.ok_or_else(|| FarmError::NoHistory(choice.to_string()))
}

/// Over the track's `last` builds, oldest first.
pub async fn size_trend(
    farm: &Farm,
    track: TrackId,
    subject: &SizeSubject,
    last: Option<u32>,
) -> Result<Vec<SizePoint>> {
    let last = last.unwrap_or(DEFAULT_BUILDS).clamp(1, MAX_BUILDS);
    // One more, to tell how the first grew.
    let mut builds = tracks::last_builds(&farm.pool, track, &[], last + 1).await?;
    builds.reverse();
    let Some(since) = builds.first().map(|build| build.id) else { return Ok(Vec::new()) };
    let bundle = if let SizeSubject::Bundle(name) = subject { Some(name.as_str()) } else { None };
    let versions = tracks::sizes(&farm.pool, track, bundle, since).await?;
    if let Some(name) = bundle.filter(|_| versions.is_empty()) {
        let all = tracks::sizes(&farm.pool, track, None, since).await?;
        let nearest = nearest(all.iter().map(|it| it.name.as_str()), name).map(str::to_owned);
        return Err(FarmError::NotInHistory { what: format!("bundle {name:?}"), nearest });
    }
    if let SizeSubject::Chunk(ChunkId(id)) = subject
        && versions.iter().all(|it| it.chunk != Some(ChunkId(*id)))
    {
        return Err(FarmError::NotInHistory { what: format!("chunk {id}"), nearest: None });
    }
    let mut points = size_points(builds, &versions, subject);
    Ok(points.split_off(points.len().saturating_sub(last as usize)))
}

pub async fn trace_asset(farm: &Farm, track: HistoryTrack, typed: &str) -> Result<AssetTrace> {
    let (pool, stem) = (&farm.pool, AssetList::stem(typed.trim()));
    let asset = match pick(assets::paths_near(pool, track.id, &stem).await?, typed).await? {
        // For the nearest name.
        Err(UnknownAsset::None { .. }) => {
            pick(assets::current_paths(pool, track.id).await?, typed).await?
        }
        found => found,
    }?;
    let mut all = Vec::new();
    for holding in stays(assets::holdings(pool, track.id, &stem, &asset).await?, MAX_STAYS) {
        all.extend(describe(pool, track.id, holding).await?);
    }
    let live = assets::live(pool, track.id, &stem, &asset).await?;
    Ok(AssetTrace { track, asset, stays: all, live })
}

async fn pick(paths: Vec<String>, typed: &str) -> Result<Result<String, UnknownAsset>> {
    let typed = typed.trim().to_owned();
    Ok(spawn_blocking(move || find_path(paths.iter().map(|it| (it, it.as_str())), &typed).cloned())
        .await?)
}

async fn describe(pool: &Pool, track: TrackId, holding: Holding) -> Result<Option<Stay>> {
    let before = |end| tracks::build_before(pool, track, end);
    let at = |build: BuildId| before(Some(BuildId(build.0.saturating_add(1))));
    let (first, last) = (at(holding.build_id).await?, before(holding.until_build).await?);
    let gone = match holding.until_build {
        Some(end) => at(end).await?,
        None => None,
    };
    let is_from_the_start = match before(Some(holding.build_id)).await? {
        Some(earlier) => !assets::are_known(pool, track, earlier.id).await?,
        None => true,
    };
    let bundle = holding.bundle;
    Ok(first.zip(last).map(|(first, last)| Stay { bundle, first, last, gone, is_from_the_start }))
}
