//! The service that hands workers patches to make.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_proto::v1::patch_work_service_server::PatchWorkService;
use bundlefarm_proto::{required, v1};
use tonic::{Request, Response};

use super::{Reply, answered};
use crate::Farm;
use crate::error::FarmError;
use crate::queue::patches;
use crate::signals::Signal;

const POLL_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct PatchWorkApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl PatchWorkService for PatchWorkApi {
    async fn claim_patches(
        &self,
        request: Request<v1::ClaimPatchesRequest>,
    ) -> Reply<v1::ClaimPatchesResponse> {
        let v1::ClaimPatchesRequest { session, jobs } = request.into_inner();
        let session = required(session, "session").map_err(FarmError::from)?;
        let (farm, mut ready) =
            (self.farm.clone(), self.farm.signals.subscribe(Signal::PatchesReady));
        let tasks = answered(async move { patches::claim(&farm, &session, jobs).await })
            .await?
            .into_inner();
        if tasks.is_empty() {
            let waited = self.farm.stopping.run_until_cancelled(ready.wait(POLL_INTERVAL)).await;
            waited.ok_or(FarmError::Stopping)?;
        }
        Ok(Response::new(v1::ClaimPatchesResponse { tasks }))
    }

    async fn report_patches(
        &self,
        request: Request<v1::ReportPatchesRequest>,
    ) -> Reply<v1::ReportPatchesResponse> {
        let farm = self.farm.clone();
        answered(async move {
            patches::report(&farm, request.into_inner()).await?;
            Ok(v1::ReportPatchesResponse {})
        })
        .await
    }
}
