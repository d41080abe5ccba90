//! Bundles from YooAsset's collectors, named and split as the package's own build does it.

mod rules;
mod settings;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bundlefarm_model::{
    Asset, AssetIndex, AssetKey, AssetType, Delivery, EdgeKind, EngineBundle, EngineMember, Graph,
    YooAssetPackage, YooAssetSettings,
};
pub(super) use settings::CollectorSettings;

use self::settings::{Collector, Package, Role};
use super::assets::Pair;
use super::bundle_names::{UsedNames, unused_name};
use super::lookup::Faults;
use super::settings::SettingsFile;

const SETTINGS_FILE: &str = "AssetBundleCollectorSetting.asset";

/// An asset that a collector takes.
struct Collected<'a> {
    collector: &'a Collector,
    stem: &'a str,
    address: Option<String>,
}

/// One package, as it is worked out.
struct Collection<'a> {
    graph: &'a Graph,
    sprites: &'a HashSet<&'a str>,
    package: &'a Package,
    assets: BTreeMap<AssetIndex, Collected<'a>>,
}

pub(super) fn add_bundles(
    version: Option<String>,
    graph: &Graph,
    pairs: &[Pair],
    bundles: &mut Vec<EngineBundle>,
    faults: &mut Faults,
) -> YooAssetSettings {
    let all = || pairs.iter().filter_map(|pair| Some((pair.path, pair.source?.settings()?)));
    let prefix = all().find_map(|(_, file)| match file {
        SettingsFile::ManifestPrefix(prefix) => Some(prefix.clone()),
        _ => None,
    });
    let mut files = all().filter_map(|(path, file)| match file {
        SettingsFile::Collectors(settings) => Some((path, settings)),
        _ => None,
    });
    let Some((path, settings)) = files.next() else {
        let lost = pairs.iter().filter(|pair| pair.path.file_name() == SETTINGS_FILE);
        faults.unreadable.extend(lost.filter_map(|pair| {
            Some(format!("{} {}", pair.path, pair.source?.unreadable_because()?))
        }));
        return YooAssetSettings { version, prefix, packages: Vec::new() };
    };
    let sprites = pairs.iter().filter(|pair| pair.is_sprite()).map(|pair| pair.path.as_str());
    let sprites = &sprites.collect();
    let mut used: UsedNames = bundles.iter().map(|bundle| (bundle.name.clone(), 0)).collect();
    let rival = files.next().map(|(other, _)| {
        format!("{path} and {other} both hold YooAsset's collectors, and it takes only one")
    });
    let packages = settings.packages.iter().map(|package| {
        let mut collection = Collection { graph, sprites, package, assets: BTreeMap::new() };
        let mut found = collection.collect();
        found.unfollowed.extend(rival.clone());
        let start = if settings.has_unique_names { &*package.name } else { "" };
        for (name, members) in collection.bundles(start, &mut found) {
            match unused_name(&name, &mut used) {
                Ok(name) => {
                    found.bundles.push(name.clone());
                    let rule = format!("YooAsset package \"{}\"", package.name);
                    bundles.push(EngineBundle { name, rule, delivery: Delivery::Install, members });
                }
                Err(problem) => found.unfollowed.push(problem.to_string()),
            }
        }
        faults.warnings.extend_from_slice(&found.unfollowed);
        faults.warnings.extend(found.raw_collector.iter().map(|collector| {
            format!("{collector} packs raw files, which are no bundles, so they are left out")
        }));
        found
    });
    YooAssetSettings { version, prefix, packages: packages.collect() }
}

impl<'a> Collection<'a> {
    fn collect(&mut self) -> YooAssetPackage {
        let Package { name, has_addresses, needs_extensions, ignores_case, has_guids, .. } =
            self.package;
        let mut found = YooAssetPackage {
            name: name.clone(),
            has_addresses: *has_addresses,
            needs_extensions: *needs_extensions,
            ignores_case: *ignores_case,
            has_guids: *has_guids,
            ..YooAssetPackage::default()
        };
        let ignore_rule = self.package.ignore_rule.as_str();
        if !matches!(ignore_rule, "" | "NormalIgnoreRule" | "RawFileIgnoreRule") {
            let problem = rules::unknown("ignore", ignore_rule);
            found.unfollowed.push(format!("the YooAsset package {name:?} {problem}"));
        }
        for collector in &self.package.collectors {
            let Collector { path, group, .. } = collector;
            let named = format!(
                "the collector {path} in the group {group:?} of the YooAsset package {name:?}"
            );
            let followed = match collector.is_active() {
                Ok(true) if collector.packs_raw_files() => {
                    found.raw_collector.get_or_insert(named);
                    continue;
                }
                Ok(true) => self.follow(collector),
                other => other.map(drop),
            };
            found.unfollowed.extend(followed.err().map(|problem| format!("{named} {problem}")));
        }
        found
    }

    /// A folder that has moved is found by its guid, as the Editor's own repair does.
    fn follow(&mut self, collector: &'a Collector) -> Result<(), String> {
        let graph = self.graph;
        let by_guid = || graph.find_key(&AssetKey::Guid(collector.guid?));
        // The Editor ignores letter case, so real settings do not always have the folder's.
        let in_any_case = || {
            let is_meant = |it: &Asset| it.path.as_str().eq_ignore_ascii_case(&collector.path);
            graph.iter().find_map(|(index, asset)| is_meant(asset).then_some(index))
        };
        let top = graph.find(&collector.path).or_else(by_guid).or_else(in_any_case);
        let top = top.ok_or("names nothing that is in the checkout")?;
        let is_folder = graph[top].asset_type == AssetType::Folder;
        let inside = graph.inside(graph[top].path.as_str()).filter(|_| is_folder);
        for index in inside.chain([top]).filter(|&index| !rules::is_ignored(&graph[index])) {
            let asset @ Asset { path, .. } = &graph[index];
            if !collector.takes(asset, self.sprites.contains(path.as_str()))? {
                continue;
            }
            let has_address = self.package.has_addresses && collector.role == Role::Main;
            let address = if has_address { collector.address(path)? } else { None };
            let collected =
                Collected { collector, stem: collector.stem(&graph[top], path)?, address };
            if let Some(first) = self.assets.insert(index, collected) {
                return Err(format!(
                    "takes {path}, as does the collector {}",
                    first.collector.path
                ));
            }
        }
        Ok(())
    }

    /// What the main and static collectors take, and all that this needs.
    fn reached(&self) -> BTreeSet<AssetIndex> {
        let roots = self.assets.iter().filter(|(_, it)| it.collector.role != Role::Depend);
        let mut pending: Vec<_> = roots.map(|(&index, _)| index).collect();
        let mut reached = BTreeSet::from_iter(pending.iter().copied());
        while let Some(index) = pending.pop() {
            let edges = self.graph.edges_from(index).iter().filter(|it| it.kind != EdgeKind::Soft);
            let needed = edges.map(|edge| edge.to).filter(|&to| self.graph[to].ships);
            pending.extend(needed.filter(|&to| reached.insert(to)));
        }
        reached
    }

    /// By name. The rest of what is reached is for the planner to pull in.
    fn bundles(
        &self,
        start: &str,
        found: &mut YooAssetPackage,
    ) -> BTreeMap<String, Vec<EngineMember>> {
        let mut bundles = BTreeMap::<_, Vec<_>>::new();
        for index in self.reached() {
            let (asset, collected) = (&self.graph[index], self.assets.get(&index));
            let is_shader = self.package.collects_shaders && rules::is_shader(asset);
            let stem = is_shader.then_some(rules::SHADERS).or(collected.map(|it| it.stem));
            let Some(stem) = stem.map(|stem| stem.replace(['/', '.', ' '], "_")) else { continue };
            let name = if start.is_empty() { stem } else { format!("{start}_{stem}") };
            let listed = collected.filter(|it| it.collector.role == Role::Main);
            found.unlisted.extend(listed.is_none().then(|| asset.path.clone()));
            bundles.entry(name.to_lowercase()).or_default().push(EngineMember {
                path: asset.path.clone(),
                address: listed.and_then(|it| it.address.clone()),
                labels: listed.map(|it| it.collector.tags.clone()).unwrap_or_default(),
            });
        }
        bundles
    }
}
