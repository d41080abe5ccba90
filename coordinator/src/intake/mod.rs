//! From a submitted snapshot and rules to a queued build.

mod builders;
mod catalog;
mod conversation;
mod schedule;
mod snapshot;
mod stored;

pub(crate) use builders::BuilderUse;
pub(crate) use conversation::submit;
pub(crate) use snapshot::send as send_snapshot;
pub(crate) use stored::{Submitted, resubmit};
