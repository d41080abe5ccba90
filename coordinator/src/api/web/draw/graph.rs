//! An asset between its users, on the left, and its dependencies.

use bundlefarm_model::EdgeKind;
use maud::{Markup, html};

use super::colour;
use crate::api::web::link::Link;
use crate::api::web::neighbours::{Neighbour, Side};
use crate::api::web::widgets::{bytes, counted, file_name, number, shortened, wrapping};

const NODE_WIDTH: i32 = 196;
const NODE_HEIGHT: i32 = 42;
const COLUMN: i32 = NODE_WIDTH + 54;
const ROW: i32 = NODE_HEIGHT + 8;
/// An asset with many neighbours stays near the first of them, and so on the first screen.
const MAX_DROP: i32 = 5 * ROW;
const TOP: i32 = 32;

/// Where a click leads.
pub(in crate::api::web) struct Targets<'a> {
    pub refocus: &'a dyn Fn(&str) -> Link,
    /// To the neighbours of the asset in focus that come after so many.
    pub further: &'a dyn Fn(Side, usize) -> Link,
}

pub(in crate::api::web) fn chart(
    users: &Neighbour,
    dependencies: &Neighbour,
    targets: &Targets,
) -> Markup {
    let [left, right] = [users, dependencies].map(|side| depth(side).max(1));
    let (x, drop) = (left * COLUMN + 2, offset(users).max(offset(dependencies)));
    let bottom = |side| drop - offset(side) + height(side);
    let width = (left + right) * COLUMN + NODE_WIDTH + 4;
    let height = TOP + bottom(users).max(bottom(dependencies));
    let lack = |root: &Neighbour, nothing: &str| match root.hidden {
        0 => nothing.to_owned(),
        hidden => format!("{} hidden", counted(hidden, "soft reference")),
    };
    let sides = [
        (users, Side::Users, "Used by", lack(users, "Nothing refers to it")),
        (dependencies, Side::Dependencies, "Needs", lack(dependencies, "It refers to nothing")),
    ];
    html! {
        div.narrow {
            @for (root, side, heading, nothing) in &sides {
                h3 { (heading) }
                div.card.padded { @if root.next.is_empty() { (nothing) } @else { (list(root, *side, targets)) } }
            }
        }
        div.card.padded.scroll.wide {
            svg.graph.fits[left + right <= 5] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } role="group" aria-label="References" {
                marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto" {
                    path.arrow d="M0 0 8 4 0 8z" {}
                }
                (face(users, x, TOP + drop, true))
                @for (root, side, heading, nothing) in sides {
                    @let middle = x + step(side) + NODE_WIDTH / 2;
                    g id=(if side == Side::Users { "users" } else { "dependencies" }) {
                        text x=(middle) y="14" text-anchor="middle" font-weight="600" { (heading) }
                        @if root.next.is_empty() { text.muted x=(middle) y=(TOP + drop + 25) text-anchor="middle" { (nothing) } }
                        (branches(root, side, x, TOP + drop - offset(root), targets))
                    }
                }
            }
        }
        ul.legend.wide {
            @for (kind, meaning) in [
                (EdgeKind::Hard, "hard: loaded with it"),
                (EdgeKind::Soft, "soft: pulls nothing in"),
                (EdgeKind::Rule, "rule: implied by the engine"),
            ] {
                li { svg width="34" height="8" { path.edge.(kind) d="M2 4H34" {} } (meaning) }
            }
            li { "+N: more on that side; click the asset to see them" }
        }
    }
}

fn more(node: &Neighbour, side: Side, targets: &Targets) -> Link {
    if node.kind.is_none() {
        (targets.further)(side, node.next.len())
    } else {
        (targets.refocus)(&node.path)
    }
}

/// One side, for a screen with no room for the picture.
fn list(node: &Neighbour, side: Side, targets: &Targets) -> Markup {
    html! {
        ul.branches {
            @for next in &node.next {
                li {
                    a href=((targets.refocus)(&next.path)) { (wrapping(file_name(&next.path))) }
                    span.muted { " " (bytes(next.size)) @if let Some(kind) = next.kind { ", " (kind) } }
                    @if !next.next.is_empty() { (list(next, side, targets)) }
                }
            }
            @if has_row_for_more(node) { li { a href=(more(node, side, targets)) { (number(node.omitted)) " more…" } } }
        }
    }
}

fn step(side: Side) -> i32 {
    if side == Side::Users { -COLUMN } else { COLUMN }
}

fn depth(node: &Neighbour) -> i32 {
    node.next.iter().map(|next| depth(next) + 1).max().unwrap_or(0)
}

fn has_row_for_more(node: &Neighbour) -> bool {
    node.omitted > 0 && !node.next.is_empty()
}

fn height(node: &Neighbour) -> i32 {
    (node.next.iter().map(height).sum::<i32>() + i32::from(has_row_for_more(node)) * ROW).max(ROW)
}

/// From the top of its branches to its own.
fn offset(node: &Neighbour) -> i32 {
    ((height(node) - ROW) / 2).min(MAX_DROP)
}

fn branches(node: &Neighbour, side: Side, x: i32, top: i32, targets: &Targets) -> Markup {
    let (next_x, own_y) = (x + step(side), top + offset(node));
    let edge = |kind: &str, y: i32| {
        let mut ends = [(x, own_y + NODE_HEIGHT / 2), (next_x, y + NODE_HEIGHT / 2)];
        ends.sort_unstable();
        let [(from_x, from_y), (to_x, to_y)] = ends;
        let (from_x, bend) = (from_x + NODE_WIDTH, (from_x + NODE_WIDTH + to_x) / 2 - 4);
        let curve =
            format!("M{from_x} {from_y}C{bend} {from_y} {bend} {to_y} {} {to_y}H{to_x}", to_x - 8);
        html! { path.edge.(kind) d=(curve) marker-end="url(#arrow)" {} }
    };
    let tops = node.next.iter().scan(top, |y, next| Some(std::mem::replace(y, *y + height(next))));
    html! {
        @for (next, top) in node.next.iter().zip(tops) {
            (edge(next.kind.map_or("", EdgeKind::as_str), top + offset(next)))
            a href=((targets.refocus)(&next.path)) { (face(next, next_x, top + offset(next), false)) }
            (branches(next, side, next_x, top, targets))
        }
        @if has_row_for_more(node) {
            @let y = top + height(node) - ROW;
            a href=(more(node, side, targets)) {
                rect.node.more x=(next_x) y=(y) width=(NODE_WIDTH) height="28" rx="6" {}
                text x=(next_x + NODE_WIDTH / 2) y=(y + 18) text-anchor="middle" { (number(node.omitted)) " more…" }
            }
        }
    }
}

fn face(node: &Neighbour, x: i32, y: i32, is_focus: bool) -> Markup {
    html! {
        g {
            title { (node.path) @if let Some(kind) = node.kind { " (" (kind) " reference)" } }
            rect.node.focus[is_focus] x=(x) y=(y) width=(NODE_WIDTH) height=(NODE_HEIGHT) rx="6" {}
            rect class=(colour(Some(node.asset_type))) x=(x + 6) y=(y + 7) width="5" height=(NODE_HEIGHT - 14) rx="2" {}
            text x=(x + 18) y=(y + 18) font-weight=[is_focus.then_some(600)] { (shortened(file_name(&node.path), 24)) }
            text.muted x=(x + 18) y=(y + 33) { (node.asset_type) " · " (bytes(node.size)) }
            @if node.omitted > 0 && node.next.is_empty() && !is_focus {
                text.muted x=(x + NODE_WIDTH - 8) y=(y + 33) text-anchor="end" { "+" (number(node.omitted)) }
            }
        }
    }
}
