//! What a plain folder is told about the formats of a studio's own engine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    AssetPath, BuilderName, BundleName, Config, ConfigFault, Engine, Extension, Glob, InvalidValue,
    Platform, Variant, is_default,
};

/// `[[scanner]]`: a command that prints the references of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReferenceScanner {
    /// The endings of the files that it reads, such as `.level`, in any letter case.
    pub suffixes: Vec<Suffix>,
    /// The program and its arguments. It runs in the project, with the file's path added.
    pub command: Vec<String>,
    /// Change it to scan every file again. A change to a script that `command` names does so too.
    #[serde(default)]
    pub version: String,
}

/// `[[cook]]`: a builder converts each matching asset, and its bundles hold the result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cook {
    /// Patterns of the assets to cook, and of those to leave out. The first matching rule holds.
    pub include: Vec<Glob>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclude: Vec<Glob>,
    /// The rule holds only in the bundles of this [variant](optional-content.md#offer-variants).
    #[serde(default, skip_serializing_if = "is_default")]
    pub variant: Option<Variant>,
    /// The name of a `[builder.NAME]`.
    pub builder: BuilderName,
    /// A table that is keyed, and passed on with each asset.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BTreeMap<String, serde_json::Value>,
    /// Replaces the asset's own extension inside the bundle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extension: Option<Extension>,
    /// With `true`, the cook does not get the files that the asset refers to, and so does not run
    /// again when they change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alone: bool,
    /// A table for each platform, described below.
    #[serde(default, skip_serializing_if = "is_default")]
    pub platform: BTreeMap<Platform, CookOverride>,
}

/// `[cook.platform.NAME]`
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CookOverride {
    /// Laid over the rule's `options`, key by key.
    pub options: BTreeMap<String, serde_json::Value>,
    /// Replaces the rule's.
    pub extension: Option<Extension>,
}

/// The end of a file's name from one of its dots on, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Suffix(String);

impl TryFrom<String> for Suffix {
    type Error = String;

    /// People write `meta`, `.meta` and `*.meta`.
    fn try_from(typed: String) -> Result<Self, String> {
        match typed.trim_start_matches('*').trim_start_matches('.').parse::<Extension>() {
            Ok(word) => Ok(Self(format!(".{}", word.as_str().to_ascii_lowercase()))),
            Err(_) => {
                Err(format!("{typed:?} is not the ending of a file's name, such as \".meta\""))
            }
        }
    }
}

impl Suffix {
    /// The sidecar that lists an asset's references. It never ships.
    pub const REFERENCES: &str = ".refs";

    /// What stands before it in `path`.
    pub fn strip<'a>(&self, path: &'a str) -> Option<&'a str> {
        Self::strip_text(&self.0, path)
    }

    pub fn lists_references(path: &str) -> bool {
        Self::strip_text(Self::REFERENCES, path).is_some()
    }

    fn strip_text<'a>(suffix: &str, path: &'a str) -> Option<&'a str> {
        let (start, end) = path.split_at_checked(path.len().checked_sub(suffix.len())?)?;
        end.eq_ignore_ascii_case(suffix).then_some(start)
    }
}

impl Cook {
    /// Of the bundle that stands for one asset's cook.
    pub fn name_for(&self, asset: &AssetPath) -> Result<BundleName, InvalidValue> {
        match &self.variant {
            None => BundleName::new(asset.as_str()),
            Some(variant) => BundleName::new(&format!("{asset} ({variant})")),
        }
    }

    pub(super) fn apply_override(&mut self, platform: &Platform) {
        if let Some(own) = platform.take_from(&mut self.platform) {
            self.options.extend(own.options);
            self.extension = own.extension.or(self.extension.take());
        }
    }
}

impl Config {
    /// The other engines keep references and import settings in their own way.
    pub fn check_engine(&self, engine: Engine) -> Result<(), ConfigFault> {
        let unused = [self.sidecars.is_empty(), self.scanners.is_empty(), self.cooks.is_empty()];
        match ["sidecars", "scanner", "cook"].into_iter().zip(unused).find(|(_, unused)| !unused) {
            Some((key, _)) if engine != Engine::Files => Err(ConfigFault::at(
                &[&key],
                format!("`{key}` is for engine = \"files\", and this project's engine is {engine}"),
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn check_own_engine(&self) -> Result<(), ConfigFault> {
        let is_idle = |it: &ReferenceScanner| it.suffixes.is_empty() || it.command.is_empty();
        if let Some(position) = self.scanners.iter().position(is_idle) {
            let problem = "a scanner needs `suffixes` and a `command`".to_owned();
            return Err(ConfigFault::at(&[&"scanner", &position], problem));
        }
        for (position, Cook { builder: name, platform, variant, .. }) in
            self.cooks.iter().enumerate()
        {
            super::check::check_platform_names(platform)
                .map_err(|fault| fault.under(&[&"cook", &position]))?;
            let is_unknown = |own| self.groups.iter().all(|it| it.variant.as_ref() != Some(own));
            if let Some(variant) = variant.as_ref().filter(|&own| is_unknown(own)) {
                let problem = format!("no group has the variant {variant}");
                return Err(ConfigFault::at(&[&"cook", &position, &"variant"], problem));
            }
            let problem = match (self.builders.get(name), self.whole_project_builder()) {
                (None, _) => format!("there is no [builder.{name}]"),
                (_, Some((whole, _))) => {
                    format!(
                        "builder {whole:?} builds the whole project, so nothing would be cooked"
                    )
                }
                (Some(builder), _) if !builder.hashed.is_empty() => {
                    format!("builder {name:?} has `hashed` files, which a cook cannot use")
                }
                _ => continue,
            };
            return Err(ConfigFault::at(&[&"cook", &position, &"builder"], problem));
        }
        Ok(())
    }
}
