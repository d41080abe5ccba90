//! The queue. A build has a row for each bundle; a task serves every live row of its action.
//!
//! Apart from claims and heartbeats, all changes happen in a [`Change`], under the project's lock.

mod change;
mod claim;
mod complete;
mod control;
mod enqueue;
mod leases;

pub(crate) use claim::claim;
pub(crate) use complete::complete;
pub(crate) use control::{cancel, verify};
pub(crate) use enqueue::{NewBuild, NewRow, enqueue};
pub(crate) use leases::{heartbeat, leave, reap_forever, register};
