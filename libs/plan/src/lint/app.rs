//! Changes that cannot reach an installed app.

use bundlefarm_model::LintCode;

use super::Linter;

pub(super) fn check(linter: &mut Linter<'_>) {
    let fix = "export the game again, put its pack in place of the old one under [app], and \
               publish with --min-app-version or on a new --line";
    for lack in &linter.rules.app.lacking {
        linter.report(LintCode::NeedsNewApp, &lack.subject, &lack.problem, fix);
    }
}
