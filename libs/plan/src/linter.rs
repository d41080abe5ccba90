//! What every lint is given, and the level of each code.

use std::fmt::Display;

use bundlefarm_model::{
    AssetIndex, BundleIndex, Finding, Graph, LintCode, LintLevel, Plan, RuleSource, Rules, abridged,
};

use crate::placement::index::PlanIndex;

/// How many lines of evidence a finding keeps.
const MAX_DETAILS: usize = 50;

fn level(code: LintCode, rules: &Rules, plan: &Plan) -> LintLevel {
    let chosen = rules.config.lint.level.get(&code).copied();
    chosen.unwrap_or_else(|| default_level(code, plan.source))
}

pub(crate) fn default_level(code: LintCode, source: RuleSource) -> LintLevel {
    use LintCode::*;
    match code {
        DuplicateGuid | PathCollision | LateDependency | OverBudget | MissingBone | NeedsNewApp => {
            LintLevel::Error
        }
        UnreadReferences | ExcludedReference | IoStore => LintLevel::Error,
        EmptyGroup | SigningKey | Secret => LintLevel::Error,
        RedirectorLoop | MissingParent | NeverCookReference | IncompleteCook => LintLevel::Error,
        MissingCook | StaleCook | PlainPack => LintLevel::Error,
        MixedLineEndings | LeftoverRedirector => LintLevel::Warn,
        // Nobody chose the default layout, so its weak points are no one's mistake.
        ResourcesInBundle | TinyBundles | PartedShader if source == RuleSource::Default => {
            LintLevel::Note
        }
        MissingReference | MissingMeta | OrphanMeta | BundleCycle | DuplicateBytes
        | ResourcesInBundle | TinyBundles | PartedShader => LintLevel::Warn,
        IdenticalFiles | UnreachableAsset | NonPowerOfTwo => LintLevel::Note,
    }
}

pub(crate) struct Linter<'a> {
    pub graph: &'a Graph,
    pub rules: &'a Rules,
    pub plan: &'a Plan,
    pub layout: &'a PlanIndex<'a>,
    /// For each bundle, whether it is to be built.
    pub chosen: &'a [bool],
    /// The mildest level that is asked for.
    pub least: LintLevel,
    pub found: Vec<Found>,
}

pub(crate) struct Found {
    pub finding: Finding,
    /// Whether it touches what ships. `None` if it does when the asset at its path ships.
    pub ships: Option<bool>,
    /// What it costs, for a lint of waste.
    pub bytes: u64,
}

impl<'a> Linter<'a> {
    pub fn new(
        rules: &'a Rules,
        layout: &'a PlanIndex<'a>,
        chosen: &'a [bool],
        least: LintLevel,
    ) -> Self {
        let PlanIndex { graph, plan, .. } = *layout;
        Self { graph, rules, plan, layout, chosen, least, found: Vec::new() }
    }

    /// Runs a lint only if one of its codes is grave enough to be asked for.
    pub fn check(&mut self, codes: &[LintCode], lint: fn(&mut Self)) {
        if codes.iter().any(|&code| level(code, self.rules, self.plan) <= self.least) {
            lint(self);
        }
    }

    pub fn ships(&self, asset: AssetIndex) -> bool {
        self.layout.holders(asset).any(|bundle| self.chosen[bundle.get()])
    }

    pub fn ships_path(&self, path: &str) -> bool {
        self.graph.find(path).is_some_and(|asset| self.ships(asset))
    }

    /// Reports the bundles that `is_plain` picks, if the settings at `path` demand encryption or
    /// signing.
    pub fn plain_packs(&mut self, path: &str, is_plain: impl Fn(BundleIndex) -> bool) {
        let Self { rules, plan, chosen, .. } = *self;
        let Some(setting) = &rules.settings.protection else { return };
        let plain: Vec<_> = plan.iter().map(|(at, _)| at).filter(|&at| is_plain(at)).collect();
        if !plain.is_empty() {
            let found = self.report_with(
                LintCode::PlainPack,
                path,
                format_args!("demands what Bundlefarm does not do to a bundle: {setting}"),
                "have the engine write the packs and `bundlefarm import` them, or turn the setting off",
                plain.iter().map(|&at| &plan[at].file),
            );
            found.ships = Some(plain.iter().any(|at| chosen[at.get()]));
        }
    }

    pub fn report(
        &mut self,
        code: LintCode,
        path: impl Display,
        message: impl Display,
        fix: &str,
    ) -> &mut Found {
        self.report_with(code, path, message, fix, [""; 0])
    }

    pub fn report_with(
        &mut self,
        code: LintCode,
        path: impl Display,
        message: impl Display,
        fix: &str,
        evidence: impl IntoIterator<Item = impl Display>,
    ) -> &mut Found {
        let finding = Finding {
            level: level(code, self.rules, self.plan),
            code,
            path: path.to_string(),
            message: message.to_string(),
            fix: fix.to_owned(),
            details: abridged(evidence, MAX_DETAILS),
        };
        self.found.push_mut(Found { finding, ships: None, bytes: 0 })
    }
}
