//! Workers and their sessions.

pub mod fleet;
pub mod launches;
pub mod sessions;

pub use fleet::setups;
