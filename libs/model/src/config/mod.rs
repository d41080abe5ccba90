//! `bundlefarm.toml`. The comments on its keys, in every module, make `docs/configuration.md`.

mod app;
mod builder;
mod catalog;
mod check;
mod group;
mod lint;
mod lock;
mod moves;
mod own_engine;
mod platform_check;
mod release;
mod rules;

pub use app::*;
pub use builder::*;
pub use check::*;
pub use group::*;
pub use lint::*;
pub use lock::*;
pub use moves::*;
pub use own_engine::*;
pub use platform_check::*;
pub use release::*;
pub use rules::*;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Compression, Engine, Format, Glob, Platform, ProjectName, Size, is_default, word_enum,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The project on the farm; by default, the folder's name. It never reaches a bundle or
    /// `manifest.json`.
    pub name: Option<ProjectName>,
    /// `unity`, `unreal`, `godot` or `files`; detected by default.
    pub engine: Option<Engine>,
    /// `zip`, `pak`, `pck` or `unityfs`; by default, the engine's.
    pub format: Option<Format>,
    /// The first is the default. `zip`: `deflate`, `zstd`, `none`. `pak`: `deflate`, `none`. `pck`:
    /// `none`. `unityfs`: `lz4`, `none`.
    pub compression: Option<Compression>,
    /// The rules that place what the groups do not claim: `engine`, `default` or `none`. See
    /// [groups over other rules](planning.md#groups-over-other-rules).
    #[serde(skip_serializing_if = "is_default")]
    pub base: Option<Base>,
    /// What several bundles need goes into one shared bundle (`extract`), or into each of them
    /// (`duplicate`). The default is `extract`, but `duplicate` under an engine's own rules.
    #[serde(skip_serializing_if = "is_default")]
    pub shared: Option<Sharing>,
    /// A shared bundle that would be smaller is duplicated into its users instead.
    #[serde(skip_serializing_if = "is_default")]
    pub min_shared_size: Option<Size>,
    /// A larger bundle is [split](planning.md#splits).
    #[serde(skip_serializing_if = "is_default")]
    pub max_size: Option<Size>,
    /// Folders and files outside the project to which its [symbolic links](checkouts.md#links) may
    /// lead, absolute or relative to the configuration file.
    #[serde(skip_serializing_if = "is_default")]
    pub link_targets: Vec<String>,
    /// The Godot [export preset](godot.md#export-presets) whose filters apply, or `none`; by
    /// default, the platform's.
    #[serde(skip_serializing_if = "is_default")]
    pub export_preset: Option<String>,
    /// `addressables`, `asset-bundle-manifest` or `yooasset`: the [catalog](catalogs.md) that each
    /// build writes for a Unity game's loader. By default there is none.
    #[serde(skip_serializing_if = "is_default")]
    pub catalog: Option<crate::CatalogKind>,
    /// The format of Addressables or YooAsset that the game reads; by default, that of the
    /// package's version.
    #[serde(skip_serializing_if = "is_default")]
    pub catalog_format: Option<String>,
    /// The name of an Addressables catalog, without extension, or of the root bundle.
    #[serde(skip_serializing_if = "is_default")]
    pub catalog_name: Option<String>,
    /// The Addressables profile that gives the load paths; by default, the active one.
    #[serde(skip_serializing_if = "is_default")]
    pub catalog_profile: Option<String>,
    /// Values for the `[Variables]` in those paths, over the profile's own.
    #[serde(skip_serializing_if = "is_default")]
    pub catalog_variables: BTreeMap<String, String>,
    /// The YooAsset packages that get a manifest; by default, all.
    #[serde(skip_serializing_if = "is_default")]
    pub catalog_packages: Vec<String>,
    /// In a plain folder, the endings of [sidecars](own-engine.md#sidecars), such as `.meta`.
    #[serde(skip_serializing_if = "is_default")]
    pub sidecars: Vec<Suffix>,
    /// Tables, each described below.
    #[serde(rename = "group", skip_serializing_if = "is_default")]
    pub groups: Vec<Group>,
    #[serde(rename = "move", skip_serializing_if = "is_default")]
    pub moves: Vec<Move>,
    #[serde(rename = "unit", skip_serializing_if = "is_default")]
    pub units: Vec<Unit>,
    #[serde(rename = "scanner", skip_serializing_if = "is_default")]
    pub scanners: Vec<ReferenceScanner>,
    #[serde(rename = "cook", skip_serializing_if = "is_default")]
    pub cooks: Vec<Cook>,
    #[serde(rename = "builder", skip_serializing_if = "is_default")]
    pub builders: BTreeMap<crate::BuilderName, crate::Builder>,
    #[serde(skip_serializing_if = "is_default")]
    pub platform: BTreeMap<Platform, ConfigOverride>,
    #[serde(skip_serializing_if = "is_default")]
    pub lint: LintConfig,
    #[serde(skip_serializing_if = "is_default")]
    pub app: crate::AppConfig,
    // It is no part of what a farm is sent, so it can reach no key.
    #[serde(skip_serializing)]
    pub release: ReleaseConfig,
}

/// `[platform.NAME]`: each key given replaces the one at the top of the file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigOverride {
    /// As at the top level.
    pub format: Option<Format>,
    pub compression: Option<Compression>,
    pub shared: Option<Sharing>,
    pub min_shared_size: Option<Size>,
    pub max_size: Option<Size>,
    #[serde(skip_serializing_if = "is_default")]
    pub app: Option<crate::AppConfig>,
    #[serde(skip_serializing_if = "is_default")]
    pub export_preset: Option<String>,
}

/// `[[unit]]`: bundles that are always built, keyed and verified together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    /// Patterns of bundle names, whichever rule made them.
    pub bundles: Vec<Glob>,
}

word_enum!(
    /// The rules that groups are laid over.
    Base, "base", {
    None = "none",
    Engine = "engine",
    Default = "default",
});

word_enum!(
    /// What becomes of an unclaimed asset that several bundles need.
    Sharing, "sharing", {
    Extract = "extract",
    Duplicate = "duplicate",
});

word_enum!(
    /// When a player gets a bundle, earliest first.
    #[derive(Default)]
    Delivery, "delivery", {
    #[default]
    Install = "install",
    Background = "background",
    OnDemand = "on-demand",
});

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ConfigError {
    pub line: usize,
    pub problem: String,
}

impl ConfigError {
    pub(crate) fn at_offset(text: &str, offset: usize, problem: String) -> Self {
        Self { line: 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(), problem }
    }

    pub(crate) fn merge_conflict(line: usize) -> Self {
        Self { line, problem: "a merge conflict is unresolved here".to_owned() }
    }
}

pub(crate) fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker))
}

impl Config {
    pub const FILE_NAME: &str = "bundlefarm.toml";

    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config: Self = parse_toml(text)?;
        config.check().and(config.check_ignored_settings()).map_err(|fault| fault.locate(text))?;
        Ok(config)
    }

    /// Whether other rules place what the groups leave.
    pub fn has_base(&self) -> bool {
        self.base.is_some_and(|base| base != Base::None)
    }

    /// One of the paths in it that start at the configuration's own folder.
    pub fn relative_path(&self) -> Option<&str> {
        let lists = self.groups.iter().flat_map(|group| {
            group.list.iter().chain(group.platform.values().flat_map(|own| &own.list))
        });
        let apps = self.platform.values().flat_map(|own| &own.app).chain([&self.app]);
        let paths = lists.chain(&self.link_targets).chain(apps.flat_map(|app| &app.packs));
        let paths = paths.chain(self.release.site_folder()).chain(self.release.key_files());
        paths.map(String::as_str).find(|path| std::path::Path::new(path).is_relative())
    }

    /// With the overrides for `platform` applied and all others dropped.
    pub fn for_platform(&self, platform: &Platform) -> Self {
        let mut config = self.clone();
        if let Some(own) = platform.take_from(&mut config.platform) {
            config.format = own.format.or(self.format);
            config.compression = own.compression.or(self.compression);
            config.shared = own.shared.or(self.shared);
            config.min_shared_size = own.min_shared_size.or(self.min_shared_size);
            config.max_size = own.max_size.or(self.max_size);
            config.export_preset = own.export_preset.or(config.export_preset);
            config.app = own.app.unwrap_or(config.app);
        }
        for group in &mut config.groups {
            group.apply_override(platform);
        }
        config.cooks.iter_mut().for_each(|rule| rule.apply_override(platform));
        config
    }
}

/// Parses any of the product's TOML files, with an error that fits one line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        if let Some(index) = text.lines().position(is_conflict_marker) {
            return ConfigError::merge_conflict(index + 1);
        }
        let mut problem = error.message().trim().replace('\n', "; ");
        if problem.contains("escape") {
            problem += " (write folders with /, or put the path in 'single quotes')";
        }
        ConfigError::at_offset(text, error.span().map_or(0, |span| span.start), problem)
    })
}
