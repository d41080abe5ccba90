//! Which builds held an asset.

use bundlefarm_model::BuildId;

use super::{HistoryTrack, PastBuild};

pub struct AssetTrace {
    pub track: HistoryTrack,
    pub asset: String,
    /// Oldest first.
    pub stays: Vec<Stay>,
    pub live: Vec<LiveHolding>,
}

/// Builds through which a bundle held the asset.
pub struct Holding {
    pub bundle: String,
    pub build_id: BuildId,
    pub until_build: Option<BuildId>,
}

pub struct Stay {
    pub bundle: String,
    pub first: PastBuild,
    pub last: PastBuild,
    /// The first build without it.
    pub gone: Option<PastBuild>,
    /// The record of assets begins with `first`, so the asset may be older.
    pub is_from_the_start: bool,
}

pub struct LiveHolding {
    pub channel: String,
    pub version: String,
    /// None if what the release holds is not known.
    pub build_id: Option<BuildId>,
    pub bundles: Vec<String>,
    /// The hotfix's own bundles are not counted.
    pub is_hotfix: bool,
}

/// Joins each bundle's consecutive versions, and keeps the `most` that began last, oldest first.
pub fn stays(mut versions: Vec<Holding>, most: usize) -> Vec<Holding> {
    versions.sort_by(|a, b| (&a.bundle, a.build_id).cmp(&(&b.bundle, b.build_id)));
    versions.dedup_by(|next, stay| {
        let goes_on = next.bundle == stay.bundle && stay.until_build == Some(next.build_id);
        if goes_on {
            stay.until_build = next.until_build;
        }
        goes_on
    });
    versions.sort_by_key(|stay| stay.build_id);
    versions.split_off(versions.len().saturating_sub(most))
}
