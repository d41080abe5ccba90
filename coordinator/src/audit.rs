//! The record of who published, collected or changed a token.

use bundlefarm_model::ProjectId;
use bundlefarm_proto::v1;
use sqlx::{PgConnection, PgPool};

use crate::access::Caller;
use crate::database::storable;
use crate::error::Result;

const MAX_LISTED: u32 = 10_000;

/// Call this in the transaction that makes the change, so that neither is kept without the other.
pub(crate) async fn record(
    db: &mut PgConnection,
    caller: &Caller,
    action: &'static str,
    project: Option<ProjectId>,
    detail: serde_json::Value,
) -> Result<()> {
    sqlx::query(
        "INSERT INTO audit_records (actor, action, project, detail)
         VALUES ($1, $2, (SELECT name FROM projects WHERE id = $3), $4)",
    )
    .bind(&*caller.name)
    .bind(action)
    .bind(project.map(|project| project.0))
    .bind(detail)
    .execute(db)
    .await?;
    Ok(())
}

pub(crate) async fn list(
    pool: &PgPool,
    request: v1::ListAuditRecordsRequest,
) -> Result<Vec<v1::AuditRecord>> {
    let rows: Vec<(String, String, String, Option<String>, String)> = sqlx::query_as(
        "SELECT rfc3339(at), actor, action, project, detail::text FROM audit_records
         WHERE $1 IN ('', project) ORDER BY id DESC LIMIT $2",
    )
    .bind(storable(&request.project))
    .bind(i64::from(if request.limit == 0 { 100 } else { request.limit.min(MAX_LISTED) }))
    .fetch_all(pool)
    .await?;
    let record = |(at, actor, action, project, detail)| v1::AuditRecord {
        at,
        actor,
        action,
        project,
        detail,
    };
    Ok(rows.into_iter().map(record).collect())
}
