//! How bundles changed from build to build, kept as differences so that it stays small and quick.

mod assets;
mod record;
mod sizes;
mod stability;
mod tracks;

pub use assets::{AssetTrace, Holding, LiveHolding, Stay, stays};
pub use record::{AssetList, NewVersion, Step, Version, planned_key, steps};
pub use sizes::{BundleGrowth, SizePoint, SizeSubject, SizedVersion, size_points};
pub use stability::{BundleStability, Culprit, MovingAsset, Stability, Window};
pub use tracks::{
    BundleVersion, Cell, HeatMap, HeatRow, HistoryTrack, PastBuild, TrackChoice, VersionSpan,
};
