//! Which bundles and assets any catalog lists.

use bundlefarm_catalogs::{Home, OutlinedAsset, OutlinedBundle};
use bundlefarm_model::{
    AssetIndex, AssetKey, AssetType, BundleIndex, BundleName, EngineMember, Format, Graph, Plan,
    PlannedBundle, Reason, Rules, UnitySettings,
};
use foldhash::HashMap;

use super::unfit;
use crate::PlanError;

pub(super) struct Listing<'a> {
    pub graph: &'a Graph,
    pub rules: &'a Rules,
    pub settings: &'a UnitySettings,
    pub plan: &'a Plan,
}

/// What the engine's settings say of each asset, with the position of the group or package.
pub(super) type Members<'a> = HashMap<&'a str, Vec<(usize, &'a EngineMember)>>;

fn holds_text(bundle: &PlannedBundle) -> bool {
    bundle.origin.builder.is_none() && bundle.file.extension() == Format::UnityFs.extension()
}

fn is_loadable(bundle: &PlannedBundle) -> bool {
    bundle.origin.builder.is_some() || holds_text(bundle)
}

impl<'a> Listing<'a> {
    /// A zip may lie beside the AssetBundles, as long as the game's loader needs nothing of it.
    pub fn new(
        graph: &'a Graph,
        rules: &'a Rules,
        settings: &'a UnitySettings,
        plan: &'a Plan,
    ) -> Result<Self, PlanError> {
        let listing = Self { graph, rules, settings, plan };
        let needed = listing.loadable().flat_map(|(_, it)| &it.dependencies).map(|&it| &plan[it]);
        let is_all_there_is = listing.loadable().next().is_none();
        // The addresses that a group gives are not the loader's.
        let addressed = crate::engines::EnginePlanner::addresses(settings, graph);
        let wanted = plan.bundles.iter().filter(|bundle| {
            is_all_there_is
                || bundle.origin.group.is_none()
                || bundle.assets.iter().any(|asset| addressed.contains_key(asset))
        });
        let wanted = wanted.filter(|it| is_all_there_is || it.origin.rule.is_some());
        match wanted.chain(needed).find(|bundle| !is_loadable(bundle)) {
            Some(PlannedBundle { file, origin, .. }) => Err(unfit(
                format_args!(
                    "{file}, of {}, is no AssetBundle",
                    origin.rule.as_deref().unwrap_or("what several bundles share")
                ),
                "have a `builder` make it, or set format = \"unityfs\" for text and data",
            )),
            None => Ok(listing),
        }
    }

    pub fn loadable(&self) -> impl Iterator<Item = (BundleIndex, &'a PlannedBundle)> + use<'a> {
        self.plan.iter().filter(|(_, bundle)| is_loadable(bundle))
    }

    /// `owners` has the engine's bundles of each group or package.
    pub fn members(&self, owners: impl Iterator<Item = &'a [BundleName]>) -> Members<'a> {
        let owners = owners.enumerate().flat_map(|(at, all)| all.iter().map(move |it| (it, at)));
        let (owners, mut members): (HashMap<_, _>, _) = (owners.collect(), Members::default());
        for bundle in &self.settings.bundles {
            let Some(&owner) = owners.get(&bundle.name) else { continue };
            for member in &bundle.members {
                members.entry(member.path.as_str()).or_default().push((owner, member));
            }
        }
        members
    }

    /// The assets that the bundle's own rule names.
    pub fn offered(&self, index: BundleIndex) -> impl Iterator<Item = AssetIndex> + use<'a> {
        let bundle = &self.plan[index];
        let assets = bundle.assets.iter().zip(&bundle.reasons);
        assets.filter(|(_, reason)| **reason == Reason::Explicit).map(|(&asset, _)| asset)
    }

    /// The assets that can be loaded from it by name, each with whether its own rule names it. The
    /// Editor gives no name to a copy, nor to what lies beside a scene.
    pub fn named(&self, index: BundleIndex) -> impl Iterator<Item = (AssetIndex, bool)> + use<'a> {
        let (bundle, graph) = (&self.plan[index], self.graph);
        let is_scene = move |asset: AssetIndex| graph[asset].asset_type == AssetType::Scene;
        let (holds_text, holds_scenes) =
            (holds_text(bundle), bundle.assets.iter().any(|&it| is_scene(it)));
        let named = bundle.assets.iter().zip(&bundle.reasons).filter(move |&(&asset, reason)| {
            if holds_scenes { is_scene(asset) } else { holds_text || *reason != Reason::Duplicated }
        });
        named.map(|(&asset, reason)| (asset, *reason == Reason::Explicit))
    }

    /// Refuses a plan that has an asset for which a game may ask only with no name.
    pub fn check_named(&self, is_lost: impl Fn(AssetIndex) -> bool) -> Result<(), PlanError> {
        match self.loadable().flat_map(|(_, it)| &it.assets).find(|&&asset| is_lost(asset)) {
            Some(&asset) => Err(unfit(
                format_args!(
                    "the game asks for {} by name, but bundles hold it only as a copy or beside a scene",
                    self.graph[asset].path
                ),
                "add it to a group that has no scene",
            )),
            None => Ok(()),
        }
    }

    pub fn by_path(&self, asset: AssetIndex) -> OutlinedAsset {
        let path = self.graph[asset].path.clone();
        OutlinedAsset { path, address: None, guid: None, labels: Vec::new(), is_optional: false }
    }

    pub fn with_guid(&self, asset: AssetIndex) -> OutlinedAsset {
        let guid = match self.graph[asset].key {
            Some(AssetKey::Guid(guid)) => Some(guid),
            _ => None,
        };
        OutlinedAsset { guid, ..self.by_path(asset) }
    }

    pub fn outlined(
        &self,
        index: BundleIndex,
        home: Home,
        assets: Vec<OutlinedAsset>,
    ) -> OutlinedBundle {
        let bundle = &self.plan[index];
        OutlinedBundle {
            name: bundle.name.clone(),
            file: bundle.file.clone(),
            dependencies: bundle
                .dependencies
                .iter()
                .map(|&to| self.plan[to].name.clone())
                .collect(),
            assets,
            holds_text: holds_text(bundle),
            home,
        }
    }

    /// Gives each bundle that has no place yet that of a bundle which needs it. `users` go first
    /// to last.
    pub fn hand_down(&self, places: &mut [Option<usize>], users: Vec<BundleIndex>) {
        for user in users {
            let (place, mut pending) = (places[user.get()], vec![user]);
            while let Some(bundle) = pending.pop().filter(|_| place.is_some()) {
                for &other in &self.plan[bundle].dependencies {
                    if places[other.get()].is_none() {
                        places[other.get()] = place;
                        pending.push(other);
                    }
                }
            }
        }
    }
}
