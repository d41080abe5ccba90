//! The service that operators call.

use std::sync::Arc;

use bundlefarm_proto::v1;
use bundlefarm_proto::v1::admin_service_server::AdminService;
use tonic::Request;

use super::{Messages, Reply, answered, streamed};
use crate::access::{Caller, tokens};
use crate::collect::{self, pins};
use crate::{Farm, audit, doctor, ledger};

pub(crate) struct AdminApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl AdminService for AdminApi {
    type CollectStream = Messages<v1::CollectResponse>;
    type CheckStoreStream = Messages<v1::CheckStoreResponse>;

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

    async fn collect(&self, request: Request<v1::CollectRequest>) -> Reply<Self::CollectStream> {
        streamed(&self.farm, |farm, outbox| async move {
            collect::collect(&farm, &Caller::of(&request), request.into_inner(), outbox).await
        })
    }

    async fn check_store(
        &self,
        request: Request<v1::CheckStoreRequest>,
    ) -> Reply<Self::CheckStoreStream> {
        streamed(&self.farm, |farm, outbox| async move {
            collect::check(&farm, request.into_inner(), outbox).await
        })
    }

    async fn set_pin(&self, request: Request<v1::SetPinRequest>) -> Reply<v1::SetPinResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            pins::set(&farm, &caller, request.into_inner()).await?;
            Ok(v1::SetPinResponse {})
        })
        .await
    }

    async fn list_pins(
        &self,
        request: Request<v1::ListPinsRequest>,
    ) -> Reply<v1::ListPinsResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move {
            Ok(v1::ListPinsResponse {
                pins: pins::list(&farm.pool, &caller, &request.get_ref().project).await?,
            })
        })
        .await
    }

    async fn settle_store(
        &self,
        request: Request<v1::SettleStoreRequest>,
    ) -> Reply<v1::SettleStoreResponse> {
        let (farm, caller) = (self.farm.clone(), Caller::of(&request));
        answered(async move { ledger::settle(&farm, &caller, request.get_ref().force).await }).await
    }

    async fn diagnose(&self, _: Request<v1::DiagnoseRequest>) -> Reply<v1::DiagnoseResponse> {
        let farm = self.farm.clone();
        answered(
            async move { Ok(v1::DiagnoseResponse { findings: doctor::examine_farm(&farm).await }) },
        )
        .await
    }
}
