//! The crate's integration tests, linked as one binary.
#![allow(clippy::unwrap_used)]

mod determinism;
mod engines;
mod support;
mod write_errors;
mod zip;
