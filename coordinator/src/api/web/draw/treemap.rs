//! Sizes as nested rectangles.

use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

use super::{COLOURS, LETTER_WIDTH, SCREENS, colour};
use crate::api::web::widgets::{bytes, file_name, shortened, start_of};
use crate::domain::reports::{SizeKind, SizeNode};

const HEIGHT: f64 = 600.0;
const TITLE_HEIGHT: f64 = 22.0;
const PADDING: f64 = 4.0;
/// In letters.
const ROOM_FOR_A_START: usize = 8;
const ROOM_FOR_BOTH_ENDS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Area {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

/// Gives the address that a node leads to, from the nodes between the picture's root and it.
pub(in crate::api::web) type Linker<'a> = &'a dyn Fn(&[&SizeNode]) -> Option<String>;

impl SizeNode {
    pub(in crate::api::web) fn label(&self) -> String {
        if self.kind == SizeKind::Chunk {
            format!("chunk {}", self.name)
        } else {
            self.name.clone()
        }
    }
}

pub(in crate::api::web) fn chart(root: &SizeNode, link: Linker) -> Markup {
    html! {
        @for (screen, width) in SCREENS {
            div.scroll.(screen) {
                svg.drawing.treemap viewBox={ "0 0 " (width) " " (HEIGHT) } role="group" aria-label="Size map" {
                    (children(root, &[], Area { x: 0.0, y: 0.0, width, height: HEIGHT }, link))
                }
            }
        }
    }
}

/// Also defines the hatching, so a page with charts needs it once.
pub(in crate::api::web) fn legend() -> Markup {
    html! {
        ul.legend {
            @for (class, meaning) in COLOURS {
                li { svg width="14" height="14" { rect class=(class) width="14" height="14" rx="3" {} } (meaning) }
            }
            li {
                svg width="14" height="14" {
                    pattern #hatch width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)" {
                        line.hatch x1="4" x2="4" y2="8" {}
                    }
                    rect fill="url(#hatch)" width="14" height="14" {}
                }
                "duplicate: also in another bundle"
            }
            li { "+: with what only it needs" }
        }
    }
}

fn children(parent: &SizeNode, above: &[&SizeNode], area: Area, link: Linker) -> Markup {
    let visible: Vec<_> = parent.children.iter().filter(|child| child.size > 0).collect();
    let sizes: Vec<_> = visible.iter().map(|child| child.size as f64).collect();
    html! {
        @for (node, area) in visible.into_iter().zip(squarify(&sizes, area)) {
            (tile(node, &[above, &[node]].concat(), area.rounded(), link))
        }
    }
}

fn tile(node: &SizeNode, path: &[&SizeNode], area: Area, link: Linker) -> Markup {
    let Area { x, y, width, height } = area;
    let is_open = !node.children.is_empty() && width >= 90.0 && height >= 70.0;
    let (size, whole) = (bytes(node.size), node.label());
    let letters = ((width - 10.0) / LETTER_WIDTH) as usize;
    let room =
        if is_open { letters.saturating_sub(size.len() + 1).max(letters.min(12)) } else { letters };
    let name = caption(node, room);
    let duplicate = (height * node.duplicate_bytes as f64 / node.size as f64).round();
    let face = html! {
        title {
            (shortened(&whole, 120)) ", " (size)
            @if node.duplicate_bytes > 0 { ", " (bytes(node.duplicate_bytes)) " duplicate" }
        }
        rect.tile.(if is_open { "holder" } else { colour(node.asset_type) }) x=(x) y=(y) width=(width) height=(height) rx="3" {}
        @if duplicate > 0.0 && !is_open {
            rect.duplicate fill="url(#hatch)" x=(x) y=(y + height - duplicate) width=(width) height=(duplicate) {}
        }
        @if let Some(name) = name.filter(|_| height >= 20.0) {
            text.title[is_open] x=(x + 6.0) y=(y + 15.0) { (name) }
            @if is_open && name.width() + size.len() < letters {
                text.muted x=(x + width - 6.0) y=(y + 15.0) text-anchor="end" { (size) }
            } @else if !is_open && height >= 36.0 && size.len() <= letters + 1 {
                text.muted x=(x + 6.0) y=(y + 30.0) { (size) }
            }
        }
    };
    let inside = Area {
        x: x + PADDING,
        y: y + TITLE_HEIGHT,
        width: width - 2.0 * PADDING,
        height: height - TITLE_HEIGHT - PADDING,
    };
    html! {
        @if width > 0.0 && height > 0.0 {
            @if let Some(address) = link(path) { a href=(address) { (face) } } @else { g { (face) } }
            @if is_open { (children(node, path, inside, link)) }
        }
    }
}

/// A bundle or a group that is named for an asset must not pass for that asset.
fn caption(node: &SizeNode, room: usize) -> Option<String> {
    let whole = node.label();
    let name = file_name(&whole);
    let marked = |before: &str, after: &str| {
        let name = fitted(name, room.checked_sub(before.width() + after.width())?)?;
        Some(format!("{before}{name}{after}"))
    };
    match (node.kind, whole.split_once('/')) {
        (SizeKind::Bundle, _) if whole.width() <= room => Some(whole.clone()),
        (SizeKind::Bundle, Some((group, _))) => {
            marked(&format!("{group}/…/"), "").or_else(|| fitted(&format!("{group}/…"), room))
        }
        (SizeKind::Owner, _) if !name.starts_with('(') => marked("", " +"),
        _ => fitted(name, room),
    }
}

/// `None` where too little of the name would show to tell what it is.
fn fitted(name: &str, room: usize) -> Option<String> {
    let stem = name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
    match [name].into_iter().chain(stem).find(|text| text.width() <= room) {
        Some(text) => Some(text.to_owned()),
        None if room >= ROOM_FOR_BOTH_ENDS => Some(shortened(name, room)),
        None => (room >= ROOM_FOR_A_START).then(|| {
            let start = String::from_iter(start_of(name.chars(), room - 1));
            format!("{}…", start.trim_end())
        }),
    }
}

impl Area {
    /// By its edges, so that neighbours still meet.
    fn rounded(self) -> Self {
        let (x, y) = (self.x.round(), self.y.round());
        Self {
            x,
            y,
            width: (self.x + self.width).round() - x,
            height: (self.y + self.height).round() - y,
        }
    }

    /// The first part has `share` of it.
    fn split(self, share: f64, side_by_side: bool) -> (Self, Self) {
        let (width, height) = (self.width * share, self.height * share);
        match side_by_side {
            true => (
                Self { width, ..self },
                Self { x: self.x + width, width: self.width - width, ..self },
            ),
            false => (
                Self { height, ..self },
                Self { y: self.y + height, height: self.height - height, ..self },
            ),
        }
    }
}

/// Lays strips along the shorter side, each as long as that makes its tiles squarer.
fn squarify(mut sizes: &[f64], mut area: Area) -> Vec<Area> {
    let mut tiles = Vec::new();
    while !sizes.is_empty() {
        let total: f64 = sizes.iter().sum();
        let (short, long) = (area.width.min(area.height), area.width.max(area.height));
        let worst_ratio = |count: usize| {
            let sum: f64 = sizes[..count].iter().sum();
            let ratios =
                sizes[..count].iter().map(|size| (short * size / sum) / (long * sum / total));
            ratios.map(|ratio| ratio.max(ratio.recip())).fold(1.0, f64::max)
        };
        let count = (1..sizes.len()).find(|&count| worst_ratio(count + 1) > worst_ratio(count));
        let (row, rest) = sizes.split_at(count.unwrap_or(sizes.len()));
        let (is_wide, mut left): (_, f64) = (area.width >= area.height, row.iter().sum());
        let (mut strip, beyond) = area.split(left / total, is_wide);
        for size in row {
            let (tile, after) = strip.split(size / left, !is_wide);
            tiles.push(tile);
            (strip, left) = (after, left - size);
        }
        (sizes, area) = (rest, beyond);
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: Area = Area { x: 0.0, y: 0.0, width: 1200.0, height: HEIGHT };

    #[test]
    fn a_label_is_readable_or_left_out() {
        assert_eq!(fitted("(needed by several)", 6), None);
        assert_eq!(fitted("(needed by several)", 12).unwrap(), "(needed by…");
        assert_eq!(fitted("勇者的大冒险之旅.png", 9).unwrap(), "勇者的大…");
        let shared = SizeNode::leaf(SizeKind::Bundle, "shared/Assets/Materials/Stone.mat", 1);
        assert_eq!(caption(&shared, 20).unwrap(), "shared/…/Stone.mat");
        assert_eq!(fitted("Héros.prefab", 5).unwrap(), "Héros");
        assert_eq!(fitted("Héros.prefab", 12).unwrap(), "Héros.prefab");
        assert_eq!(
            fitted("Cobblestones_weathered_normal.png", 24).unwrap(),
            "Cobblestones…_normal.png"
        );
    }

    #[test]
    fn tiles_are_in_proportion_apart_and_squarish() {
        let sizes: Vec<f64> = (1..=40).rev().map(f64::from).collect();
        let tiles = squarify(&sizes, WHOLE);
        let per_byte = WHOLE.width * WHOLE.height / sizes.iter().sum::<f64>();
        for (at, (size, a)) in sizes.iter().zip(&tiles).enumerate() {
            assert!((a.width * a.height - size * per_byte).abs() < 0.01);
            assert!(a.width.max(a.height) < 4.0 * a.width.min(a.height), "{a:?}");
            assert!(a.x + a.width < WHOLE.width + 0.01 && a.y + a.height < WHOLE.height + 0.01);
            let is_after = |b: &Area| b.x > a.x + a.width - 0.01 || b.y > a.y + a.height - 0.01;
            assert!(tiles[at + 1..].iter().all(is_after));
        }
    }
}
