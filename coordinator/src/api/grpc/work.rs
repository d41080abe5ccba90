//! The service that workers call.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::ProjectId;
use bundlefarm_proto::v1;
use bundlefarm_proto::v1::work_service_server::WorkService;
use tokio::time::Instant;
use tonic::{Request, Response};

use super::{Reply, answered};
use crate::api::access::protocol_of;
use crate::domain::error::FarmError;
use crate::domain::ids::{LaunchId, TaskId};
use crate::domain::queue::{Lease, OutputRecord};
use crate::domain::sources::SourceLocation;
use crate::domain::workers::{LogPiece, Registration, Session};
use crate::service::{Farm, intake, queue, sources, verdicts, workers};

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
            let protocol = protocol_of(request.metadata().as_ref());
            let worker = Registration { protocol, ..request.into_inner().try_into()? };
            let session = workers::register(&farm, &worker).await?;
            Ok(v1::RegisterResponse {
                session: Some(session.into()),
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
            let (session, sickness) = (Session::try_from(request.session)?, request.sickness);
            let ended = workers::heartbeat(&farm, &session, &leases, sickness.as_deref()).await?;
            Ok(v1::HeartbeatResponse { ended: ended.into_iter().map(Into::into).collect() })
        })
        .await
    }

    /// The wait ends with the connection, so that a worker that is gone claims nothing.
    async fn claim(&self, request: Request<v1::ClaimRequest>) -> Reply<v1::ClaimResponse> {
        let v1::ClaimRequest { session, for_builder, warm } = request.into_inner();
        let session = Session::try_from(session)?;
        if for_builder {
            let (farm, session) = (self.farm.clone(), session.clone());
            answered(async move {
                queue::shards::arrive(&farm, &session, &warm).await?;
                intake::adopt_stranded(&farm, session.worker.as_str()).await
            })
            .await?;
        }
        let mut ready = queue::subscribe_to_ready(&self.farm, for_builder);
        let end = Instant::now() + LONGEST_CLAIM;
        while Instant::now() < end {
            let (farm, session) = (self.farm.clone(), session.clone());
            let claim = async move {
                match for_builder {
                    true => queue::shards::claim(&farm, &session).await,
                    false => queue::claim(&farm, &session).await,
                }
            };
            if let Some(shard) = answered(claim).await?.into_inner() {
                return Ok(Response::new(v1::ClaimResponse { shard: Some(shard.into()) }));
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
            let digests = v1::Digests { digests: request.digests }.parse()?;
            let found = sources::locate(&farm, ProjectId(request.project_id), &digests).await?;
            let location = |SourceLocation { digest, object, start, size }| v1::SourceLocation {
                digest: digest.0.into(),
                object,
                offset: start,
                size,
            };
            Ok(v1::LocateSourcesResponse { sources: found.into_iter().map(location).collect() })
        })
        .await
    }

    async fn get_outputs(
        &self,
        request: Request<v1::GetOutputsRequest>,
    ) -> Reply<v1::GetOutputsResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let digests = v1::Digests { digests: request.digests }.parse()?;
            let found =
                queue::output_records(&farm, ProjectId(request.project_id), &digests).await?;
            let record = |OutputRecord { digest, object, objects }| v1::OutputRecord {
                digest: digest.0.into(),
                object,
                objects,
            };
            Ok(v1::GetOutputsResponse { records: found.into_iter().map(record).collect() })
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
            let parts =
                queue::parts(&farm, ProjectId(request.project_id), &digests, request.with_needs)
                    .await?;
            Ok(v1::GetPartsResponse { parts })
        })
        .await
    }

    async fn get_first_runs(
        &self,
        request: Request<v1::GetFirstRunsRequest>,
    ) -> Reply<v1::GetFirstRunsResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let (project, company_of) =
                (ProjectId(request.project_id), request.company_of.map(TaskId));
            let tasks = Vec::from_iter(request.tasks.into_iter().map(TaskId));
            let runs = verdicts::first_runs(&farm, project, &tasks, company_of).await?;
            Ok(v1::GetFirstRunsResponse { runs: runs.into_iter().map(Into::into).collect() })
        })
        .await
    }

    async fn complete(&self, request: Request<v1::CompleteRequest>) -> Reply<v1::CompleteResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let accepted = queue::complete(&farm, request.into_inner().try_into()?).await?;
            Ok(v1::CompleteResponse { accepted: accepted as u32 })
        })
        .await
    }

    async fn append_log(
        &self,
        request: Request<v1::AppendLogRequest>,
    ) -> Reply<v1::AppendLogResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let piece = |v1::LogPiece { start, text, is_kept }| LogPiece { start, text, is_kept };
            let pieces = Vec::from_iter(request.pieces.into_iter().map(piece));
            let (session, launch) = (request.session.try_into()?, LaunchId(request.launch_id));
            workers::append_log(&farm, &session, launch, &pieces).await?;
            Ok(v1::AppendLogResponse {})
        })
        .await
    }

    async fn leave(&self, request: Request<v1::LeaveRequest>) -> Reply<v1::LeaveResponse> {
        let farm = self.farm.clone();
        answered(async move {
            workers::leave(&farm, &request.into_inner().session.try_into()?).await?;
            Ok(v1::LeaveResponse {})
        })
        .await
    }
}
