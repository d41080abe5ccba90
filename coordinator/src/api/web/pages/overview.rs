//! One build: its progress, its timeline, and what became of each bundle.

use std::collections::BTreeMap;
use std::sync::Arc;

use bundlefarm_model::{BundleState, Verdict, word_enum};
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::bundle::BundleSummary;
use crate::api::web::draw;
use crate::api::web::error::{Result, WebError};
use crate::api::web::link::Link;
use crate::api::web::outcomes::{Evidence, Outcomes};
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;
use crate::domain::reports::{Timeline, Timing};
use crate::service::builds;

const PER_PAGE: usize = 100;
/// A deeper plan has several levels in a row.
const LEVEL_ROWS: u32 = 12;
const MAX_NOTICES: usize = 20;

word_enum!(#[derive(Default)] Show, "filter", {
    #[default]
    All = "all",
    Rebuilt = "rebuilt",
    Cached = "cached",
    Unstable = "unstable",
    Failed = "failed",
});

#[derive(Default, Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// all, rebuilt, cached, unstable or failed.
    #[param(value_type = Option<String>)]
    show: Option<Show>,
    /// Words in a bundle's name.
    q: Option<String>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Overview {
    build: v1::Build,
    size: u64,
    reproducible: usize,
    unstable: usize,
    /// The build's last step, once every bundle is built.
    #[serde(skip_serializing_if = "Option::is_none")]
    catalog: Option<BundleSummary>,
    levels: Vec<LevelProgress>,
    timeline: Timeline,
    timing: Timing,
    /// The build that the reasons for rebuilding refer to.
    predecessor: Option<String>,
    /// The failed first, then the unstable, the rebuilt and the rest, each by name.
    bundles: Vec<ExplainedBundle>,
    paging: Paging,
    /// The comparison with the predecessor is still being made.
    #[serde(skip)]
    is_comparing: bool,
}

#[derive(Default, Serialize, ToSchema)]
struct LevelProgress {
    first: u32,
    last: u32,
    bundles: u64,
    built: u64,
    cached: u64,
    failed: u64,
}

#[derive(Serialize, ToSchema)]
struct ExplainedBundle {
    #[serde(flatten)]
    bundle: BundleSummary,
    /// Why it was rebuilt or, for a cache hit, why it differs from the predecessor's.
    why: Vec<String>,
    omitted_reasons: usize,
}

impl Show {
    fn admits(self, bundle: &v1::Bundle) -> bool {
        match self {
            Self::All => true,
            Self::Rebuilt => is_built(bundle) && !bundle.cached,
            Self::Cached => bundle.cached,
            Self::Unstable => bundle.verdict == Verdict::Unstable.as_str(),
            Self::Failed => bundle.error.is_some(),
        }
    }
}

fn is_built(bundle: &v1::Bundle) -> bool {
    bundle.state == BundleState::Built.as_str()
}

impl View for Overview {
    const ROUTE: &str = "/builds/{id}";
    const NAME: &str = "Overview";
    const SUMMARY: &str = "A build with its progress, timeline and bundles";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, query: Query) -> Result<Self> {
        let (farm, predecessor) =
            (visit.farm(), builds::predecessor(visit.farm(), visit.id).await?);
        let comparing = async {
            let Some(old) = predecessor.filter(|_| visit.has_succeeded()) else { return Ok(None) };
            visit.wait(visit.dashboard.compare(old, visit.id)).await.map(Some)
        };
        let judging = async {
            if visit.is_live() {
                return Ok(Arc::new(Outcomes::read(farm.clone(), visit.id).await?));
            }
            let evidence = Evidence::read(farm, visit.id, visit.build.failed).await?;
            visit.wait(visit.dashboard.outcomes(visit.id, evidence)).await
        };
        let (outcomes, changes) = tokio::join!(judging, comparing);
        let outcomes = outcomes?;
        let Outcomes { build, bundles, timeline, timing } = &*outcomes;
        let is_comparing = matches!(changes, Err(WebError::Preparing));
        let changes: Option<Arc<_>> = if is_comparing { None } else { changes? };

        let judged = |as_: Verdict| bundles.iter().filter(|it| it.verdict == as_.as_str()).count();
        let (reproducible, unstable) = (judged(Verdict::Reproducible), judged(Verdict::Unstable));
        let (size, levels) =
            (bundles.iter().filter_map(v1::Bundle::total_size).sum(), levels(bundles));
        let search = Search::new(query.q.as_deref());
        let mut bundles: Vec<_> = bundles.iter().collect();
        bundles.retain(|it| query.show.unwrap_or_default().admits(it) && search.matches(&it.name));
        bundles.sort_by_key(|it| {
            [Show::Failed, Show::Unstable, Show::Rebuilt].map(|show| !show.admits(it))
        });
        let (bundles, paging) = Paging::cut(bundles, query.page, PER_PAGE);
        let explained = |bundle: &v1::Bundle| {
            let (why, omitted_reasons) = match &changes {
                Some(changes) => reasons(bundle, changes, build.imported),
                None if predecessor.is_none() && !bundle.cached => {
                    (vec!["first build".to_owned()], 0)
                }
                None => Default::default(),
            };
            ExplainedBundle { why, omitted_reasons, bundle: BundleSummary::of(bundle) }
        };
        Ok(Self {
            build: build.clone(),
            size,
            reproducible,
            unstable,
            catalog: build.catalog.as_ref().map(BundleSummary::of),
            levels,
            timeline: timeline.clone(),
            timing: *timing,
            predecessor: predecessor.map(Into::into),
            bundles: bundles.into_iter().map(explained).collect(),
            paging,
            is_comparing,
        })
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let (here, is_live) = (&visit.here, visit.is_live() || self.is_comparing);
        let show = here.get("show").parse::<Show>().unwrap_or_default();
        let shows = [Show::All, Show::Rebuilt, Show::Cached, Show::Unstable, Show::Failed];
        html! {
            div #progress data-live[is_live] {
                (self.summary(true))
                @if !self.build.imported {
                    h2 { "Timeline" }
                    (draw::timeline::chart(&self.timeline, &self.build))
                    div.columns {
                        section { h2 { "Progress by level" } (self.level_table()) }
                        (draw::timeline::critical_path(&self.timeline, &self.timing, visit.id))
                    }
                }
            }
            h2 #bundles { "Bundles" }
            div.toolbar {
                (choices(&here.at("bundles"), "show", show.as_str(), shows.map(|it| (it, it.as_str()))))
                (filters(&here.at("bundles"), &["show"], "Search", text_field(here, "q", "Name", "")))
            }
            div #outcomes data-live[is_live] { (self.bundle_table(true)) (self.paging.links(&here.at("bundles"))) }
        }
    }
}

fn levels(bundles: &[v1::Bundle]) -> Vec<LevelProgress> {
    let step = bundles.iter().map(|bundle| bundle.level).max().unwrap_or(0) / LEVEL_ROWS + 1;
    let mut rows = BTreeMap::<u32, LevelProgress>::new();
    for bundle in bundles {
        let row = rows.entry(bundle.level / step).or_default();
        (row.first, row.last) = (bundle.level / step * step, row.last.max(bundle.level));
        row.bundles += 1;
        row.built += u64::from(Show::Rebuilt.admits(bundle));
        row.cached += u64::from(Show::Cached.admits(bundle));
        row.failed += u64::from(Show::Failed.admits(bundle));
    }
    rows.into_values().collect()
}

fn reasons(
    bundle: &v1::Bundle,
    changes: &[v1::BundleChange],
    is_imported: bool,
) -> (Vec<String>, usize) {
    match changes.binary_search_by(|change| change.name.cmp(&bundle.name)) {
        Ok(at) => super::comparison::causes(&changes[at], 3),
        Err(_) if bundle.cached || is_imported => Default::default(),
        Err(_) => (vec!["not in the cache, but it came out the same as before".to_owned()], 0),
    }
}

impl Overview {
    pub(in crate::api::web) fn summary(&self, has_links: bool) -> Markup {
        let Self { build, unstable, .. } = self;
        let (all, done) = (build.bundles, build.built + build.cached);
        let only =
            |show| has_links.then(|| Link::build(&build.id).with("show", show).at("bundles"));
        let trouble = |count: usize, show| {
            html! {
                @if count > 0 { span.alarm { (linked(only(show), number(count))) } } @else { "0" }
            }
        };
        let unverified = (done as usize).saturating_sub(self.reproducible + unstable);
        html! {
            @for stall in build.stalls.iter().take(MAX_NOTICES) { p.notice.warn { "Waiting: " (stall) "." } }
            @if build.sources_lost {
                p.notice.bad { "Stored sources were lost. Submit the project again to restore them." }
            }
            @for name in build.lost_bundles.iter().take(MAX_NOTICES) {
                p.notice.bad { "Lost: the store has no copy of " (name) "." }
            }
            @for name in build.missing_bundles.iter().take(MAX_NOTICES) {
                p.notice.bad { "Unstable: another run on the same inputs also made " (name) "." }
            }
            @if let Some(error) = self.catalog.as_ref().and_then(|it| it.error.as_ref()) {
                p.notice.bad { "The catalog failed: " (shortened(error, 300)) }
            }
            @let lists = [&build.stalls, &build.lost_bundles, &build.missing_bundles, &build.notes];
            @if lists.iter().any(|list| list.len() > MAX_NOTICES) {
                p.muted { "Only the first " (MAX_NOTICES) " notices of each kind are shown; " code { "bundlefarm status --json" } " has them all." }
            }
            dl.figures {
                (figure("Bundles", html! { @if done < all { (number(done)) " of " } (number(all)) }, bytes(self.size)))
                @if !build.imported {
                    (figure("Cache hits", number(build.cached), format!(
                        "{}; {} rebuilt", percent(build.cached.into(), all.into()), number(build.built))))
                }
                (figure("Reproducible", number(self.reproducible), format!("{} unverified", number(unverified))))
                (figure("Unstable", trouble(*unstable, Show::Unstable), "same inputs, other bytes"))
                (figure("Failed", trouble(build.failed as usize, Show::Failed), ""))
                @if let Some(catalog) = self.catalog.as_ref().filter(|_| !build.partial) {
                    (figure("Catalog", catalog.outcome(false), badge(&catalog.verdict)))
                }
            }
            @for note in build.notes.iter().take(MAX_NOTICES) { p.muted { "Note: " (note) } }
        }
    }

    fn level_table(&self) -> Markup {
        let rows = html! {
            @for level in &self.levels {
                tr {
                    td.tight { (level.first) @if level.last > level.first { "–" (level.last) } }
                    td width="40%" { (bar(level.built + level.cached, level.bundles)) }
                    @for count in [level.bundles, level.built, level.cached, level.failed] {
                        td.number.muted[count == 0] { (number(count)) }
                    }
                }
            }
        };
        table(&["Level", "Done", "Bundles#", "Rebuilt#", "Cached#", "Failed#"], rows)
    }

    pub(in crate::api::web) fn bundle_table(&self, has_links: bool) -> Markup {
        if self.bundles.is_empty() {
            return empty("No such bundle", "None of this build's bundles fits the filter.");
        }
        let why = match &self.predecessor {
            Some(build) => format!("Why, since build {build}"),
            None => "Why".to_owned(),
        };
        let rows = html! {
            @for ExplainedBundle { bundle, why, omitted_reasons } in &self.bundles {
                tr {
                    td.name { (linked(has_links.then(|| Link::bundle(&self.build.id, &bundle.name)), wrapping(&bundle.name))) }
                    td.number { (bundle.level) }
                    td.number { @if let Some(size) = bundle.size { (bytes(size)) } }
                    td.tight { (bundle.outcome(self.build.imported)) }
                    td { @if bundle.size.is_some() { (badge(&bundle.verdict)) } }
                    td.name {
                        @if let Some(error) = &bundle.error { span.alarm { (shortened(error, 300)) } }
                        @else if let Some(reason) = &bundle.reason { (reason) }
                        @else if self.is_comparing && !bundle.cached { span.muted { "comparing…" } }
                        @else {
                            @let rest = has_links.then(|| Link::in_build(&self.build.id, "compare").with("bundle", &bundle.name));
                            (super::comparison::cause_list(why, *omitted_reasons, rest))
                        }
                    }
                }
            }
        };
        table(&["Bundle", "Level#", "Size#", "Outcome", "Verdict", &why], rows)
    }

    pub(in crate::api::web) fn bundles_left_out(&self) -> usize {
        self.paging.total - self.bundles.len()
    }
}
