//! The service for imports, comparisons and the stability report.

use std::sync::Arc;

use bundlefarm_model::{Branch, ChunkId};
use bundlefarm_proto::v1;
use bundlefarm_proto::v1::report_service_server::ReportService;
use tonic::{Request, Streaming};

use super::{Messages, Outbox, Reply, answered, import, streamed};
use crate::api::web;
use crate::domain::access::Caller;
use crate::domain::builds::BuildScope;
use crate::domain::error::Result;
use crate::domain::history::{SizeSubject, TrackChoice, Window};
use crate::service::access::allow_build;
use crate::service::{Farm, advice, builds, compare, history, reports};

/// Under 4 MiB even with long names and causes.
const CHANGES_PER_PAGE: usize = 20;
const BUNDLES_PER_PAGE: usize = 250;
const ASSETS_PER_PAGE: usize = 500;

pub(crate) struct ReportApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl ReportService for ReportApi {
    type ImportStream = Messages<v1::ImportResponse>;
    type AuditBuildStream = Messages<v1::AuditBuildResponse>;
    type CompareBuildsStream = Messages<v1::CompareBuildsResponse>;
    type GetAssetHistoryStream = Messages<v1::GetAssetHistoryResponse>;
    type LintBuildStream = Messages<v1::LintBuildResponse>;
    type MeasureDeltasStream = Messages<v1::MeasureDeltasResponse>;
    type GetStabilityStream = Messages<v1::GetStabilityResponse>;

    async fn import(
        &self,
        request: Request<Streaming<v1::ImportRequest>>,
    ) -> Reply<Self::ImportStream> {
        let caller = Caller::of(&request);
        streamed(&self.farm, |farm, outbox| {
            import::import(farm, caller, request.into_inner(), outbox)
        })
    }

    async fn compare_builds(
        &self,
        request: Request<v1::CompareBuildsRequest>,
    ) -> Reply<Self::CompareBuildsStream> {
        streamed(&self.farm, |farm, outbox| async move {
            let (caller, request) = (Caller::of(&request), request.into_inner());
            let (old, _) = allow_build(&farm, &caller, &request.old_build_id).await?;
            let (new, _) = allow_build(&farm, &caller, &request.new_build_id).await?;
            for page in compare::builds(&farm, old, new, None).await?.chunks(CHANGES_PER_PAGE) {
                let changes = page.iter().cloned().map(Into::into).collect();
                outbox.send(v1::CompareBuildsResponse { changes }).await?;
            }
            Ok(())
        })
    }

    async fn find_baseline(
        &self,
        request: Request<v1::FindBaselineRequest>,
    ) -> Reply<v1::FindBaselineResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            let found = match (request.baseline.trim(), &request.ancestors[..]) {
                ("", []) => builds::predecessor(&farm, build).await?,
                (name, []) => compare::find_baseline(&farm, build, name).await?,
                (_, commits) => compare::nearest_baseline(&farm, build, commits).await?,
            };
            Ok(v1::FindBaselineResponse { build_id: found.map(Into::into) })
        })
        .await
    }

    async fn find_named_build(
        &self,
        request: Request<v1::FindNamedBuildRequest>,
    ) -> Reply<v1::FindNamedBuildResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        let v1::FindNamedBuildRequest { name, project, platform, succeeded } = request.into_inner();
        answered(async move {
            let projects = caller.filter(&project.unwrap_or_default())?;
            let scope = BuildScope { projects, platform };
            let found = builds::named(&farm, &scope, &name, succeeded);
            let (build, _) = allow_build(&farm, &caller, &found.await?.to_string()).await?;
            Ok(v1::FindNamedBuildResponse { build_id: build.into() })
        })
        .await
    }

    async fn measure_deltas(
        &self,
        request: Request<v1::MeasureDeltasRequest>,
    ) -> Reply<Self::MeasureDeltasStream> {
        streamed(&self.farm, |farm, outbox| async move {
            let (caller, request) = (Caller::of(&request), request.into_inner());
            let (old, _) = allow_build(&farm, &caller, &request.old_build_id).await?;
            let (new, _) = allow_build(&farm, &caller, &request.new_build_id).await?;
            let mut deltas = compare::Deltas::between(&farm, old, new).await?;
            while deltas.files_left() > 0 {
                let bundles = deltas.next(&farm).await?.into_iter().map(Into::into).collect();
                let files_left = deltas.files_left() as u32;
                outbox.send(v1::MeasureDeltasResponse { bundles, files_left }).await?;
            }
            Ok(())
        })
    }

    async fn lint_build(
        &self,
        request: Request<v1::LintBuildRequest>,
    ) -> Reply<Self::LintBuildStream> {
        streamed(&self.farm, |farm, outbox| async move {
            let (caller, request) = (Caller::of(&request), request.into_inner());
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            for page in reports::lint(&farm, build).await?.chunks(CHANGES_PER_PAGE) {
                outbox
                    .send(v1::LintBuildResponse { findings: serde_json::to_string(page)? })
                    .await?;
            }
            Ok(())
        })
    }

    async fn get_size_trend(
        &self,
        request: Request<v1::GetSizeTrendRequest>,
    ) -> Reply<v1::GetSizeTrendResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        let v1::GetSizeTrendRequest { track, bundle, chunk, last } = request.into_inner();
        answered(async move {
            let subject = SizeSubject::of(bundle, chunk.map(ChunkId))?;
            let track = history::choose_track(&farm, &caller, &track_choice(track)?).await?;
            let points = history::size_trend(&farm, track.id, &subject, last).await?;
            let builds = points.into_iter().map(Into::into).collect();
            Ok(v1::GetSizeTrendResponse { track: Some(track.into()), builds })
        })
        .await
    }

    async fn trace_asset(
        &self,
        request: Request<v1::TraceAssetRequest>,
    ) -> Reply<v1::TraceAssetResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        let v1::TraceAssetRequest { track, asset } = request.into_inner();
        answered(async move {
            let track = history::choose_track(&farm, &caller, &track_choice(track)?).await?;
            Ok(history::trace_asset(&farm, track, &asset).await?.into())
        })
        .await
    }

    async fn get_timing(
        &self,
        request: Request<v1::GetTimingRequest>,
    ) -> Reply<v1::GetTimingResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let (id, _) = allow_build(&farm, &caller, &request.get_ref().build_id).await?;
            let (build, timeline) =
                tokio::try_join!(builds::summary(&farm, id), reports::timeline(&farm, id))?;
            let timing = reports::timing(&farm, &build, &timeline).await?;
            Ok(super::wire::history::timing(timing, timeline.critical_path))
        })
        .await
    }

    async fn get_stability(
        &self,
        request: Request<v1::GetStabilityRequest>,
    ) -> Reply<Self::GetStabilityStream> {
        streamed(&self.farm, |farm, outbox| {
            stability(farm, Caller::of(&request), request.into_inner(), outbox)
        })
    }

    async fn get_asset_history(
        &self,
        request: Request<v1::GetAssetHistoryRequest>,
    ) -> Reply<Self::GetAssetHistoryStream> {
        streamed(&self.farm, |farm, outbox| {
            asset_history(farm, Caller::of(&request), request.into_inner(), outbox)
        })
    }

    async fn get_engine_settings(
        &self,
        request: Request<v1::GetEngineSettingsRequest>,
    ) -> Reply<v1::GetEngineSettingsResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let (build, _) = allow_build(&farm, &caller, &request.get_ref().build_id).await?;
            let rules = serde_json::to_vec(&advice::engine_rules(&farm, build).await?)?;
            Ok(v1::GetEngineSettingsResponse { rules })
        })
        .await
    }

    async fn audit_build(
        &self,
        request: Request<v1::AuditBuildRequest>,
    ) -> Reply<Self::AuditBuildStream> {
        streamed(&self.farm, |farm, outbox| async move {
            let (caller, request) = (Caller::of(&request), request.into_inner());
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            for page in
                reports::audit(&farm, build, request.by.parse()?).await?.chunks(ASSETS_PER_PAGE)
            {
                outbox.send(v1::AuditBuildResponse { rows: serde_json::to_string(page)? }).await?;
            }
            Ok(())
        })
    }

    async fn render_report(
        &self,
        request: Request<v1::RenderReportRequest>,
    ) -> Reply<v1::RenderReportResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let html = web::report(farm, caller, &request.get_ref().build_id).await?;
            Ok(v1::RenderReportResponse { html })
        })
        .await
    }
}

async fn stability(
    farm: Arc<Farm>,
    caller: Caller,
    request: v1::GetStabilityRequest,
    outbox: Outbox<v1::GetStabilityResponse>,
) -> Result<()> {
    let v1::GetStabilityRequest { project, platform, branch, last, since } = request;
    let project = caller.project(&project)?;
    let window = Window { platform, branch: stored_branch(branch)?, last, since };
    let mut report = history::stability(&farm, &project, &window).await?;
    report.explain(&advice::diagnose(&farm, advice::inquiry(&farm, &report).await?).await?);
    let mut report = v1::GetStabilityResponse::from(report);
    let bundles = std::mem::take(&mut report.bundles);
    outbox.send(report).await?;
    for page in bundles.chunks(BUNDLES_PER_PAGE) {
        outbox
            .send(v1::GetStabilityResponse { bundles: page.into(), ..Default::default() })
            .await?;
    }
    Ok(())
}

async fn asset_history(
    farm: Arc<Farm>,
    caller: Caller,
    request: v1::GetAssetHistoryRequest,
    outbox: Outbox<v1::GetAssetHistoryResponse>,
) -> Result<()> {
    let (project, branch) = (caller.project(&request.project)?, stored_branch(request.branch)?);
    let mut before = None;
    for build in
        advice::builds(&farm, &project, &request.platform.parse()?, branch.as_deref()).await?
    {
        outbox
            .send(v1::GetAssetHistoryResponse { build_id: build.into(), changes: Vec::new() })
            .await?;
        let Some(before) = before.replace(build) else { continue };
        for page in advice::changes(&farm, before, build).await?.chunks(ASSETS_PER_PAGE) {
            let changes = page.iter().cloned().map(Into::into).collect();
            outbox.send(v1::GetAssetHistoryResponse { build_id: build.into(), changes }).await?;
        }
    }
    Ok(())
}

fn track_choice(track: Option<v1::HistoryTrack>) -> Result<TrackChoice> {
    let v1::HistoryTrack { project, platform, branch } = track.unwrap_or_default();
    Ok(TrackChoice { project, platform, branch: stored_branch(branch)? })
}

/// Empty for the builds that named none.
fn stored_branch(typed: Option<String>) -> Result<Option<String>> {
    let branch = typed.as_deref().map(Branch::as_typed).transpose()?;
    Ok(branch.map(|named| named.map(|name| name.to_string()).unwrap_or_default()))
}
