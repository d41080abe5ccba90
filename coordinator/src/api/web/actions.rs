//! Cancelling a build and building it again, from a page's form or as JSON.

use std::sync::Arc;

use axum::response::Redirect;
use axum::routing::post;
use axum::{Json, Router};
use bundlefarm_proto::v1;
use serde::Deserialize;
use utoipa::IntoParams;

use super::API;
use super::dashboard::Dashboard;
use super::error::Result;
use super::link::Link;
use super::openapi::Document;
use super::view::detached;
use super::visit::{BuildVisit, Scope, Visit};
use crate::service::{builds, intake, queue};

const CANCEL: &str = "/builds/{id}/cancel";
const REBUILD: &str = "/builds/{id}/rebuild";

#[derive(IntoParams)]
struct NoQuery {}

#[derive(Deserialize, IntoParams)]
struct RebuildQuery {
    /// As `build --verify` takes it; `changed` by default.
    verify: Option<String>,
    /// A request that is repeated with the same key is the same build.
    key: Option<String>,
}

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    let show = |build: Json<v1::Build>| Redirect::to(&Link::build(&build.id).path);
    Router::new()
        .route(&format!("{API}{CANCEL}"), post(cancel))
        .route(&format!("{API}{REBUILD}"), post(rebuild))
        .route(CANCEL, post(move |visit: Visit| async move { cancel(visit).await.map(show) }))
        .route(REBUILD, post(move |visit: Visit| async move { rebuild(visit).await.map(show) }))
}

pub(super) fn describe(document: Document) -> Document {
    let cancel = "Cancels what is left of a build. Needs the role submit";
    let rebuild = "Queues a new build of the same assets, rules and selection, and answers with \
        that. Needs the role submit";
    document
        .with::<NoQuery, v1::Build>("post", CANCEL, "Cancel", cancel)
        .with::<RebuildQuery, v1::Build>("post", REBUILD, "Rebuild", rebuild)
}

async fn cancel(visit: Visit) -> Result<Json<v1::Build>> {
    detached(async move {
        let visit = BuildVisit::enter(visit).await?;
        queue::cancel(visit.farm(), visit.id).await?;
        Ok(Json(builds::get(visit.farm(), visit.id).await?.into()))
    })
    .await
}

async fn rebuild(visit: Visit) -> Result<Json<v1::Build>> {
    detached(async move {
        let visit = BuildVisit::enter(visit).await?;
        let RebuildQuery { verify, key } = visit.here.parse()?;
        let verify = verify.map(|mode| mode.parse()).transpose()?.unwrap_or_default();
        let new = intake::resubmit(
            visit.farm(),
            &visit.caller,
            visit.id,
            verify,
            key.unwrap_or_default(),
        )
        .await?;
        tracing::info!(build = %new, of = %visit.id, by = &*visit.caller.name, "rebuild accepted");
        Ok(Json(builds::get(visit.farm(), new).await?.into()))
    })
    .await
}
