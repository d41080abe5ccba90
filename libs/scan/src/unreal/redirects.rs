//! `[CoreRedirects]`: renames that the engine applies as it loads.

use std::collections::HashMap;

use super::config::Config;
use super::ini::Value;
use super::layout::{object_name, package_of};
use crate::ScanError;

const SECTION: &str = "CoreRedirects";

/// Old names are in lower case.
#[derive(Default)]
pub(super) struct Redirects {
    packages: HashMap<String, String>,
    substrings: Vec<(String, String)>,
    /// Packages that an object was moved out of.
    vacated: HashMap<String, String>,
    /// From a class's own name to its new path.
    classes: HashMap<String, String>,
}

impl Redirects {
    pub fn read(config: &Config) -> Result<Self, ScanError> {
        let mut redirects = Self::default();
        for ini in config.plugins.iter().chain([&config.engine]) {
            for entry in ini.values(SECTION, "PackageRedirects")? {
                redirects.add_package(&entry)?;
            }
            for key in ["ClassRedirects", "StructRedirects", "EnumRedirects", "ObjectRedirects"] {
                for (old, new) in ini.values(SECTION, key)?.iter().filter_map(names) {
                    if old.starts_with('/') && new.starts_with('/') {
                        redirects.vacated.insert(package_of(&old).into(), package_of(new).into());
                    }
                    if key == "ClassRedirects" {
                        redirects.classes.insert(object_name(&old).into(), new.into());
                    }
                }
            }
        }
        Ok(redirects)
    }

    fn add_package(&mut self, entry: &Value) -> Result<(), ScanError> {
        let Some((old, new)) = names(entry) else { return Ok(()) };
        let is_set = |name| entry.field(name).map_or(Ok(false), Value::flag);
        if is_set("MatchSubstring")? || is_set("MatchWildcard")? {
            let part = old.trim_start_matches("...").trim_end_matches("...");
            self.substrings.extend((!part.is_empty()).then(|| (part.into(), new.into())));
        } else {
            self.packages.insert(old, new.into());
        }
        Ok(())
    }

    /// The engine renames once: a new name is not looked up again.
    pub fn package(&self, name: &str, exists: bool) -> Option<String> {
        let lower = name.to_lowercase();
        let by_part = || {
            let (old, new) = self.substrings.iter().find(|(old, _)| lower.contains(old))?;
            Some(lower.replacen(old, new, 1))
        };
        let by_object = || self.vacated.get(&lower).filter(|_| !exists).cloned();
        self.packages.get(&lower).cloned().or_else(by_part).or_else(by_object)
    }

    pub fn class<'a>(&'a self, class: &'a str) -> &'a str {
        self.classes.get(&object_name(class).to_lowercase()).map_or(class, String::as_str)
    }
}

fn names(entry: &Value) -> Option<(String, &str)> {
    Some((entry.field("OldName")?.text().to_lowercase(), entry.field("NewName")?.text()))
}
