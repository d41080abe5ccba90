//! Bundled assets that would go without something that they need, as the scan found.

use bundlefarm_model::LintCode;

use super::Linter;

pub(super) fn check(linter: &mut Linter<'_>) {
    let settings = &linter.rules.settings;
    for path in &settings.unread {
        if linter.ships_path(path.as_str()) {
            linter.report(
                LintCode::UnreadReferences,
                path,
                "is damaged or in an unknown format, so its bundle would lack whatever it needs",
                "restore it, or have Unity save it as text (Asset Serialization: Force Text)",
            );
        }
    }
    for needs in settings.excluded_needs.chunk_by(|a, b| a.0 == b.0) {
        if linter.ships_path(needs[0].0.as_str()) {
            linter.report_with(
                LintCode::ExcludedReference,
                &needs[0].0,
                "cannot load without a file that the export preset leaves out",
                "have the preset leave out both or neither",
                needs.iter().map(|(_, need)| need),
            );
        }
    }
}
