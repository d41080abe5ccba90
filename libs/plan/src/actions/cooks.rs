//! Which assets are cooked, and what takes their place in a bundle.

use std::collections::BTreeMap;

use bundlefarm_model::{
    Asset, AssetIndex, AssetPath, BundleName, BundleSpec, Config, Cook, Cooked, Entry, FileRole,
    Graph, Origin, Plan, PlannedBundle, Reason, Suffix,
};

use crate::PlanError;
use crate::entries::entry;
use crate::placement::matcher::Matcher;
use crate::placement::steps::Inputs;

/// The cook rules of one platform's configuration.
pub(crate) struct CookRules<'a>(Vec<(&'a Cook, Matcher, Matcher)>);

impl<'a> CookRules<'a> {
    pub fn new(config: &'a Config) -> Result<Self, PlanError> {
        let compile =
            |rule: &'a Cook| Ok((rule, Matcher::new(&rule.include)?, Matcher::new(&rule.exclude)?));
        config.cooks.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn of(&self, asset: &Asset) -> Option<&'a Cook> {
        let matches = |matcher: &Matcher| !matcher.matches(asset.path.as_str()).is_empty();
        let found =
            self.0.iter().find(|(_, include, exclude)| matches(include) && !matches(exclude));
        found.map(|(rule, ..)| *rule)
    }

    /// The assets that a built-in format packs. A builder's bundle gets its sources.
    pub fn in_plan(&self, graph: &Graph, plan: &Plan) -> BTreeMap<AssetIndex, &'a Cook> {
        let packed = plan.bundles.iter().filter(|it| it.origin.builder.is_none());
        let assets = packed.flat_map(|bundle| &bundle.assets);
        assets.filter_map(|&asset| Some((asset, self.of(&graph[asset])?))).collect()
    }

    /// A rule with a mistyped pattern would ship sources.
    pub fn notes(&self, graph: &Graph, plan: &Plan) -> Vec<String> {
        let used = if self.0.is_empty() { BTreeMap::new() } else { self.in_plan(graph, plan) };
        let rules = (1..).zip(self.0.iter().map(|(rule, ..)| *rule));
        let idle = rules.filter(|(_, rule)| !used.values().any(|it| std::ptr::eq(*it, *rule)));
        idle.map(|(number, _)| format!("cook rule {number} matches no asset that is packed"))
            .collect()
    }

    /// Puts the cooked files in place of their sources, and adds the other assets' sidecars.
    pub fn ship(
        &self,
        Inputs { graph, rules, .. }: Inputs<'_>,
        bundle: &PlannedBundle,
        spec: BundleSpec,
    ) -> Result<BundleSpec, PlanError> {
        let mut entries = BTreeMap::<AssetPath, (&AssetPath, Entry)>::new();
        for asset in bundle.assets.iter().map(|&asset| &graph[asset]) {
            let ships = |path: &AssetPath| !Suffix::lists_references(path.as_str());
            let sources = asset.files_of(FileRole::Source).map(entry);
            let own: Vec<_> = match self.of(asset) {
                None => {
                    let sidecars = asset.files_of(FileRole::Sidecar).filter(|it| ships(&it.path));
                    sources.chain(sidecars.map(entry)).collect()
                }
                Some(rule) => {
                    let path = renamed(asset.path.as_str(), &asset.path, rule)?;
                    // Until it is cooked, which is before any build, its source stands for it.
                    let cooked = |source: Entry| {
                        let Cooked { digest, size } = (rules.cooks.of(&asset.path))
                            .unwrap_or(Cooked { digest: source.digest, size: source.size });
                        Entry { path: path.clone(), digest, size, guid: None }
                    };
                    sources.map(cooked).collect()
                }
            };
            for entry in own {
                let path = entry.path.clone();
                if let Some((other, _)) = entries.insert(path.clone(), (&asset.path, entry)) {
                    return Err(PlanError::Unwritable {
                        bundle: bundle.name.clone(),
                        problem: format!("{other} and {} would both be {path} in it", asset.path),
                        hint: "rename one, or leave `extension` out of the cook rule",
                    });
                }
            }
        }
        Ok(BundleSpec::new(spec.recipe, entries.into_values().map(|(_, entry)| entry).collect()))
    }
}

/// `name` ends as the asset's path does.
fn renamed(name: &str, asset: &AssetPath, rule: &Cook) -> Result<AssetPath, PlanError> {
    let Some(new) = &rule.extension else { return Ok(AssetPath::new(name)?) };
    let stem = name.strip_suffix(asset.extension()).unwrap_or(name).trim_end_matches('.');
    Ok(AssetPath::new(&format!("{stem}.{new}"))?)
}

/// Stands for one asset's cook. Converters choose a format by the extension of its file.
pub(crate) fn cook_bundle(
    graph: &Graph,
    asset: AssetIndex,
    rule: &Cook,
) -> Result<PlannedBundle, PlanError> {
    let path = &graph[asset].path;
    let name = BundleName::new(path.as_str())?;
    let file = format!("{}.{}", name.file_stem(), path.extension());
    let origin = Origin {
        rule: Some("a cook rule".into()),
        builder: Some(rule.builder.clone()),
        ..Origin::default()
    };
    let empty =
        PlannedBundle::empty(renamed(file.trim_end_matches('.'), path, rule)?, name, origin);
    Ok(PlannedBundle { assets: vec![asset], reasons: vec![Reason::Explicit], ..empty })
}

/// The plan of the cooks that `plan` needs.
pub(crate) fn plan_of(graph: &Graph, config: &Config, plan: &Plan) -> Result<Plan, PlanError> {
    let cooks = CookRules::new(config)?.in_plan(graph, plan).into_iter();
    let bundles = cooks.map(|(asset, rule)| cook_bundle(graph, asset, rule));
    Ok(Plan { bundles: bundles.collect::<Result<_, _>>()?, source: plan.source, ..Plan::default() })
}

/// Whether a build of these rules has anything to cook first.
pub fn has_cooks(graph: &Graph, rules: &bundlefarm_model::Rules) -> Result<bool, PlanError> {
    if rules.config.cooks.is_empty() {
        return Ok(false);
    }
    Ok(!CookRules::new(&rules.config)?.in_plan(graph, &crate::plan(graph, rules)?).is_empty())
}
