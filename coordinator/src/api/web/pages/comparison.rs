//! What a player who has one build must download to get another.

use std::cmp::Reverse;
use std::sync::Arc;

use bundlefarm_model::BuildState;
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::API;
use crate::api::web::error::{Result, WebError};
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;
use crate::domain::error::FarmError;
use crate::service::builds;
use crate::service::compare::{self, find_baseline};

const PER_PAGE: usize = 100;
const MOST_CAUSES: usize = 5000;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// A build's id, a branch, a revision, `channel:NAME` or a version. By default, the build before this one.
    baseline: Option<String>,
    /// Only this bundle, with all its causes.
    bundle: Option<String>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Comparison {
    /// Null if there is no such build.
    baseline: Option<String>,
    /// Of the added and changed bundles, whole.
    patch_size: u64,
    wasted_bytes: u64,
    added: usize,
    changed: usize,
    removed: usize,
    /// The largest first.
    changes: Vec<v1::BundleChange>,
    paging: Paging,
    #[serde(skip)]
    old: Option<v1::Build>,
    /// Why the baseline that was typed is none.
    #[serde(skip)]
    problem: Option<String>,
}

/// A line for each of the largest few, and the number of the rest.
pub(super) fn causes(change: &v1::BundleChange, shown: usize) -> (Vec<String>, usize) {
    let is_on_one_side = change.old_size.zip(change.new_size).is_none();
    let itself = is_on_one_side.then(|| format!("the bundle was {}", change.change));
    let listed = change.causes.iter().take(shown);
    let more = change.causes.len() - listed.len() + change.omitted_causes as usize;
    (itself.into_iter().chain(listed.map(|it| it.text.clone())).collect(), more)
}

/// `rest` leads to those that are not listed.
pub(super) fn cause_list(lines: &[String], more: usize, rest: Option<Link>) -> Markup {
    html! {
        ul {
            @for line in lines { li { (wrapping(&shortened(line, 300))) } }
            @if more > 0 { li.muted { (linked(rest, format!("and {} more", number(more)))) } }
        }
    }
}

impl View for Comparison {
    const ROUTE: &str = "/builds/{id}/compare";
    const NAME: &str = "Compare";
    const SUMMARY: &str = "The bundles that differ from an earlier build's, and the patch size";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, query: Query) -> Result<Self> {
        if !visit.has_succeeded() {
            return Err(WebError::Inapplicable("Only a build that has succeeded can be compared."));
        }
        let farm = visit.farm();
        let found = match &query.baseline {
            Some(name) => find_baseline(farm, visit.id, name).await,
            None => builds::predecessor(farm, visit.id).await,
        };
        let (baseline, problem) = match found {
            Ok(baseline) => (baseline, None),
            Err(error @ (FarmError::Database { .. } | FarmError::Stopping)) => {
                return Err(error.into());
            }
            Err(error) if visit.here.path.starts_with(API) => return Err(error.into()),
            Err(error) => (None, Some(explained(&error))),
        };
        let old = match baseline {
            Some(id) => Some(v1::Build::from(builds::summary(farm, id).await?)),
            None => None,
        };
        let unfinished = old.as_ref().filter(|old| old.state != BuildState::Succeeded.as_str());
        let problem =
            problem.or(unfinished.filter(|_| !visit.here.path.starts_with(API)).map(|old| {
                format!("Build {} has not succeeded; its state is: {}.", old.id, old.state)
            }));
        let baseline = baseline.filter(|_| problem.is_none());
        let all = match (baseline, &query.bundle) {
            (Some(old), None) => visit.wait(visit.dashboard.compare(old, visit.id)).await?,
            (Some(old), Some(name)) => {
                let all = compare::builds(farm, old, visit.id, Some(name)).await?.into_iter();
                Arc::new(all.filter(|change| change.name == *name).map(Into::into).collect())
            }
            (None, _) => Default::default(),
        };
        let count = |change: &str| all.iter().filter(|it| it.change == change).count();
        let mut changes: Vec<_> = all.iter().collect();
        changes.sort_by_key(|change| Reverse(change.new_size));
        let (changes, paging) = Paging::cut(changes, query.page, PER_PAGE);
        Ok(Self {
            baseline: baseline.map(Into::into),
            patch_size: all.iter().filter_map(|change| change.new_size).sum(),
            wasted_bytes: all.iter().map(|change| change.wasted_bytes).sum(),
            added: count("added"),
            changed: count("changed"),
            removed: count("removed"),
            changes: changes.into_iter().cloned().collect(),
            paging,
            old,
            problem,
        })
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let here = &visit.here;
        let form = filters(
            here,
            &[],
            "Compare",
            text_field(here, "baseline", "Baseline", "build, branch, revision or channel:NAME"),
        );
        let Some(baseline) = &self.baseline else {
            let hint = "A baseline is a build of this project and platform that succeeded. \
                Give its number, or the branch or revision of an earlier one.";
            return html! { (form) (empty("No build to compare with", self.problem.as_deref().unwrap_or(hint))) };
        };
        let is_one_bundle = !here.get("bundle").is_empty();
        let rows = html! {
            @for change in &self.changes {
                @let holder = if change.new_size.is_some() { &visit.build.id } else { baseline };
                tr {
                    td.name { a href=(Link::bundle(holder, &change.name)) { (wrapping(&change.name)) } }
                    td { (badge(&change.change)) }
                    @for size in [change.old_size, change.new_size] { td.number { (size.map(bytes).unwrap_or_default()) } }
                    td.number.muted[change.wasted_bytes == 0] { (bytes(change.wasted_bytes)) }
                    @let (lines, more) = causes(change, if is_one_bundle { MOST_CAUSES } else { 5 });
                    @let rest = (!is_one_bundle).then(|| here.without("page").with("bundle", &change.name));
                    td.name { (cause_list(&lines, more, rest)) }
                }
            }
        };
        html! {
            (form)
            h2 { "From " a href=(Link::build(baseline)) { "build " (baseline) } " to build " (visit.id) }
            @if let Some(old) = &self.old { (caveats(old, visit)) }
            @if is_one_bundle { p { "Only " b { (here.get("bundle")) } ". " a href=(here.without("bundle")) { "Show all" } } }
            dl.figures {
                (figure("Patch size", bytes(self.patch_size), "whole bundles, before deltas"))
                (figure("Wasted", bytes(self.wasted_bytes), "unchanged content in that"))
                (figure("Changed", number(self.changed), "bundles"))
                (figure("Added", number(self.added), "bundles"))
                (figure("Removed", number(self.removed), "bundles"))
            }
            @if self.changes.is_empty() && (visit.build.partial || is_one_bundle) {
                (empty("No difference in what was compared", "This says nothing about the other bundles."))
            } @else if self.changes.is_empty() {
                (empty("The bundles are identical", "A player who has the baseline downloads nothing."))
            } @else {
                (table(&["Bundle", "Change", "Before#", "After#", "Wasted#", "Why"], rows))
                (self.paging.links(here))
            }
        }
    }
}

fn caveats(old: &v1::Build, visit: &BuildVisit) -> Markup {
    let named = |branch: &Option<String>| {
        branch.as_ref().map_or("no branch".into(), |it| format!("the branch {it}"))
    };
    html! {
        @if old.branch != visit.build.branch {
            p.notice.warn { "The baseline is of " (named(&old.branch)) ", and this build of " (named(&visit.build.branch)) "." }
        }
        @if visit.build.partial {
            p.notice.warn {
                "This build was made with " code { "--only" } ", so only its " (counted(visit.build.bundles, "bundle"))
                " could be compared. The project's other bundles may have changed too."
            }
        }
        @if old.partial {
            p.notice.warn { "The baseline was made with " code { "--only" } ", so the bundles that it left out count as added." }
        }
    }
}
