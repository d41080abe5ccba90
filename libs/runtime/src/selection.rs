//! Which bundles of a release are wanted.

use bundlefarm_model::{ChunkId, Delivery, NamePattern};
use bundlefarm_release::{ReleaseBundle, ReleaseManifest};

use crate::Error;

/// Every bundle that any field matches, with its dependencies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selection {
    /// This delivery and the earlier ones.
    pub up_to: Option<Delivery>,
    pub chunks: Vec<ChunkId>,
    /// These and `bundles` are names or patterns, in which `*` stops at `/` and `**` does not.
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
        let mut roots = matching(manifest, |bundle| Some(bundle.delivery) <= self.up_to);
        for chunk in &self.chunks {
            let found = matching(manifest, |bundle| bundle.chunk == *chunk);
            roots.extend(some(found, format!("chunk {chunk}"))?);
        }
        roots.extend(self.named(manifest)?);
        Ok(roots)
    }

    /// Those of the roots that a label or a name picks.
    pub(crate) fn named(&self, manifest: &ReleaseManifest) -> Result<Vec<usize>, Error> {
        let matcher = |text: &str| {
            let matcher = NamePattern::new(text).ok().map(|pattern| pattern.matcher());
            move |name: &str| matcher.as_ref().is_some_and(|matches| matches(name))
        };
        let mut roots = Vec::new();
        for label in &self.labels {
            let matches = matcher(label);
            let found = matching(manifest, |bundle| {
                bundle.addresses.iter().flat_map(|it| &it.labels).any(|label| matches(label))
            });
            roots.extend(some(found, format!("label {label:?}"))?);
        }
        for name in &self.bundles {
            let found = manifest.position(name).map(|exact| vec![exact]).unwrap_or_else(|| {
                let matches = matcher(name);
                matching(manifest, |bundle| matches(bundle.name.as_str()))
            });
            roots.extend(some(found, format!("bundle {name:?}"))?);
        }
        Ok(roots)
    }
}

fn matching(manifest: &ReleaseManifest, test: impl Fn(&ReleaseBundle) -> bool) -> Vec<usize> {
    (0..manifest.bundles.len()).filter(|&index| test(&manifest.bundles[index])).collect()
}

fn some(found: Vec<usize>, what: String) -> Result<Vec<usize>, Error> {
    if found.is_empty() { Err(Error::Unknown(what)) } else { Ok(found) }
}

/// From each bundle to those that point to it.
pub(crate) fn inverse(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut inverse = vec![Vec::new(); edges.len()];
    for (bundle, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&other| inverse[other].push(bundle));
    }
    inverse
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
