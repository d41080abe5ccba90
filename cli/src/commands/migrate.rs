use serde_json::json;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;

/// Bring a cluster's database up to this version. Coordinators also do so at start
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Postgres 15 or newer, reached directly or through a pool in session mode
    #[arg(long, value_name = "URL", env = "BUNDLEFARM_DATABASE_URL", hide_env_values = true)]
    database_url: String,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let version = bundlefarm_coordinator::migrate(&self.database_url).await?;
        if global.json {
            output::print_json(&json!({ "version": version }))?;
        } else {
            output::print(|out| writeln!(out, "The database is at version {version}"))?;
        }
        Ok(Exit::Done)
    }
}
