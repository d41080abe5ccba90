//! The chain of work that set a build's length, and where its time went.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::Step;
use crate::domain::ids::LaunchId;
use crate::domain::states::RunKind;

const MAX_STEPS: usize = 1000;

/// One launch of a builder, or one shard of a built-in format. Its bundles start and end together.
#[derive(Clone, Serialize, ToSchema)]
pub struct CriticalStep {
    /// The slowest. Null if a builder made several and reported no times.
    pub bundle: Option<String>,
    pub bundle_seconds: Option<f64>,
    pub bundles: usize,
    #[schema(value_type = Option<i64>)]
    pub launch: Option<LaunchId>,
    #[schema(value_type = String)]
    pub kind: RunKind,
    pub worker: String,
    pub start: f64,
    pub end: f64,
    /// From the end of the step before it.
    pub queued: f64,
    /// The part of its time that went to no bundle.
    pub start_up: f64,
}

/// In seconds, along the critical path. All but the upload make up the build's own time.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct Timing {
    /// With planning. Null for an import or a rebuild.
    pub upload: Option<f64>,
    pub queue: f64,
    pub start_up: f64,
    pub building: f64,
    pub verifying: f64,
    pub other: f64,
}

impl Timing {
    pub fn of(path: &[CriticalStep], upload: Option<f64>, seconds: f64) -> Self {
        let sum =
            |part: &dyn Fn(&CriticalStep) -> f64| path.iter().map(part).fold(0.0, |a, b| a + b);
        let work =
            |kind| sum(&|it| if it.kind == kind { it.end - it.start - it.start_up } else { 0.0 });
        let (queue, start_up) = (sum(&|it| it.queued), sum(&|it| it.start_up));
        let (building, verifying) = (work(RunKind::Build), work(RunKind::Verify));
        let other = (seconds - queue - start_up - building - verifying).max(0.0);
        Self { upload, queue, start_up, building, verifying, other }
    }
}

impl CriticalStep {
    pub fn name(&self) -> String {
        let launch = || self.launch.map(|id| format!("launch {id}"));
        self.bundle.clone().or_else(launch).unwrap_or_default()
    }

    fn of(members: &[&Step]) -> Option<Self> {
        let time = |step: &Step| step.bundle_seconds.unwrap_or(-1.0);
        let heavier =
            |a: &&&Step, b: &&&Step| time(a).total_cmp(&time(b)).then(a.cost.cmp(&b.cost));
        let slowest = members.iter().max_by(heavier)?;
        let is_known =
            slowest.launch.is_none() || slowest.bundle_seconds.is_some() || members.len() == 1;
        let start = members.iter().map(|it| it.start).fold(slowest.start, f64::min);
        let end = members.iter().map(|it| it.end).fold(start, f64::max);
        Some(Self {
            bundle: is_known.then(|| slowest.bundle.clone()),
            bundle_seconds: slowest.bundle_seconds,
            bundles: members.len(),
            launch: slowest.launch,
            kind: slowest.kind,
            worker: slowest.worker.clone(),
            start,
            end,
            queued: start,
            start_up: slowest.start_up.unwrap_or(0.0).min(end - start).max(0.0),
        })
    }
}

/// Back from the work that ended last, each time to the last to end of what it waited for.
pub(super) fn critical_path(steps: &[Step]) -> Vec<CriticalStep> {
    fn company(step: &Step) -> (Option<LaunchId>, &str, u64) {
        (step.launch, &step.worker, if step.launch.is_some() { 0 } else { step.start.to_bits() })
    }
    let mut companies = HashMap::<_, Vec<&Step>>::new();
    // By position: the work on that bundle, and on those that it needs.
    let mut awaited = HashMap::<i32, Vec<&Step>>::new();
    for step in steps {
        companies.entry(company(step)).or_default().push(step);
        for &position in step.dependants.iter().chain([&step.position]) {
            awaited.entry(position).or_default().push(step);
        }
    }
    let later = |a: &&Step, b: &&Step| a.end.total_cmp(&b.end);
    let (mut path, mut next) = (Vec::<CriticalStep>::new(), steps.iter().max_by(later));
    while let Some(members) = next.and_then(|step| companies.remove(&company(step))) {
        let Some(own) = CriticalStep::of(&members).filter(|_| path.len() < MAX_STEPS) else {
            break;
        };
        let before = members.iter().flat_map(|step| &awaited[&step.position]).copied();
        next = before
            .filter(|it| it.start < own.start && companies.contains_key(&company(it)))
            .max_by(later);
        if let Some(after) = path.last_mut() {
            after.queued = (after.start - own.end).max(0.0);
        }
        path.push(own);
    }
    path.reverse();
    path
}
