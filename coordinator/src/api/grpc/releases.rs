//! The service that publishers call.

use std::sync::Arc;

use bundlefarm_model::Digest;
use bundlefarm_proto::v1::release_service_server::ReleaseService;
use bundlefarm_proto::{PAGE_BYTES, v1};
use futures::StreamExt;
use tonic::Request;

use super::{Messages, Outbox, Reply, answered, streamed};
use crate::domain::access::Caller;
use crate::domain::error::Result;
use crate::domain::releases::{Budget, Release, Track, TrackState};
use crate::service::access::allow_build;
use crate::service::{Farm, patches, queue, releases};

pub(crate) struct ReleaseApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl ReleaseService for ReleaseApi {
    type DownloadPatchStream = Messages<v1::DownloadPatchResponse>;

    async fn begin_release(
        &self,
        request: Request<v1::BeginReleaseRequest>,
    ) -> Reply<v1::BeginReleaseResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let v1::BeginReleaseRequest { track, build_id, content } = request.into_inner();
            let track = Track::parse(&caller, track)?;
            let build = build_id.as_deref().map(str::parse).transpose()?;
            releases::begin(&farm, &caller, &track, build, content[..].try_into()?).await?;
            Ok(v1::BeginReleaseResponse {})
        })
        .await
    }

    async fn record_releases(
        &self,
        request: Request<v1::RecordReleasesRequest>,
    ) -> Reply<v1::RecordReleasesResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let request = request.into_inner();
            let track = Track::parse(&caller, request.track)?;
            let sent = request.releases.into_iter().map(Release::try_from);
            let sent = sent.collect::<Result<Vec<_>>>()?;
            let state = request.state.map(TrackState::try_from).transpose()?;
            if let Some(alias) = &request.site_alias {
                releases::merge_site(&farm, &track, alias).await?;
            }
            releases::record(&farm, &caller, &track, &sent, state.as_ref()).await?;
            Ok(v1::RecordReleasesResponse {})
        })
        .await
    }

    async fn make_patches(
        &self,
        request: Request<v1::MakePatchesRequest>,
    ) -> Reply<v1::MakePatchesResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let project = caller.project(&request.project)?;
            let jobs: Vec<_> = request.jobs.into_iter().map(Into::into).collect();
            let outcomes = patches::request(&farm, &project, &jobs).await?;
            Ok(v1::MakePatchesResponse { outcomes: outcomes.into_iter().map(Into::into).collect() })
        })
        .await
    }

    async fn download_patch(
        &self,
        request: Request<v1::DownloadPatchRequest>,
    ) -> Reply<Self::DownloadPatchStream> {
        let (caller, request) = (Caller::of(&request), request.into_inner());
        streamed(&self.farm, |farm, outbox| download_patch(farm, caller, request, outbox))
    }

    async fn assess_build(
        &self,
        request: Request<v1::AssessBuildRequest>,
    ) -> Reply<v1::AssessBuildResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            let mut answer: v1::AssessBuildResponse =
                releases::assess(&farm, build).await?.try_into()?;
            if request.lint {
                let count = releases::count_lint_warnings(&farm, build).await?;
                answer.lint_warnings = count.map(|count| count as u64);
            }
            Ok(answer)
        })
        .await
    }

    async fn find_build(
        &self,
        request: Request<v1::FindBuildRequest>,
    ) -> Reply<v1::FindBuildResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let track = Track::parse(&caller, request.track)?;
            let named = request.build_id.as_deref().map(str::parse).transpose()?;
            let found =
                releases::find_build(&farm, &track, request.content[..].try_into()?, named).await?;
            Ok(v1::FindBuildResponse { build_id: found.map(Into::into) })
        })
        .await
    }

    async fn verify_release(
        &self,
        request: Request<v1::VerifyReleaseRequest>,
    ) -> Reply<v1::VerifyReleaseResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            queue::verify(&farm, build, false).await?;
            Ok(v1::VerifyReleaseResponse {})
        })
        .await
    }

    async fn set_budget(
        &self,
        request: Request<v1::SetBudgetRequest>,
    ) -> Reply<v1::SetBudgetResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            let v1::SetBudgetRequest { baseline, max_bytes, bytes, .. } = request;
            releases::set_budget(&farm, build, &Budget { baseline, max_bytes, bytes }).await?;
            Ok(v1::SetBudgetResponse {})
        })
        .await
    }

    async fn list_releases(
        &self,
        request: Request<v1::ListReleasesRequest>,
    ) -> Reply<v1::ListReleasesResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let tracks = releases::list(&farm, &caller, &request.into_inner().into()).await?;
            Ok(v1::ListReleasesResponse { tracks: tracks.into_iter().map(Into::into).collect() })
        })
        .await
    }
}

async fn download_patch(
    farm: Arc<Farm>,
    caller: Caller,
    request: v1::DownloadPatchRequest,
    outbox: Outbox<v1::DownloadPatchResponse>,
) -> Result<()> {
    let project = caller.project(&request.project)?;
    let digest = Digest::try_from(&request.digest[..])?;
    let mut content = patches::download(&farm, &project, digest).await?;
    while let Some(piece) = content.next().await {
        for data in piece?.chunks(PAGE_BYTES) {
            outbox.send(v1::DownloadPatchResponse { data: data.into() }).await?;
        }
    }
    Ok(())
}
