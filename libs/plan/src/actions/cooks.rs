//! Which assets are cooked, and what takes their place in a bundle.

use std::collections::BTreeMap;

use bundlefarm_model::{
    Asset, AssetIndex, AssetPath, BundleName, BundleSpec, Config, Cook, Cooked, Entry, FileRole,
    Graph, Offer, Origin, Plan, PlannedBundle, Reason, Suffix,
};

use crate::PlanError;
use crate::entries::entry;
use crate::placement::matcher::Matcher;
use crate::placement::steps::Inputs;

/// By the name of each cook.
pub(crate) type CookList<'a> = BTreeMap<BundleName, (AssetIndex, &'a Cook)>;

/// The cook rules of one platform's configuration.
pub(crate) struct CookRules<'a>(Vec<(&'a Cook, Matcher, Matcher)>);

impl<'a> CookRules<'a> {
    pub fn new(config: &'a Config) -> Result<Self, PlanError> {
        let compile =
            |rule: &'a Cook| Ok((rule, Matcher::new(&rule.include)?, Matcher::new(&rule.exclude)?));
        config.cooks.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    fn of(&self, asset: &Asset, bundle: &PlannedBundle) -> Option<&'a Cook> {
        let matches = |matcher: &Matcher| !matcher.matches(asset.path.as_str()).is_empty();
        let holds =
            |rule: &Cook| rule.variant.is_none() || rule.variant == bundle.origin.offer.variant;
        let mut rules = self.0.iter().filter(|(rule, ..)| holds(rule));
        rules.find(|(_, include, exclude)| matches(include) && !matches(exclude)).map(|it| it.0)
    }

    /// The cooks of the assets that a built-in format packs. A builder's bundle gets its sources.
    pub fn in_plan(&self, graph: &Graph, plan: &Plan) -> Result<CookList<'a>, PlanError> {
        self.in_bundles(graph, plan.bundles.iter().filter(|it| it.origin.builder.is_none()))
    }

    pub fn in_bundles<'b>(
        &self,
        graph: &Graph,
        bundles: impl Iterator<Item = &'b PlannedBundle>,
    ) -> Result<CookList<'a>, PlanError> {
        let assets = bundles.flat_map(|bundle| bundle.assets.iter().map(move |&it| (it, bundle)));
        let cooks =
            assets.filter_map(|(asset, bundle)| Some((asset, self.of(&graph[asset], bundle)?)));
        cooks.map(|(asset, rule)| Ok((rule.name_for(&graph[asset].path)?, (asset, rule)))).collect()
    }

    /// A rule with a mistyped pattern would ship sources.
    pub fn notes(&self, graph: &Graph, plan: &Plan) -> Result<Vec<String>, PlanError> {
        let used = if self.0.is_empty() { BTreeMap::new() } else { self.in_plan(graph, plan)? };
        let rules = (1..).zip(self.0.iter().map(|(rule, ..)| *rule));
        let idle = rules.filter(|(_, rule)| !used.values().any(|it| std::ptr::eq(it.1, *rule)));
        Ok(idle
            .map(|(number, _)| format!("cook rule {number} matches no asset that is packed"))
            .collect())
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
            let own: Vec<_> = match self.of(asset, bundle) {
                None => {
                    let sidecars = asset.files_of(FileRole::Sidecar).filter(|it| ships(&it.path));
                    sources.chain(sidecars.map(entry)).collect()
                }
                Some(rule) => {
                    let path = renamed(asset.path.as_str(), &asset.path, rule)?;
                    let result = rules.cooks.of(&rule.name_for(&asset.path)?);
                    // Until it is cooked, which is before any build, its source stands for it.
                    let cooked = |source: Entry| {
                        let Cooked { digest, size } =
                            result.unwrap_or(Cooked { digest: source.digest, size: source.size });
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
    let name = rule.name_for(path)?;
    let file = format!("{}.{}", name.file_stem(), path.extension());
    let origin = Origin {
        rule: Some("a cook rule".into()),
        builder: Some(rule.builder.clone()),
        offer: Offer { variant: rule.variant.clone(), ..Offer::default() },
        ..Origin::default()
    };
    let empty =
        PlannedBundle::empty(renamed(file.trim_end_matches('.'), path, rule)?, name, origin);
    Ok(PlannedBundle { assets: vec![asset], reasons: vec![Reason::Explicit], ..empty })
}

/// The plan of the cooks that `plan` needs.
pub(crate) fn plan_of(graph: &Graph, config: &Config, plan: &Plan) -> Result<Plan, PlanError> {
    let cooks = CookRules::new(config)?.in_plan(graph, plan)?.into_values();
    let bundles = cooks.map(|(asset, rule)| cook_bundle(graph, asset, rule));
    Ok(Plan { bundles: bundles.collect::<Result<_, _>>()?, source: plan.source, ..Plan::default() })
}
