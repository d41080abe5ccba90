//! One bundle of a build: its verdict with the evidence, its history and its contents.

use bundlefarm_model::{BundleDiff, BundleState, Digest, Verdict};
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::draw;
use crate::api::web::error::{Result, WebError};
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;
use crate::domain::history::{BundleVersion, HeatMap};
use crate::service::{builds, history};

const PER_PAGE: usize = 100;
const BUILDS_SHOWN: u32 = 30;
const EDITS_SHOWN: usize = 3;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    name: String,
    /// Of its assets.
    page: Option<usize>,
    /// Of its dependencies.
    needs_page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct BundleSummary {
    pub name: String,
    pub level: u32,
    pub chunk: u32,
    pub delivery: String,
    /// waiting, ready, built, failed, skipped or cancelled.
    pub state: String,
    pub cached: bool,
    /// reproducible, unstable or unverified.
    pub verdict: String,
    pub built_by: Option<String>,
    pub verified_by: Option<String>,
    /// It is unverified, though a rebuild that was not cold gave the same bytes.
    pub warm_match: bool,
    pub error: Option<String>,
    /// It is not built, and a worker has it in hand.
    pub building: bool,
    /// Why it was skipped or cancelled.
    pub reason: Option<String>,
    /// Of all its files. Null until it is built.
    pub size: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct BundleDetail {
    bundle: BundleSummary,
    file: String,
    blake3: Option<String>,
    /// What further rebuilds found an unstable bundle to depend on.
    finding: Option<String>,
    /// Between its first output and a rebuild, as `bundlefarm diff --json` gives it.
    #[schema(value_type = Option<Object>)]
    difference: Option<BundleDiff>,
    heat_map: HeatMap,
    history: Vec<BundleVersion>,
    /// A page of 100.
    dependencies: Vec<String>,
    omitted_dependencies: usize,
    #[serde(skip)]
    needs_paging: Paging,
    assets: Vec<String>,
    paging: Paging,
}

impl BundleSummary {
    pub fn of(bundle: &v1::Bundle) -> Self {
        Self {
            name: bundle.name.clone(),
            level: bundle.level,
            chunk: bundle.chunk,
            delivery: bundle.delivery.clone(),
            state: bundle.state.clone(),
            cached: bundle.cached,
            verdict: bundle.verdict.clone(),
            built_by: bundle.built_by.clone(),
            verified_by: bundle.verified_by.clone(),
            warm_match: bundle.warm_match,
            error: bundle.error.clone(),
            building: bundle.building,
            reason: bundle.reason.clone(),
            size: bundle.total_size(),
        }
    }

    pub fn outcome(&self, is_imported: bool) -> Markup {
        html! {
            @if self.building { (badge("building")) }
            @else if self.state != BundleState::Built.as_str() { (badge(&self.state)) }
            @else if is_imported { "imported" }
            @else if self.cached { span.muted { "cache hit" } }
            @else { "rebuilt" }
        }
    }
}

impl View for BundleDetail {
    const ROUTE: &str = "/builds/{id}/bundle";
    const NAME: &str = "Bundle";
    const SUMMARY: &str = "One bundle with its verdict, history and contents";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, Query { name, page, needs_page }: Query) -> Result<Self> {
        let missing = || WebError::NotFound(format!("build {} has no bundle {name:?}", visit.id));
        let bundle = builds::find_bundle(visit.farm(), visit.id, &name).await?;
        let bundle = v1::Bundle::from(bundle.ok_or_else(missing)?);
        let (mut heat_map, mut history) = Default::default();
        if let Some(track) = visit.own_track().await? {
            heat_map = history::heat_map(visit.farm(), track.id, &[&name], BUILDS_SHOWN).await?;
            history = history::versions(visit.farm(), track.id, &name).await?;
        }
        let summary = BundleSummary::of(&bundle);
        let v1::Explanation { finding, diff, .. } = bundle.explanation.unwrap_or_default();
        let digest = bundle.content.map(|it| Digest::try_from(it.digest.as_slice())).transpose()?;
        let (assets, paging) = Paging::cut(bundle.assets, page, PER_PAGE);
        let (dependencies, needs_paging) = Paging::cut(bundle.dependencies, needs_page, PER_PAGE);
        Ok(Self {
            bundle: summary,
            file: bundle.file,
            blake3: digest.map(|digest| digest.to_string()),
            finding,
            difference: diff.as_deref().map(serde_json::from_str).transpose()?,
            heat_map,
            history,
            omitted_dependencies: needs_paging.total - dependencies.len(),
            dependencies,
            needs_paging,
            assets,
            paging,
        })
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let (bundle, id) = (&self.bundle, visit.id);
        let size_map =
            Link::in_build(id, "sizes").with("chunk", bundle.chunk).with("bundle", &bundle.name);
        html! {
            div #bundle data-live[visit.is_live()] {
                h2 { (wrapping(&bundle.name)) " " (badge(&bundle.verdict)) }
                ul.facts {
                    li { (bundle.outcome(visit.build.imported)) }
                    @if let Some(size) = bundle.size { li { b { (bytes(size)) } } }
                    li { "chunk " b { (bundle.chunk) } ", " (bundle.delivery) }
                    @if let Some(worker) = &bundle.built_by { li { "built by " b { (worker) } } }
                    @if let Some(worker) = &bundle.verified_by { li { "checked by " b { (worker) } } }
                    @if bundle.warm_match { li { "matched only by a warm rebuild" } }
                    @if let Some(digest) = &self.blake3 { li title=(digest) { "BLAKE3 " code { (digest.get(..12).unwrap_or(digest)) } } }
                    li { a href=(size_map) { "Size map" } }
                    li { a href=(Link::in_build(id, "logs").with("bundle", &bundle.name)) { "Logs" } }
                    li { a href=(Link::history("sizes", &visit.build).with("bundle", &bundle.name)) { "Size over time" } }
                }
                @if let Some(error) = &bundle.error { h2 { "Why it failed" } pre.card { (error) } }
                @if let Some(reason) = &bundle.reason { p.notice.warn { (sentence(reason)) } }
                @if bundle.verdict == Verdict::Unstable.as_str() { (self.evidence()) }
                h2 { "History" }
                (self.history())
            }
            div.columns { (self.contents(visit)) }
        }
    }
}

impl BundleDetail {
    fn evidence(&self) -> Markup {
        html! {
            section #difference {
                h2 { "The same inputs gave different bytes" }
                @if let Some(finding) = &self.finding { p.notice.bad { (sentence(finding)) } }
                @if let Some(diff) = &self.difference { (draw::difference::side_by_side(diff, self.finding.is_some())) }
                @else { p.muted { "The farm has no comparison of the two outputs." } }
            }
        }
    }

    fn history(&self) -> Markup {
        if self.history.is_empty() {
            return empty(
                "No history yet",
                "It begins with the first build of this bundle that succeeds.",
            );
        }
        let rows = html! {
            @for it in &self.history {
                tr {
                    td.tight {
                        (linked(it.is_kept.then(|| Link::bundle(it.build, &self.bundle.name)), format!("Build {}", it.build)))
                        @if let Some(revision) = &it.revision { " " code { (shortened(revision, 16)) } }
                    }
                    td { (moment(&it.created_at)) }
                    td { (badge(it.verdict.as_str())) }
                    td.number { (bytes(it.size as u64)) }
                    td.number.muted[it.wasted_bytes == 0] { (bytes(it.wasted_bytes as u64)) }
                    td.name { (what_changed(it)) }
                }
            }
        };
        html! {
            (draw::heat::chart(&self.heat_map, true))
            (table(&["From", "When", "Verdict", "Size#", "Wasted#", "What changed"], rows))
            @if self.history.len() == 50 { p.muted { "These are its newest 50 versions." } }
        }
    }

    fn contents(&self, visit: &BuildVisit) -> Markup {
        html! {
            section {
                h2 #assets { (counted(self.paging.total, "asset")) }
                ul.card.names {
                    @for asset in &self.assets {
                        li { (linked(visit.has_graph.then(|| Link::asset(visit.id, asset)), wrapping(asset))) }
                    }
                    @if self.assets.is_empty() { li.muted { "Its file does not name them." } }
                }
                (self.paging.links(&visit.here.at("assets")))
            }
            section {
                h2 #needs { "Needs" }
                ul.card.names {
                    @for name in &self.dependencies { li { (linked(visit.link_to_bundle(name), wrapping(name))) } }
                    @if self.dependencies.is_empty() { li.muted { "No other bundle." } }
                }
                (self.needs_paging.links_by(&visit.here.at("needs"), "needs_page"))
            }
        }
    }
}

fn what_changed(version: &BundleVersion) -> Markup {
    let edited = &version.edited_assets;
    html! {
        @if version.without_input { span.alarm { "its bytes, though no input did" } }
        @else if !version.changed { span.muted { "new, or rebuilt to the same bytes" } }
        @else if edited.is_empty() { "its layout, options or many assets" }
        @else { (folded(edited, EDITS_SHOWN)) }
    }
}
