//! A build's bundles and files.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{Address, BundleState, ChunkId, Delivery, Digest, Md5, Offer, Verdict};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

#[derive(Debug, Clone)]
pub struct Bundle {
    pub name: String,
    pub file: String,
    pub level: u32,
    pub chunk: ChunkId,
    pub delivery: Delivery,
    pub state: BundleState,
    pub cached: bool,
    pub verdict: Verdict,
    pub built_by: Option<String>,
    pub verified_by: Option<String>,
    /// It is unverified, though a rebuild that was not cold gave the same bytes.
    pub warm_match: bool,
    pub error: Option<String>,
    /// None until it is built.
    pub content: Option<Content>,
    pub dependencies: Vec<String>,
    pub assets: Vec<String>,
    pub addresses: Vec<Address>,
    pub offer: Offer,
    /// It was not planned, but found in a builder's or an import's folder.
    pub is_found: bool,
    pub has_parts: bool,
    /// Its files besides the first.
    pub parts: Vec<File>,
    /// Only if it is unstable, and the farm knows more than that.
    pub explanation: Option<Explanation>,
    /// It is not built, and a worker has it in hand.
    pub building: bool,
    /// Why it was skipped or cancelled.
    pub reason: Option<String>,
}

/// A row of a build that has no output.
pub struct Unbuilt {
    pub name: String,
    pub state: BundleState,
    pub is_running: bool,
    pub position: i32,
    pub dependants: Vec<i32>,
}

/// Says of each bundle without an output whether it is being built, or why it never will be.
pub fn explain_unbuilt(bundles: &mut [Bundle], rows: &[Unbuilt]) {
    let by_position: HashMap<_, _> = rows.iter().map(|row| (row.position, row)).collect();
    let failed = rows.iter().filter(|row| row.state == BundleState::Failed);
    let mut pending = Vec::from_iter(failed.map(|row| (row, row.name.as_str())));
    let mut blamed = HashMap::new();
    while let Some((row, cause)) = pending.pop() {
        for &next in row.dependants.iter().filter_map(|position| by_position.get(position)) {
            if next.state == BundleState::Skipped && !blamed.contains_key(&next.name) {
                blamed.insert(&next.name, cause);
                pending.push((next, cause));
            }
        }
    }
    let running: HashSet<_> = rows.iter().filter(|it| it.is_running).map(|it| &it.name).collect();
    for bundle in bundles {
        bundle.building = running.contains(&bundle.name);
        bundle.reason = match (bundle.state, blamed.get(&bundle.name)) {
            (BundleState::Skipped, Some(cause)) => Some(format!("it needs {cause}, which failed")),
            (BundleState::Skipped, None) => Some("a bundle that it needs failed".into()),
            (BundleState::Cancelled, _) => {
                Some("the build was cancelled before it was built".into())
            }
            _ => None,
        };
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Content {
    pub digest: Digest,
    pub md5: Md5,
    pub size: u64,
    pub crc: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct File {
    pub path: String,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub struct Explanation {
    /// What further rebuilds found the bytes to depend on, and the same in a sentence.
    pub variation: Option<String>,
    pub finding: Option<String>,
    /// JSON.
    pub diff: Option<String>,
}

/// No plan gave found bundles a level, so it is worked out from the dependencies that were found.
pub fn level_found(bundles: &mut [Bundle]) {
    let mut rows: Vec<_> = bundles.iter_mut().filter(|bundle| bundle.is_found).collect();
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: HashMap<&str, NodeIndex> =
        rows.iter().map(|row| (row.name.as_str(), graph.add_node(()))).collect();
    for (from, row) in graph.node_indices().zip(&rows) {
        let known = row.dependencies.iter().filter_map(|name| nodes.get(name.as_str()));
        graph.extend_with_edges(known.map(|&to| (from, to)));
    }
    // Dependencies come first, so only the members of the cycle at hand have no level yet.
    let mut levels: Vec<Option<u32>> = vec![None; rows.len()];
    for cycle in kosaraju_scc(&graph) {
        let below = cycle.iter().flat_map(|&node| graph.neighbors(node));
        let level =
            below.filter_map(|node| levels[node.index()]).max().map_or(0, |deepest| deepest + 1);
        for node in cycle {
            levels[node.index()] = Some(level);
            rows[node.index()].level = level;
        }
    }
}
