//! Packs that are plain, although the engine's settings demand encryption or signing.

use bundlefarm_model::{BundleIndex, Engine, LintCode};

use super::Linter;

pub(super) fn check(linter: &mut Linter<'_>) {
    let Linter { rules, plan, chosen, .. } = *linter;
    let Some(setting) = &rules.settings.protection else { return };
    let is_godot = rules.engine == Engine::Godot;
    let config = rules.config.for_platform(&rules.platform);
    // Zips that nobody asked for are for layout and churn, and cannot be published.
    let has_format = config.format.is_some() || config.groups.iter().any(|it| it.format.is_some());
    let is_plain = |at: &BundleIndex| {
        // Unreal's own tools follow the settings. Godot's packer does not.
        is_godot
            || plan[*at].origin.builder.is_none()
                && (has_format || plan[*at].file.extension() == "pak")
    };
    let plain: Vec<_> = plan.iter().map(|(at, _)| at).filter(is_plain).collect();
    if !plain.is_empty() {
        let found = linter.report_with(
            LintCode::PlainPack,
            if is_godot { "export_presets.cfg" } else { "Config" },
            format_args!("demands what Bundlefarm does not do to a bundle: {setting}"),
            "have the engine write the packs and `bundlefarm import` them, or turn the setting off",
            plain.iter().map(|&at| &plan[at].file),
        );
        found.ships = Some(plain.iter().any(|at| chosen[at.get()]));
    }
}
