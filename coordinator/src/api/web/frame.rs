//! What surrounds every page's content.

use std::time::SystemTime;

use bundlefarm_proto::v1;
use maud::{DOCTYPE, Markup, html};

use super::API;
use super::link::Link;
use super::visit::{BuildVisit, Visit};
use super::widgets::{badge, current, duration, moment};
use crate::domain::access::Role;

const SECTIONS: [(&str, &str); 5] = [
    ("Builds", "/builds"),
    ("Stability", "/stability"),
    ("History", "/history/sizes"),
    ("Releases", "/releases"),
    ("Workers", "/workers"),
];
const BUILD_TABS: [(&str, &str); 6] = [
    ("Size map", "sizes"),
    ("References", "references"),
    ("Assets", "assets"),
    ("Lint", "lint"),
    ("Compare", "compare"),
    ("Logs", "logs"),
];

/// For a visitor who may not be known.
pub(super) fn plain_page(title: &str, has_cookie: bool, content: Markup) -> Markup {
    page(None, html! { @if has_cookie { (sign_out("")) } }, title, content)
}

pub(super) fn farm_page(visit: &Visit, title: &str, content: Markup) -> Markup {
    page(Some(visit), account(visit), title, html! { h1 { (title) } (content) })
}

pub(super) fn build_page(visit: &BuildVisit, title: &str, content: Markup) -> Markup {
    let BuildVisit { id, build, .. } = visit;
    let tabs = BUILD_TABS.map(|(name, view)| (name, Link::in_build(id, view)));
    let stability = Link::stability(&build.project, &build.platform, visit.branch());
    let content = html! {
        div #heading .heading data-live[visit.is_live()] { (build_heading(build)) (buttons(visit)) }
        nav.tabs aria-label="This build" {
            @for (name, link) in [("Overview", Link::build(id))].into_iter().chain(tabs) {
                a href=(link) aria-current=[current(link.path == visit.here.path)] { (name) }
            }
            a.aside href=(stability) { "Stability over time →" }
        }
        (content)
    };
    page(Some(visit), account(visit), &format!("{title} · {} build {id}", build.project), content)
}

pub(super) fn build_heading(build: &v1::Build) -> Markup {
    html! {
        div {
            h1 { (build.project) " " span.muted { "build " (build.id) } " " (badge(&build.state)) }
            ul.facts {
                li { "platform " b { (build.platform) } }
                @if let Some(branch) = &build.branch { li { "branch " b { (branch) } } }
                @if let Some(revision) = &build.revision { li { "revision " b { (revision) } } }
                li { (moment(&build.created_at)) }
                @if build.imported { li { "imported" } } @else { li { (duration(build.seconds)) } }
                @if build.partial { li { "some bundles only" } }
            }
        }
    }
}

/// Each keeps its place, so that the second half of a double click cannot hit another. The key
/// makes one build of a form that is sent twice.
fn buttons(visit: &BuildVisit) -> Markup {
    let (action, is_live) = (|name| Link::in_build(visit.id, name), visit.is_live());
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let rebuild =
        action("rebuild").with("key", format_args!("page-{}-{}", visit.id, now.as_micros()));
    html! {
        @if visit.caller.has(Role::Submit) && visit.has_graph {
            form.buttons method="post" {
                button #rebuild formaction=(rebuild) disabled[is_live] { "Rebuild" }
                button #reverify formaction=(rebuild.with("verify", "all")) disabled[is_live] { "Rebuild and verify all" }
                button #cancel formaction=(action("cancel")) disabled[!is_live] { "Cancel" }
            }
        }
    }
}

fn page(visit: Option<&Visit>, account: Markup, title: &str, content: Markup) -> Markup {
    let path = visit.map_or("", |visit| &visit.here.path);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Bundlefarm" }
                link rel="icon" href="/static/icon.svg";
                link rel="stylesheet" href="/static/style.css";
                script src="/static/live.js" defer {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header {
                    a.brand href="/builds" { img src="/static/icon.svg" alt=""; "Bundlefarm" }
                    nav aria-label="Farm" {
                        @for (name, start) in SECTIONS {
                            a href=(start) aria-current=[current(path.split('/').nth(1) == start.split('/').nth(1))] { (name) }
                        }
                    }
                    (account)
                }
                p #offline .notice.warn role="status" hidden {}
                main #content { (content) }
                @if let Some(visit) = visit {
                    footer {
                        a href={ (API) (visit.here) } { "This page as JSON" }
                        a href={ (API) "/openapi.json" } { "OpenAPI document" }
                        span { "Bundlefarm " (env!("CARGO_PKG_VERSION")) }
                    }
                }
            }
        }
    }
}

fn account(visit: &Visit) -> Markup {
    // Only the names of tokens' holders have a colon.
    let token = visit.caller.name.split_once(':').map(|(_, name)| name);
    html! { @if let Some(name) = token { (sign_out(name)) } }
}

fn sign_out(name: &str) -> Markup {
    html! { form.account method="post" action="/logout" { span.muted { (name) } button { "Sign out" } } }
}
