//! The few fields of `ProjectSettings.asset` that decide what a game's catalog is.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::document::{field_text, field_value, with_line_feeds};
use crate::project::locate;

#[derive(Serialize, Deserialize)]
pub(super) struct PlayerSettings {
    pub properties: BTreeMap<String, String>,
    pub binary_platforms: Vec<String>,
    pub json_platforms: Vec<String>,
}

impl PlayerSettings {
    pub const FILE: &str = "ProjectSettings/ProjectSettings.asset";

    /// With no such file, or a binary one, every field is absent.
    pub fn read(root: &Path) -> Self {
        let text = fs::read(locate(root, Self::FILE));
        let fields = Fields(with_line_feeds(&text.unwrap_or_default()).into_owned());
        Self {
            properties: fields.properties(),
            binary_platforms: fields.platforms_with("ENABLE_BINARY_CATALOG"),
            json_platforms: fields.platforms_with("ENABLE_JSON_CATALOG"),
        }
    }
}

struct Fields(Vec<u8>);

impl Fields {
    fn after(&self, field: &str) -> Option<&[u8]> {
        let key = format!("\n  {field}:");
        Some(&self.0[memmem::find(&self.0, key.as_bytes())? + key.len()..])
    }

    /// By the names of the static properties that give them in the Editor.
    fn properties(&self) -> BTreeMap<String, String> {
        const NAMES: [(&str, &str); 6] = [
            ("UnityEditor.PlayerSettings.bundleVersion", "bundleVersion"),
            ("UnityEditor.PlayerSettings.companyName", "companyName"),
            ("UnityEditor.PlayerSettings.productName", "productName"),
            ("UnityEngine.Application.version", "bundleVersion"),
            ("UnityEngine.Application.companyName", "companyName"),
            ("UnityEngine.Application.productName", "productName"),
        ];
        let value =
            |(name, field): (&str, _)| Some((name.into(), field_value(self.after(field)?)?));
        NAMES.into_iter().filter_map(value).collect()
    }

    /// The groups of platforms that have the define, by name or, in older projects, by number.
    fn platforms_with(&self, define: &str) -> Vec<String> {
        let table = self.after("scriptingDefineSymbols").map(field_text).unwrap_or_default();
        let table = String::from_utf8_lossy(table);
        let rows = table.lines().filter_map(|line| line.trim().split_once(": "));
        let has = |defines: &str| defines.split([';', ',', ' ', '\'', '"']).any(|it| it == define);
        rows.filter(|(_, defines)| has(defines)).map(|(group, _)| group.to_owned()).collect()
    }
}
