//! Which bundles of a release are wanted.

use bundlefarm_model::{ChunkId, Delivery};
use bundlefarm_release::{ReleaseBundle, ReleaseManifest};

use crate::Error;

/// Every bundle that any field matches, with its dependencies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selection {
    /// This delivery and the earlier ones.
    pub up_to: Option<Delivery>,
    pub chunks: Vec<ChunkId>,
    pub labels: Vec<String>,
    pub bundles: Vec<String>,
}

impl Default for Selection {
    fn default() -> Self {
        Self::up_to(Delivery::Background)
    }
}

impl Selection {
    pub const NOTHING: Self =
        Self { up_to: None, chunks: Vec::new(), labels: Vec::new(), bundles: Vec::new() };

    pub fn up_to(delivery: Delivery) -> Self {
        Self { up_to: Some(delivery), ..Self::NOTHING }
    }

    pub fn all() -> Self {
        Self::up_to(Delivery::OnDemand)
    }

    /// Positions in the manifest, without dependencies. A name that matches nothing is an error.
    pub(crate) fn roots(&self, manifest: &ReleaseManifest) -> Result<Vec<usize>, Error> {
        let matching = |test: &dyn Fn(&ReleaseBundle) -> bool| -> Vec<usize> {
            (0..manifest.bundles.len()).filter(|&index| test(&manifest.bundles[index])).collect()
        };
        let mut roots = matching(&|bundle| Some(bundle.delivery) <= self.up_to);
        let mut add = |found: Vec<usize>, what: String| {
            roots.extend(&found);
            if found.is_empty() { Err(Error::Unknown(what)) } else { Ok(()) }
        };
        for chunk in &self.chunks {
            add(matching(&|bundle| bundle.chunk == *chunk), format!("chunk {chunk}"))?;
        }
        for label in &self.labels {
            let has_label = |bundle: &ReleaseBundle| {
                bundle.addresses.iter().any(|address| address.labels.contains(label))
            };
            add(matching(&has_label), format!("label {label:?}"))?;
        }
        for name in &self.bundles {
            add(Vec::from_iter(manifest.position(name)), format!("bundle {name:?}"))?;
        }
        Ok(roots)
    }
}

/// Each bundle's direct dependencies, as positions.
pub(crate) fn dependencies(manifest: &ReleaseManifest) -> Vec<Vec<usize>> {
    let positions = |bundle: &ReleaseBundle| {
        bundle.dependencies.iter().filter_map(|name| manifest.position(name.as_str())).collect()
    };
    manifest.bundles.iter().map(positions).collect()
}

/// All that `roots` reach, each after what it points to, as far as cycles allow.
pub(crate) fn reached(edges: &[Vec<usize>], roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for root in roots {
        let mut path = Vec::from_iter(seen.insert(root).then(|| (root, edges[root].iter())));
        while let Some((bundle, rest)) = path.last_mut() {
            match rest.find(|&&next| seen.insert(next)) {
                Some(&next) => path.push((next, edges[next].iter())),
                None => {
                    order.push(*bundle);
                    path.pop();
                }
            }
        }
    }
    order
}
