//! Which bundles change from build to build, and what that wastes.

use bundlefarm_model::{Branch, Verdict};
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::draw;
use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::Visit;
use crate::api::web::widgets::*;
use crate::domain::history::{HeatMap, HistoryTrack, Window};
use crate::service::{advice, history};

const PER_PAGE: usize = 25;
const DEFAULT_BUILDS: u32 = 30;
const MAX_BUILDS: u32 = 100;
const MOVING_ASSETS: usize = 10;

#[derive(Default, Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// Without one, that of the latest build.
    project: Option<String>,
    platform: Option<String>,
    /// With a platform and no branch, the builds that named none.
    branch: Option<String>,
    /// How many of the newest builds: 30 by default, 100 at most.
    last: Option<u32>,
    /// Only unstable bundles.
    unstable: Option<bool>,
    /// Words in a bundle's name.
    q: Option<String>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Stability {
    /// Null if no build fits.
    track: Option<HistoryTrack>,
    /// The 200 that were built most recently.
    tracks: Vec<HistoryTrack>,
    last: u32,
    totals: StabilityTotals,
    /// The most wasteful first.
    bundles: Vec<v1::BundleStability>,
    paging: Paging,
    heat_map: HeatMap,
    moving_assets: Vec<v1::MovingAsset>,
}

#[derive(Serialize, ToSchema)]
struct StabilityTotals {
    builds: u64,
    bundles: u64,
    unstable: u64,
    changes: u64,
    changes_without_input: u64,
    wasted_bytes: u64,
}

fn is_unstable(bundle: &v1::BundleStability) -> bool {
    bundle.verdict == Verdict::Unstable.as_str()
}

impl View for Stability {
    const ROUTE: &str = "/stability";
    const NAME: &str = "Stability";
    const SUMMARY: &str = "How the bundles of a project, platform and branch changed";
    type Scope = Visit;
    type Query = Query;

    async fn load(visit: &Visit, query: Query) -> Result<Self> {
        let typed = query.branch.as_deref().map(Branch::as_typed).transpose()?.flatten();
        let branch = typed.as_ref().map(Branch::as_str).or(query.platform.as_ref().map(|_| ""));
        let track = history::find_track(
            visit.farm(),
            &visit.caller,
            query.project.as_deref(),
            query.platform.as_deref(),
            branch,
        )
        .await?;
        let track = track.filter(|it| typed.is_none() || Some(it.branch.as_str()) == branch);
        Self::of(visit, track, query).await
    }

    fn render(&self, visit: &Visit) -> Markup {
        let here = &visit.here;
        let Some(track) = &self.track else {
            if !self.tracks.is_empty() {
                let hint = "No build of that project, platform and branch has succeeded.";
                return html! { (self.track_menu()) (empty("No history matches", hint)) };
            }
            let hint = "Stability is worked out from builds that succeeded. Build a project twice, \
                with an edit in between, to see what changed.";
            return html! { (self.track_menu()) (empty("No history yet", hint)) };
        };
        let here = &here
            .with("project", &track.project)
            .with("platform", &track.platform)
            .with("branch", &track.branch);
        let kept = ["project", "platform", "branch", "last", "unstable"];
        html! {
            (self.track_menu())
            (self.totals(Some(here.with("unstable", true))))
            div.toolbar {
                div.buttons {
                    (choices(here, "last", &self.last.to_string(), [10, DEFAULT_BUILDS, MAX_BUILDS].map(|it| (it, format!("{it} builds")))))
                    (choices(here, "unstable", here.get("unstable"), [("", "all bundles"), ("true", "unstable")]))
                }
                (filters(here, &kept, "Search", text_field(here, "q", "Name", "")))
            }
            (self.charts(true))
            (self.paging.links(here))
        }
    }
}

impl Stability {
    pub(in crate::api::web) async fn of(
        visit: &Visit,
        track: Option<HistoryTrack>,
        query: Query,
    ) -> Result<Self> {
        let (farm, last) =
            (visit.farm(), query.last.unwrap_or(DEFAULT_BUILDS).clamp(1, MAX_BUILDS));
        let mut report = v1::GetStabilityResponse::default();
        if let Some(track) = &track {
            let (platform, branch) = (Some(track.platform.clone()), Some(track.branch.clone()));
            let window = Window { platform, branch, last: Some(last), since: None };
            let mut figures = history::stability(farm, &track.project.parse()?, &window).await?;
            let inquiry = advice::inquiry(farm, &figures).await?;
            figures.explain(&*visit.wait(visit.dashboard.diagnose(inquiry)).await?);
            report = figures.into();
        }
        let v1::GetStabilityResponse { builds, mut bundles, moving_assets } = report;
        let sum = |figure: fn(&v1::BundleStability) -> u64| bundles.iter().map(figure).sum();
        let totals = StabilityTotals {
            builds,
            bundles: sum(|_| 1),
            unstable: sum(|it| is_unstable(it).into()),
            changes: sum(|it| it.changes),
            changes_without_input: sum(|it| it.changes_without_input),
            wasted_bytes: sum(|it| it.wasted_bytes),
        };
        let search = Search::new(query.q.as_deref());
        bundles.retain(|it| {
            (query.unstable != Some(true) || is_unstable(it)) && search.matches(&it.name)
        });
        let (bundles, paging) = Paging::cut(bundles, query.page, PER_PAGE);
        let names: Vec<_> = bundles.iter().map(|bundle| bundle.name.as_str()).collect();
        let heat_map = match &track {
            Some(track) => history::heat_map(farm, track.id, &names, last).await?,
            None => HeatMap::default(),
        };
        let tracks = history::tracks(farm, &visit.caller).await?;
        Ok(Self { track, tracks, last, totals, bundles, paging, heat_map, moving_assets })
    }

    fn track_menu(&self) -> Markup {
        let own = self.track.as_ref().map(|track| track.id);
        let name = |it: &HistoryTrack| {
            html! {
                b { (it.project) } " · " (it.platform) @if !it.branch.is_empty() { " · " (it.branch) }
            }
        };
        let others: Vec<_> = self.tracks.iter().filter(|track| Some(track.id) != own).collect();
        let chosen = html! { @if let Some(track) = &self.track { (name(track)) } };
        html! {
            @if others.is_empty() { p { (chosen) } } @else {
                details.card.padded open[own.is_none()] {
                    summary { (chosen) " " span.muted { "(choose another project, platform or branch)" } }
                    ul.names { @for it in others {
                        li { a href=(Link::stability(&it.project, &it.platform, &it.branch)) { (name(it)) } }
                    } }
                }
            }
        }
    }

    pub(in crate::api::web) fn totals(&self, to_unstable: Option<Link>) -> Markup {
        let it = &self.totals;
        let unstable = html! {
            @if it.unstable > 0 { span.alarm { (linked(to_unstable, number(it.unstable))) } } @else { "0" }
        };
        html! {
            dl.figures {
                (figure("Bundles", number(it.bundles), format!("over {}", counted(it.builds, "build"))))
                (figure("Unstable", unstable, "same inputs, other bytes"))
                (figure("Changes", number(it.changes), format!("{} with no change of input", number(it.changes_without_input))))
                (figure("Wasted", bytes(it.wasted_bytes), "downloaded again, though unchanged"))
            }
        }
    }

    pub(in crate::api::web) fn charts(&self, has_links: bool) -> Markup {
        if self.bundles.is_empty() {
            return empty("No such bundle", "No bundle in these builds fits the filter.");
        }
        let moving = html! {
            @for it in self.moving_assets.iter().take(MOVING_ASSETS) {
                tr { td.name { (wrapping(&it.asset)) } td.number { (number(it.moves)) } td.name { (shortened(&it.bundles.join(", "), 300)) } }
            }
        };
        html! {
            (draw::heat::chart(&self.heat_map, has_links))
            p.muted {
                "Changes are counted between the builds shown, so a mark in the first column is not among them. "
                "An unstable bundle has its mark whether or not it changed."
            }
            h2 { "Ranking by wasted bytes" }
            (self.ranking(has_links))
            @if !has_links && self.paging.total > self.bundles.len() {
                p.muted {
                    "These are the worst " (self.bundles.len()) " of " (counted(self.paging.total, "bundle")) "; "
                    code { "bundlefarm report stability" } " has them all."
                }
            }
            @if !self.moving_assets.is_empty() {
                h2 { "Assets that move between bundles" }
                (table(&["Asset", "Moves#", "Among"], moving))
                @if self.moving_assets.len() > MOVING_ASSETS { p.muted { "These are the " (MOVING_ASSETS) " that moved most often." } }
            }
        }
    }

    fn ranking(&self, has_links: bool) -> Markup {
        let worst = self.bundles.iter().map(|bundle| bundle.wasted_bytes).max().unwrap_or(0);
        let rows = html! {
            @for (it, row) in self.bundles.iter().zip(&self.heat_map.rows) {
                tr {
                    td.name {
                        (linked(self.heat_map.link_to(row).filter(|_| has_links), wrapping(&it.name)))
                        @if let Some(cause) = &it.cause { div.muted { (cause) } }
                        @if let Some(remedy) = &it.remedy {
                            details {
                                summary {
                                    "Remedy: " (bytes(remedy.bytes_after)) " in place of " (bytes(remedy.bytes_today))
                                    " for the same edits, after " (bytes(remedy.bytes_once)) " once"
                                }
                                p.muted { "Append this to " code { "bundlefarm.toml" } ":" }
                                pre.card tabindex="0" { (remedy.lines) }
                            }
                        }
                    }
                    td { (badge(&it.verdict)) }
                    td.number { (bytes(it.size)) }
                    @for count in [it.changes, it.changes_without_input, it.moves] {
                        td.number.muted[count == 0] { (number(count)) }
                    }
                    td.number.muted[it.wasted_bytes == 0] { (bytes(it.wasted_bytes)) }
                    td width="14%" { (bar(it.wasted_bytes, worst)) }
                }
            }
        };
        table(
            &["Bundle", "Verdict", "Size#", "Changes#", "No input#", "Moves#", "Wasted#", ""],
            rows,
        )
    }
}
