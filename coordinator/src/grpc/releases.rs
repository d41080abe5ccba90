//! The service that publishers call.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::Digest;
use bundlefarm_proto::v1::release_service_server::ReleaseService;
use bundlefarm_proto::{PAGE_BYTES, v1};
use futures::StreamExt;
use tonic::Request;

use super::{Messages, Outbox, Reply, answered, streamed};
use crate::access::Caller;
use crate::error::{FarmError, Result};
use crate::queue::patches;
use crate::releases::{self, assessment};
use crate::signals::Signal;
use crate::{Farm, database, ledger, queue};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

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
            let build = request.get_ref().build_id.as_deref().and_then(|id| id.parse().ok());
            releases::begin(&farm.pool, &caller, request.into_inner()).await?;
            // So that the build outlives a restore of the database, before any player has it.
            if let Some(build) = build {
                ledger::write(&farm, ledger::Scope::Build(build)).await?;
            }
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
            releases::record(&farm.pool, &caller, request.into_inner()).await?;
            // The release is live whatever becomes of this, and `write_forever` makes up for it.
            let _ = ledger::write(&farm, ledger::Scope::Fresh).await;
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
            let project =
                database::ensure_project(&farm.pool, &caller.project(&request.project)?).await?;
            let mut made = farm.signals.subscribe(Signal::PatchesMade);
            let outcomes = patches::request(&farm.pool, project, &request.jobs).await?;
            if outcomes.iter().all(|outcome| outcome.state() == v1::PatchState::Pending) {
                made.wait(POLL_INTERVAL).await;
            }
            Ok(v1::MakePatchesResponse { outcomes })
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
            let (build, _) = caller.build(&farm.pool, &request.build_id).await?;
            assessment::assess(&farm.pool, build).await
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
            let found = releases::find_build(&farm.pool, &caller, request).await?;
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
            let (build, _) = caller.build(&farm.pool, &request.build_id).await?;
            queue::verify(&farm.pool, build, false).await?;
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
            let (build, _) = caller.build(&farm.pool, &request.build_id).await?;
            assessment::budgets::set(&farm.pool, build, &request).await?;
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
            Ok(v1::ListReleasesResponse {
                tracks: releases::list(&farm.pool, &caller, request.into_inner()).await?,
            })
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
    let project = database::find_project(&farm.pool, &caller.project(&request.project)?).await?;
    let digest = Digest::try_from(&request.digest[..])?;
    let project = project.ok_or(FarmError::OutputLost(digest))?;
    let mut content = farm.store.read(patches::locate(&farm.pool, project, digest).await?);
    while let Some(piece) = content.next().await {
        if piece.as_ref().is_err_and(|error| error.lost_object().is_some()) {
            patches::forget(&farm.pool, project, digest).await?;
            return Err(FarmError::OutputLost(digest));
        }
        for data in piece?.chunks(PAGE_BYTES) {
            outbox.send(v1::DownloadPatchResponse { data: data.into() }).await?;
        }
    }
    Ok(())
}
