//! Shards for builders, which are slow to start and so get few, large ones.

mod choose;
mod costs;
mod dispatch;
mod launch;
mod report;
mod secrets;
#[cfg(test)]
mod simulation;
mod situation;
mod verdicts;

pub(crate) use dispatch::{Askers, claim};
pub(crate) use launch::arrive;
pub(crate) use report::stalls;
pub(super) use report::{end_launch, launch_failed};
pub(crate) use secrets::{LentSecrets, lend};
pub(super) use verdicts::{replace_stale, verified};
