//! The crate's integration tests, linked as one binary.
#![allow(clippy::unwrap_used)]

mod apps;
mod bombs;
mod causes;
mod corpus;
mod damage;
mod determinism;
mod diff;
mod engines;
mod find;
mod support;
mod write_errors;
mod zip;
