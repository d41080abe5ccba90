//! The service for looking at workers and builders' logs.

use std::sync::Arc;

use bundlefarm_model::BundleName;
use bundlefarm_proto::v1;
use bundlefarm_proto::v1::fleet_service_server::FleetService;
use serde_json::json;
use tonic::Request;

use super::{Messages, Reply, answered, streamed};
use crate::access::Caller;
use crate::{Farm, audit, fleet};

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
            Ok(v1::ListWorkersResponse {
                workers: fleet::workers(&farm.pool, all).await?,
                conflicts: crate::setups::Setups::read(&farm.pool).await?.conflicts(),
            })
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
            let (build, _) = caller.build(&farm.pool, &request.build_id).await?;
            if !caller.is_owner {
                return Err(crate::FarmError::Protocol("only a local farm takes secrets"));
            }
            let values = request.secrets.map(|secrets| secrets.values);
            let names = crate::queue::shards::lend(&farm, build, values).await?;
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
            fleet::drain(&farm.pool, &request.name.parse()?, !request.resume).await?;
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
            let revoked = fleet::revoke(&farm, &name).await?;
            let detail = json!({ "worker": name, "runs": revoked.runs });
            let mut db = farm.pool.acquire().await?;
            audit::record(&mut db, &caller, "worker.revoke", None, detail).await?;
            Ok(revoked)
        })
        .await
    }

    async fn list_launches(
        &self,
        request: Request<v1::ListLaunchesRequest>,
    ) -> Reply<Self::ListLaunchesStream> {
        let (caller, request) = (Caller::of(&request), request.into_inner());
        streamed(&self.farm, |farm, outbox| async move {
            let (build, _) = caller.build(&farm.pool, &request.build_id).await?;
            let bundle = (!request.bundle.is_empty()).then(|| BundleName::new(&request.bundle));
            for mut launch in
                fleet::launches(&farm.pool, build, bundle.transpose()?.as_ref()).await?
            {
                launch.log = fleet::log(&farm.pool, &launch.id).await?;
                outbox.send(v1::ListLaunchesResponse { launch: Some(launch) }).await?;
            }
            Ok(())
        })
    }
}
