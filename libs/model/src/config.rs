//! `bundlefarm.toml`.

use serde::{Deserialize, Serialize};

use crate::{Engine, ProjectName, word_enum};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<ProjectName>,
    pub engine: Option<Engine>,
    pub format: Option<Format>,
    pub compression: Option<Compression>,
}

word_enum!(Format, "format", {
    Zip = "zip",
    Pak = "pak",
    Pck = "pck",
    UnityFs = "unityfs",
});

word_enum!(Compression, "compression", {
    None = "none",
    Deflate = "deflate",
    Zstd = "zstd",
    Lz4 = "lz4",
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

impl Config {
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        parse_toml(text)
    }
}

/// Parses any of the product's TOML files, with an error that fits one line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        ConfigError {
            line: 1 + before.filter(|&byte| byte == b'\n').count(),
            problem: error.message().trim().replace('\n', "; "),
        }
    })
}
