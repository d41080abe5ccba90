//! All that the farm knows against a build. Whether it may go live is for the publisher's gate.

pub(crate) mod budgets;
mod runs;

use bundlefarm_model::BuildId;
use bundlefarm_proto::v1;
use bundlefarm_release::gate::{BuildFacts, Check, Fault};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use tokio::task::spawn_blocking;

use crate::error::{FarmError, Result};
use crate::intake::Submitted;

pub(crate) async fn assess(pool: &PgPool, build: BuildId) -> Result<v1::AssessBuildResponse> {
    let row =
        sqlx::query_as("SELECT partial, rules_digest IS NULL, facts FROM builds WHERE id = $1");
    let row: Option<(bool, bool, Option<Json<BuildFacts>>)> =
        row.bind(build.0).fetch_optional(pool).await?;
    let (is_partial, is_imported, facts) = row.ok_or(FarmError::NoSuchBuild(build))?;
    let facts = match facts {
        Some(Json(facts)) => Some(facts),
        None if is_imported => Some(BuildFacts::of_import(&[], &[])),
        None => work_out(pool, build).await?,
    };
    let (mut faults, budget) =
        tokio::try_join!(runs::faults(pool, build), budgets::fault(pool, build))?;
    // The farm cannot build an import again, so it is not held to that.
    let unverifiable = faults.extract_if(.., |it| is_imported && it.check == Check::Unverified);
    let remarks = unverifiable.map(|fault| fault.detail).collect();
    faults.extend(budget);
    faults.extend(facts.iter().flat_map(BuildFacts::faults));
    if is_partial {
        let detail =
            format!("build {build} was made with --only, so players would lose every other bundle");
        faults.push(Fault::new(Check::Partial, detail));
    }
    let message = |Fault { check, detail }| v1::BuildFault { check: check.to_string(), detail };
    Ok(v1::AssessBuildResponse {
        faults: faults.into_iter().map(message).collect(),
        grouping: facts.map(|facts| serde_json::to_string(&facts.grouping)).transpose()?,
        remarks,
    })
}

pub(crate) async fn keep(
    db: impl PgExecutor<'_>,
    build: BuildId,
    facts: &BuildFacts,
) -> Result<()> {
    let update = sqlx::query("UPDATE builds SET facts = $2 WHERE id = $1");
    update.bind(build.0).bind(Json(facts)).execute(db).await?;
    Ok(())
}

/// For a build that an earlier version took in. `None` once its snapshot is collected.
async fn work_out(pool: &PgPool, build: BuildId) -> Result<Option<BuildFacts>> {
    let Submitted { graph, rules } = match Submitted::read(pool, build).await {
        Err(FarmError::NoSnapshot(_)) => return Ok(None),
        submitted => submitted?,
    };
    let facts = spawn_blocking(move || {
        let plan = bundlefarm_plan::plan(&graph, &rules)?;
        let all = vec![true; plan.bundles.len()];
        let errors = bundlefarm_plan::lint_errors(&graph, &rules, &plan, &all)?;
        let errors = errors.fatal.iter().chain(&errors.others);
        Ok::<_, bundlefarm_plan::PlanError>(BuildFacts::of_plan(&graph, &rules, &plan, errors))
    });
    let facts = facts.await?.unwrap_or_else(BuildFacts::of_refused_plan);
    keep(pool, build, &facts).await?;
    Ok(Some(facts))
}
