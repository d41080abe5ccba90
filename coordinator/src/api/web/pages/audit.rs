//! The table of assets, bundles or chunks.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use bundlefarm_plan::{AuditColumn, AuditRow, AuditSubject, sort_audit, write_audit_csv};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use utoipa::{IntoParams, ToSchema};

use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::table::labelled;
use crate::api::web::view::{View, detached};
use crate::api::web::visit::{BuildVisit, Scope, Visit};
use crate::api::web::widgets::*;
use crate::domain::error::FarmError;

const PER_PAGE: usize = 100;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// assets, the default, bundles or chunks.
    #[param(value_type = Option<String>)]
    by: Option<AuditSubject>,
    /// name, type, size (the default), inclusive, users, duplicate, cooked or usage.
    #[param(value_type = Option<String>)]
    sort: Option<AuditColumn>,
    /// Smallest first, or names from the end.
    reverse: Option<bool>,
    /// Words in a row's name or type.
    q: Option<String>,
    /// Only rows with duplicate bytes.
    duplicates: Option<bool>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Audit {
    #[schema(value_type = String)]
    by: AuditSubject,
    #[schema(value_type = String)]
    sort: AuditColumn,
    reverse: bool,
    /// As `bundlefarm audit --json` gives them.
    #[schema(value_type = Vec<Object>)]
    rows: Vec<AuditRow>,
    paging: Paging,
}

impl Query {
    fn order(&self) -> (AuditSubject, AuditColumn, bool) {
        (
            self.by.unwrap_or(AuditSubject::Assets),
            self.sort.unwrap_or(AuditColumn::Size),
            self.reverse == Some(true),
        )
    }

    /// Gives the matching rows, in order, to `then`.
    async fn select<T: Send + 'static>(
        &self,
        visit: &BuildVisit,
        then: impl FnOnce(Vec<&AuditRow>) -> T + Send + 'static,
    ) -> Result<T> {
        visit.require_graph()?;
        let ((by, sort, reverse), search) = (self.order(), Search::new(self.q.as_deref()));
        let all = visit.wait(visit.dashboard.audit(visit.id, by)).await?;
        let only_duplicates = self.duplicates == Some(true);
        let select = move || {
            let mut rows: Vec<_> = all
                .iter()
                .filter(|row| !only_duplicates || row.duplicate_bytes > 0)
                .filter(|row| search.matches_in([&row.name, row.asset_type.as_str()]))
                .collect();
            sort_audit(&mut rows, sort);
            if reverse {
                rows.reverse();
            }
            then(rows)
        };
        Ok(spawn_blocking(select).await?)
    }
}

pub(in crate::api::web) async fn audit_csv(visit: Visit) -> Result<Response> {
    detached(async move {
        let visit = BuildVisit::enter(visit.patient()).await?;
        let query: Query = visit.here.parse()?;
        let write = |rows: Vec<&AuditRow>| {
            // Without this mark, Excel reads the file in the system's own encoding.
            let mut csv = "\u{feff}".as_bytes().to_vec();
            write_audit_csv(&rows, &mut csv).map(|()| csv)
        };
        let csv =
            query.select(&visit, write).await?.map_err(|it| FarmError::Serve(it.to_string()))?;
        let name = format!("attachment; filename=\"build-{}-{}.csv\"", visit.id, query.order().0);
        Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &name)], csv)
            .into_response())
    })
    .await
}

impl View for Audit {
    const ROUTE: &str = "/builds/{id}/assets";
    const NAME: &str = "Assets";
    const SUMMARY: &str = "Sizes, users and duplicate bytes of a build's assets, bundles or chunks";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, query: Query) -> Result<Self> {
        let ((by, sort, reverse), page) = (query.order(), query.page);
        let cut = move |rows: Vec<&AuditRow>| {
            let (rows, paging) = Paging::cut(rows, page, PER_PAGE);
            Self { by, sort, reverse, rows: rows.into_iter().cloned().collect(), paging }
        };
        query.select(visit, cut).await
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let here = &visit.here;
        let subjects = [AuditSubject::Assets, AuditSubject::Bundles, AuditSubject::Chunks];
        let mut csv = here.without("page");
        csv.path += ".csv";
        let (first, heading) = (self.rows.first(), |column, text| self.heading(here, column, text));
        html! {
            div.toolbar {
                (filters(here, &["by", "sort", "reverse", "duplicates"], "Search", text_field(here, "q", "Name or type", "")))
                div.buttons {
                    (choices(here, "by", self.by.as_str(), subjects.map(|it| (it, it.as_str()))))
                    (choices(here, "duplicates", here.get("duplicates"), [("", "all"), ("true", "duplicates")]))
                    a.button href=(csv) { "Export " (counted(self.paging.total, "row")) " as CSV" }
                }
            }
            @if let Some(first) = first {
                @let cooked = first.cooked_size.map(|_| "Cooked");
                @let usage = first.usage.map(|_| "Usage");
                @let labels = ["Name", "Type", "Size"].into_iter().chain(cooked).chain(["With all it needs", "Users", "Duplicate"]);
                @let labels = Vec::from_iter(labels.chain(usage).chain(["Delivery", "Bundle"]));
                div.card.scroll { table.rows {
                    thead { tr {
                        (heading(AuditColumn::Name, "Name")) (heading(AuditColumn::Type, "Type"))
                        (heading(AuditColumn::Size, "Size"))
                        @if first.cooked_size.is_some() { (heading(AuditColumn::Cooked, "Cooked")) }
                        (heading(AuditColumn::Inclusive, "With all it needs")) (heading(AuditColumn::Users, "Users"))
                        (heading(AuditColumn::Duplicate, "Duplicate"))
                        @if first.usage.is_some() { (heading(AuditColumn::Usage, "Usage")) }
                        th { "Delivery" } th { "Bundle" }
                    } }
                    tbody { (labelled(&labels, html! { @for row in &self.rows { (self.row(visit, row)) } })) }
                } }
                (self.paging.links(here))
                p.muted { "Duplicate counts every copy of an asset but one, which is what sharing it would save." }
            } @else if here.get("q").is_empty() && here.get("duplicates") == "true" {
                (empty("No duplicates", "No asset is in several bundles."))
            } @else {
                (empty("Nothing matches", "Every word must be part of the name or the type. Try fewer."))
            }
        }
    }
}

impl Audit {
    fn heading(&self, here: &Link, column: AuditColumn, text: &str) -> Markup {
        let is_text = matches!(column, AuditColumn::Name | AuditColumn::Type);
        let (order, sign) =
            if is_text != self.reverse { ("ascending", " ↑") } else { ("descending", " ↓") };
        let is_sorted = column == self.sort;
        let turn = if is_sorted && !self.reverse { "true" } else { "" };
        html! {
            th.number[!is_text] aria-sort=[is_sorted.then_some(order)] {
                a href=(here.without("page").with("sort", column).with("reverse", turn)) {
                    (text) @if is_sorted { (sign) }
                }
            }
        }
    }

    fn row(&self, visit: &BuildVisit, row: &AuditRow) -> Markup {
        let chunk_map = |chunk| Link::in_build(visit.id, "sizes").with("chunk", chunk);
        let link = match self.by {
            AuditSubject::Assets => Some(Link::asset(visit.id, &row.name)),
            AuditSubject::Bundles => visit.link_to_bundle(&row.name),
            AuditSubject::Chunks => (!visit.build.partial).then(|| chunk_map(&row.name)),
        };
        html! {
            tr {
                td.name { (linked(link.clone(), wrapping(&row.name))) }
                td.tight { (row.asset_type) }
                td.number { (bytes(row.size)) }
                @if let Some(size) = row.cooked_size { td.number { (bytes(size)) } }
                td.number { (bytes(row.inclusive_size)) }
                td.number { (number(row.users)) }
                td.number.muted[row.duplicate_bytes == 0] { (bytes(row.duplicate_bytes)) }
                @if let Some(usage) = row.usage { td.number { (usage) } }
                td.tight { @if let Some(delivery) = row.delivery { (delivery) } }
                td.tight {
                    @match row.bundles.as_slice() {
                        [] => span.muted { "none" },
                        [only] => span title=(only) { (linked(visit.link_to_bundle(only.as_str()), shortened(only.as_str(), 32))) },
                        several if self.by == AuditSubject::Assets => {
                            (linked(link.map(|it| it.with("all", true).at("why")), counted(several.len(), "bundle")))
                        }
                        several => (linked(link, counted(several.len(), "bundle"))),
                    }
                }
            }
        }
    }
}
