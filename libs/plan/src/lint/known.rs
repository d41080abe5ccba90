//! Telling a change's findings from those that its baseline has too.

use std::collections::HashMap;

use bundlefarm_model::{Finding, LintCode};

#[derive(Default)]
pub struct KnownFindings(HashMap<(LintCode, String), Vec<Finding>>);

impl KnownFindings {
    pub fn new(of_baseline: Vec<Finding>) -> Self {
        let mut known = Self::default();
        for finding in of_baseline {
            known.0.entry((finding.code, finding.path.clone())).or_default().push(finding);
        }
        known
    }

    /// Sizes and lines in a message move all the time, so only these make an old finding new: a
    /// graver level, one more missing target, and any change to what is over its budget.
    pub fn has(&self, finding: &Finding) -> bool {
        fn target(detail: &str) -> &str {
            detail.split(", in ").next().unwrap_or(detail)
        }
        let covers = |old: &Finding| match finding.code {
            _ if finding.level < old.level => false,
            LintCode::OverBudget => old.message == finding.message,
            LintCode::MissingReference => (finding.details.iter())
                .all(|new| old.details.iter().any(|old| target(old) == target(new))),
            _ => true,
        };
        self.0.get(&(finding.code, finding.path.clone())).is_some_and(|old| old.iter().any(covers))
    }
}
