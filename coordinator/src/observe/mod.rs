//! What operators watch: metrics, traces, and the demand that pools are scaled on.

mod calls;
mod demand;
mod gauges;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
pub(crate) use calls::{count_failure, observe};
use prometheus_client::registry::Registry;

use crate::Farm;
use crate::error::FarmError;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn routes(farm: &Arc<Farm>) -> Router {
    Router::new()
        .route("/metrics", get(metrics))
        .route("/demand", get(demand::demand))
        .with_state(farm.clone())
}

async fn metrics(State(farm): State<Arc<Farm>>) -> Result<impl IntoResponse, FarmError> {
    let mut registry = Registry::with_prefix("bundlefarm");
    // The counters matter most when the database is what fails.
    if let Err(error) = gauges::register(&farm.pool, &mut registry).await {
        tracing::warn!("cannot measure the queue: {error}");
        count_failure("database");
    }
    calls::register(&mut registry);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| FarmError::Serve(error.to_string()))?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}
