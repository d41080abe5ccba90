//! The service for looking at workers and builders' logs.

use std::sync::Arc;

use bundlefarm_model::BundleName;
use bundlefarm_proto::v1;
use bundlefarm_proto::v1::fleet_service_server::FleetService;
use tonic::Request;

use super::{Messages, Reply, answered, streamed};
use crate::domain::access::Caller;
use crate::domain::workers::Revoked;
use crate::service::access::allow_build;
use crate::service::{Farm, queue, workers};

pub(crate) struct FleetApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl FleetService for FleetApi {
    type ListLaunchesStream = Messages<v1::ListLaunchesResponse>;

    async fn list_workers(
        &self,
        request: Request<v1::ListWorkersRequest>,
    ) -> Reply<v1::ListWorkersResponse> {
        let (farm, all) = (self.farm.clone(), request.get_ref().all);
        answered(async move {
            let workers = workers::workers(&farm, all).await?.into_iter().map(Into::into).collect();
            let conflicts = workers::setups(&farm).await?.conflicts();
            Ok(v1::ListWorkersResponse { workers, conflicts })
        })
        .await
    }

    async fn lend_secrets(
        &self,
        request: Request<v1::LendSecretsRequest>,
    ) -> Reply<v1::LendSecretsResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            let values = request.secrets.map(|secrets| secrets.values);
            let names = queue::shards::lend(&farm, &caller, build, values).await?;
            Ok(v1::LendSecretsResponse { names })
        })
        .await
    }

    async fn drain_worker(
        &self,
        request: Request<v1::DrainWorkerRequest>,
    ) -> Reply<v1::DrainWorkerResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            workers::drain(&farm, &request.name.parse()?, !request.resume).await?;
            Ok(v1::DrainWorkerResponse {})
        })
        .await
    }

    async fn revoke_worker(
        &self,
        request: Request<v1::RevokeWorkerRequest>,
    ) -> Reply<v1::RevokeWorkerResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            let name = request.get_ref().name.parse()?;
            let Revoked { runs, dropped } = workers::revoke(&farm, &caller, &name).await?;
            Ok(v1::RevokeWorkerResponse { runs, dropped })
        })
        .await
    }

    async fn list_launches(
        &self,
        request: Request<v1::ListLaunchesRequest>,
    ) -> Reply<Self::ListLaunchesStream> {
        let (caller, request) = (Caller::of(&request), request.into_inner());
        streamed(&self.farm, |farm, outbox| async move {
            let (build, _) = allow_build(&farm, &caller, &request.build_id).await?;
            let bundle = (!request.bundle.is_empty()).then(|| BundleName::new(&request.bundle));
            let mut logs = workers::LogReader::new(build, bundle.transpose()?, request.follow);
            while let Some((launch, log)) = logs.next(&farm).await? {
                let launch = Some(v1::LaunchRecord { log, ..launch.into() });
                outbox.send(v1::ListLaunchesResponse { launch }).await?;
            }
            Ok(())
        })
    }
}
