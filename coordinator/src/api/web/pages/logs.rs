//! What builders printed.

use bundlefarm_model::BundleName;
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::draw;
use crate::api::web::error::{Result, WebError};
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;
use crate::domain::workers::most_telling;
use crate::service::workers;

const PER_PAGE: usize = 20;
const MAX_ERRORS: usize = 200;
const MAX_LOG_BYTES: usize = 128 << 10;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// Only the launches that made or verified this bundle, even for an earlier build.
    bundle: Option<String>,
    /// Whose log to give. By default one that runs, else the one that a bundle finally failed in,
    /// else one whose output was used.
    launch: Option<String>,
    /// On the page, all of its log, and not only its end and its errors.
    whole: Option<bool>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Logs {
    /// Oldest first, without their logs.
    launches: Vec<v1::LaunchRecord>,
    paging: Paging,
    /// With the last 128 KiB of its log.
    chosen: Option<v1::LaunchRecord>,
    omitted_log_bytes: usize,
    /// The first 200 error lines, from anywhere in its log.
    errors: Vec<String>,
    #[serde(skip)]
    lines: Vec<draw::log::Line>,
    #[serde(skip)]
    is_whole: bool,
}

impl View for Logs {
    const ROUTE: &str = "/builds/{id}/logs";
    const NAME: &str = "Logs";
    const SUMMARY: &str = "Each start of a builder, and one's log";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, query: Query) -> Result<Self> {
        let bundle = query.bundle.as_deref().map(BundleName::new).transpose()?;
        let all = workers::launches(visit.farm(), visit.id, bundle.as_ref()).await?;
        let chosen = match &query.launch {
            Some(id) => {
                Some(all.iter().find(|launch| launch.id.to_string() == *id).ok_or_else(|| {
                    WebError::NotFound(format!("build {} has no launch {id:?}", visit.id))
                })?)
            }
            None => most_telling(&all, bundle.as_ref().map(BundleName::as_str)),
        };
        let (mut shown, mut omitted_log_bytes, mut lines) = (None, 0, Vec::new());
        if let Some(launch) = chosen {
            let (mut log, _) = workers::log(visit.farm(), launch.id, 0).await?;
            lines = draw::log::lines(&log);
            omitted_log_bytes = log.ceil_char_boundary(log.len().saturating_sub(MAX_LOG_BYTES));
            let log = log.split_off(omitted_log_bytes);
            shown = Some(v1::LaunchRecord { log, ..launch.clone().into() });
        }
        let errors = lines.iter().filter(|line| line.is_error).take(MAX_ERRORS);
        let errors = errors.map(|line| shortened(&line.text, 1000)).collect();
        let own_page = chosen
            .and_then(|own| all.iter().position(|it| it.id == own.id))
            .map(|at| at / PER_PAGE + 1);
        let (launches, paging) = Paging::cut(all, query.page.or(own_page), PER_PAGE);
        let launches = launches.into_iter().map(Into::into).collect();
        let is_whole = query.whole == Some(true);
        Ok(Self { launches, paging, chosen: shown, omitted_log_bytes, errors, lines, is_whole })
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let here = &visit.here;
        let chosen = self.chosen.as_ref().map(|launch| &launch.id);
        let rows = html! {
            @for it in &self.launches {
                tr {
                    td.tight {
                        @if Some(&it.id) == chosen { b { "Launch " (it.id) } }
                        @else { a href=(here.with("launch", &it.id)) { "Launch " (it.id) } }
                    }
                    td { (badge(&it.outcome)) }
                    td.tight { (it.builder) ": " (it.kind) }
                    td.name { (folded(&it.bundles, 1)) }
                    td { (it.worker) }
                    td { (moment(&it.started_at)) }
                    td.number { (duration(it.seconds)) }
                }
            }
        };
        html! {
            @if !here.get("bundle").is_empty() {
                p { "Only for " b { (here.get("bundle")) } ". " a href=(here.bare()) { "Show all" } }
            }
            div #logs data-live[visit.is_live()] {
                @if let Some(launch) = &self.chosen {
                    (table(&["Launch", "Outcome", "Builder", "Bundles", "Worker", "Started", "Took#"], rows))
                    (self.paging.links(here))
                    h2 { "Log of launch " (launch.id) }
                    @let whole = here.with("launch", &launch.id).with("whole", true);
                    @let is_running = launch.outcome == "running";
                    p.muted {
                        @if !self.errors.is_empty() { a href="#error" { "Go to the first error" } ". " }
                        @if launch.outcome == "abandoned" { "It was cancelled, or its worker was lost. " }
                        @if self.lines.is_empty() { @if is_running { "It has printed nothing so far." } @else { "No log is kept." } }
                    }
                    pre.card #log tabindex="0" data-launch=(launch.id) data-running[is_running] {
                        (draw::log::text(&self.lines, (!self.is_whole).then_some(&whole)))
                    }
                } @else if visit.is_live() {
                    (empty("No builder has started", "A builder's log appears here as it is printed. Built-in formats print none."))
                } @else {
                    (empty("No logs", "Only builders print logs, and none ran for this. \
                        If a built-in format fails, its error is beside the bundle in the overview."))
                }
            }
        }
    }
}
