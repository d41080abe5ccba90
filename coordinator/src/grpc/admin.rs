//! The service that operators call.

use std::sync::Arc;

use bundlefarm_proto::v1;
use bundlefarm_proto::v1::admin_service_server::AdminService;
use tonic::Request;

use super::{Reply, answered};
use crate::access::{Caller, tokens};
use crate::{Farm, audit};

pub(crate) struct AdminApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl AdminService for AdminApi {
    async fn create_token(
        &self,
        request: Request<v1::CreateTokenRequest>,
    ) -> Reply<v1::CreateTokenResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move { tokens::create(&farm.pool, &caller, request.into_inner()).await })
            .await
    }

    async fn list_tokens(
        &self,
        _: Request<v1::ListTokensRequest>,
    ) -> Reply<v1::ListTokensResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let tokens = tokens::list(&mut *farm.pool.acquire().await?, None).await?;
            Ok(v1::ListTokensResponse { tokens })
        })
        .await
    }

    async fn revoke_token(
        &self,
        request: Request<v1::RevokeTokenRequest>,
    ) -> Reply<v1::RevokeTokenResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move { tokens::revoke(&farm.pool, &caller, &request.get_ref().name).await })
            .await
    }

    async fn list_audit_records(
        &self,
        request: Request<v1::ListAuditRecordsRequest>,
    ) -> Reply<v1::ListAuditRecordsResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let records = audit::list(&farm.pool, request.into_inner()).await?;
            Ok(v1::ListAuditRecordsResponse { records })
        })
        .await
    }
}
