//! How a size moved from build to build, and which builds held an asset.

use bundlefarm_model::{Branch, ChunkId};
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::Visit;
use crate::api::web::widgets::*;
use crate::api::web::{API, draw};
use crate::domain::error::FarmError;
use crate::domain::history::{HistoryTrack, SizeSubject, TrackChoice};
use crate::service::{builds, history};

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct SizeQuery {
    project: Option<String>,
    platform: Option<String>,
    /// By default `main` or `master`, or else the one that was built last.
    branch: Option<String>,
    /// Only this bundle.
    bundle: Option<String>,
    /// Only this chunk.
    chunk: Option<u32>,
    /// How many of the newest builds: 30 by default, 500 at most.
    last: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct AssetQuery {
    project: Option<String>,
    platform: Option<String>,
    /// By default `main` or `master`, or else the one that was built last.
    branch: Option<String>,
    /// Its path or the end of it, with or without the extension.
    asset: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct SizeHistory {
    #[serde(flatten)]
    trend: v1::GetSizeTrendResponse,
    #[serde(skip)]
    form: Form,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct AssetHistory {
    #[serde(flatten)]
    trace: v1::TraceAssetResponse,
    #[serde(skip)]
    form: Form,
}

/// What both pages ask for, and why there is no answer.
struct Form {
    branches: Vec<String>,
    problem: Option<String>,
}

async fn track(
    visit: &Visit,
    [project, platform, branch]: [Option<String>; 3],
) -> Result<HistoryTrack, FarmError> {
    let branch = branch.as_deref().map(Branch::as_typed).transpose()?.flatten();
    let choice = TrackChoice { project, platform, branch: branch.map(|it| it.to_string()) };
    history::choose_track(visit.farm(), &visit.caller, &choice).await
}

impl Form {
    /// A page keeps its form if what was typed names nothing. The JSON API refuses.
    async fn around<T: Default>(visit: &Visit, answer: Result<T, FarmError>) -> Result<(T, Self)> {
        let (answer, problem) = match answer {
            Ok(answer) => (answer, None),
            Err(
                error @ (FarmError::NoHistory(_)
                | FarmError::NotInHistory { .. }
                | FarmError::UnknownAsset(_)
                | FarmError::Malformed(_)),
            ) if !visit.here.path.starts_with(API) => (T::default(), Some(explained(&error))),
            Err(error) => return Err(error.into()),
        };
        let projects = visit.projects(Some(visit.here.get("project")))?;
        let branches = builds::recent_branches(visit.farm(), projects.as_deref()).await?;
        Ok((answer, Self { branches, problem }))
    }

    fn render(&self, here: &Link, track: Option<&v1::HistoryTrack>, fields: Markup) -> Markup {
        let kept = |path| {
            ["project", "platform", "branch"]
                .iter()
                .fold(Link::to(path), |link, name| link.with(name, here.get(name)))
        };
        html! {
            nav.tabs aria-label="History" {
                @for (name, path) in [("Sizes", SizeHistory::ROUTE), ("An asset", AssetHistory::ROUTE)] {
                    a href=(kept(path)) aria-current=[current(here.path == path)] { (name) }
                }
            }
            (filters(here, &["last"], "Show", html! {
                (text_field(here, "project", "Project", "any"))
                (text_field(here, "platform", "Platform", "any"))
                (suggesting(here, "branch", "Branch", &self.branches))
                (fields)
            }))
            @if let Some(track) = track {
                p { b { (track.project()) } " · " (track.platform()) @if !track.branch().is_empty() { " · " (track.branch()) } }
            }
            @if let Some(problem) = &self.problem { (empty("Nothing matches", problem)) }
        }
    }
}

fn build(build: &Option<v1::PastBuild>) -> Markup {
    html! {
        @if let Some(it) = build {
            (linked(it.is_kept.then(|| Link::build(&it.id)), format!("Build {}", it.id)))
            @if let Some(revision) = &it.revision { " " code { (shortened(revision, 16)) } }
        }
    }
}

impl View for SizeHistory {
    const ROUTE: &str = "/history/sizes";
    const NAME: &str = "Size history";
    const SUMMARY: &str =
        "How the size of all bundles, of one or of a chunk moved over a branch's last builds";
    type Scope = Visit;
    type Query = SizeQuery;

    async fn load(visit: &Visit, query: SizeQuery) -> Result<Self> {
        let trend = async {
            let subject = SizeSubject::of(query.bundle, query.chunk.map(ChunkId))?;
            let track = track(visit, [query.project, query.platform, query.branch]).await?;
            let points = history::size_trend(visit.farm(), track.id, &subject, query.last).await?;
            let builds = points.into_iter().map(Into::into).collect();
            Ok(v1::GetSizeTrendResponse { track: Some(track.into()), builds })
        };
        let (trend, form) = Form::around(visit, trend.await).await?;
        Ok(Self { trend, form })
    }

    fn render(&self, visit: &Visit) -> Markup {
        let (here, points) = (&visit.here, &self.trend.builds);
        let fields = html! {
            (text_field(here, "bundle", "Bundle", "all"))
            label { "Chunk" input type="number" name="chunk" min="0" max=(u32::MAX) value=(here.get("chunk")) placeholder="all"; }
        };
        let rows = html! {
            @for point in points.iter().rev() {
                tr {
                    td.tight { (build(&point.build)) }
                    td { @if let Some(it) = &point.build { (moment(&it.created_at)) } }
                    td.number { (bytes(point.size)) }
                    td.number.muted[point.growth() == 0] { @if let Some(bytes) = point.growth { (growth(bytes)) } }
                    td.name { (jumps(point)) }
                }
            }
        };
        let chosen = Some(here.get("last")).filter(|last| !last.is_empty()).unwrap_or("30");
        html! {
            (self.form.render(here, self.trend.track.as_ref(), fields))
            @if !points.is_empty() {
                div.toolbar { (choices(here, "last", chosen, [30, 100, 500].map(|it| (it, format!("{it} builds"))))) }
                (draw::trend::chart(points))
                (table(&["Build", "When", "Size#", "Growth#", "Mostly from"], rows))
            }
        }
    }
}

fn jumps(point: &v1::SizePoint) -> Markup {
    let rest =
        point.build.as_ref().filter(|it| it.is_kept).map(|it| Link::in_build(&it.id, "compare"));
    html! {
        ul {
            @for bundle in &point.bundles {
                li {
                    (wrapping(&bundle.name)) " " (growth(bundle.growth))
                    @for asset in &bundle.assets { div.muted { (wrapping(&asset.path)) " " (growth(asset.growth)) } }
                }
            }
            @if point.omitted_bundles > 0 { li.muted { (linked(rest, format!("and {}", counted(point.omitted_bundles, "more bundle")))) } }
        }
    }
}

impl View for AssetHistory {
    const ROUTE: &str = "/history/asset";
    const NAME: &str = "Asset history";
    const SUMMARY: &str = "Which builds of a branch hold an asset, and whether players have it";
    type Scope = Visit;
    type Query = AssetQuery;

    async fn load(visit: &Visit, query: AssetQuery) -> Result<Self> {
        let trace = async {
            let Some(asset) = &query.asset else { return Ok(Default::default()) };
            let track = track(visit, [query.project, query.platform, query.branch]).await?;
            Ok(history::trace_asset(visit.farm(), track, asset).await?.into())
        };
        let (trace, form) = Form::around(visit, trace.await).await?;
        Ok(Self { trace, form })
    }

    fn render(&self, visit: &Visit) -> Markup {
        let (here, v1::TraceAssetResponse { track, asset, stays, live }) =
            (&visit.here, &self.trace);
        let stay_rows = html! {
            @for stay in stays.iter().rev() {
                tr {
                    td.name { (wrapping(&stay.bundle)) }
                    td.tight { (build(&stay.first)) @if stay.is_from_the_start { span.muted { " or earlier" } } }
                    td.tight { (build(&stay.last)) }
                    td.tight { @if stay.gone.is_some() { (build(&stay.gone)) } @else { span.muted { "still there" } } }
                }
            }
        };
        html! {
            (self.form.render(here, track.as_ref(), text_field(here, "asset", "Asset", "path or file name")))
            @if track.is_some() {
                h2 { (wrapping(asset)) }
                @if stays.is_empty() { (empty("No build of this branch held it", "Another branch or platform did.")) }
                @else { (table(&["Bundle", "From", "To", "Gone in"], stay_rows)) }
                h2 { "Live releases" }
                ul.card.names {
                    @for it in live { li { (it.in_words()) } }
                    @if live.is_empty() { li.muted { "The farm knows of none for this platform." } }
                }
            }
        }
    }
}
