//! Which of a plan's bundles a submitter wants.

use bundlefarm_model::{Plan, composed};
use globset::{GlobBuilder, GlobMatcher};
use petgraph::graph::DiGraph;

use crate::domain::error::{FarmError, Result};

pub struct Selection {
    only: Vec<(String, GlobMatcher)>,
    names: Vec<String>,
    pub(super) allow_lfs_pointers: bool,
    /// The farm took it once, so no lint that is new since holds it up.
    pub(super) was_accepted: bool,
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        self.only.iter().map(|only| &only.0).eq(other.only.iter().map(|only| &only.0))
            && (&self.names, self.allow_lfs_pointers) == (&other.names, other.allow_lfs_pointers)
    }
}

impl Selection {
    pub fn new(only: &[String], allow_lfs_pointers: bool) -> Result<Self> {
        let compile =
            |glob: &String| match GlobBuilder::new(&composed(glob)).literal_separator(true).build()
            {
                Ok(compiled) => Ok((glob.clone(), compiled.compile_matcher())),
                Err(error) => Err(FarmError::BadSelection {
                    glob: glob.clone(),
                    problem: error.kind().to_string(),
                }),
            };
        let only = only.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { only, names: Vec::new(), allow_lfs_pointers, was_accepted: false })
    }

    /// The bundles of a build that was accepted before, or all if there are none.
    pub fn of_names(names: Vec<String>) -> Self {
        Self { only: Vec::new(), names, allow_lfs_pointers: true, was_accepted: true }
    }

    /// The matching bundles, with all that they depend on or share an action with.
    pub(super) fn choose(&self, plan: &Plan, ties: &DiGraph<(), ()>) -> Result<Vec<bool>> {
        // The other bundles have no keys until the hash steps have run.
        if plan.bundles.iter().any(|bundle| bundle.origin.is_hash_step) {
            return Ok(plan.bundles.iter().map(|bundle| bundle.origin.is_hash_step).collect());
        }
        let mut chosen = vec![self.only.is_empty() && self.names.is_empty(); plan.bundles.len()];
        let named = self.names.iter().filter_map(|name| plan.find(name));
        let mut pending: Vec<_> = named.map(|bundle| bundle.0.into()).collect();
        for (glob, matcher) in &self.only {
            // A name stands for itself even if it holds brackets.
            let matches =
                |name: &str| composed(name) == composed(glob) || matcher.is_match(&*composed(name));
            let before = pending.len();
            pending.extend(
                ties.node_indices()
                    .filter(|node| matches(plan.bundles[node.index()].name.as_str())),
            );
            if pending.len() == before {
                let problem = "matches no bundle; `bundlefarm plan` lists their names".to_owned();
                return Err(FarmError::BadSelection { glob: glob.clone(), problem });
            }
        }
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut chosen[node.index()], true) {
                pending.extend(ties.neighbors(node));
            }
        }
        Ok(chosen)
    }
}
