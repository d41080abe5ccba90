//! A plan as a graph in DOT or Mermaid.

use std::fmt;

use bundlefarm_model::{Graph, Plan, PlannedBundle, word_enum};

use crate::placement::index::{PlanIndex, bundle_size};

word_enum!(Notation, "graph notation", {
    Dot = "dot",
    Mermaid = "mermaid",
});

/// Displays as the graph's text. Nodes have numbers for ids, so names appear only in labels.
pub struct Diagram<'a> {
    pub graph: &'a Graph,
    pub plan: &'a Plan,
    pub notation: Notation,
    /// Draws each bundle as a box around its assets, and the references between those.
    pub assets: bool,
}

impl fmt::Display for Diagram<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (opening, closing) = match self.notation {
            Notation::Dot => ("digraph bundles {\n  rankdir=LR\n  node [shape=box]\n", "}\n"),
            Notation::Mermaid => ("flowchart LR\n", ""),
        };
        f.write_str(opening)?;
        if self.assets { self.write_assets(f) } else { self.write_bundles(f) }?;
        f.write_str(closing)
    }
}

impl Diagram<'_> {
    fn write_bundles(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, bundle) in self.plan.iter() {
            self.node(f, &format!("b{}", index.0), &self.title(bundle))?;
        }
        for (index, bundle) in self.plan.iter() {
            for other in bundle.needs() {
                writeln!(f, "  b{} {} b{}", index.0, self.arrow(), other.0)?;
            }
        }
        Ok(())
    }

    fn write_assets(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = PlanIndex::new(self.graph, self.plan);
        for (index, bundle) in self.plan.iter() {
            let (id, title) = (index.0, self.quoted(&self.title(bundle)));
            match self.notation {
                Notation::Dot => writeln!(f, "  subgraph cluster_{id} {{\n  label={title}")?,
                Notation::Mermaid => writeln!(f, "  subgraph b{id}[{title}]")?,
            }
            for &asset in &bundle.assets {
                self.node(f, &format!("b{id}a{}", asset.0), self.graph[asset].path.as_str())?;
            }
            f.write_str(if self.notation == Notation::Dot { "  }\n" } else { "  end\n" })?;
        }
        for (index, bundle) in self.plan.iter() {
            let inner = bundle.assets.iter().flat_map(|&user| {
                let held = layout.pulled_by(user).filter(|&to| bundle.reason_for(to).is_some());
                held.map(move |to| (user, to, index))
            });
            for (user, to, holder) in inner.chain(layout.crossings(index)) {
                writeln!(f, "  b{}a{} {} b{}a{}", index.0, user.0, self.arrow(), holder.0, to.0)?;
            }
        }
        Ok(())
    }

    fn title(&self, bundle: &PlannedBundle) -> String {
        format!("{} ({})", bundle.name, bundle_size(self.graph, bundle))
    }

    fn node(&self, f: &mut fmt::Formatter<'_>, id: &str, label: &str) -> fmt::Result {
        match self.notation {
            Notation::Dot => writeln!(f, "  {id} [label={}]", self.quoted(label)),
            Notation::Mermaid => writeln!(f, "  {id}[{}]", self.quoted(label)),
        }
    }

    fn arrow(&self) -> &'static str {
        if self.notation == Notation::Dot { "->" } else { "-->" }
    }

    fn quoted(&self, text: &str) -> String {
        let escaped = text.chars().map(|c| match (self.notation, c) {
            (Notation::Dot, '"' | '\\') => format!("\\{c}"),
            (Notation::Dot, '&') => "&amp;".to_owned(),
            (
                Notation::Mermaid,
                '"' | '#' | '&' | '<' | '>' | '`' | '\\' | '%' | '*' | '$' | ':',
            ) => {
                format!("#{};", u32::from(c))
            }
            _ => c.to_string(),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }
}
