//! The views: for each, what it reads and how that is shown.

mod audit;
mod builds;
mod bundle;
mod comparison;
mod history;
mod lints;
mod logs;
mod overview;
mod references;
mod releases;
mod size_map;
mod stability;
mod workers;

pub(super) use audit::{Audit, audit_csv};
pub(super) use builds::Builds;
pub(super) use bundle::BundleDetail;
pub(super) use comparison::Comparison;
pub(super) use history::{AssetHistory, SizeHistory};
pub(super) use lints::Lints;
pub(super) use logs::Logs;
pub(super) use overview::Overview;
pub(super) use references::References;
pub(super) use releases::Releases;
pub(super) use size_map::SizeMap;
pub(super) use stability::Stability;
pub(super) use workers::Workers;
