//! Decides which assets go into which bundles.

pub(crate) mod addresses;
pub(crate) mod chunks;
pub(crate) mod claims;
pub(crate) mod draft;
pub(crate) mod index;
pub(crate) mod matcher;
mod moves;
pub(crate) mod offers;
pub(crate) mod parents;
pub(crate) mod place;
pub(crate) mod pulls;
pub(crate) mod split;
pub(crate) mod steps;
pub(crate) mod users;
mod wildcards;
