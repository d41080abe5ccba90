//! Turns an asset graph and rules into bundles, and explains the result. No I/O.

mod chunks;
mod claims;
mod digraph;
mod draft;
mod error;
mod matcher;
mod output;
mod place;
mod planner;
mod pulls;
mod split;
mod users;

pub use error::PlanError;
pub use output::actions;
pub use planner::plan;
