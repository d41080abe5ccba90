//! How much work there is for one pool of workers, for an autoscaler.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use bundlefarm_model::{Arch, Builder, BuilderName, Os};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Farm;
use crate::error::Result;

/// As a worker's `[builder.NAME]` table has it. With no builder, the built-in formats.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Pool {
    builder: Option<BuilderName>,
    version: String,
    os: Option<Os>,
    arch: Option<Arch>,
    /// With commas between.
    platforms: String,
}

/// Running tasks count, so that a pool is not scaled down under them.
pub(super) async fn demand(
    State(farm): State<Arc<Farm>>,
    Query(pool): Query<Pool>,
) -> Result<Json<Value>> {
    let Pool { builder, version, os, arch, platforms } = pool;
    let platforms = platforms.split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
    let offers = builder
        .map(|name| Builder { version, os, arch, platforms, ..Builder::default() }.offers(&name));
    let (ready, running): (i64, i64) = sqlx::query_as(
        "SELECT coalesce(sum(tasks) FILTER (WHERE state = 'ready'), 0)::int8,
             coalesce(sum(tasks) FILTER (WHERE state = 'running'), 0)::int8
         FROM (SELECT tools, by_builder, state, count(*) AS tasks FROM tasks WHERE live GROUP BY 1, 2, 3) t
         WHERE coalesce(without_setups(tools) && $1, NOT by_builder)",
    )
    .bind(offers)
    .fetch_one(&farm.pool)
    .await?;
    Ok(Json(json!({ "ready": ready, "running": running, "tasks": ready + running })))
}
