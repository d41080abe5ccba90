//! From a submitted snapshot and rules to a queued build.

mod catalog;
mod conversation;
mod schedule;
mod snapshot;

pub(crate) use conversation::submit;
