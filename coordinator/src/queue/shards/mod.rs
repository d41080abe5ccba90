//! Shards for builders, which are slow to start and so get few, large ones.

mod choose;
mod claim;
mod costs;
mod report;
#[cfg(test)]
mod simulation;
mod situation;

pub(crate) use claim::{arrive, claim};
pub(crate) use report::stalls;
pub(super) use report::{end_launch, launch_failed};
