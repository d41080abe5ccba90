//! The list of builds.

use bundlefarm_model::{Branch, BuildId, BuildState};
use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::Visit;
use crate::api::web::widgets::*;
use crate::domain::builds::{Build, BuildFilter};
use crate::service::builds;

const PER_PAGE: u32 = 20;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    project: Option<String>,
    platform: Option<String>,
    branch: Option<String>,
    /// The start of a revision.
    revision: Option<String>,
    /// running, succeeded, failed or cancelled.
    #[param(value_type = Option<String>)]
    state: Option<BuildState>,
    /// Only builds older than this one.
    before: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Builds {
    /// Newest first.
    builds: Vec<ListedBuild>,
    /// `before` for the next page, if there is one.
    older: Option<String>,
    /// The first 500 that the caller may see.
    projects: Vec<String>,
    /// Those of the newest 1,000 builds.
    branches: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ListedBuild {
    #[serde(flatten)]
    build: v1::Build,
    /// Known a moment after the build has ended.
    unstable: u64,
}

impl View for Builds {
    const ROUTE: &str = "/builds";
    const NAME: &str = "Builds";
    const SUMMARY: &str = "Builds, newest first";
    type Scope = Visit;
    type Query = Query;

    async fn load(visit: &Visit, query: Query) -> Result<Self> {
        let filter = BuildFilter {
            branch: query.branch.as_deref().map(Branch::as_typed).transpose()?.flatten(),
            projects: visit.projects(query.project.as_deref())?,
            platform: query.platform,
            revision: query.revision,
            state: query.state,
            before: query.before.map(BuildId),
        };
        let (builds, has_more) = builds::search(visit.farm(), &filter, PER_PAGE).await?;
        let older = builds.last().filter(|_| has_more).map(|build| build.id.to_string());
        let unstable = builds::unstable_counts(visit.farm(), &builds).await?;
        let branches = builds::recent_branches(visit.farm(), filter.projects.as_deref()).await?;
        let listed = |build: Build| ListedBuild {
            unstable: unstable.get(&build.id).copied().unwrap_or(0),
            build: build.into(),
        };
        let projects = builds::project_names(visit.farm(), &visit.caller).await?;
        Ok(Self { builds: builds.into_iter().map(listed).collect(), older, projects, branches })
    }

    fn render(&self, visit: &Visit) -> Markup {
        let here = &visit.here;
        let projects = [""].into_iter().chain(self.projects.iter().map(String::as_str));
        let states = ["", "running", "succeeded", "failed", "cancelled"];
        let fields = html! {
            (select("project", "Project", here.get("project"), projects))
            (text_field(here, "platform", "Platform", "any"))
            (suggesting(here, "branch", "Branch", &self.branches))
            (text_field(here, "revision", "Revision", "any"))
            (select("state", "State", here.get("state"), states))
        };
        html! {
            @if !self.projects.is_empty() { (filters(here, &[], "Filter", fields)) }
            div #builds data-live[here.get("before").is_empty()] {
                @if self.projects.is_empty() {
                    (empty("No builds yet", html! {
                        "Run " code { "bundlefarm build PROJECT" } ", or record an engine's bundles with "
                        code { "bundlefarm import" } ". The build appears here as it starts."
                    }))
                } @else if self.builds.is_empty() {
                    (empty("No build matches", html! { a href=(Self::ROUTE) { "Clear the filters" } }))
                } @else {
                    (table(
                        &["Build", "Project", "Platform", "Source", "State", "Bundles#", "Size#", "Cached#", "Started", "Took#"],
                        html! { @for listed in &self.builds { (listed.row()) } },
                    ))
                }
                nav.pager aria-label="Pages" {
                    @if !here.get("before").is_empty() { a href=(here.without("before")) { "← Newest" } }
                    @if let Some(older) = &self.older {
                        a rel="next" href=(here.with("before", older)) { "Older →" }
                    }
                }
            }
        }
    }
}

impl ListedBuild {
    fn row(&self) -> Markup {
        let Self { build, unstable } = self;
        let link = Link::build(&build.id);
        html! {
            tr {
                td.tight { a href=(link) { b { "Build " (build.id) } } }
                td { (shortened(&build.project, 40)) }
                td { (build.platform) }
                td {
                    @if let Some(branch) = &build.branch { (shortened(branch, 32)) " " }
                    @if let Some(revision) = &build.revision { code { (shortened(revision, 16)) } }
                }
                td {
                    (badge(&build.state)) " "
                    @if *unstable > 0 {
                        a.badge.bad href=(link.with("show", "unstable")) { "! " (number(unstable)) " unstable" }
                    }
                    @if build.imported { " " span.muted { "imported" } }
                }
                td.number {
                    @if build.built + build.cached < build.bundles { (number(build.built + build.cached)) " of " }
                    (number(build.bundles))
                }
                td.number { @if let Some(size) = build.size { (bytes(size)) } }
                td.number { @if !build.imported { (percent(build.cached.into(), build.bundles.into())) } }
                td { (moment(&build.created_at)) }
                td.number { @if !build.imported { (duration(build.seconds)) } }
            }
        }
    }
}
