//! The `bundlefarm` command: arguments, the terminal and the local farm.

mod build_name;
mod client;
mod commands;
mod compare;
mod decryption;
mod failure;
mod gates;
mod global;
mod home;
pub mod local;
mod output;
mod past_builds;
mod progress;
mod project;
mod release;
mod reports;
mod server;
mod telemetry;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use tracing::Instrument;

use crate::commands::Cli;
pub use crate::failure::Failure;
use crate::failure::{Exit, Result};
use crate::telemetry::Telemetry;

pub fn run() -> ExitCode {
    bundlefarm_system::allow_huge_pages(false);
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = execute(cli, matches.subcommand_name().unwrap_or_default());
    let exit = exit.unwrap_or_else(|failure| {
        output::remark(format_args!("error: {}", failure.in_lines()));
        failure.exit
    });
    exit.into()
}

fn execute(cli: Cli, command: &str) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new()?;
    let (telemetry, span) = runtime.block_on(async { Telemetry::start(command) })?;
    let outcome = match runtime.block_on(cli.run().instrument(span)) {
        Err(failure) if telemetry.logs_json() => {
            failure.log();
            Ok(failure.exit)
        }
        outcome => outcome,
    };
    telemetry.flush();
    // A scan or a compression that is still under way has nobody to report to.
    runtime.shutdown_background();
    outcome
}
