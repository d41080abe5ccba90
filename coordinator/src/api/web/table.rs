//! Tables. On a narrow screen each row is a card, whose cells carry their columns' names.

use maud::{Markup, PreEscaped, html};

/// A heading that ends in `#` is that of a column of numbers.
pub(super) fn table(headings: &[&str], rows: Markup) -> Markup {
    let heading =
        |text: &str| html! { th.number[text.ends_with('#')] { (text.trim_end_matches('#')) } };
    html! {
        div.card.scroll {
            table.rows { thead { tr { @for text in headings { (heading(text)) } } } tbody { (labelled(headings, rows)) } }
        }
    }
}

/// Gives each cell but a row's first the heading of its column. Users' text holds no `<`.
pub(super) fn labelled(headings: &[&str], rows: Markup) -> Markup {
    let escaped = |text: &&str| html! { (text.trim_end_matches('#')) }.into_string();
    let labels = Vec::from_iter(headings.iter().map(escaped));
    let mut marked = String::new();
    for row in rows.into_string().split_inclusive("</tr>") {
        for (column, cell) in row.split_inclusive("<td").enumerate() {
            marked += cell;
            if let Some(label) = labels
                .get(column)
                .filter(|it| column > 0 && !it.is_empty() && cell.ends_with("<td"))
            {
                marked += &format!(" data-label=\"{label}\"");
            }
        }
    }
    PreEscaped(marked)
}
