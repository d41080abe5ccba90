//! The crate's integration tests, linked as one binary.
#![allow(clippy::unwrap_used)]

mod determinism;
mod support;
mod write_errors;
mod zip;
