//! The service that publishers call.

use std::sync::Arc;

use bundlefarm_proto::v1;
use bundlefarm_proto::v1::release_service_server::ReleaseService;
use tonic::Request;

use super::{Reply, answered};
use crate::access::Caller;
use crate::{Farm, releases};

pub(crate) struct ReleaseApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl ReleaseService for ReleaseApi {
    async fn begin_release(
        &self,
        request: Request<v1::BeginReleaseRequest>,
    ) -> Reply<v1::BeginReleaseResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            releases::begin(&farm.pool, &caller, request.into_inner()).await?;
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
            Ok(v1::RecordReleasesResponse {})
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
