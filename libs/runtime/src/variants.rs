//! Which bundles stand for which, given a player's choice on each axis.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bundlefarm_model::{BundleName, Variant};
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{ReleaseBundle, ReleaseManifest};

use crate::{Client, selection};

/// By axis.
pub(crate) type Choices = BTreeMap<String, Variant>;

impl Client {
    /// The next update switches to this variant, and the install then remembers it. A value that a
    /// release lacks is no error: the fallback stands in.
    pub fn choose(&mut self, variant: Variant) {
        self.chosen.insert(variant.axis().to_owned(), variant);
    }

    /// The install's variant on each axis of its release.
    pub fn variants(&self) -> Vec<Variant> {
        self.manifest.as_ref().map_or(Vec::new(), |manifest| self.view(manifest).variants())
    }

    /// As the last update left the install.
    pub(crate) fn view<'m>(&self, manifest: &'m ReleaseManifest) -> View<'m> {
        let state = lock(&self.state);
        View::new(manifest, &state.variants, &state.denied)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Not for this player.
    Other,
    Fallback,
    /// Also a bundle that is no variant.
    Chosen,
}

/// A manifest as one player has it.
pub(crate) struct View<'m> {
    manifest: &'m ReleaseManifest,
    /// By position.
    pub ranks: Vec<Rank>,
    /// The best bundles for each address on each axis.
    by_address: Holders<'m>,
    by_path: Holders<'m>,
}

#[derive(Default)]
struct Holders<'m>(HashMap<(&'m str, &'m str), (Rank, Vec<usize>)>);

impl<'m> Holders<'m> {
    fn add(&mut self, key: (&'m str, &'m str), rank: Rank, bundle: usize) {
        let best = self.0.entry(key).or_insert((rank, Vec::new()));
        if rank > best.0 {
            *best = (rank, vec![bundle]);
        } else if rank == best.0 {
            best.1.push(bundle);
        }
    }

    fn get(&self, axis: &'m str, name: &'m str) -> &[usize] {
        self.0.get(&(axis, name)).map_or(&[], |(_, bundles)| bundles)
    }
}

impl<'m> View<'m> {
    /// The fallback also stands in for a variant that is `denied`.
    pub fn new(
        manifest: &'m ReleaseManifest,
        choices: &Choices,
        denied: &BTreeSet<BundleName>,
    ) -> Self {
        let rank = |bundle: &ReleaseBundle| match &bundle.variant {
            None => Rank::Chosen,
            Some(_) if denied.contains(&bundle.name) => Rank::Other,
            Some(variant) if choices.get(variant.axis()) == Some(variant) => Rank::Chosen,
            Some(_) if bundle.fallback => Rank::Fallback,
            Some(_) => Rank::Other,
        };
        let ranks = Vec::from_iter(manifest.bundles.iter().map(rank));
        let (mut by_address, mut by_path) = (Holders::default(), Holders::default());
        for (at, (bundle, &rank)) in manifest.bundles.iter().zip(&ranks).enumerate() {
            let Some(variant) = bundle.variant.as_ref().filter(|_| rank > Rank::Other) else {
                continue;
            };
            for address in &bundle.addresses {
                by_address.add((variant.axis(), &address.address), rank, at);
            }
            for asset in &bundle.assets {
                by_path.add((variant.axis(), asset.as_str()), rank, at);
            }
        }
        Self { manifest, ranks, by_address, by_path }
    }

    /// Puts in each variant's place the bundles that give this player its addresses.
    pub fn resolve(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut resolved = Vec::new();
        for root in roots {
            let ReleaseBundle { variant, addresses, .. } = &self.manifest.bundles[root];
            let Some(variant) = variant else {
                resolved.push(root);
                continue;
            };
            let holders =
                addresses.iter().flat_map(|it| self.by_address.get(variant.axis(), &it.address));
            resolved.extend(BTreeSet::from_iter(holders.copied()));
        }
        resolved
    }

    /// Each bundle's direct ones. References name paths, so a variant gives way only to bundles that
    /// hold the same paths.
    pub fn dependencies(&self) -> Vec<Vec<usize>> {
        let stand_ins = |(at, bundle): (usize, &'m ReleaseBundle)| {
            let variant = bundle.variant.as_ref().filter(|_| !bundle.assets.is_empty());
            let Some(variant) = variant else { return BTreeSet::from([at]) };
            let mut all = BTreeSet::new();
            for asset in &bundle.assets {
                match self.by_path.get(variant.axis(), asset.as_str()) {
                    holders if holders.contains(&at) => all.insert(at),
                    holders => all.insert(holders.first().copied().unwrap_or(at)),
                };
            }
            all
        };
        let stand_ins = Vec::from_iter(self.manifest.bundles.iter().enumerate().map(stand_ins));
        let replaced = |(own, needed): (usize, Vec<usize>)| {
            let all = needed.into_iter().flat_map(|at| &stand_ins[at]);
            all.copied().filter(|&at| at != own).collect()
        };
        selection::dependencies(self.manifest).into_iter().enumerate().map(replaced).collect()
    }

    /// The chosen one on each axis or, if the release lacks that, the fallback.
    pub fn variants(&self) -> Vec<Variant> {
        let mut by_axis = BTreeMap::new();
        for rank in [Rank::Fallback, Rank::Chosen] {
            let ranked = self.manifest.bundles.iter().zip(&self.ranks).filter(|it| *it.1 == rank);
            by_axis.extend(ranked.flat_map(|(it, _)| &it.variant).map(|it| (it.axis(), it)));
        }
        by_axis.into_values().cloned().collect()
    }
}
