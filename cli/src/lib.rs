//! The `bundlefarm` command: arguments, the terminal and the local farm.

mod client;
mod commands;
mod failure;
mod home;
pub mod local;
mod output;
mod plan_report;
mod progress;
mod project;
mod report;
mod service;
mod tls;

use std::process::ExitCode;

use clap::Parser;

pub use crate::failure::Failure;

pub fn run() -> ExitCode {
    let cli = commands::Cli::parse();
    let outcome = tokio::runtime::Runtime::new().map_err(Failure::from).and_then(|runtime| {
        let outcome = runtime.block_on(cli.run());
        // A scan or a compression that is still under way has nobody to report to.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(exit) => exit.into(),
        Err(failure) => {
            output::remark(format_args!("error: {failure}"));
            failure.exit.into()
        }
    }
}
