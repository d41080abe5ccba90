use bundlefarm_advice::Remedy;
use bundlefarm_proto::v1;

use crate::domain::history::{
    AssetTrace, BundleGrowth, BundleStability, Culprit, HistoryTrack, LiveHolding, MovingAsset,
    PastBuild, SizePoint, Stability, Stay,
};
use crate::domain::reports::{CriticalStep, Timing};

impl From<Stability> for v1::GetStabilityResponse {
    fn from(Stability { builds, bundles, moving_assets, .. }: Stability) -> Self {
        let moving =
            |MovingAsset { asset, moves, bundles }| v1::MovingAsset { asset, moves, bundles };
        Self {
            builds,
            bundles: bundles.into_iter().map(Into::into).collect(),
            moving_assets: moving_assets.into_iter().map(moving).collect(),
        }
    }
}

impl From<BundleStability> for v1::BundleStability {
    fn from(bundle: BundleStability) -> Self {
        let culprit = |Culprit { asset, size, edits, wasted_bytes, .. }| v1::Culprit {
            asset,
            size,
            edits,
            wasted_bytes,
        };
        Self {
            name: bundle.name,
            size: bundle.size,
            builds: bundle.builds,
            changes: bundle.changes,
            changes_without_input: bundle.changes_without_input,
            wasted_bytes: bundle.wasted_bytes,
            moves: bundle.moves,
            verdict: bundle.verdict.to_string(),
            culprit: bundle.culprit.map(culprit),
            cause: bundle.cause,
            remedy: bundle.remedy.map(|Remedy { lines, bytes_today, bytes_after, bytes_once }| {
                v1::Remedy { lines, bytes_today, bytes_after, bytes_once }
            }),
        }
    }
}

impl From<HistoryTrack> for v1::HistoryTrack {
    fn from(HistoryTrack { project, platform, branch, .. }: HistoryTrack) -> Self {
        Self { project: Some(project), platform: Some(platform), branch: Some(branch) }
    }
}

impl From<PastBuild> for v1::PastBuild {
    fn from(PastBuild { id, revision, created_at, is_kept, .. }: PastBuild) -> Self {
        Self { id: id.into(), revision, created_at, is_kept }
    }
}

impl From<SizePoint> for v1::SizePoint {
    fn from(SizePoint { build, size, growth, bundles, omitted_bundles }: SizePoint) -> Self {
        let asset = |(path, growth)| v1::AssetGrowth { path, growth };
        let bundle = |BundleGrowth { name, growth, assets }| v1::BundleGrowth {
            name,
            growth,
            assets: assets.into_iter().map(asset).collect(),
        };
        Self {
            build: Some(build.into()),
            size,
            growth,
            bundles: bundles.into_iter().map(bundle).collect(),
            omitted_bundles: omitted_bundles as u32,
        }
    }
}

impl From<AssetTrace> for v1::TraceAssetResponse {
    fn from(AssetTrace { track, asset, stays, live }: AssetTrace) -> Self {
        let stay = |Stay { bundle, first, last, gone, is_from_the_start }| v1::Stay {
            bundle,
            first: Some(first.into()),
            last: Some(last.into()),
            gone: gone.map(Into::into),
            is_from_the_start,
        };
        let holding =
            |LiveHolding { channel, version, build_id, bundles, is_hotfix }| v1::LiveHolding {
                channel,
                version,
                build_id: build_id.map(Into::into),
                bundles,
                is_hotfix,
            };
        Self {
            track: Some(track.into()),
            asset,
            stays: stays.into_iter().map(stay).collect(),
            live: live.into_iter().map(holding).collect(),
        }
    }
}

pub fn timing(timing: Timing, path: Vec<CriticalStep>) -> v1::GetTimingResponse {
    let Timing { upload, queue, start_up, building, verifying, other } = timing;
    let step = |step: CriticalStep| v1::CriticalStep {
        name: step.name(),
        kind: step.kind.to_string(),
        worker: step.worker,
        bundles: step.bundles as u32,
        queued: step.queued,
        start_up: step.start_up,
        seconds: step.end - step.start,
        bundle_seconds: step.bundle_seconds,
    };
    let critical_path = path.into_iter().map(step).collect();
    v1::GetTimingResponse { upload, queue, start_up, building, verifying, other, critical_path }
}
