//! A size from build to build, as a line.

use bundlefarm_proto::v1;
use maud::{Markup, html};

use super::SCREENS;
use crate::api::web::widgets::bytes;

const HEIGHT: f64 = 220.0;
const LEFT: f64 = 78.0;
const MARGIN: f64 = 22.0;

/// The axis runs from the least size to the greatest, so that small steps show. It spans
/// at least a hundredth, or a few bytes would look like a leap.
pub(in crate::api::web) fn chart(points: &[v1::SizePoint]) -> Markup {
    let sizes = || points.iter().map(|point| point.size);
    let (least, most) = (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0));
    let least = least.min(most - most / 100);
    let y = |size: u64| {
        (HEIGHT
            - MARGIN
            - (size - least) as f64 / (most - least).max(1) as f64 * (HEIGHT - 2.0 * MARGIN))
            .round()
    };
    let build =
        |point: &v1::SizePoint| format!("build {}", point.build.as_ref().map_or("", |it| &it.id));
    let mut levels = vec![least, least.midpoint(most), most];
    levels.dedup();
    html! {
        div.card.padded #trend {
            @for (screen, width) in SCREENS {
                @let x = |at: usize| (LEFT + at as f64 / (points.len().max(2) - 1) as f64 * (width - LEFT - MARGIN)).round();
                div.(screen) { svg.drawing viewBox={ "0 0 " (width) " " (HEIGHT) } role="img" aria-label="Size by build" {
                    @for &size in &levels {
                        line.rule-line x1=(LEFT) x2=(width - MARGIN) y1=(y(size)) y2=(y(size)) {}
                        text.muted x=(LEFT - 8.0) y=(y(size) + 4.0) text-anchor="end" { (bytes(size)) }
                    }
                    polyline.trend-line points={ @for (at, point) in points.iter().enumerate() { (x(at)) "," (y(point.size)) " " } } {}
                    @for (at, point) in points.iter().enumerate() {
                        circle.trend-point cx=(x(at)) cy=(y(point.size)) r="3" { title { (build(point)) ", " (bytes(point.size)) } }
                    }
                    @if let [first, .., last] = points {
                        text.muted x=(LEFT) y=(HEIGHT - 4.0) { (build(first)) }
                        text.muted x=(width - MARGIN) y=(HEIGHT - 4.0) text-anchor="end" { (build(last)) }
                    }
                } }
            }
        }
    }
}
