//! Ids, digests, the asset graph, rules, plans and manifests as plain values. No I/O.

mod action;
mod app;
mod asset;
mod build_spec;
mod builder;
mod bundle_diff;
mod config;
mod config_check;
mod digest;
mod engine;
mod glob;
mod godot;
mod graph;
mod group;
mod labels;
mod lint;
mod lock;
mod manifest;
mod names;
mod path;
mod plan;
mod platform_check;
mod progress;
mod rules;
mod secret;
mod size;
mod unity_target;
mod unreal;
mod verify_mode;

pub use action::*;
pub use app::*;
pub use asset::*;
pub use build_spec::*;
pub use builder::*;
pub use bundle_diff::*;
pub use config::*;
pub use config_check::*;
pub use digest::*;
pub use engine::*;
pub use glob::*;
pub use godot::*;
pub use graph::*;
pub use group::*;
pub use labels::*;
pub use lint::*;
pub use lock::*;
pub use manifest::*;
pub use names::*;
pub use path::*;
pub use plan::*;
pub use platform_check::*;
pub use progress::*;
pub use rules::*;
pub use secret::*;
pub use size::*;
pub use unity_target::*;
pub use unreal::*;
pub use verify_mode::*;

/// For `skip_serializing_if`: a field that is left out at its default can be added without
/// changing the hashes of values that do not use it.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
