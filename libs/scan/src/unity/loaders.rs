//! Gathers what the catalog of an Addressables project is made from.

use bundlefarm_model::{
    AddressablesGroup, AddressablesSettings, AssetKey, AssetPath, AssetType, Graph,
};

use super::addressables::{Addressables, Listed};
use super::assets::File;
use super::lookup::Found;
use super::packages::ADDRESSABLES;
use super::player::PlayerSettings;
use super::settings::SettingsFile;

/// `found` has the project's settings and their groups, if it has any.
pub(super) fn addressables(
    version: Option<String>,
    player: PlayerSettings,
    graph: &Graph,
    project_settings: &[File],
    found: Option<(&Addressables, Vec<Listed>)>,
) -> AddressablesSettings {
    let settings = match found {
        Some((addressables, listed)) => of_groups(graph, project_settings, addressables, listed),
        None if version.is_none() => return AddressablesSettings::default(),
        None => AddressablesSettings::default(),
    };
    let PlayerSettings { properties, binary_platforms, json_platforms } = player;
    AddressablesSettings { version, properties, binary_platforms, json_platforms, ..settings }
}

fn of_groups(
    graph: &Graph,
    project_settings: &[File],
    addressables: &Addressables,
    listed: Vec<Listed>,
) -> AddressablesSettings {
    let own = &addressables.catalog.for_catalog;
    let mut settings = own.to_settings();
    let find = |guid| graph.find_key(&AssetKey::Guid(guid));
    let edges = own.build_script.and_then(find).map_or(&[][..], |asset| graph.edges_from(asset));
    let mut scripts = edges.iter().map(|edge| &graph[edge.to]);
    let custom = scripts
        .find(|it| it.asset_type == AssetType::Script && !it.path.as_str().contains(ADDRESSABLES));
    settings.unfit.extend(custom.map(|script| {
        format!("Addressables builds with {}, which may write any catalog", script.path)
    }));
    for Listed { group, schema, bundles } in listed {
        for &guid in &group.schemas {
            let found = addressables.lookup.settings(guid);
            if let Found::Settings(_, SettingsFile::PlayerData { lists_resources, lists_scenes }) =
                found
            {
                settings.resources_group = lists_resources.then(|| group.name.clone());
                if *lists_scenes {
                    settings.player_scenes = player_scenes(graph, project_settings);
                }
            }
        }
        let Some(schema) = schema.filter(|_| !bundles.is_empty()) else { continue };
        let unfit = schema.unfit.as_ref();
        settings
            .unfit
            .extend(unfit.map(|it| format!("the Addressables group {:?} {it}", group.name)));
        let folders = group.entries.iter().filter_map(|entry| {
            let asset = &graph[find(entry.guid)?];
            let is_folder = asset.asset_type == AssetType::Folder;
            is_folder.then(|| (asset.path.clone(), entry.address.clone()))
        });
        settings.groups.push(AddressablesGroup {
            name: group.name.clone(),
            bundles,
            folders: folders.collect(),
            load_path: own.path(&schema.load_path),
            options: schema.options,
        });
    }
    settings
}

fn player_scenes(graph: &Graph, project_settings: &[File]) -> Vec<AssetPath> {
    let scenes = project_settings.iter().flat_map(|file| match file.settings() {
        Some(SettingsFile::Build { scenes, .. }) => &scenes[..],
        _ => &[],
    });
    scenes.filter_map(|scene| Some(graph[graph.target(scene)?].path.clone())).collect()
}
