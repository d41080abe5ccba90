//! What each worker did for a build, and the chain of bundles that set its length.

use std::collections::BTreeMap;

use bundlefarm_model::LaunchOutcome;
use serde::Serialize;
use utoipa::ToSchema;

use super::critical_path::{CriticalStep, critical_path};
use crate::domain::ids::LaunchId;
use crate::domain::states::RunKind;

const MAX_LANES: usize = 100;
/// Over all lanes. Spans are joined across gaps to stay below this.
const MAX_SPANS: f64 = 1500.0;

/// Times are seconds from the build's submission.
#[derive(Clone, Serialize, ToSchema)]
pub struct Timeline {
    pub seconds: f64,
    /// One for each worker and kind of work.
    pub lanes: Vec<Lane>,
    pub omitted_lanes: usize,
    /// Each step waited for the one before it. The last 1,000 at most.
    pub critical_path: Vec<CriticalStep>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Lane {
    pub worker: String,
    /// build or verify.
    #[schema(value_type = String)]
    pub kind: RunKind,
    pub spans: Vec<Span>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Span {
    pub start: f64,
    pub end: f64,
    pub first_bundle: String,
    pub bundles: usize,
    /// failed, try-later or abandoned, for a launch that gave no result.
    #[schema(value_type = Option<String>)]
    pub setback: Option<LaunchOutcome>,
}

/// The work on one bundle.
pub struct Step {
    pub bundle: String,
    pub kind: RunKind,
    pub worker: String,
    pub start: f64,
    pub end: f64,
    pub position: i32,
    pub dependants: Vec<i32>,
    /// Grows with the bytes of its sources.
    pub cost: i64,
    pub launch: Option<LaunchId>,
    /// How its launch ended, if that gave no result.
    pub setback: Option<LaunchOutcome>,
    /// As the builder reported it.
    pub bundle_seconds: Option<f64>,
    /// Of its launch, if that can be told from the work on its bundles.
    pub start_up: Option<f64>,
}

impl Timeline {
    /// From steps in the order that they began.
    pub fn of(steps: &[Step]) -> Self {
        let seconds = steps.iter().map(|step| step.end).fold(0.0, f64::max);
        let mut lanes = BTreeMap::<_, Vec<&Step>>::new();
        steps
            .iter()
            .for_each(|step| lanes.entry((&step.worker, step.kind)).or_default().push(step));
        let least_gap = seconds * lanes.len().min(MAX_LANES) as f64 / MAX_SPANS;
        let lane = |((worker, kind), steps): ((&String, RunKind), Vec<&Step>)| {
            let spans = spans(
                &steps,
                if steps.len() as f64 * least_gap > seconds { least_gap } else { 0.0 },
            );
            Lane { worker: worker.clone(), kind, spans }
        };
        Self {
            seconds,
            omitted_lanes: lanes.len().saturating_sub(MAX_LANES),
            lanes: lanes.into_iter().take(MAX_LANES).map(lane).collect(),
            critical_path: critical_path(steps),
        }
    }
}

fn spans(steps: &[&Step], least_gap: f64) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for &&Step { start, end, ref bundle, setback, .. } in steps {
        match spans
            .last_mut()
            .filter(|last| start < last.end + least_gap && last.setback == setback)
        {
            Some(last) => (last.end, last.bundles) = (last.end.max(end), last.bundles + 1),
            None => {
                spans.push(Span { start, end, first_bundle: bundle.clone(), bundles: 1, setback })
            }
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(position: i32, kind: RunKind, [start, end]: [f64; 2], dependants: &[i32]) -> Step {
        Step {
            bundle: position.to_string(),
            kind,
            worker: format!("w{}", position % 2),
            start,
            end,
            position,
            dependants: dependants.into(),
            cost: 0,
            launch: None,
            setback: None,
            bundle_seconds: None,
            start_up: None,
        }
    }

    fn path(steps: &[Step]) -> Vec<String> {
        let path = Timeline::of(steps).critical_path;
        path.iter().map(|it| format!("{} {}", it.kind, it.name())).collect()
    }

    #[test]
    fn the_critical_path_follows_the_slowest_dependency() {
        let steps = [
            step(0, RunKind::Build, [0.0, 1.0], &[2]),
            step(1, RunKind::Build, [0.0, 3.0], &[2]),
            step(3, RunKind::Build, [0.1, 3.5], &[]),
            step(2, RunKind::Build, [4.0, 5.0], &[]),
            step(2, RunKind::Verify, [5.0, 6.0], &[]),
        ];
        assert_eq!(path(&steps), ["build 1", "build 2", "verify 2"]);
    }

    #[test]
    fn a_shared_launch_is_named_for_its_slowest_bundle_or_else_for_itself() {
        let launch = |seconds: [Option<f64>; 2]| {
            let steps = [
                step(0, RunKind::Build, [0.0, 5.0], &[2]),
                step(2, RunKind::Build, [0.0, 5.0], &[]),
            ];
            let own =
                |(step, bundle_seconds)| Step { launch: Some(LaunchId(7)), bundle_seconds, ..step };
            path(&Vec::from_iter(steps.into_iter().zip(seconds).map(own)))
        };
        assert_eq!(launch([Some(4.0), Some(0.1)]), ["build 0"]);
        assert_eq!(launch([None, None]), ["build launch 7"]);
    }

    #[test]
    fn many_short_steps_make_a_bounded_picture() {
        let steps = (0..20_000)
            .map(|at| step(2 * at, RunKind::Build, [at.into(), f64::from(at) + 0.5], &[]));
        let spans = Timeline::of(&steps.collect::<Vec<_>>()).lanes.remove(0).spans;
        assert!(spans.len() as f64 <= MAX_SPANS);
        assert_eq!(spans.iter().map(|span| span.bundles).sum::<usize>(), 20_000);
    }
}
