//! The assets around one, as a tree on each side of it.

use std::collections::HashSet;

use bundlefarm_model::{AssetIndex, AssetType, Edge, EdgeKind};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::reports::Planned;

/// On one side, whatever the depth and breadth.
const MAX_NODES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Users,
    Dependencies,
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub depth: usize,
    pub breadth: usize,
    pub follows_soft: bool,
    /// Of the asset's own neighbours.
    pub skip: usize,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Neighbour {
    pub path: String,
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub asset_type: AssetType,
    pub size: u64,
    /// Of the reference that leads here: hard, soft or rule. Null at the root.
    #[schema(value_type = Option<String>)]
    pub kind: Option<EdgeKind>,
    /// The next assets on this side.
    #[schema(no_recursion)]
    pub next: Vec<Neighbour>,
    /// How many more there are, past the limits or shown at this asset's first place in the tree.
    pub omitted: usize,
    /// Its neighbours by soft references alone, if those are left out.
    pub hidden: usize,
}

struct Walk<'a> {
    planned: &'a Planned,
    side: Side,
    limits: Limits,
    seen: HashSet<AssetIndex>,
    nodes_left: usize,
}

pub(super) fn around(
    planned: &Planned,
    asset: AssetIndex,
    side: Side,
    limits: Limits,
) -> Neighbour {
    let mut walk =
        Walk { planned, side, limits, seen: HashSet::from([asset]), nodes_left: MAX_NODES };
    walk.from(asset, None, limits.depth, limits.skip)
}

impl Walk<'_> {
    fn from(
        &mut self,
        asset: AssetIndex,
        kind: Option<EdgeKind>,
        depth: usize,
        skip: usize,
    ) -> Neighbour {
        let (edges, hidden) = self.edges(asset);
        let edges = edges.get(skip..).filter(|left| !left.is_empty()).unwrap_or(&edges);
        let shown =
            if depth == 0 { 0 } else { edges.len().min(self.limits.breadth).min(self.nodes_left) };
        self.nodes_left -= shown;
        // Siblings are marked before any is followed, so that an asset opens where it is nearest.
        let are_new: Vec<_> = edges[..shown].iter().map(|edge| self.seen.insert(edge.to)).collect();
        let next = edges.iter().zip(are_new).map(|(edge, is_new)| {
            self.from(edge.to, Some(edge.kind), if is_new { depth - 1 } else { 0 }, 0)
        });
        let next = next.collect();
        let own = &self.planned.graph[asset];
        let (path, omitted) = (own.path.to_string(), edges.len() - shown);
        Neighbour {
            path,
            asset_type: own.asset_type,
            size: own.size(),
            kind,
            next,
            omitted,
            hidden,
        }
    }

    /// The strongest to each neighbour: those that pull first, and then by path. With the number
    /// that are hidden.
    fn edges(&self, asset: AssetIndex) -> (Vec<Edge>, usize) {
        let all = match self.side {
            Side::Users => self.planned.users_of(asset),
            Side::Dependencies => self.planned.graph.edges_from(asset),
        };
        let is_soft = |edge: &Edge| edge.kind == EdgeKind::Soft;
        let strongest = all
            .chunk_by(|a, b| a.to == b.to)
            .filter_map(|alike| alike.iter().copied().min_by_key(is_soft));
        let (mut edges, hidden): (Vec<_>, Vec<_>) =
            strongest.partition(|edge| self.limits.follows_soft || !is_soft(edge));
        edges.sort_by_key(is_soft);
        (edges, hidden.len())
    }
}
