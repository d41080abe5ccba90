//! Which bundles a builder makes.

use std::cmp::Reverse;

use bundlefarm_model::{
    AssetPath, BuilderName, BundleName, ChunkId, Config, Delivery, Graph, Origin, Plan,
    PlannedBundle, Reason,
};
use foldhash::HashMap;

use crate::PlanError;

/// Gives the bundles their builders and those builders' file names. A shared bundle takes the
/// builder of its users, since an engine cannot load a dependency that it did not make.
pub(crate) fn assign(
    config: &Config,
    bundles: &mut [PlannedBundle],
    notes: &mut Vec<String>,
) -> Result<(), PlanError> {
    if config.builders.is_empty() {
        return Ok(());
    }
    let default = config.builders.iter().find(|(_, builder)| builder.default).map(|(name, _)| name);
    let groups: HashMap<_, _> = config.groups.iter().map(|group| (&group.name, group)).collect();
    let mut users_first: Vec<usize> = (0..bundles.len()).collect();
    users_first.sort_by_key(|&at| (Reverse(bundles[at].level), bundles[at].origin.rule.is_none()));
    let mut inherited: Vec<Option<&BuilderName>> = vec![None; bundles.len()];
    for at in users_first {
        let bundle = &mut bundles[at];
        let name = match bundle.origin.group.as_ref().and_then(|name| groups.get(name)) {
            _ if bundle.origin.removes => None,
            _ if bundle.origin.rule.is_none() => inherited[at],
            Some(group) if group.format.is_some() => None,
            group => group.and_then(|group| group.builder.as_ref()).or(default),
        };
        let Some((name, builder)) = name.and_then(|name| config.builders.get_key_value(name))
        else {
            continue;
        };
        for dependency in &bundle.dependencies {
            inherited[dependency.get()].get_or_insert(name);
        }
        bundle.file = builder.file_of(&bundle.name)?;
        bundle.origin.builder = Some(name.clone());
    }
    let unused = config.builders.keys().filter(|name| !config.uses_builder(name));
    notes.extend(unused.map(|name| {
        format!("builder {name:?} makes no bundle; name it in a group, or give it `default = true`")
    }));
    Ok(())
}

/// One bundle that stands for all that a whole-project builder will be found to have made.
pub(crate) fn whole_project(graph: &Graph, builder: &BuilderName) -> Result<Plan, PlanError> {
    let name = BundleName::new(builder.as_str())?;
    let assets: Vec<_> = graph.iter().filter(|(_, asset)| asset.ships).map(|(at, _)| at).collect();
    let bundle = PlannedBundle {
        file: AssetPath::new(&name.file_stem())?,
        name,
        level: 0,
        chunk: ChunkId::INSTALL,
        delivery: Delivery::Install,
        dependencies: Vec::new(),
        parents: Vec::new(),
        addresses: Vec::new(),
        reasons: vec![Reason::Explicit; assets.len()],
        assets,
        origin: Origin {
            rule: Some(format!("the whole-project builder {builder:?}").into()),
            builder: Some(builder.clone()),
            ..Origin::default()
        },
    };
    Ok(Plan { bundles: vec![bundle], ..Plan::default() })
}
