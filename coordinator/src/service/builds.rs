//! Reading builds, with their bundles and files.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{BuildId, BuildState, BundleState, Platform, Verdict};
use bundlefarm_proto::PROTOCOL;
use futures::{StreamExt, TryStreamExt, stream};

use super::{Farm, history, outputs, queue, workers};
use crate::db;
use crate::domain::access::Caller;
use crate::domain::builds::{
    Build, BuildFilter, BuildName, BuildScope, Bundle, File, NamedBuild, RunTally, explain_unbuilt,
    level_found,
};
use crate::domain::error::{FarmError, Result};

/// As [`search`], with the sizes of builds that have only just ended.
pub async fn list(farm: &Farm, filter: &BuildFilter, limit: u32) -> Result<Vec<Build>> {
    if let Err(error) = history::catch_up_all(farm).await {
        tracing::warn!("cannot record the history of builds: {error}");
    }
    Ok(search(farm, filter, limit).await?.0)
}

/// The build that a name stands for. An id is not checked.
pub async fn named(
    farm: &Farm,
    scope: &BuildScope,
    name: &str,
    succeeded: bool,
) -> Result<BuildId> {
    let label = match BuildName::parse(name)? {
        BuildName::Id(id) => return Ok(id),
        BuildName::Label(label) => label,
    };
    let mut found = db::builds::names::by_source(&farm.pool, scope, &label, succeeded).await?;
    if found.is_empty() {
        found = db::builds::names::by_release(&farm.pool, scope, &label).await?;
    }
    NamedBuild::the_only(&found, name)
}

/// By build. That of one which succeeded is known a moment after.
pub async fn unstable_counts(farm: &Farm, builds: &[Build]) -> Result<HashMap<BuildId, u64>> {
    let ids = db::column(builds, |build| build.id);
    let mut counts = db::history::tracks::unstable_counts(&farm.pool, &ids).await?;
    let is_cut_short = |it: &&Build| matches!(it.state, BuildState::Failed | BuildState::Cancelled);
    for build in builds.iter().filter(is_cut_short) {
        counts.insert(build.id, db::builds::count_unstable(&farm.pool, build.id).await?);
    }
    Ok(counts)
}

pub async fn recent_branches(farm: &Farm, projects: Option<&[String]>) -> Result<Vec<String>> {
    db::builds::recent_branches(&farm.pool, projects).await
}

/// Of the bundles that it planned.
pub async fn bundle_names(farm: &Farm, build: BuildId) -> Result<HashSet<String>> {
    Ok(db::builds::bundles::names(&farm.pool, build).await?.into_iter().collect())
}

/// In the background, since the submitter is waiting.
pub fn note_upload(farm: &Farm, build: BuildId, took: std::time::Duration) {
    let pool = farm.pool.clone();
    tokio::spawn(async move {
        if let Err(error) = db::builds::set_upload_seconds(&pool, build, took.as_secs_f64()).await {
            tracing::warn!(%build, "cannot record the time of an upload: {error}");
        }
    });
}

/// Newest first and without their troubles, and whether there are more than `limit`.
pub async fn search(farm: &Farm, filter: &BuildFilter, limit: u32) -> Result<(Vec<Build>, bool)> {
    let mut ids = db::builds::matching(&farm.pool, filter, limit + 1).await?;
    let has_more = ids.len() > limit as usize;
    ids.truncate(limit as usize);
    let counting = stream::iter(ids).map(|id| db::builds::summary(&farm.pool, id));
    let builds: Vec<_> = counting.buffered(3).try_collect().await?;
    Ok((builds.into_iter().flatten().collect(), has_more))
}

/// Without its troubles.
pub async fn summary(farm: &Farm, id: BuildId) -> Result<Build> {
    db::builds::summary(&farm.pool, id).await?.ok_or(FarmError::NoSuchBuild(id))
}

pub async fn get(farm: &Farm, id: BuildId) -> Result<Build> {
    let mut build = summary(farm, id).await?;
    build.catalog = db::builds::catalog(&farm.pool, id).await?;
    let has_work_left = build.has_work_left();
    let troubles = &mut build.troubles;
    troubles.lost_bundles = outputs::lost_in(farm, id).await?;
    if has_work_left {
        for (tool, bundles) in db::builds::unoffered_tools(&farm.pool, id).await? {
            troubles
                .stalls
                .push(format!("no worker offers {tool}, which {bundles} of the bundles need"));
        }
        if !troubles.stalls.is_empty() {
            let sick = workers::sick_workers_for(farm, id).await?;
            troubles.awaits_sick_workers = !sick.is_empty();
            troubles.stalls.extend(sick);
            troubles
                .stalls
                .extend(db::workers::fleet::outdated_workers(&farm.pool, PROTOCOL).await?);
        }
        troubles.stalls.extend(queue::shards::stalls(farm, id).await?);
    } else {
        troubles.missing_bundles = db::builds::missing_bundles(&farm.pool, id).await?;
    }
    Ok(build)
}

/// The newest whole build before this one on its platform, and on its branch if there is one.
pub async fn predecessor(farm: &Farm, build: BuildId) -> Result<Option<BuildId>> {
    db::builds::predecessor(&farm.pool, build).await
}

/// This build, and the project's newest for each other platform.
pub async fn by_platform(farm: &Farm, build: BuildId) -> Result<Vec<(Platform, BuildId)>> {
    db::builds::by_platform(&farm.pool, build).await
}

pub async fn tally_runs(farm: &Farm, build: BuildId) -> Result<RunTally> {
    db::builds::tally_runs(&farm.pool, build).await
}

/// The first 500 that the caller may see.
pub async fn project_names(farm: &Farm, caller: &Caller) -> Result<Vec<String>> {
    db::projects::names(&farm.pool, caller.projects()).await
}

/// Sorted by name.
pub async fn bundles(farm: &Farm, build: BuildId, with_contents: bool) -> Result<Vec<Bundle>> {
    select(farm, build, None, with_contents).await
}

/// With its contents. A found bundle's level is not worked out.
pub async fn find_bundle(farm: &Farm, build: BuildId, name: &str) -> Result<Option<Bundle>> {
    Ok(select(farm, build, Some(name), true).await?.pop())
}

/// Catalogs and the like, sorted by path.
pub async fn other_files(farm: &Farm, build: BuildId) -> Result<Vec<File>> {
    let files = db::builds::bundles::files(&farm.pool, build, false).await?;
    Ok(files.into_iter().map(|(_, file)| file).collect())
}

async fn select(
    farm: &Farm,
    build: BuildId,
    name: Option<&str>,
    with_contents: bool,
) -> Result<Vec<Bundle>> {
    let mut bundles = db::builds::bundles::list(&farm.pool, build, name, with_contents).await?;
    level_found(&mut bundles);
    if bundles.iter().any(|bundle| bundle.state != BundleState::Built) {
        explain_unbuilt(&mut bundles, &db::builds::bundles::unbuilt(&farm.pool, build).await?);
    }

    let mut files = HashMap::<String, Vec<File>>::new();
    if bundles.iter().any(|bundle| bundle.has_parts) {
        for (bundle, file) in db::builds::bundles::files(&farm.pool, build, true).await? {
            files.entry(bundle).or_default().push(file);
        }
    }
    let mut explanations = HashMap::new();
    let unstable = bundles.iter().filter(|bundle| bundle.verdict == Verdict::Unstable);
    let unstable: Vec<_> = unstable.map(|bundle| bundle.name.as_str()).collect();
    if !unstable.is_empty() {
        explanations = db::builds::bundles::explanations(&farm.pool, build, &unstable).await?;
    }
    for bundle in &mut bundles {
        bundle.parts = files.remove(&bundle.name).unwrap_or_default();
        bundle.parts.retain(|part| part.path != bundle.file);
        bundle.explanation = explanations.remove(&bundle.name);
    }
    Ok(bundles)
}
