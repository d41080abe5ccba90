//! One build as a page that needs no server, no other file and no script.

use std::sync::Arc;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::dashboard::Dashboard;
use super::draw::treemap;
use super::error::{Result, WebError};
use super::frame::build_heading;
use super::pages::{Overview, SizeMap, Stability};
use super::responses::STYLE;
use super::view::View;
use super::visit::BuildVisit;
use super::widgets::{bytes, counted, empty};
use crate::domain::access::Caller;
use crate::domain::error::FarmError;
use crate::domain::reports::{Measure, SizeKind, SizeNode};
use crate::service::Farm;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// The largest bundles get a picture of their own.
const ZOOMS: usize = 12;
const PARTS_LISTED: usize = 15;

pub(crate) async fn report(
    farm: Arc<Farm>,
    caller: Caller,
    build: &str,
) -> Result<String, FarmError> {
    match render(Dashboard::new(farm), caller, build).await {
        Ok(page) => Ok(page.into_string()),
        Err(WebError::Farm(error)) => Err(error),
        Err(_) => Err(FarmError::Serve("a view of the report refused its defaults".to_owned())),
    }
}

async fn render(dashboard: Arc<Dashboard>, caller: Caller, build: &str) -> Result<Markup> {
    let visit = BuildVisit::to(dashboard, caller, build).await?;
    let overview = Overview::load(&visit, Default::default()).await?;
    let track = visit.own_track().await?;
    let has_history = track.is_some();
    let stability = Stability::of(&visit, track, Default::default()).await?;
    let measure = if visit.has_succeeded() { Measure::Packed } else { Measure::Source };
    let sizes = visit.dashboard.sizes(&visit.build, measure).await?;
    Ok(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (visit.build.project) " build " (visit.id) " · Bundlefarm" }
                style { (PreEscaped(STYLE)) }
            }
            body { main {
                (build_heading(&visit.build))
                nav.tabs aria-label="Sections" {
                    a href="#summary" { "Summary" } a href="#stability" { "Stability" } a href="#sizes" { "Size map" }
                }
                section #summary {
                    (overview.summary(false))
                    (overview.bundle_table(false))
                    @if overview.bundles_left_out() > 0 { p.muted { "And " (counted(overview.bundles_left_out(), "more bundle")) ", which " code { "bundlefarm status" } " lists." } }
                }
                section #stability {
                    h2 { "Stability, over the newest builds of this platform and branch" }
                    @if has_history { (stability.totals(None)) (stability.charts(false)) }
                    @else { (empty("No history yet", "It begins with the first build that succeeds.")) }
                }
                section #sizes { h2 { "Size map, by " (measure) " size" } (size_maps(&sizes)) }
            } }
        }
    })
}

/// The style sheet shows the picture that the address names.
fn size_maps(whole: &SizeNode) -> Markup {
    let mut largest: Vec<_> = whole.children.iter().flat_map(|chunk| &chunk.children).collect();
    largest.sort_by_key(|bundle| std::cmp::Reverse(bundle.size));
    largest.truncate(ZOOMS);
    let zoom = |path: &[&SizeNode]| {
        let bundle = path.iter().find(|node| node.kind == SizeKind::Bundle)?;
        Some(format!("#bundle-{}", largest.iter().position(|it| it.name == bundle.name)?))
    };
    html! {
        (treemap::legend())
        div.zooms {
            div.whole {
                nav.crumbs { b { "All chunks" } span.muted { " · " (bytes(whole.size)) "; click one of the largest bundles to zoom in" } }
                (treemap::chart(&whole.pruned(0), &zoom))
            }
            @for (at, bundle) in largest.iter().enumerate() {
                @let map = bundle.pruned(0);
                section id={ "bundle-" (at) } {
                    nav.crumbs { a href="#sizes" { "All chunks" } b { (map.name) } span.muted { " · " (bytes(map.size)) } }
                    (treemap::chart(&map, &|_| None))
                    (SizeMap::parts(&map, PARTS_LISTED, &|_| None))
                }
            }
        }
    }
}
