//! Keeping the history of builds, and reading it.

mod questions;
mod record;

use std::collections::HashMap;

use bundlefarm_model::ProjectName;
pub use questions::{choose_track, size_trend, trace_asset};
pub use record::{catch_up, catch_up_all, expect_new_verdicts, record_forever};

use super::Farm;
use crate::db;
use crate::domain::access::Caller;
use crate::domain::error::{FarmError, Result};
use crate::domain::history::{BundleVersion, HeatMap, HistoryTrack, Stability, Window};
use crate::domain::ids::TrackId;

/// Of bundles that are searched for a culprit, and of moving assets.
const WORST: u32 = 100;

pub async fn stability(farm: &Farm, project: &ProjectName, window: &Window) -> Result<Stability> {
    let found = db::projects::find_project(&farm.pool, project).await?;
    let project = found.ok_or_else(|| FarmError::NoSuchProject(project.clone()))?;
    catch_up(farm, project).await?;
    let mut db = db::history::stability::begin_reading(&farm.pool).await?;
    let starts = db::history::stability::starts(&mut db, project, window).await?;
    let mut bundles = db::history::stability::bundles(&mut db, &starts).await?;
    let worst = bundles.iter().filter(|bundle| bundle.changes > 1).take(WORST as usize);
    let worst: Vec<_> = worst.map(|bundle| bundle.name.as_str()).collect();
    let culprits = db::history::stability::culprits(&mut db, &starts, &worst).await?;
    let mut culprits: HashMap<_, _> =
        culprits.into_iter().map(|it| (it.bundle.clone(), it)).collect();
    bundles.iter_mut().for_each(|bundle| bundle.culprit = culprits.remove(&bundle.name));
    let moving_assets = db::history::stability::moving_assets(&mut db, &starts, WORST).await?;
    db.commit().await?;
    Ok(Stability { builds: starts.builds, busiest: starts.busiest, bundles, moving_assets })
}

/// The 200 that the caller may see and that were built most recently.
pub async fn tracks(farm: &Farm, caller: &Caller) -> Result<Vec<HistoryTrack>> {
    db::history::tracks::list(&farm.pool, caller.projects(), None, None).await
}

/// The track that fits best, with the builds that have just ended in it.
pub async fn find_track(
    farm: &Farm,
    caller: &Caller,
    project: Option<&str>,
    platform: Option<&str>,
    branch: Option<&str>,
) -> Result<Option<HistoryTrack>> {
    if let Some(name) = project
        && let Some(id) = db::projects::find_project(&farm.pool, &caller.project(name)?).await?
    {
        catch_up(farm, id).await?;
    }
    let projects = caller.filter(project.unwrap_or_default())?;
    let tracks =
        db::history::tracks::list(&farm.pool, projects.as_deref(), platform, branch).await?;
    Ok(tracks.into_iter().next())
}

/// Over the track's `last` builds.
pub async fn heat_map(farm: &Farm, track: TrackId, bundles: &[&str], last: u32) -> Result<HeatMap> {
    let mut builds = db::history::tracks::last_builds(&farm.pool, track, bundles, last).await?;
    builds.reverse();
    let since = builds.first().map(|build| build.id);
    let spans = db::history::tracks::spans(&farm.pool, track, bundles, since).await?;
    Ok(HeatMap::of(builds, bundles, &spans))
}

/// The newest 50, newest first.
pub async fn versions(farm: &Farm, track: TrackId, bundle: &str) -> Result<Vec<BundleVersion>> {
    db::history::tracks::versions(&farm.pool, track, bundle).await
}
