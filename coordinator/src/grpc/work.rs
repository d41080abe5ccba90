//! The service that workers call.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::{Lease, ProjectId};
use bundlefarm_proto::v1::work_service_server::WorkService;
use bundlefarm_proto::{required, v1};
use tokio::time::Instant;
use tonic::{Request, Response};

use super::{Reply, answered};
use crate::error::FarmError;
use crate::{Farm, intake, queue, sources};

/// A claim that finds nothing is answered after about this long.
const LONGEST_CLAIM: Duration = Duration::from_secs(10);

pub(crate) struct WorkApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl WorkService for WorkApi {
    async fn register(&self, request: Request<v1::RegisterRequest>) -> Reply<v1::RegisterResponse> {
        let farm = self.farm.clone();
        answered(async move {
            Ok(v1::RegisterResponse {
                session: Some(queue::register(&farm, request.into_inner()).await?),
                lease_milliseconds: u32::try_from(farm.lease.as_millis()).unwrap_or(u32::MAX),
                farm_id: farm.id.clone(),
            })
        })
        .await
    }

    async fn heartbeat(
        &self,
        request: Request<v1::HeartbeatRequest>,
    ) -> Reply<v1::HeartbeatResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let leases: Vec<Lease> = request.leases.into_iter().map(Into::into).collect();
            let (session, sickness) = (required(request.session, "session")?, request.sickness);
            let ended = queue::heartbeat(&farm, &session, &leases, sickness.as_deref()).await?;
            Ok(v1::HeartbeatResponse { ended: ended.into_iter().map(Into::into).collect() })
        })
        .await
    }

    /// The wait ends with the connection, so that a worker that is gone claims nothing.
    async fn claim(&self, request: Request<v1::ClaimRequest>) -> Reply<v1::ClaimResponse> {
        let v1::ClaimRequest { session, for_builder, warm } = request.into_inner();
        let session = required(session, "session").map_err(FarmError::from)?;
        if for_builder {
            let (farm, session) = (self.farm.clone(), session.clone());
            answered(async move {
                queue::shards::arrive(&farm, &session, &warm).await?;
                intake::adopt_stranded(&farm.pool, &session.worker).await
            })
            .await?;
        }
        let mut ready = self.farm.lookout.subscribe(for_builder);
        let end = Instant::now() + LONGEST_CLAIM;
        while Instant::now() < end {
            let (farm, session) = (self.farm.clone(), session.clone());
            let claim = async move {
                match for_builder {
                    true => queue::shards::claim(&farm, &session).await,
                    false => queue::claim(&farm, &session).await,
                }
            };
            let shard = answered(claim).await?.into_inner();
            if shard.is_some() {
                return Ok(Response::new(v1::ClaimResponse { shard }));
            }
            let waited =
                self.farm.stopping.run_until_cancelled(ready.wait(end - Instant::now())).await;
            waited.ok_or(FarmError::Stopping)?;
        }
        Ok(Response::new(v1::ClaimResponse { shard: None }))
    }

    async fn locate_sources(
        &self,
        request: Request<v1::LocateSourcesRequest>,
    ) -> Reply<v1::LocateSourcesResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let sources =
                sources::locate(&farm.pool, ProjectId(request.project_id), &request.digests)
                    .await?;
            Ok(v1::LocateSourcesResponse { sources })
        })
        .await
    }

    async fn get_parts(
        &self,
        request: Request<v1::GetPartsRequest>,
    ) -> Reply<v1::GetPartsResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let digests = v1::Digests { digests: request.digests }.parse()?;
            let parts = queue::parts(&farm.pool, ProjectId(request.project_id), &digests).await?;
            Ok(v1::GetPartsResponse { parts })
        })
        .await
    }

    async fn get_first_runs(
        &self,
        request: Request<v1::GetFirstRunsRequest>,
    ) -> Reply<v1::GetFirstRunsResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let runs = queue::first_runs(&farm.pool, request.get_ref()).await?;
            Ok(v1::GetFirstRunsResponse { runs })
        })
        .await
    }

    async fn complete(&self, request: Request<v1::CompleteRequest>) -> Reply<v1::CompleteResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let accepted = queue::complete(&farm, request.into_inner()).await?;
            Ok(v1::CompleteResponse { accepted: accepted as u32 })
        })
        .await
    }

    async fn leave(&self, request: Request<v1::LeaveRequest>) -> Reply<v1::LeaveResponse> {
        let farm = self.farm.clone();
        answered(async move {
            queue::leave(&farm, &required(request.into_inner().session, "session")?).await?;
            Ok(v1::LeaveResponse {})
        })
        .await
    }
}
