//! Bundles from Addressables groups, named and split as the package's own build does it.

use std::collections::{BTreeMap, HashMap, HashSet};

use bundlefarm_model::{
    AssetKey, AssetPath, AssetType, Delivery, EngineBundle, EngineMember, Graph, Guid,
};

use super::assets::{File, Pair};
use super::bundle_names::{UsedNames, claimed, unused_name};
use super::settings::{Catalog, Entry, Group, Packing, Schema, SettingsFile, is_url};

pub(super) struct Addressables<'a> {
    path: &'a AssetPath,
    catalog: &'a Catalog,
    files: HashMap<Guid, &'a SettingsFile>,
}

/// What the members of one bundle have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BundleKey {
    group: usize,
    /// `assets` or `scenes`.
    part: &'static str,
    suffix: String,
    /// Parts separately packed entries that share an address.
    entry: Option<Guid>,
}

impl<'a> Addressables<'a> {
    /// The settings that the project points to, else the first that it has.
    pub fn find(pairs: &[Pair<'a>], project_settings: &[File]) -> Option<Self> {
        let all = pairs.iter().filter_map(|it| Some((it.source?.settings()?, it.guid()?, it.path)));
        let all: Vec<_> = all.collect();
        let files: HashMap<_, _> = all.iter().rev().map(|&(file, guid, _)| (guid, file)).collect();
        let chosen = project_settings.iter().find_map(|file| {
            let SettingsFile::Build { default_object, .. } = file.settings()? else { return None };
            let SettingsFile::DefaultObject(settings) = files.get(&(*default_object)?)? else {
                return None;
            };
            *settings
        });
        let catalogs = all.iter().filter_map(|&(file, guid, path)| match file {
            SettingsFile::Addressables(catalog) => Some((guid, path, catalog)),
            _ => None,
        });
        let (_, path, catalog) = catalogs.min_by_key(|(guid, ..)| Some(*guid) != chosen)?;
        Some(Self { path, catalog, files })
    }

    /// The settings' own folder, unless they lie at the top among everything else.
    pub fn folder(&self) -> Option<&'a str> {
        Some(self.path.folder()).filter(|folder| folder.contains('/'))
    }

    pub fn bundles(&self, graph: &Graph, warnings: &mut Vec<String>) -> Vec<EngineBundle> {
        let groups = self.groups(graph, warnings);
        let entries = entries(&groups, graph, warnings);
        let mut members: BTreeMap<BundleKey, (&Schema, Vec<EngineMember>)> = BTreeMap::new();
        for (asset, &(group, entry), below) in claimed(graph, &entries) {
            let (_, Some(schema)) = groups[group] else { continue };
            let (suffix, own) = match schema.packing {
                Packing::Together => ("all".into(), None),
                Packing::Separately => (entry.address.clone(), Some(entry.guid)),
                Packing::ByLabel => (entry.labels.concat(), None),
            };
            let part = if asset.asset_type == AssetType::Scene { "scenes" } else { "assets" };
            let key = BundleKey { group, part, suffix, entry: own };
            members.entry(key).or_insert((schema, Vec::new())).1.push(EngineMember {
                path: asset.path.clone(),
                address: Some(format!("{}{below}", entry.address)),
                labels: entry.labels.clone(),
            });
        }
        let (mut bundles, mut used) = (Vec::new(), UsedNames::new());
        for (BundleKey { group, part, suffix, .. }, (schema, members)) in members {
            let group = &groups[group].0.name;
            let name = format!("{group}_{part}_{suffix}").to_lowercase();
            let name = name.replace(|c: char| c == ' ' || c.is_control(), "").replace('\\', "/");
            let (rule, delivery) =
                (format!("Addressables group \"{group}\""), self.delivery(schema));
            match unused_name(&name, &mut used) {
                Ok(name) => bundles.push(EngineBundle { name, rule, delivery, members }),
                Err(problem) => warnings.push(format!("{rule} makes no bundle: {problem}")),
            }
        }
        bundles
    }

    /// Sorted by name, each with its bundle schema if it is built.
    fn groups(
        &self,
        graph: &Graph,
        warnings: &mut Vec<String>,
    ) -> Vec<(&'a Group, Option<&'a Schema>)> {
        let (mut groups, mut seen) = (Vec::new(), HashSet::new());
        for guid in self.catalog.groups.iter().filter(|&guid| seen.insert(guid)) {
            let Some(SettingsFile::Group(group)) = self.files.get(guid) else {
                let found = graph.find_key(&AssetKey::Guid(*guid));
                let name = found.map_or(guid.to_string(), |index| graph[index].path.to_string());
                warnings.push(format!(
                    "{} lists the group {name}, which is missing or not saved as text",
                    self.path
                ));
                continue;
            };
            let schema = group.schemas.iter().find_map(|guid| match self.files.get(guid) {
                Some(SettingsFile::Schema(schema)) => Some(schema),
                _ => None,
            });
            if schema.is_none() && !group.entries.is_empty() {
                let name = &group.name;
                warnings
                    .push(format!("Addressables group {name:?} has entries but no bundle schema"));
            }
            groups.push((group, schema.filter(|schema| schema.is_built && group.is_built)));
        }
        groups.sort_by_key(|(group, _)| &group.name);
        groups
    }

    fn delivery(&self, schema: &Schema) -> Delivery {
        match is_url(&schema.load_path) || self.catalog.remote_paths.contains(&schema.load_path) {
            true => Delivery::OnDemand,
            false => Delivery::Install,
        }
    }
}

/// The entries by their assets' paths, each with its group's position. Those of groups that are
/// not built count too, as they take their assets out of any folder entry above.
fn entries<'a>(
    groups: &[(&'a Group, Option<&Schema>)],
    graph: &'a Graph,
    warnings: &mut Vec<String>,
) -> HashMap<&'a str, (usize, &'a Entry)> {
    let mut entries = HashMap::new();
    for (position, (group, _)) in groups.iter().enumerate() {
        for entry in &group.entries {
            let Some(index) = graph.find_key(&AssetKey::Guid(entry.guid)) else { continue };
            let path = graph[index].path.as_str();
            let (first, _) = *entries.entry(path).or_insert((position, entry));
            if first != position {
                warnings.push(format!(
                    "{path} is in the Addressables groups {:?} and {:?}; the first is used",
                    groups[first].0.name, group.name
                ));
            }
        }
    }
    entries
}
