//! How a size moved from build to build.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use bundlefarm_model::{BuildId, ChunkId};

use super::PastBuild;
use crate::domain::error::{FarmError, Result};

const BUNDLES_NAMED: usize = 3;

pub enum SizeSubject {
    All,
    Bundle(String),
    Chunk(ChunkId),
}

impl SizeSubject {
    pub fn of(bundle: Option<String>, chunk: Option<ChunkId>) -> Result<Self> {
        match (bundle, chunk) {
            (None, None) => Ok(Self::All),
            (Some(name), None) => Ok(Self::Bundle(name.trim().to_owned())),
            (None, Some(chunk)) => Ok(Self::Chunk(chunk)),
            _ => Err(FarmError::Malformed("give a bundle or a chunk, and not both".into())),
        }
    }
}

/// A bundle's size, from one build up to another.
pub struct SizedVersion {
    pub name: String,
    pub build_id: BuildId,
    pub until_build: Option<BuildId>,
    pub size: i64,
    /// Unknown if an earlier release recorded it.
    pub chunk: Option<ChunkId>,
    pub grown: Vec<String>,
    pub growth: Vec<i64>,
}

pub struct SizePoint {
    pub build: PastBuild,
    pub size: u64,
    /// Since the build before it, if there is one.
    pub growth: Option<i64>,
    /// Those that grew or shrank most.
    pub bundles: Vec<BundleGrowth>,
    pub omitted_bundles: usize,
}

#[derive(Default)]
pub struct BundleGrowth {
    pub name: String,
    pub growth: i64,
    pub assets: Vec<(String, i64)>,
}

/// `builds` are oldest first, and `versions` are those that held at the first or came after it.
pub fn size_points(
    mut builds: Vec<PastBuild>,
    versions: &[SizedVersion],
    subject: &SizeSubject,
) -> Vec<SizePoint> {
    let mut versions = Vec::from_iter(versions);
    if let SizeSubject::Chunk(chunk) = subject {
        // No figure can be given for a build with a bundle whose chunk is not known.
        let unknown = versions.iter().filter(|it| it.chunk.is_none());
        let known_from = unknown.map(|it| it.until_build.unwrap_or(BuildId(i64::MAX))).max();
        builds.retain(|build| known_from.is_none_or(|from| build.id >= from));
        versions.retain(|it| it.chunk == Some(*chunk));
    }
    let Some(first) = builds.first().map(|build| build.id) else { return Vec::new() };
    let (mut size, mut steps) = (0, HashMap::<BuildId, BTreeMap<&str, BundleGrowth>>::new());
    for version in versions.into_iter().filter(|it| it.until_build.is_none_or(|end| end > first)) {
        if version.build_id <= first {
            size += version.size;
        } else {
            let step = steps.entry(version.build_id).or_default().entry(&version.name).or_default();
            step.growth += version.size;
            step.assets = version.grown.iter().cloned().zip(version.growth.clone()).collect();
        }
        if let Some(end) = version.until_build {
            steps.entry(end).or_default().entry(&version.name).or_default().growth -= version.size;
        }
    }
    let point = |build: PastBuild| {
        let step = steps.remove(&build.id).unwrap_or_default().into_iter();
        let named = step.map(|(name, it)| BundleGrowth { name: name.to_owned(), ..it });
        let mut bundles = Vec::from_iter(named.filter(|it| it.growth != 0));
        let growth: i64 = bundles.iter().map(|it| it.growth).sum();
        size += growth;
        bundles.sort_by_key(|it| Reverse(it.growth.unsigned_abs()));
        let omitted_bundles = bundles.drain(BUNDLES_NAMED.min(bundles.len())..).len();
        let growth = (build.id != first).then_some(growth);
        SizePoint { build, size: size.unsigned_abs(), growth, bundles, omitted_bundles }
    };
    builds.into_iter().map(point).collect()
}
