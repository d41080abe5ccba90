//! The command line. Each command is one file with its arguments and its handler.

mod advise;
mod audit;
mod audit_log;
mod build;
mod builds;
mod cancel;
mod check;
mod completions;
mod coordinator;
mod diff;
mod doctor;
mod download;
mod freeze;
mod fsck;
mod gc;
mod import;
mod init;
mod keygen;
mod lint;
mod logs;
mod migrate;
mod pin;
mod plan;
mod promote;
mod prune;
mod publish;
mod quota;
mod releases;
mod remove_track;
mod report;
mod report_history;
mod report_html;
mod rollback;
mod rollout;
mod rotate_key;
mod scan;
mod serve;
mod shipped;
mod status;
mod store;
mod token;
mod unstage;
mod update;
mod verify;
mod webhook;
mod why;
mod worker;
mod workers;

use crate::failure::{Exit, Result};
use crate::global::Global;
use crate::home::Home;

/// Builds a game's asset bundles on a farm, and proves them reproducible by building them twice.
#[derive(Debug, clap::Parser)]
#[command(name = "bundlefarm", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Init(init::Args),
    Scan(scan::Args),
    Plan(plan::Args),
    Why(why::Args),
    Audit(audit::Args),
    Lint(lint::Args),
    Build(build::Args),
    Check(check::Args),
    Builds(builds::Args),
    Status(status::Args),
    Logs(logs::Args),
    Cancel(cancel::Args),
    Verify(verify::Args),
    Download(download::Args),
    Keygen(keygen::Args),
    Publish(publish::Args),
    Promote(promote::Args),
    Rollout(rollout::Args),
    Rollback(rollback::Args),
    Unstage(unstage::Args),
    Freeze(freeze::Args),
    RemoveTrack(remove_track::Args),
    RotateKey(rotate_key::Args),
    Releases(releases::Args),
    Shipped(shipped::Args),
    Prune(prune::Args),
    Update(update::Args),
    Import(import::Args),
    Diff(diff::Args),
    Report(report::Args),
    Advise(advise::Args),
    Serve(serve::Args),
    Coordinator(coordinator::Args),
    Worker(worker::Args),
    Workers(workers::Args),
    Token(token::Args),
    Webhook(webhook::Args),
    AuditLog(audit_log::Args),
    Gc(gc::Args),
    Pin(pin::Args),
    Quota(quota::Args),
    Fsck(fsck::Args),
    Store(store::Args),
    Doctor(doctor::Args),
    Migrate(migrate::Args),
    Completions(completions::Args),
    /// The local farm's background process, which other commands start
    #[command(hide = true)]
    LocalFarm,
}

impl Cli {
    pub async fn run(self) -> Result<Exit> {
        let global = &self.global;
        let outcome = match self.command {
            Command::Init(args) => args.run(global),
            Command::Scan(args) => args.run(global),
            Command::Plan(args) => args.run(global),
            Command::Why(args) => args.run(global),
            Command::Audit(args) => args.run(global).await,
            Command::Lint(args) => args.run(global),
            Command::Build(args) => args.run(global).await,
            Command::Check(args) => args.run(global).await,
            Command::Builds(args) => args.run(global).await,
            Command::Status(args) => args.run(global).await,
            Command::Logs(args) => args.run(global).await,
            Command::Workers(args) => args.run(global).await,
            Command::Cancel(args) => args.run(global).await,
            Command::Verify(args) => args.run(global).await,
            Command::Download(args) => args.run(global).await,
            Command::Keygen(args) => args.run(global),
            Command::Publish(args) => args.run(global).await,
            Command::Promote(args) => args.run(global).await,
            Command::Rollback(args) => args.run(global).await,
            Command::Rollout(args) => args.run(global).await,
            Command::Unstage(args) => args.run(global).await,
            Command::Freeze(args) => args.run(global).await,
            Command::RemoveTrack(args) => args.run(global).await,
            Command::RotateKey(args) => args.run(global).await,
            Command::Releases(args) => args.run(global).await,
            Command::Shipped(args) => return args.run(global),
            Command::Prune(args) => return args.run(global),
            Command::Update(args) => return args.run(global),
            Command::Import(args) => args.run(global).await,
            Command::Diff(args) => args.run(global).await,
            Command::Report(args) => args.run(global).await,
            Command::Advise(args) => args.run(global).await,
            Command::Serve(args) => return args.run().await,
            Command::Coordinator(args) => return args.run().await,
            Command::Worker(args) => args.run(global).await,
            Command::Token(args) => args.run(global).await,
            Command::Webhook(args) => args.run(global).await,
            Command::AuditLog(args) => args.run(global).await,
            Command::Gc(args) => args.run(global).await,
            Command::Pin(args) => args.run(global).await,
            Command::Quota(args) => args.run(global).await,
            Command::Fsck(args) => args.run(global).await,
            Command::Store(args) => args.run(global).await,
            Command::Doctor(args) => args.run(global).await,
            Command::Migrate(args) => return args.run(global).await,
            Command::Completions(args) => args.run(),
            Command::LocalFarm => {
                return crate::local::run_daemon(Home::find()?.tidied()).await.map(|()| Exit::Done);
            }
        };
        outcome.map_err(|failure| global.farm.name_in(failure))
    }
}
