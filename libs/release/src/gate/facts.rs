//! What the gate needs to know of a build's plan or import. It is worked out once, and the farm
//! keeps it with the build.

use std::collections::BTreeMap;

use bundlefarm_model::{
    Cooks, Finding, Format, Graph, LintCode, Lock, OwnSettings, Plan, PlannedBundle, RuleSource,
    Rules, and_more_aside,
};
use serde::{Deserialize, Serialize};

use super::{Check, Fault, Grouping};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BuildFacts {
    pub grouping: Grouping,
    faults: BTreeMap<Check, String>,
    /// Its bundles hold what the cooks of another build made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    packs_cooks: bool,
}

impl BuildFacts {
    pub fn of_plan<'a>(
        graph: &Graph,
        rules: &Rules,
        plan: &Plan,
        lint_errors: impl IntoIterator<Item = &'a Finding>,
    ) -> Self {
        let grouping = match plan.source {
            _ if rules.config.whole_project_builder().is_some() => Grouping::Found,
            RuleSource::Engine => Grouping::Engine,
            RuleSource::Groups | RuleSource::Default => {
                let groups = plan.bundles.iter().filter_map(|bundle| bundle.origin.group.as_ref());
                Grouping::Groups(groups.map(ToString::to_string).collect())
            }
        };
        let (budgets, others): (Vec<_>, Vec<_>) =
            lint_errors.into_iter().partition(|error| error.code == LintCode::OverBudget);
        let faults = [
            (Check::OverBudget, in_words(&budgets)),
            (Check::LintError, in_words(&others)),
            (Check::EditorFiles, editor_files(graph, rules, plan)),
            (Check::UnlockedChunks, unlocked_chunks(plan)),
        ];
        let faults = faults.into_iter().filter_map(|(check, detail)| Some((check, detail?)));
        let packs_cooks = matches!(&rules.cooks, Cooks::Known(cooks) if !cooks.is_empty());
        Self { grouping, faults: faults.collect(), packs_cooks }
    }

    /// `damage` has a sentence for each file that is not whole, and `missing` the files that the
    /// folder's own manifests name.
    pub fn of_import(damage: &[String], missing: &[String]) -> Self {
        let damaged = damage.first().map(|first| format!("the imported file {first}"));
        let lacking = missing.first().map(|it| format!("the imported folder names and lacks {it}"));
        let detail =
            damaged.or(lacking).map(|it| it + &and_more_aside(damage.len() + missing.len() - 1));
        let faults = detail.map(|detail| (Check::Incomplete, detail)).into_iter().collect();
        Self { grouping: Grouping::Found, faults, packs_cooks: false }
    }

    /// For an earlier version's build that today's planner refuses.
    pub fn of_refused_plan(problem: impl std::fmt::Display) -> Self {
        let faults = [(Check::LintError, format!("the build has an error: {problem}"))].into();
        Self { grouping: Grouping::Other(serde_json::json!("unknown")), faults, packs_cooks: false }
    }

    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.faults.iter().map(|(check, detail)| Fault::new(*check, detail))
    }
}

fn in_words(errors: &[&Finding]) -> Option<String> {
    let (Finding { code, path, message, .. }, more) =
        (errors.first()?, and_more_aside(errors.len() - 1));
    Some(format!("the build has the lint error {code}: {path} {message}{more}"))
}

fn unlocked_chunks(plan: &Plan) -> Option<String> {
    let (first, lock) = (plan.unlocked_chunks.keys().next()?, Lock::FILE_NAME);
    let more = and_more_aside(plan.unlocked_chunks.len() - 1);
    Some(format!("{lock} has no chunk id for {first}{more}, so a later build may give it another"))
}

/// Zips that nobody asked for, and paks of packages that were never cooked.
fn editor_files(graph: &Graph, rules: &Rules, plan: &Plan) -> Option<String> {
    let is_uncooked = match &rules.settings.own {
        OwnSettings::Unity(_) => false,
        OwnSettings::Unreal(unreal) => unreal.cook.is_none(),
        OwnSettings::Godot(_) | OwnSettings::Files => return None,
    };
    let config = rules.config.for_platform(&rules.platform);
    let formats: BTreeMap<_, _> = config.groups.iter().map(|it| (&it.name, it.format)).collect();
    let holds_them = |bundle: &&PlannedBundle| match bundle.file.extension() {
        _ if bundle.origin.builder.is_some() => false,
        "zip" => {
            let own = bundle.origin.group.as_ref().and_then(|group| *formats.get(group)?);
            own.or(config.format) != Some(Format::Zip)
        }
        "pak" if is_uncooked => bundle.assets.iter().any(|&asset| {
            let extension = graph[asset].path.extension();
            ["uasset", "umap"].iter().any(|package| extension.eq_ignore_ascii_case(package))
        }),
        _ => false,
    };
    let file = &plan.bundles.iter().find(holds_them)?.file;
    Some(format!("{file} holds the editor's files, which no player loads and anyone could read"))
}
