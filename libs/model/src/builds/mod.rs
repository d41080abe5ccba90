//! What is known of a build besides its bundles.

mod labels;
mod log;
mod progress;
mod verify_mode;

pub use labels::*;
pub use log::*;
pub use progress::*;
pub use verify_mode::*;
