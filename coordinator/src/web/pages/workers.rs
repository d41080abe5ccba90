//! The workers, and the queue that they serve.

use bundlefarm_proto::v1;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use utoipa::{IntoParams, ToSchema};

use crate::fleet;
use crate::web::error::Result;
use crate::web::link::Link;
use crate::web::view::View;
use crate::web::visit::Visit;
use crate::web::widgets::*;

const PER_PAGE: usize = 100;

#[derive(Deserialize, IntoParams)]
pub(in crate::web) struct Query {
    /// Also the workers that have left.
    all: Option<bool>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::web) struct Workers {
    workers: Vec<v1::WorkerStatus>,
    paging: Paging,
    /// The first 100 rows, highest priority first, of the projects that the caller may see.
    queue: Vec<QueuedWork>,
}

/// The unfinished tasks that one build was the first to ask for, and that need one tool.
#[derive(FromRow, Serialize, ToSchema)]
struct QueuedWork {
    project: String,
    build: Option<String>,
    priority: i32,
    tool: String,
    /// By a worker that takes work.
    is_offered: bool,
    running: i64,
    ready: i64,
    /// For their dependencies.
    waiting: i64,
}

impl View for Workers {
    const ROUTE: &str = "/workers";
    const NAME: &str = "Workers";
    const SUMMARY: &str = "The workers and the queue";
    type Scope = Visit;
    type Query = Query;

    async fn load(visit: &Visit, Query { all, page }: Query) -> Result<Self> {
        let workers = fleet::workers(visit.pool(), all == Some(true)).await?;
        let (workers, paging) = Paging::cut(workers, page, PER_PAGE);
        let queue = sqlx::query_as(
            "SELECT p.name AS project, build_id::text AS build, priority, tools[1] AS tool, running, ready, waiting,
                 EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools) AS is_offered
             FROM (
                 SELECT project_id, build_id, tools, max(priority) AS priority,
                     count(*) FILTER (WHERE state = 'running') AS running,
                     count(*) FILTER (WHERE state = 'ready') AS ready,
                     count(*) FILTER (WHERE state = 'waiting') AS waiting
                 FROM tasks WHERE live GROUP BY 1, 2, 3) t
             JOIN projects p ON p.id = t.project_id
             WHERE $1::text[] IS NULL OR p.name = ANY($1) ORDER BY priority DESC, build_id, tool LIMIT $2",
        );
        let queue = queue
            .bind(visit.caller.projects())
            .bind(PER_PAGE as i64)
            .fetch_all(visit.pool())
            .await?;
        Ok(Self { workers, paging, queue })
    }

    fn render(&self, visit: &Visit) -> Markup {
        let here = &visit.here;
        let workers = html! {
            @for it in &self.workers {
                tr {
                    td { b { (it.name) } }
                    td { (badge(&it.state)) @if let Some(cause) = &it.sickness { " " span.muted { (cause) } } }
                    td.number { (it.running_tasks) }
                    td.number { (it.jobs) }
                    td.name.muted { (shortened(&offers(it).join(", "), 400)) }
                }
            }
        };
        let queue = html! {
            @for it in &self.queue {
                tr {
                    td.tight { @if let Some(id) = &it.build { a href=(Link::build(id)) { "Build " (id) } } }
                    td { (it.project) }
                    td.name { (it.tool) @if !it.is_offered { " " span.badge.warn { "▲ no worker offers this" } } }
                    td.number { (it.priority) }
                    @for count in [it.running, it.ready, it.waiting] { td.number.muted[count == 0] { (number(count)) } }
                }
            }
        };
        html! {
            div.toolbar { (choices(here, "all", here.get("all"), [("", "connected"), ("true", "also those that left")])) }
            div #fleet data-live {
                @if self.workers.is_empty() {
                    (empty("No worker is connected", html! {
                        "Start one with " code { "bundlefarm worker --server URL --store URL" } "."
                    }))
                } @else {
                    (table(&["Worker", "State", "Tasks#", "Jobs#", "Offers"], workers))
                    (self.paging.links(here))
                }
                h2 { "Queue" }
                @if self.queue.is_empty() { (empty("The queue is empty", "Tasks appear here while builds run.")) }
                @else { (table(&["Build", "Project", "Needs", "Priority#", "Running#", "Ready#", "Waiting#"], queue)) }
            }
        }
    }
}

/// A builder is offered once for each way of naming the machine, of which one says it all.
fn offers(worker: &v1::WorkerStatus) -> Vec<&str> {
    let all = || worker.offers.iter().map(String::as_str);
    let is_variant = |offer: &str| {
        all().any(|other| offer.strip_prefix(other).is_some_and(|rest| rest.starts_with(" on ")))
    };
    all().filter(|offer| !is_variant(offer)).collect()
}
