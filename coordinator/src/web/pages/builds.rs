//! The list of builds.

use std::collections::HashMap;

use bundlefarm_model::{Branch, BuildId, BuildState};
use bundlefarm_proto::v1;
use futures::{StreamExt, TryStreamExt, stream};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use utoipa::{IntoParams, ToSchema};

use crate::builds;
use crate::database::storable;
use crate::web::error::Result;
use crate::web::link::Link;
use crate::web::view::View;
use crate::web::visit::Visit;
use crate::web::widgets::*;

const PER_PAGE: usize = 20;

#[derive(Deserialize, IntoParams)]
pub(in crate::web) struct Query {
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
pub(in crate::web) struct Builds {
    /// Newest first.
    builds: Vec<ListedBuild>,
    /// `before` for the next page, if there is one.
    older: Option<String>,
    /// The first 500 that the caller may see.
    projects: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ListedBuild {
    #[serde(flatten)]
    build: v1::Build,
    /// Known a moment after the build has succeeded.
    unstable: i64,
}

impl View for Builds {
    const ROUTE: &str = "/builds";
    const NAME: &str = "Builds";
    const SUMMARY: &str = "Builds, newest first";
    type Scope = Visit;
    type Query = Query;

    async fn load(visit: &Visit, query: Query) -> Result<Self> {
        let (pool, text) = (visit.pool(), |it: Option<String>| it.map(|it| storable(it.trim())));
        let branch = query.branch.as_deref().map(Branch::as_typed).transpose()?.flatten();
        let mut ids: Vec<i64> = sqlx::query_scalar(
            "SELECT id FROM builds
             WHERE ($1::text[] IS NULL OR project_id = ANY(ARRAY(SELECT id FROM projects WHERE name = ANY($1))))
                 AND ($2::text IS NULL OR lower(platform) = lower($2)) AND ($3::text IS NULL OR branch = $3)
                 AND ($4::text IS NULL OR starts_with(lower(revision), lower($4)))
                 AND ($5::text IS NULL OR state = $5) AND ($6::int8 IS NULL OR id < $6)
             ORDER BY id DESC LIMIT $7",
        )
        .bind(visit.projects(query.project.as_deref())?)
        .bind(text(query.platform))
        .bind(branch.map(|branch| branch.to_string()))
        .bind(text(query.revision))
        .bind(query.state.map(BuildState::as_str))
        .bind(query.before)
        .bind(PER_PAGE as i64 + 1)
        .fetch_all(pool)
        .await?;
        let older = (ids.len() > PER_PAGE).then(|| ids[PER_PAGE - 1].to_string());
        ids.truncate(PER_PAGE);

        let unstable = unstable_bundles(pool, &ids).await?;
        let counting = stream::iter(ids).map(|id| builds::list(pool, Some(BuildId(id)), None, 1));
        let builds: Vec<v1::Build> = counting.buffered(3).try_concat().await?;
        let listed = |build: v1::Build| ListedBuild {
            unstable: unstable.get(&build.id).copied().unwrap_or(0),
            build,
        };
        let projects = sqlx::query_scalar(
            "SELECT name FROM projects WHERE $1::text[] IS NULL OR name = ANY($1) ORDER BY name LIMIT 500",
        );
        let projects = projects.bind(visit.caller.projects()).fetch_all(pool).await?;
        Ok(Self { builds: builds.into_iter().map(listed).collect(), older, projects })
    }

    fn render(&self, visit: &Visit) -> Markup {
        let here = &visit.here;
        let projects = [""].into_iter().chain(self.projects.iter().map(String::as_str));
        let states = ["", "running", "succeeded", "failed", "cancelled"];
        let fields = html! {
            (select("project", "Project", here.get("project"), projects))
            (text_field(here, "platform", "Platform", "any"))
            (text_field(here, "branch", "Branch", "any"))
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
                        &["Build", "Project", "Platform", "Source", "State", "Bundles#", "Cached#", "Started", "Took#"],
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
                td.number { @if !build.imported { (percent(build.cached.into(), build.bundles.into())) } }
                td { (moment(&build.created_at)) }
                td.number { @if !build.imported { (duration(build.seconds)) } }
            }
        }
    }
}

/// By build. History has this at hand, where judging each bundle again would take long.
async fn unstable_bundles(pool: &PgPool, builds: &[i64]) -> Result<HashMap<String, i64>> {
    let counts = sqlx::query_as(
        "SELECT b.id::text, (
             SELECT count(*) FROM history_versions v
             WHERE v.track_id = t.id AND v.verdict = 'unstable' AND int8range(v.build_id, v.until_build) @> b.id
                 AND (h.selection IS NULL OR v.name = ANY(h.selection)))
         FROM builds b
         JOIN history_tracks t ON t.project_id = b.project_id AND lower(t.platform) = lower(b.platform) AND t.branch = b.branch
         JOIN history_builds h ON h.track_id = t.id AND h.build_id = b.id
         WHERE b.id = ANY($1)",
    );
    Ok(counts.bind(builds).fetch_all(pool).await?.into_iter().collect())
}
