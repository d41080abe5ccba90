//! Bundles by builds, as a table whose cells have a sign as well as a colour.

use maud::{Markup, html};

use crate::api::web::link::Link;
use crate::api::web::widgets::{linked, shortened, wrapping};
use crate::domain::history::{Cell, HeatMap, HeatRow};

/// Keeps a page small, since each link repeats the bundle's name.
const MAX_LINKED_NAME_BYTES: usize = 150;

impl Cell {
    fn word_and_sign(self) -> (&'static str, &'static str) {
        match self {
            Self::Unchanged => ("unchanged", "·"),
            Self::Changed => ("changed", "▲"),
            Self::Unstable => ("unstable", "!"),
            Self::Absent => ("absent", ""),
        }
    }
}

impl HeatMap {
    /// To the bundle's page in the newest build that has it.
    pub(in crate::api::web) fn link_to(&self, row: &HeatRow) -> Option<Link> {
        let mut cells = self.builds.iter().zip(&row.cells);
        let (newest, _) = cells.rfind(|&(build, &cell)| build.is_kept && cell != Cell::Absent)?;
        Some(Link::bundle(newest.id, &row.bundle))
    }
}

pub(in crate::api::web) fn chart(map: &HeatMap, has_links: bool) -> Markup {
    let are_long = map.builds.last().is_some_and(|build| build.id.0 > 999);
    html! {
        div.card.scroll.heat {
            table {
                thead { tr {
                    th.name { "Bundle by build" }
                    @for build in &map.builds {
                        th title={ (build.created_at) " " (build.revision.as_deref().unwrap_or_default()) } {
                            div.long[are_long] { (linked((has_links && build.is_kept).then(|| Link::build(build.id)), build.id.to_string())) }
                        }
                    }
                } }
                tbody { @for row in &map.rows { (cells(map, row, has_links)) } }
            }
        }
        ul.legend {
            @for cell in [Cell::Unchanged, Cell::Changed, Cell::Unstable, Cell::Absent] {
                @let (word, sign) = cell.word_and_sign();
                li { span.cell.(word) aria-hidden="true" { (sign) } (word) }
            }
        }
    }
}

fn cells(map: &HeatMap, row: &HeatRow, has_links: bool) -> Markup {
    let links_cells = has_links && row.bundle.len() <= MAX_LINKED_NAME_BYTES;
    html! {
        tr {
            th.name scope="row" title=(row.bundle) {
                (linked(map.link_to(row).filter(|_| has_links), wrapping(&shortened(&row.bundle, 52))))
            }
            @for (build, &cell) in map.builds.iter().zip(&row.cells) {
                @let (word, sign) = cell.word_and_sign();
                td.cell.(word) title={ (word) " in build " (build.id) } {
                    @if links_cells && build.is_kept && matches!(cell, Cell::Changed | Cell::Unstable) {
                        a href=(Link::bundle(build.id, &row.bundle)) aria-label=(word) { (sign) }
                    } @else { (sign) }
                }
            }
        }
    }
}
