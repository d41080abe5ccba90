//! What was published, by channel.

use std::time::{Duration, UNIX_EPOCH};

use bundlefarm_proto::v1;
use bundlefarm_release::PublicKey;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::Visit;
use crate::api::web::widgets::*;
use crate::domain::releases::{self as stored, ReleaseFilter, TrackReleases};
use crate::service::releases;

const PER_PAGE: usize = 20;
const PER_TRACK: u32 = 10;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    project: Option<String>,
    channel: Option<String>,
    platform: Option<String>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Releases {
    channels: Vec<Channel>,
    paging: Paging,
}

#[derive(Serialize, ToSchema)]
struct Channel {
    track: v1::Track,
    /// The newest 10, newest first.
    releases: Vec<Release>,
    /// It is uploaded, and gets its sequence when it goes live.
    staged: Option<Release>,
    /// Null unless it is frozen, and empty for no reason.
    frozen: Option<String>,
    removed: bool,
    /// The first digits of the public key that signs it, then of one that is being retired.
    keys: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Release {
    sequence: u64,
    version: String,
    min_app_version: Option<String>,
    published_at: String,
    /// Null if another farm built it, or once it is collected.
    build: Option<String>,
    /// For a rollback, the sequence that it brings back.
    restores: Option<u64>,
    /// `staged`, `rollout`, `live`, `replaced` or `withdrawn`.
    state: &'static str,
    /// How far its rollout has come, or came. Null once all players have had it.
    rollout_percent: Option<f64>,
    /// For a hotfix, the sequence that its other bundles are from.
    hotfix_onto: Option<u64>,
    branch: Option<String>,
    revision: Option<String>,
    notes: Option<String>,
}

impl From<stored::Release> for Release {
    fn from(release: stored::Release) -> Self {
        let published = UNIX_EPOCH + Duration::from_secs(release.published_at);
        Self {
            state: release.standing.map_or("staged", |standing| standing.as_str()),
            rollout_percent: release.rollout_percent(),
            hotfix_onto: release.hotfix_onto,
            branch: release.branch,
            revision: release.revision,
            notes: release.notes,
            sequence: release.sequence,
            version: release.version,
            min_app_version: release.min_app_version,
            published_at: humantime::format_rfc3339_seconds(published).to_string(),
            build: release.build_id.map(Into::into),
            restores: release.restores,
        }
    }
}

impl View for Releases {
    const ROUTE: &str = "/releases";
    const NAME: &str = "Releases";
    const SUMMARY: &str = "Releases by channel";
    type Scope = Visit;
    type Query = Query;

    async fn load(
        visit: &Visit,
        Query { project, channel, platform, page }: Query,
    ) -> Result<Self> {
        let filter = ReleaseFilter { project, channel, platform, limit: PER_TRACK };
        let tracks = releases::list(visit.farm(), &visit.caller, &filter).await?;
        let (tracks, paging) = Paging::cut(tracks, page, PER_PAGE);
        let short = |key: &String| key.parse::<PublicKey>().ok().map(|key| key.short());
        let channel = |TrackReleases { track, state, releases }| Channel {
            track: track.into(),
            releases: releases.into_iter().map(Into::into).collect(),
            staged: state.staged.map(Into::into),
            frozen: state.frozen,
            removed: state.removed,
            keys: state.keys.iter().filter_map(short).collect(),
        };
        Ok(Self { channels: tracks.into_iter().map(channel).collect(), paging })
    }

    fn render(&self, visit: &Visit) -> Markup {
        let here = &visit.here;
        let fields = html! {
            (text_field(here, "project", "Project", "any"))
            (text_field(here, "channel", "Channel", "any"))
            (text_field(here, "platform", "Platform", "any"))
        };
        html! {
            (filters(here, &[], "Filter", fields))
            @if !self.channels.is_empty() {
                p.muted #caveat {
                    "This is what publishers have told the farm. A change made with " code { "--no-farm" }
                    " is missing until its channel next changes; " code { "bundlefarm releases --to SITE" } " reads a site itself."
                }
            } @else if ["project", "channel", "platform"].iter().any(|name| !here.get(name).is_empty()) {
                (empty("No release matches", html! { a href=(Self::ROUTE) { "Clear the filters" } }))
            } @else {
                (empty("No releases", html! {
                    "Publish a build with " code { "bundlefarm publish ID --channel beta --to DIR --key FILE" } "."
                }))
            }
            @for channel in &self.channels { (channel.section()) }
            (self.paging.links(here))
        }
    }
}

impl Release {
    fn row(&self) -> Markup {
        let source = Vec::from_iter(self.branch.iter().chain(&self.revision).map(String::as_str));
        html! {
            tr {
                td width="30%" {
                    b { (self.version) }
                    @if self.state != "replaced" { " " (badge(self.state)) }
                    @if let Some(percent) = self.rollout_percent { span.muted { " at " (percent) "%" } }
                    @for line in self.notes.iter().flat_map(|notes| notes.lines()) { div.muted { (line) } }
                }
                td width="20%" {
                    @if self.state != "staged" { (self.sequence) }
                    @if let Some(old) = self.restores { span.muted { ", a rollback to " (old) } }
                    @else if let Some(old) = self.hotfix_onto { div.muted { "a hotfix onto " (old) } }
                }
                td width="20%" {
                    @if let Some(id) = &self.build { a href=(Link::build(id)) { "Build " (id) } }
                    @if !source.is_empty() { div.muted { (source.join(", ")) } }
                }
                td width="10%" { (self.min_app_version.as_deref().unwrap_or("any")) }
                td { (moment(&self.published_at)) }
            }
        }
    }
}

impl Channel {
    fn section(&self) -> Markup {
        let rows =
            html! { @for release in self.staged.iter().chain(&self.releases) { (release.row()) } };
        let v1::Track { project, site, channel, platform, line } = &self.track;
        html! {
            h2 {
                (channel)
                @if self.removed { " " (badge("removed")) }
                @if self.frozen.is_some() { " " (badge("frozen")) }
            }
            ul.facts {
                li { "project " b { (project) } }
                li { "platform " b { (platform) } }
                @if let Some(line) = line { li { "line " b { (line) } } }
                @if let Some(key) = self.keys.first() { li { "key " b { (key) } } }
                @if let Some(key) = self.keys.get(1) { li { "former key " b { (key) } } }
                li { (site) }
                @if let Some(reason) = self.frozen.as_ref().filter(|it| !it.is_empty()) { li { "frozen: " (reason) } }
            }
            (table(&["Version", "Sequence", "Build", "Oldest app", "Published"], rows))
            @if self.releases.len() == PER_TRACK as usize {
                p.muted { "These are the newest " (PER_TRACK) "; " code { "bundlefarm releases" } " lists earlier ones." }
            }
        }
    }
}
