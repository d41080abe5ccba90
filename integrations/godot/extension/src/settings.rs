//! From the add-on's project settings to the client's configuration.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use bundlefarm_runtime::{Config, Error, Track};
use godot::builtin::{PackedStringArray, VarDictionary, VariantType};

use crate::package::AppPackage;

pub fn config(settings: &VarDictionary) -> Result<Config, Error> {
    let settings = Settings(settings);
    let track = Track {
        channel: settings.one("channel")?,
        platform: settings.one("platform")?,
        line: settings.all("line")?.pop(),
    };
    Ok(Config {
        sites: settings.all("sites")?,
        // A version such as `1.2-beta` counts as its numbers.
        app_version: settings
            .all::<String>("app_version")?
            .pop()
            .and_then(|text| text.split(['-', '+', ' ']).next()?.parse().ok()),
        shipped: Some(settings.one("shipped")?),
        package: Some(Arc::new(AppPackage)),
        authorities: settings.all::<String>("authorities")?.pop().map(String::into_bytes),
        ..Config::new(settings.one::<String>("folder")?, "", settings.all("keys")?, track)
    })
}

struct Settings<'a>(&'a VarDictionary);

impl Settings<'_> {
    /// Of a text or a list of texts, leaving out the empty ones.
    fn all<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>, Error> {
        let texts = match self.0.get(name) {
            Some(list) if list.get_type() == VariantType::PACKED_STRING_ARRAY => {
                list.to::<PackedStringArray>().as_slice().iter().map(ToString::to_string).collect()
            }
            Some(value) => vec![value.to_string()],
            None => Vec::new(),
        };
        let texts = texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
        texts.map(|text| text.parse().map_err(|problem| wrong(name, problem))).collect()
    }

    fn one<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Error> {
        self.all(name)?.pop().ok_or_else(|| wrong(name, "it is empty"))
    }
}

fn wrong(name: &str, problem: impl Display) -> Error {
    Error::Config(format!("the project setting bundlefarm/{name} is wrong: {problem}"))
}
