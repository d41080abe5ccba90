#![allow(clippy::unwrap_used)]

mod base;
mod cases;
mod catalogs;
mod chunks;
mod corpus;
mod docs;
mod godot;
mod godot_apps;
mod groups;
mod hashes;
mod lint_errors;
mod lints;
mod moves;
mod optional_content;
mod pairing;
mod project;
mod properties;
mod reports;
mod shading;
mod stored_rules;
mod unityfs;
mod unreal;
