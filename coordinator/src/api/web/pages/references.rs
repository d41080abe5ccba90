//! An asset with its users, its dependencies, and why it is in its bundles.

use std::cmp::Reverse;

use bundlefarm_model::AssetIndex;
use bundlefarm_plan::{Placement, Why, find_asset, in_words, why};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::draw::graph::{self, Targets};
use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::neighbours::{Limits, Neighbour, Side, around};
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;
use crate::domain::reports::Planned;

const MAX_DEPTH: usize = 4;
const BREADTHS: [usize; 5] = [4, 8, 16, 32, 100];
const CANDIDATES: usize = 30;
const PLACEMENTS: usize = 10;
const CHAINS: usize = 5;
/// Of bundles and of chains, when all are asked for.
const MOST: usize = 500;
/// A longer chain loses its middle.
const CHAIN_LINKS: usize = 24;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// A path, the end of one, a guid, or else words to search for.
    asset: Option<String>,
    /// 1 to 4; 2 by default.
    depth: Option<usize>,
    /// Neighbours of each asset: 8 by default, 100 at most.
    breadth: Option<usize>,
    /// `hide` leaves out soft references.
    soft: Option<String>,
    /// Leaves out so many of the asset's own users.
    skip_users: Option<usize>,
    skip_dependencies: Option<usize>,
    /// Up to 500 of its bundles and chains, and not only the first few.
    all: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct References {
    depth: usize,
    breadth: usize,
    /// Null unless `asset` names exactly one.
    focus: Option<Focus>,
    /// Otherwise, the most connected assets that match it.
    candidates: Vec<Candidate>,
}

#[derive(Serialize, ToSchema)]
struct Focus {
    users: Neighbour,
    dependencies: Neighbour,
    /// As `bundlefarm why --json` gives it, with 10 bundles, 10 managers and 5 chains a bundle at most.
    #[schema(value_type = Object)]
    why: Why,
    omitted_bundles: usize,
    /// For each bundle in `why`.
    omitted_chains: Vec<usize>,
}

#[derive(Serialize, ToSchema)]
struct Candidate {
    path: String,
    users: usize,
    dependencies: usize,
}

impl View for References {
    const ROUTE: &str = "/builds/{id}/references";
    const NAME: &str = "References";
    const SUMMARY: &str = "An asset's users and dependencies, and why it is in its bundles";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, query: Query) -> Result<Self> {
        visit.require_graph()?;
        let depth = query.depth.unwrap_or(2).clamp(1, MAX_DEPTH);
        let breadth = query.breadth.unwrap_or(8).clamp(1, BREADTHS[BREADTHS.len() - 1]);
        let follows_soft = query.soft.as_deref() != Some("hide");
        let limits = [query.skip_users, query.skip_dependencies].map(|skip| Limits {
            depth,
            breadth,
            follows_soft,
            skip: skip.unwrap_or(0),
        });
        let look = move |planned: &Planned| {
            let typed = query.asset.as_deref();
            let find = |text| find_asset(&planned.graph, text).ok();
            let asset = typed.and_then(|text| find(text).or_else(|| find(text.trim())));
            let focus =
                asset.map(|asset| Focus::on(planned, asset, limits, query.all == Some(true)));
            let candidates = if focus.is_none() { candidates(planned, typed) } else { Vec::new() };
            Ok(Self { depth, breadth, focus, candidates })
        };
        visit.wait(visit.dashboard.clone().with_plan(visit.id, look)).await
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let here = &visit.here;
        let refocus = |path: &str| {
            here.without("skip_users").without("skip_dependencies").with("asset", path)
        };
        let further = |side, shown: usize| {
            let name = if side == Side::Users { "skip_users" } else { "skip_dependencies" };
            here.with(name, shown.saturating_add(here.get(name).parse().unwrap_or(0)))
        };
        let fields = html! {
            (text_field(here, "asset", "Asset", "path, file name or guid"))
            (select("depth", "Depth", self.depth, 1..=MAX_DEPTH))
            (select("breadth", "Breadth", self.breadth, BREADTHS))
            (select("soft", "Soft references", here.get("soft"), ["show", "hide"]))
        };
        let candidates = html! {
            @for it in &self.candidates {
                tr {
                    td.name { a href=(refocus(&it.path)) { (wrapping(&it.path)) } }
                    td.number { (number(it.users)) }
                    td.number { (number(it.dependencies)) }
                }
            }
        };
        html! {
            (filters(here, &[], "Show", fields))
            @if let Some(focus) = &self.focus {
                h2 #focus { (wrapping(focus.why.asset.as_str())) }
                p { a href=(Link::history("asset", &visit.build).with("asset", &focus.why.asset)) { "Which builds hold it" } }
                (graph::chart(&focus.users, &focus.dependencies, &Targets { refocus: &refocus, further: &further }))
                (focus.placements(visit, &refocus))
            } @else if self.candidates.is_empty() {
                (empty("No such asset", "Try a part of its file name, or look through the Assets tab."))
            } @else {
                p.muted { "Choose an asset. These have the most references." }
                (table(&["Asset", "Users#", "Dependencies#"], candidates))
            }
        }
    }
}

fn candidates(planned: &Planned, typed: Option<&str>) -> Vec<Candidate> {
    let (search, graph) = (Search::new(typed), &planned.graph);
    let matching = graph.iter().filter(|(_, asset)| search.matches(asset.path.as_str()));
    let mut found: Vec<_> = matching
        .map(|(at, _)| (at, planned.users_of(at).len(), graph.edges_from(at).len()))
        .collect();
    found.sort_by_key(|&(_, users, dependencies)| Reverse(users + dependencies));
    let candidate = |(at, users, dependencies): (AssetIndex, _, _)| Candidate {
        path: graph[at].path.to_string(),
        users,
        dependencies,
    };
    found.into_iter().take(CANDIDATES).map(candidate).collect()
}

/// Returns how many it dropped.
fn keep<T>(items: &mut Vec<T>, count: usize) -> usize {
    items.drain(count.min(items.len())..).len()
}

impl Focus {
    fn on(
        planned: &Planned,
        asset: AssetIndex,
        [users, dependencies]: [Limits; 2],
        all: bool,
    ) -> Self {
        let (placements, chains) = if all { (MOST, MOST) } else { (PLACEMENTS, CHAINS) };
        let mut why = why(&planned.graph, &planned.plan, asset, chains);
        why.managers.truncate(placements);
        Self {
            users: around(planned, asset, Side::Users, users),
            dependencies: around(planned, asset, Side::Dependencies, dependencies),
            omitted_bundles: keep(&mut why.bundles, placements),
            omitted_chains: why.bundles.iter().map(|it| it.omitted_chains).collect(),
            why,
        }
    }

    fn placements(&self, visit: &BuildVisit, refocus: &dyn Fn(&str) -> Link) -> Markup {
        html! {
            section #why {
                @if let Some(cause) = &self.why.left_out {
                    h2 { "Why it is in no bundle" }
                    p.card.padded { (sentence(cause)) }
                } @else {
                    h2 { "Why it is in its bundle" @if self.why.bundles.len() > 1 { "s" } }
                }
                @for (placement, &omitted) in self.why.bundles.iter().zip(&self.omitted_chains) {
                    (chains(placement, omitted, visit, refocus))
                }
                @if self.omitted_bundles > 0 { p.muted { "And in " (linked(to_all(visit), counted(self.omitted_bundles, "more bundle"))) "." } }
                @for it in &self.why.managers {
                    p.muted {
                        "Managed " (if it.explicit { "explicitly" } else { "by reference" })
                        " by " (it.primary_asset) " at priority " (it.priority) "."
                    }
                }
            }
        }
    }
}

fn to_all(visit: &BuildVisit) -> Option<Link> {
    visit.here.get("all").is_empty().then(|| visit.here.with("all", true).at("why"))
}

fn chains(
    placement: &Placement,
    omitted: usize,
    visit: &BuildVisit,
    refocus: &dyn Fn(&str) -> Link,
) -> Markup {
    let Placement { bundle, chunk, delivery, reason, chains, .. } = placement;
    html! {
        div.card.padded {
            h3 { (linked(visit.link_to_bundle(bundle.as_str()), wrapping(bundle.as_str()))) }
            div.muted { (sentence(in_words(*reason))) " Chunk " (chunk) ", " (delivery) "." }
            @for chain in chains {
                @let skipped = CHAIN_LINKS / 2..chain.assets.len().saturating_sub(CHAIN_LINKS / 2);
                ol.chain {
                    li { (chain.rule) }
                    @for (at, asset) in chain.assets.iter().enumerate() {
                        @if !skipped.contains(&at) {
                            li { a href=(refocus(asset.as_str())) title=(asset) { (asset.file_name()) } }
                        } @else if at == skipped.start { li.muted { (number(skipped.len())) " more" } }
                    }
                }
            }
            @if omitted > 0 { p.muted { "And " (linked(to_all(visit), counted(omitted, "more chain"))) "." } }
        }
    }
}
