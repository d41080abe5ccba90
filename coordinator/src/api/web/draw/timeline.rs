//! A build's work along a time axis.

use bundlefarm_model::BuildId;
use bundlefarm_proto::v1;
use maud::{Markup, html};

use super::{LETTER_WIDTH, SCREENS};
use crate::api::web::link::Link;
use crate::api::web::widgets::{badge, counted, duration, empty, shortened, table, wrapping};
use crate::domain::reports::{Timeline, Timing};
use crate::domain::states::RunKind;

const RIGHT: f64 = 24.0;
const ROW: usize = 24;
const STEPS_DRAWN: usize = 100;
const STEPS_LISTED: usize = 12;

pub(in crate::api::web) fn chart(timeline: &Timeline, build: &v1::Build) -> Markup {
    if timeline.lanes.is_empty() {
        return match build {
            _ if build.cached == build.bundles => {
                empty("No work was needed", "Every bundle came from the cache.")
            }
            _ if build.to_build > 0 => {
                empty("No work has begun", "No worker has taken a task of this build.")
            }
            _ => {
                empty("No work was finished", "No builder was started, and no task gave a result.")
            }
        };
    }
    html! {
        div.card.padded {
            @for (screen, width) in SCREENS { div.(screen) { (lanes(timeline, width)) } }
            @if timeline.omitted_lanes > 0 { p.muted { (counted(timeline.omitted_lanes, "more row")) " not shown." } }
        }
    }
}

fn lanes(timeline: &Timeline, width: f64) -> Markup {
    let Timeline { seconds, lanes, critical_path, .. } = timeline;
    let (left, most_ticks) = if width > 600.0 { (200.0, 10) } else { (130.0, 3) };
    let x = |time: f64| (left + time / seconds.max(0.001) * (width - left - RIGHT)).round();
    let span = |class: &str, row: usize, start: f64, end: f64, what: String| {
        html! {
            rect class={ "span-" (class) } x=(x(start)) y=(row * ROW + 4) width=((x(end) - x(start) - 1.0).max(2.0)) height="16" rx="3" {
                title { (what) ", " (duration(end - start)) }
            }
        }
    };
    let height = (lanes.len() + 2) * ROW;
    html! {
        svg.drawing viewBox={ "0 0 " (width) " " (height) } role="img" aria-label="When each worker built and verified" {
            @for time in ticks(*seconds, most_ticks) {
                line.rule-line x1=(x(time)) x2=(x(time)) y1="0" y2=(height - ROW + 4) {}
                text.muted x=(x(time)) y=(height - 6) text-anchor="middle" { (duration(time)) }
            }
            text y="16" font-weight="600" { "critical path" }
            @for step in critical_path.iter().rev().take(STEPS_DRAWN) {
                (span("critical", 0, step.start, step.end, format!("{} {}", step.kind, shortened(&step.name(), 80))))
            }
            @for (row, lane) in (1..).zip(lanes) {
                text y=(row * ROW + 16) { title { (lane.worker) } (shortened(&lane.worker, ((left - 56.0) / LETTER_WIDTH) as usize)) }
                text.muted x=(left - 12.0) y=(row * ROW + 16) text-anchor="end" { (lane.kind) }
                @for it in &lane.spans {
                    @let more = if it.bundles > 1 { format!(" and {} more", it.bundles - 1) } else { String::new() };
                    @let fate = it.setback.map(|outcome| format!("{outcome}: ")).unwrap_or_default();
                    @let class = if it.setback.is_some() { "setback" } else { lane.kind.as_str() };
                    (span(class, row, it.start, it.end, fate + &shortened(&it.first_bundle, 80) + &more))
                }
            }
        }
    }
}

/// At round times.
fn ticks(seconds: f64, most: u32) -> impl Iterator<Item = f64> {
    let short = [0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0];
    let minutes = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 180.0].map(|it| it * 60.0);
    let step = short.into_iter().chain(minutes).find(|step| step * f64::from(most) > seconds);
    let step = step.unwrap_or(seconds / f64::from(most - 1));
    (0..most).map(move |count| f64::from(count) * step).take_while(move |&time| time <= seconds)
}

pub(in crate::api::web) fn critical_path(
    timeline: &Timeline,
    timing: &Timing,
    build: BuildId,
) -> Markup {
    let path = &timeline.critical_path;
    let earlier = path.len().saturating_sub(STEPS_LISTED);
    let rows = html! {
        @if earlier > 0 { tr { td.muted colspan="4" { "after " (counted(earlier, "earlier step")) ", which " code { "bundlefarm report timing" } " lists" } } }
        @for step in &path[earlier..] {
            tr {
                td.name {
                    @match (&step.bundle, step.launch) {
                        (Some(bundle), _) => { a href=(Link::bundle(build, bundle)) { (wrapping(bundle)) } }
                        (None, Some(id)) => { a href=(Link::in_build(build, "logs").with("launch", id)) { (step.name()) } }
                        (None, None) => {}
                    }
                    @if let Some(seconds) = step.bundle_seconds { " (" (duration(seconds)) ")" }
                    @if step.bundles > 1 { span.muted { ", of " (counted(step.bundles, "bundle")) } }
                    @if step.kind != RunKind::Build { " " (badge(step.kind.as_str())) }
                }
                td.tight { (shortened(&step.worker, 20)) }
                td.number { (duration(step.queued)) }
                td.number { (duration(step.end - step.start)) }
            }
        }
    };
    let Timing { upload, queue, start_up, building, verifying, .. } = *timing;
    let phases = [
        ("queue", queue),
        ("start-up", start_up),
        ("building", building),
        ("verifying", verifying),
    ];
    html! {
        @if !path.is_empty() {
            section #critical-path {
                h2 { "Critical path" }
                (table(&["Bundle", "Worker", "Queued#", "Ran#"], rows))
                ul.facts {
                    @for (phase, seconds) in upload.map(|it| ("upload", it)).into_iter().chain(phases) {
                        li { (phase) " " b { (duration(seconds)) } }
                    }
                }
            }
        }
    }
}
