//! Workers: their sessions, and what an operator sees of them and does to them.

mod fleet;
mod launches;
mod sessions;

pub use fleet::{drain, revoke, setups, sick_workers_for, workers};
pub use launches::{LogReader, append_log, launches, log};
pub use sessions::{heartbeat, leave, register};
