//! What a build gives each of its builders.

use std::collections::BTreeMap;

use bundlefarm_model::{BuildId, Builder, BuilderName, Host, ProjectId};

use crate::db::{BATCH_ROWS, Connection, Pool, column, sql};
use crate::domain::error::Result;
use crate::domain::intake::{BuilderUse, ClaimedOutput};

pub async fn record_builder(
    db: &mut Connection,
    project: ProjectId,
    build: BuildId,
    builder: &BuilderUse,
) -> Result<()> {
    let settings = builder.settings.as_ref();
    let secrets = settings.into_iter().flat_map(Builder::hidden_variables).map(String::as_str);
    let secrets = Vec::from_iter(secrets);
    sqlx::query(sql!(
        "INSERT INTO build_builders (build_id, builder, workspace, unkeyed, parts, settings, seats, deadline_seconds,
             support, basis, verify_warm, host, secrets)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"
    ))
    .bind(build.0)
    .bind(builder.name.as_str())
    .bind(format!("{}-{:.12}", project.0, builder.workspace))
    .bind(builder.unkeyed.0)
    .bind(column(&builder.parts, |(digest, _)| digest.0))
    .bind(settings.map(serde_json::to_vec).transpose()?)
    .bind(settings.and_then(|own| own.seats).map(|seats| i32::from(seats.get())))
    .bind(settings.map(|own| own.deadline.0.as_secs() as i32))
    .bind(builder.support.0)
    .bind(builder.basis.0)
    .bind(builder.verify_warm)
    .bind(builder.host.as_ref().map(serde_json::to_vec).transpose()?)
    .bind(secrets)
    .execute(db)
    .await?;
    Ok(())
}

/// What the build's builders took from its submitter's machine.
pub async fn builder_hosts(pool: &Pool, build: BuildId) -> Result<BTreeMap<BuilderName, Host>> {
    let hosts = sqlx::query_as::<_, (String, Vec<u8>)>(sql!(
        "SELECT builder, host FROM build_builders WHERE build_id = $1 AND host IS NOT NULL"
    ));
    let hosts = hosts.bind(build.0).fetch_all(pool).await?.into_iter();
    hosts.map(|(name, json)| Ok((name.parse()?, serde_json::from_slice(&json)?))).collect()
}

/// The first whose action does not have that output cached, with all runs of some basis in
/// agreement. With `must_be_verified`, one of those must be a cold verification.
pub async fn first_unproven<'a, T>(
    pool: &Pool,
    project: ProjectId,
    claims: &'a [(T, ClaimedOutput)],
    must_be_verified: bool,
) -> Result<Option<&'a T>> {
    for batch in claims.chunks(BATCH_ROWS) {
        let query = sqlx::query_scalar(sql!(
            "SELECT min(claim.number) FROM unnest($2::bytea[], $3::bytea[]) WITH ORDINALITY claim (key, digest, number)
             WHERE NOT EXISTS (
                 SELECT FROM (SELECT id, run_id FROM actions WHERE project_id = $1 AND key = claim.key OFFSET 0) a
                 JOIN outputs cached ON cached.run_id = a.run_id AND cached.digest = claim.digest
                 JOIN runs r ON r.action_id = a.id AND NOT r.stale AND r.revoked_at IS NULL
                 JOIN outputs o ON o.run_id = r.id
                 GROUP BY r.basis
                 HAVING bool_and(o.digest = claim.digest) AND bool_or(NOT $4::bool OR r.kind = 'verify' AND r.cold))"
        ))
        .bind(project.0)
        .bind(column(batch, |(_, claim)| claim.action.0))
        .bind(column(batch, |(_, claim)| claim.output.0))
        .bind(must_be_verified);
        let number: Option<i64> = query.fetch_one(pool).await?;
        if let Some(number) = number {
            return Ok(Some(&batch[number as usize - 1].0));
        }
    }
    Ok(None)
}
