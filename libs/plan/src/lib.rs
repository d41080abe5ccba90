//! Turns an asset graph and rules into bundles, and explains the result. No I/O.

mod actions;
mod engines;
mod entries;
mod error;
mod graphs;
mod lint;
mod linter;
mod placement;
mod planner;
mod reports;
mod setup;

pub use actions::builder_files::BuilderFiles;
pub use actions::builder_work::{BuilderWork, EncodedPart, Reported};
pub use actions::cook_work::ClaimedCook;
pub use actions::output::actions;
pub use engines::godot::app_changes;
pub use engines::unity::catalog::catalog_outline;
pub use engines::unreal::explain::ManagedBy;
pub use error::PlanError;
pub use lint::{KnownFindings, LintErrors, lint, lint_errors};
pub use placement::index::{Chain, bundle_size};
pub use placement::matcher::fold;
pub use planner::{has_cooks, plan};
pub use reports::audit::{
    AuditColumn, AuditRow, AuditSubject, HardReference, UnknownChunk, audit, keep_chunk,
    sort_audit, spreadsheet_text, write_audit_csv,
};
pub use reports::audit_found::{FoundContents, audit_found};
pub use reports::compare::{BundleChange, Change, Comparison, Move, compare};
pub use reports::export::{Diagram, Notation};
pub use reports::names::{UnknownAsset, find_asset, find_path, nearest, stem};
pub use reports::owners::{Owner, owners};
pub use reports::pairing::{BundleFile, BundlePair, FilePair, FilesByBundle, changed_bundles};
pub use reports::why::{Placement, Why, in_words, why};
pub use setup::seed::{Seeded, seed_lock};
pub use setup::starter::starter_config;
