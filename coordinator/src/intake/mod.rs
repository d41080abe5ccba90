//! From a submitted snapshot and rules to a queued build.

mod builders;
mod catalog;
mod conversation;
mod planned;
mod schedule;
mod segments;
mod snapshot;
mod stored;

pub(crate) use builders::BuilderUse;
pub(crate) use conversation::submit;
pub(crate) use planned::Recent;
pub(crate) use segments::send as send_snapshot;
pub(crate) use stored::{Submitted, adopt_stranded, resubmit};
