//! Ids, digests, the asset graph, rules, plans and manifests as plain values. No I/O.

mod action;
mod asset;
mod config;
mod digest;
mod engine;
mod graph;
mod manifest;
mod names;
mod path;
mod plan;
mod rules;

pub use action::*;
pub use asset::*;
pub use config::*;
pub use digest::*;
pub use engine::*;
pub use graph::*;
pub use manifest::*;
pub use names::*;
pub use path::*;
pub use plan::*;
pub use rules::*;

/// For `skip_serializing_if`: a field that is left out at its default can be added without
/// changing the hashes of values that do not use it.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
