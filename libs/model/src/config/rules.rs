//! Everything besides the graph that a plan depends on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engines::StoredSettings;
use crate::{
    AppChanges, Config, Cooks, Engine, EngineSettings, Glob, Hashes, Lock, OwnSettings, Platform,
    is_default,
};

/// Self-contained, since the coordinator plans from it with no checkout at hand. Sent and stored
/// as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredRules", into = "StoredRules")]
pub struct Rules {
    pub platform: Platform,
    pub config: Config,
    pub settings: EngineSettings,
    pub lock: Lock,
    /// The entries of each list file, by its name in the configuration.
    pub lists: BTreeMap<String, Vec<Glob>>,
    /// Stands in for builders' `support` files in action keys.
    pub fingerprint: Option<String>,
    /// Stand in for their `hashed` files.
    pub hashes: Hashes,
    /// Stand in for the assets that cook rules match.
    pub cooks: Cooks,
    pub app: AppChanges,
}

impl Rules {
    pub fn new(engine: Engine, config: Config) -> Self {
        Self {
            platform: Platform::default(),
            config,
            settings: EngineSettings { own: OwnSettings::empty(engine), ..Default::default() },
            lock: Lock::default(),
            lists: BTreeMap::new(),
            fingerprint: None,
            hashes: Hashes::default(),
            cooks: Cooks::default(),
            app: AppChanges::default(),
        }
    }

    /// Whether its build only finds out what the submission's bundles will be keyed on.
    pub fn is_early_step(&self) -> bool {
        self.hashes == Hashes::Wanted || self.cooks == Cooks::Wanted
    }

    pub fn engine(&self) -> Engine {
        self.settings.own.engine()
    }
}

#[derive(Serialize, Deserialize)]
struct StoredRules {
    engine: Engine,
    platform: Platform,
    config: Config,
    settings: StoredSettings,
    #[serde(default, skip_serializing_if = "is_default")]
    lock: Lock,
    #[serde(default, skip_serializing_if = "is_default")]
    lists: BTreeMap<String, Vec<Glob>>,
    #[serde(default, skip_serializing_if = "is_default")]
    fingerprint: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    hashes: Hashes,
    #[serde(default, skip_serializing_if = "is_default")]
    cooks: Cooks,
    #[serde(default, skip_serializing_if = "is_default")]
    app: AppChanges,
}

impl From<Rules> for StoredRules {
    fn from(rules: Rules) -> Self {
        let engine = rules.engine();
        let Rules { platform, config, settings, lock, lists, fingerprint, hashes, cooks, app } =
            rules;
        Self {
            engine,
            platform,
            config,
            settings: settings.into(),
            lock,
            lists,
            fingerprint,
            hashes,
            cooks,
            app,
        }
    }
}

impl From<StoredRules> for Rules {
    fn from(stored: StoredRules) -> Self {
        let StoredRules {
            engine,
            platform,
            config,
            settings,
            lock,
            lists,
            fingerprint,
            hashes,
            cooks,
            app,
        } = stored;
        Self {
            platform,
            config,
            settings: settings.of(engine),
            lock,
            lists,
            fingerprint,
            hashes,
            cooks,
            app,
        }
    }
}
