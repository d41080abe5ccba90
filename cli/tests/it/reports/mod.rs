//! What the farm says of builds that are done.

mod advise;
mod diff;
mod engine_output;
mod history;
mod import;
mod stability;
