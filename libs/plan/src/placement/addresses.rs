//! The addresses and labels that groups give to what they claim.

use bundlefarm_model::{Address, AssetPath, Config, Graph, Group, PlannedBundle, Reason, composed};
use foldhash::HashMap;

use crate::PlanError;
use crate::placement::matcher::fold;

/// Lays them over the engine's own.
pub(crate) fn assign(
    graph: &Graph,
    config: &Config,
    bundles: &mut [PlannedBundle],
) -> Result<(), PlanError> {
    // Clients tell by addresses which variants stand for each other.
    let gives_any =
        |it: &&Group| !it.labels.is_empty() || it.address_root.is_some() || it.variant.is_some();
    let groups: HashMap<_, _> =
        config.groups.iter().filter(gives_any).map(|group| (&group.name, group)).collect();
    for bundle in bundles {
        let Some(group) = bundle.origin.group.as_ref().and_then(|name| groups.get(name)) else {
            continue;
        };
        let of_engine = bundle.addresses.drain(..).map(|it| (it.asset.clone(), it));
        let mut of_engine: HashMap<_, _> = of_engine.collect();
        for (&asset, &reason) in bundle.assets.iter().zip(&bundle.reasons) {
            let path = &graph[asset].path;
            bundle.addresses.extend(match (reason, of_engine.remove(path)) {
                (Reason::Explicit, known) => Some(address(group, path, known)?),
                (_, known) => known,
            });
        }
    }
    Ok(())
}

fn address(group: &Group, path: &AssetPath, known: Option<Address>) -> Result<Address, PlanError> {
    let plain = || Address { asset: path.clone(), address: path.to_string(), labels: Vec::new() };
    let mut address = known.unwrap_or_else(plain);
    if let Some(root) = &group.address_root {
        let (path, root) = (path.as_str(), root.0.as_str());
        let slash = path.match_indices('/').nth(root.matches('/').count()).map(|(at, _)| at);
        let slash = slash.filter(|&at| fold(&path[..at]) == fold(root)).ok_or_else(|| {
            PlanError::OutsideAddressRoot {
                group: group.name.clone(),
                asset: address.asset.clone(),
            }
        })?;
        address.address = composed(&path[slash + 1..]).into_owned();
    }
    for label in group.labels.iter().map(|label| composed(label.as_str()).into_owned()) {
        if !address.labels.contains(&label) {
            address.labels.push(label);
        }
    }
    Ok(address)
}
