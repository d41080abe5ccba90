//! Shards for builders, which are slow to start and so get few, large ones.

mod choose;
mod costs;
mod dispatch;
mod launch;
mod report;
#[cfg(test)]
mod simulation;
mod situation;

pub(crate) use dispatch::{Askers, claim};
pub(crate) use launch::arrive;
pub(crate) use report::stalls;
pub(super) use report::{end_launch, launch_failed};
