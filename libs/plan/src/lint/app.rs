//! Changes that cannot reach an installed app.

use bundlefarm_model::LintCode;

use super::Linter;

pub(super) fn check(linter: &mut Linter<'_>) {
    let fix = "take that pack out of [app], export the game again and name the new one there; \
               then publish with --min-app-version or on a new --line";
    for lack in &linter.rules.app.lacking {
        linter.report(LintCode::NeedsNewApp, &lack.subject, &lack.problem, fix).ships = Some(true);
    }
}
