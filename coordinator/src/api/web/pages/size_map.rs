//! Where a build's bytes are.

use bundlefarm_model::{BuildId, Platform};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::draw::treemap;
use crate::api::web::error::{Result, WebError};
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;
use crate::domain::reports::{Measure, SizeKind, SizeNode};
use crate::service::builds;

/// The parameters that zoom in, outermost first.
const ZOOMS: [&str; 3] = ["chunk", "bundle", "owner"];

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// source, the default, or packed.
    #[param(value_type = Option<String>)]
    by: Option<Measure>,
    chunk: Option<String>,
    bundle: Option<String>,
    /// An owning asset in that bundle.
    owner: Option<String>,
    /// Leaves out so many of the largest parts.
    skip: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct SizeMap {
    #[schema(value_type = String)]
    by: Measure,
    /// With small parts summed.
    map: SizeNode,
    /// This build, and the project's newest for each other platform.
    platforms: Vec<PlatformBuild>,
}

#[derive(Serialize, ToSchema)]
struct PlatformBuild {
    platform: String,
    build: String,
}

impl View for SizeMap {
    const ROUTE: &str = "/builds/{id}/sizes";
    const NAME: &str = "Size map";
    const SUMMARY: &str = "A build's bytes by chunk, bundle, owning asset and asset";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, query: Query) -> Result<Self> {
        let by = query.by.unwrap_or(Measure::Source);
        let whole = visit.wait(visit.dashboard.sizes(&visit.build, by)).await?;
        let mut node = &*whole;
        let holder =
            |name: &String| whole.children.iter().find(|chunk| chunk.child(name).is_some());
        let chunk = query.chunk.or_else(|| Some(holder(query.bundle.as_ref()?)?.name.clone()));
        if query.owner.is_some() && query.bundle.is_none() {
            return Err(WebError::BadQuery("an owner needs its bundle".into()));
        }
        for (what, name) in ZOOMS.iter().zip([chunk, query.bundle, query.owner]) {
            let Some(name) = name else { continue };
            let missing = || WebError::NotFound(format!("this size map has no {what} {name:?}"));
            node = node
                .child(&name)
                .filter(|it| *what == "chunk" || it.kind != SizeKind::Chunk)
                .ok_or_else(missing)?;
        }
        let named = |(platform, build): (Platform, BuildId)| PlatformBuild {
            platform: platform.to_string(),
            build: build.into(),
        };
        let platforms =
            builds::by_platform(visit.farm(), visit.id).await?.into_iter().map(named).collect();
        Ok(Self { by, map: node.pruned(query.skip.unwrap_or(0)), platforms })
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let here = &visit.here;
        let assets_of = visit.has_graph.then_some(visit.id);
        let link = |path: &[&SizeNode]| Some(zoom(here, assets_of, path)?.to_string());
        let measures = [(Measure::Source, "source size"), (Measure::Packed, "packed size")];
        html! {
            div.toolbar {
                (self.crumbs(here))
                div.buttons {
                    nav.choices aria-label="platform" {
                        span.muted { "platform" }
                        @for PlatformBuild { platform, build } in &self.platforms {
                            a href=(Link::in_build(build, "sizes").with("by", here.get("by")))
                                aria-current=[current(*build == visit.build.id)] { (platform) }
                        }
                    }
                    (choices(&here.without("skip"), "by", self.by.as_str(), measures))
                }
            }
            @if self.map.size == 0 {
                (empty("Nothing to measure", "Packed sizes appear as bundles are built; source sizes are known from the start."))
            } @else {
                (treemap::chart(&self.map, &link))
                (treemap::legend())
                @if self.map.duplicate_bytes > 0 {
                    p.muted { "Duplicate counts every copy here. The table of assets leaves one copy of each out, and so has less." }
                }
                (Self::parts(&self.map, usize::MAX, &link))
            }
        }
    }
}

/// Where a click on the last of `path` leads.
fn zoom(here: &Link, assets_of: Option<BuildId>, path: &[&SizeNode]) -> Option<Link> {
    path.iter().try_fold(here.without("skip"), |link, node| match node.kind {
        SizeKind::Chunk => Some(link.with("chunk", &node.name)),
        SizeKind::Bundle => Some(link.with("bundle", &node.name)),
        SizeKind::Owner => Some(link.with("owner", &node.name)),
        SizeKind::Rest => Some(link.with("skip", node.skip?)),
        SizeKind::Asset => Some(Link::asset(assets_of?, &node.name)),
        SizeKind::Build | SizeKind::Other => None,
    })
}

impl SizeMap {
    fn crumbs(&self, here: &Link) -> Markup {
        let mut trail = vec![("All chunks".to_owned(), here.bare().with("by", here.get("by")))];
        for name in ZOOMS.into_iter().chain(["skip"]).filter(|name| !here.get(name).is_empty()) {
            let label = match (name, here.get(name)) {
                ("chunk", id) => format!("chunk {id}"),
                ("skip", count) => format!("all but the {count} largest"),
                (_, path) => shortened(path, 60),
            };
            trail.push((label, trail[trail.len() - 1].1.with(name, here.get(name))));
        }
        html! {
            nav.crumbs aria-label="Zoom" {
                @for (at, (label, link)) in (1..).zip(&trail) {
                    @if at < trail.len() { a href=(link) { (label) } } @else { b { (label) } }
                }
                span.muted {
                    " · " (bytes(self.map.size))
                    @if self.map.duplicate_bytes > 0 { ", " (bytes(self.map.duplicate_bytes)) " duplicate" }
                }
            }
        }
    }

    /// The first `limit` of the picture's outermost tiles, as a table.
    pub(in crate::api::web) fn parts(
        map: &SizeNode,
        limit: usize,
        link: treemap::Linker,
    ) -> Markup {
        let rows = html! {
            @for part in map.children.iter().take(limit) {
                tr {
                    td.name {
                        @if let Some(address) = link(&[part]) { a href=(address) { (wrapping(&part.label())) } } @else { (wrapping(&part.label())) }
                        @if part.kind == SizeKind::Owner && !part.name.starts_with('(') { span.muted { " and what it needs" } }
                    }
                    td.tight { @if let Some(asset_type) = part.asset_type { (asset_type) } }
                    td.number.muted[part.duplicate_bytes == 0] { (bytes(part.duplicate_bytes)) }
                    td.number { (bytes(part.size)) }
                    td.number { (percent(part.size, map.size)) }
                    td width="18%" { (bar(part.size, map.size)) }
                }
            }
        };
        html! {
            (table(&["Part", "Mostly", "Duplicate#", "Size#", "Share#", ""], rows))
            @if map.children.len() > limit { p.muted { "These are the largest " (limit) " parts." } }
        }
    }
}
