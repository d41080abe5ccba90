//! The queue. A build has a row for each bundle; a task serves every live row of its action.
//!
//! Apart from claims and heartbeats, all changes happen in a [`Change`], under the project's lock.

mod change;
mod claim;
mod complete;
mod control;
mod enqueue;
mod explain;
mod leases;
pub(crate) mod patches;
pub(crate) mod shards;

pub(crate) use claim::claim;
pub(crate) use complete::complete;
pub(crate) use control::{cancel, verify};
pub(crate) use enqueue::{NewBuild, NewRow, enqueue};
pub(crate) use explain::{first_runs, parts};
pub(crate) use leases::{heartbeat, leave, reap_forever, register, take_back};
