//! Turns an asset graph and rules into bundles, and explains the result. No I/O.

mod audit;
mod builder_choice;
mod builder_files;
mod builder_work;
mod chunks;
mod claims;
mod compare;
mod digraph;
mod draft;
mod error;
mod export;
mod godot;
mod layout;
mod lint;
mod matcher;
mod output;
mod owners;
mod place;
mod planner;
mod pulls;
mod seed;
mod shading;
mod split;
mod starter;
mod sweep;
mod unityfs;
mod unreal;
mod users;
mod why;

pub use audit::{
    AuditColumn, AuditRow, AuditSubject, audit, sort_audit, spreadsheet_text, write_audit_csv,
};
pub use builder_files::BuilderFiles;
pub use builder_work::{BuilderWork, EncodedPart};
pub use compare::{BundleChange, Change, Comparison, Move, compare};
pub use error::PlanError;
pub use export::{Diagram, Notation};
pub use godot::app_changes;
pub use layout::bundle_size;
pub use lint::{LintErrors, lint, lint_errors};
pub use matcher::fold;
pub use output::actions;
pub use owners::{Owner, owners};
pub use planner::plan;
pub use seed::{Seeded, seed_lock};
pub use starter::starter_config;
pub use unreal::explain::ManagedBy;
pub use why::{Chain, Placement, UnknownAsset, Why, find_asset, in_words, why};
