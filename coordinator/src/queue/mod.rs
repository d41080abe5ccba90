//! The queue. A build has a row for each bundle; a task serves every live row of its action.
//!
//! Apart from claims and heartbeats, all changes happen in a [`Change`], under the project's lock.

mod change;
mod claim;
mod complete;
mod control;
mod convoy;
mod enqueue;
mod explain;
mod leases;
mod lookout;
pub(crate) mod patches;
mod runs;
pub(crate) mod shards;

pub(crate) use claim::claim;
pub(crate) use complete::{Reporters, complete};
pub(crate) use control::{cancel, verify};
pub(crate) use enqueue::{NewBuild, NewRow, Rows, enqueue, start_over};
pub(crate) use explain::{first_runs, parts};
pub(crate) use leases::{heartbeat, leave, reap_forever, register, take_back};
pub(crate) use lookout::{Lookout, look_out_forever};

/// SQL for whether a verification that still counts came after this run of this action. A builder's
/// must have checked this very run, cold and with one of `bases`, or with one of `warm_bases`.
macro_rules! is_verified {
    ($action:literal, $run:literal, $bases:literal, $warm_bases:literal) => {
        concat!(
            "((SELECT bool_or(kind = 'verify' AND id > ",
            $run,
            " AND revoked_at IS NULL AND (launch_id IS NULL OR checked_run_id = ",
            $run,
            " AND (cold AND basis = ANY(",
            $bases,
            ") OR basis = ANY(",
            $warm_bases,
            ")))) FROM runs WHERE action_id = ",
            $action,
            ") IS TRUE)"
        )
    };
}
pub(crate) use is_verified;
