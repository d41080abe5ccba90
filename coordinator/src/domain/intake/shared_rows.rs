//! The content-addressed rows that builds share, and what having them spares a submission.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{Digest, VerifyMode};

use super::Schedule;
use crate::domain::ids::{ActionId, LayoutId};

/// Which of a schedule's rows the database has. Their ids last while the submission holds them.
pub struct KnownRows {
    pub actions: HashMap<Digest, KnownAction>,
    pub layouts: HashMap<Digest, LayoutId>,
}

pub struct KnownAction {
    pub id: ActionId,
    pub is_cached: bool,
    pub is_verified: bool,
}

impl KnownAction {
    fn needs_no_run(&self, verify: VerifyMode) -> bool {
        match verify {
            VerifyMode::Off => self.is_cached,
            VerifyMode::Changed => self.is_verified,
            VerifyMode::All | VerifyMode::Sample(_) => false,
        }
    }
}

impl KnownRows {
    /// The inputs of the actions that will run, each once, in the order that workers read them.
    pub fn sources_needed(&self, schedule: &Schedule, verify: VerifyMode) -> Vec<Digest> {
        let is_settled = |key| self.actions.get(key).is_some_and(|it| it.needs_no_run(verify));
        let to_run = Vec::from_iter(schedule.actions.iter().filter(|it| !is_settled(&it.key)));
        let to_launch: HashSet<_> =
            to_run.iter().filter_map(|action| action.builder.as_ref()).collect();
        let builders = schedule.builders.iter().filter(|builder| to_launch.contains(&builder.name));
        let mut seen = HashSet::new();
        to_run
            .iter()
            .flat_map(|action| &action.inputs)
            .chain(builders.flat_map(|builder| &builder.sources))
            .copied()
            .filter(|&digest| seen.insert(digest))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use bundlefarm_release::gate::BuildFacts;

    use super::super::ScheduledAction;
    use super::*;

    fn digests(letters: &str) -> Vec<Digest> {
        letters.bytes().map(|letter| Digest([letter; 32])).collect()
    }

    #[test]
    fn only_the_sources_of_actions_that_will_run_are_needed() {
        let action = |inputs: &str| ScheduledAction {
            key: Digest::of(inputs.as_bytes()),
            body: Vec::new(),
            tools: Vec::new(),
            builder: None,
            bundles: 1,
            cost: 0,
            inputs: digests(inputs),
        };
        let schedule = Schedule {
            actions: ["v", "cs", "sn"].map(action).into(),
            rows: Vec::new(),
            builders: Vec::new(),
            catalog: Vec::new(),
            hashes: Vec::new(),
            cooks: Vec::new(),
            is_early_step: false,
            partial: false,
            notes: Vec::new(),
            facts: BuildFacts::of_import(&[], &[]),
        };
        let cached = |is_verified| KnownAction { id: ActionId(1), is_cached: true, is_verified };
        let actions = [(Digest::of(b"v"), cached(true)), (Digest::of(b"cs"), cached(false))];
        let known = KnownRows { actions: actions.into(), layouts: HashMap::new() };
        assert_eq!(known.sources_needed(&schedule, VerifyMode::Off), digests("sn"));
        assert_eq!(known.sources_needed(&schedule, VerifyMode::Changed), digests("csn"));
        assert_eq!(known.sources_needed(&schedule, VerifyMode::All), digests("vcsn"));
        assert_eq!(known.sources_needed(&schedule, VerifyMode::Sample(1)), digests("vcsn"));
    }
}
