//! Publishing and updating, through the command line.

mod bucket;
mod cdn;
pub mod commands;
mod crashes;
mod example;
mod gate;
mod guards;
mod hotfixes;
pub mod http;
mod imported;
mod killed_week;
mod network;
mod old_client;
mod optional_content;
mod platforms;
mod quarry;
#[path = "../../../../libs/release/tests/release/studio.rs"]
pub mod studio;
mod week;
mod workers;

use std::process::Command;

use studio::Studio;

use crate::support::{Outcome, Running};

impl Studio {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bundlefarm"));
        command.args(arguments).current_dir(self.path("")).env_clear();
        command.env("BUNDLEFARM_HOME", self.path("home"));
        command
    }

    /// Into the folder `game`.
    fn update_command(&self, site: &str, options: &[&str]) -> Command {
        let update = ["update", site, "game", "--channel", "live", "--key", "key.pub", "--json"];
        self.command(&[&update, options].concat())
    }

    fn update(&self, site: &str, options: &[&str]) -> Outcome {
        Running::start(&mut self.update_command(site, options)).finish()
    }
}
