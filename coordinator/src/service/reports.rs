//! The reports on a build and on the queue.

use std::collections::HashMap;
use std::sync::Arc;

use bundlefarm_model::{BuildId, Finding};
use bundlefarm_plan::{AuditRow, AuditSubject, FoundContents, audit_found};
use tokio::task::spawn_blocking;

use super::Farm;
use super::intake::Submitted;
use crate::db;
use crate::domain::access::Caller;
use crate::domain::builds::Build;
use crate::domain::compare::BUNDLES_PER_BATCH;
use crate::domain::error::Result;
use crate::domain::reports::{
    Measure, Packed, Planned, QueuedWork, SizeNode, Timeline, Timing, size_tree,
};

pub async fn timeline(farm: &Farm, build: BuildId) -> Result<Timeline> {
    Ok(Timeline::of(&db::reports::steps(&farm.pool, build).await?))
}

pub async fn timing(farm: &Farm, build: &Build, timeline: &Timeline) -> Result<Timing> {
    let upload = db::builds::upload_seconds(&farm.pool, build.id).await?;
    Ok(Timing::of(&timeline.critical_path, upload, build.seconds))
}

/// An import has no findings.
pub async fn lint(farm: &Farm, build: BuildId) -> Result<Vec<Finding>> {
    if super::builds::summary(farm, build).await?.imported {
        return Ok(Vec::new());
    }
    let Planned { graph, rules, plan, .. } = planned(farm, build).await?;
    Ok(spawn_blocking(move || bundlefarm_plan::lint(&graph, &rules, &plan)).await??)
}

pub async fn queued_work(farm: &Farm, caller: &Caller, limit: u32) -> Result<Vec<QueuedWork>> {
    db::reports::queued_work(&farm.pool, caller.projects(), limit).await
}

pub async fn planned(farm: &Farm, build: BuildId) -> Result<Planned> {
    let Submitted { graph, rules } = Submitted::read(farm, build).await?;
    spawn_blocking(|| Planned::new(graph, rules)).await?
}

/// By the build's plan, or by what its bundles hold if an engine laid any of them out.
pub async fn audit(farm: &Farm, build: BuildId, by: AuditSubject) -> Result<Vec<AuditRow>> {
    let places = db::reports::places(&mut *farm.pool.acquire().await?, build).await?;
    if places.iter().all(|place| !place.is_found) {
        let Planned { graph, plan, .. } = planned(farm, build).await?;
        return Ok(spawn_blocking(move || bundlefarm_plan::audit(&graph, &plan, by)).await?);
    }
    let listed = db::builds::bundles::list(&farm.pool, build, None, true).await?;
    let mut packed = packed(&mut *farm.pool.acquire().await?, build).await?;
    let mut bundles = Vec::new();
    for bundle in listed {
        let Some(Packed { size, contents }) = packed.remove(&bundle.name) else { continue };
        bundles.push(FoundContents {
            name: bundle.name.parse()?,
            chunk: bundle.chunk,
            delivery: bundle.delivery,
            dependencies: bundle.dependencies.iter().flat_map(|name| name.parse()).collect(),
            size,
            assets: contents.stored_sizes(),
        });
    }
    Ok(spawn_blocking(move || audit_found(&bundles, by)).await?)
}

/// By the names of the bundles that are built.
async fn packed(db: &mut db::Connection, build: BuildId) -> Result<HashMap<String, Packed>> {
    let mut packed = HashMap::new();
    for batch in db::compare::built_bundles(db, build, None).await?.chunks(BUNDLES_PER_BATCH) {
        let contents = db::compare::contents(db, &batch.iter().collect::<Vec<_>>()).await?;
        for (bundle, contents) in batch.iter().zip(contents) {
            packed.insert(bundle.name.clone(), Packed { size: bundle.size, contents });
        }
    }
    Ok(packed)
}

pub async fn sizes(
    farm: &Farm,
    build: BuildId,
    planned: Option<Arc<Planned>>,
    measure: Measure,
) -> Result<SizeNode> {
    let mut db = farm.pool.acquire().await?;
    let places = db::reports::places(&mut db, build).await?;
    let needs_entries =
        measure == Measure::Packed || planned.is_none() || places.iter().any(|it| it.is_found);
    let packed = if needs_entries { packed(&mut db, build).await? } else { HashMap::new() };
    drop(db);
    Ok(spawn_blocking(move || size_tree(&places, &packed, planned.as_deref(), measure)).await?)
}
