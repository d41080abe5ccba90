//! What a bundle is written as: its format, its file name and its entries.

use std::collections::BTreeMap;

use bundlefarm_model::{
    Action, AssetPath, BundleIndex, BundleSpec, Compression, Format, Graph, Group, GroupName,
    Origin, Plan, PlannedAction, PlannedBundle, Rules,
};
use foldhash::HashMap;

use crate::PlanError;
use crate::actions::cooks::CookRules;
use crate::engines::{self, Conventions, packer};
use crate::placement::draft::Draft;
use crate::placement::steps::Inputs;

/// Each bundle in a built-in format is in exactly one action, and a unit is one action. Sorted by
/// their first bundles.
pub fn actions(graph: &Graph, rules: &Rules, plan: &Plan) -> Result<Vec<PlannedAction>, PlanError> {
    let config = rules.config.for_platform(&rules.platform);
    let output = Output::new(Inputs { graph, rules, config: &config });
    output.check_contents(plan)?;
    let cooks = CookRules::new(&config)?;
    let mut in_unit = vec![false; plan.bundles.len()];
    plan.units.iter().flatten().for_each(|bundle| in_unit[bundle.get()] = true);
    let alone = plan.iter().filter(|(index, _)| !in_unit[index.get()]);
    let mut sets: Vec<Vec<BundleIndex>> = alone.map(|(index, _)| vec![index]).collect();
    sets.extend(plan.units.iter().cloned());
    sets.retain(|set| set.iter().all(|&bundle| plan[bundle].origin.builder.is_none()));
    sets.sort();
    let actions = sets.into_iter().map(|bundles| {
        let specs = bundles.iter().map(|&bundle| output.spec(plan, &plan[bundle], &cooks));
        Ok(PlannedAction { action: Action::Write(specs.collect::<Result<_, _>>()?), bundles })
    });
    actions.collect()
}

/// What decides each bundle's bytes, by its index.
pub(crate) fn specs(
    graph: &Graph,
    rules: &Rules,
    plan: &Plan,
) -> Result<Vec<BundleSpec>, PlanError> {
    let config = rules.config.for_platform(&rules.platform);
    let output = Output::new(Inputs { graph, rules, config: &config });
    let cooks = CookRules::new(&config)?;
    plan.bundles.iter().map(|bundle| output.spec(plan, bundle, &cooks)).collect()
}

pub(crate) struct Output<'a> {
    inputs: Inputs<'a>,
    engine: Conventions,
    groups: HashMap<&'a GroupName, &'a Group>,
}

impl<'a> Output<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let groups = inputs.config.groups.iter().map(|group| (&group.name, group)).collect();
        Self { inputs, engine: engines::of(inputs.rules).conventions(), groups }
    }

    pub fn file(&self, bundle: &Draft) -> Result<AssetPath, PlanError> {
        let (format, _) = self.format(&bundle.origin)?;
        let stem = packer(format).file_stem(self.inputs, bundle);
        Ok(AssetPath::new(&format!("{stem}.{}", format.extension()))?)
    }

    /// One line for the summary when the project's engine cannot load what is built.
    pub fn source_note(&self, bundles: &[PlannedBundle]) -> Option<String> {
        let note = self.engine.zip_note?;
        let is_zip = |one: &PlannedBundle| matches!(self.format(&one.origin), Ok((Format::Zip, _)));
        bundles
            .iter()
            .filter(|one| one.origin.builder.is_none())
            .any(is_zip)
            .then(|| note.to_owned())
    }

    fn check_contents(&self, plan: &Plan) -> Result<(), PlanError> {
        let mut by_format = BTreeMap::<_, Vec<_>>::new();
        for bundle in plan.bundles.iter().filter(|one| one.origin.builder.is_none()) {
            by_format.entry(self.format(&bundle.origin)?.0).or_default().push(bundle);
        }
        by_format.iter().try_for_each(|(&format, all)| packer(format).check(self.inputs, plan, all))
    }

    fn spec(
        &self,
        plan: &Plan,
        bundle: &PlannedBundle,
        cooks: &CookRules<'_>,
    ) -> Result<BundleSpec, PlanError> {
        let (format, compression) = self.format(&bundle.origin)?;
        let spec = packer(format).spec(self.inputs, plan, bundle, compression)?;
        let config = self.inputs.config;
        match config.cooks.is_empty() && config.sidecars.is_empty() {
            true => Ok(spec),
            false => cooks.ship(self.inputs, bundle, spec),
        }
    }

    /// A group with a format of its own takes the project's compression only if that fits.
    fn format(&self, origin: &Origin) -> Result<(Format, Compression), PlanError> {
        let group = origin.group.as_ref().and_then(|name| self.groups.get(name));
        let own_format = group.and_then(|group| group.format);
        let (config, default) = (self.inputs.config, self.engine.default_format);
        let own_format = own_format.or(origin.removes.then_some(default));
        let format = own_format.or(config.format).unwrap_or(default);
        let inherited = config
            .compression
            .filter(|one| own_format.is_none() || format.compressions().contains(one));
        let compression = group.and_then(|group| group.compression).or(inherited);
        let compression = compression.unwrap_or(format.compressions()[0]);
        format.check(compression)?;
        Ok((format, compression))
    }
}
