//! Everything besides the graph that a plan depends on.

use serde::{Deserialize, Serialize};

use crate::{Config, Engine, EngineSettings, Platform};

/// Self-contained, since the coordinator plans from it with no checkout at hand. Sent and stored
/// as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub engine: Engine,
    pub platform: Platform,
    pub config: Config,
    pub settings: EngineSettings,
}

impl Rules {
    pub fn new(engine: Engine, config: Config) -> Self {
        Self { engine, platform: Platform::default(), config, settings: EngineSettings::default() }
    }
}
