//! Builds that collection must keep.

use bundlefarm_proto::v1;
use serde_json::json;
use sqlx::PgPool;

use super::refuse_collected;
use crate::access::Caller;
use crate::database::{self, Lock, storable};
use crate::error::Result;
use crate::{Farm, audit, ledger};

const MAX_REASON_CHARACTERS: usize = 1000;

pub(crate) async fn set(farm: &Farm, caller: &Caller, request: v1::SetPinRequest) -> Result<()> {
    let pool = &farm.pool;
    let (build, project) = caller.build(pool, &request.build_id).await?;
    let reason: String = storable(&request.reason).chars().take(MAX_REASON_CHARACTERS).collect();
    let mut db = database::lock(pool, Lock::Queue, project).await?;
    let (action, change) = if request.pinned {
        refuse_collected(&mut db, build).await?;
        let pin = sqlx::query(
            "INSERT INTO pins (build_id, reason, pinned_by) VALUES ($1, $2, $3)
             ON CONFLICT (build_id) DO UPDATE SET reason = $2, pinned_by = $3",
        );
        ("pin", pin.bind(build.0).bind(&reason).bind(&*caller.name))
    } else {
        ("unpin", sqlx::query("DELETE FROM pins WHERE build_id = $1").bind(build.0))
    };
    if change.execute(&mut *db).await?.rows_affected() > 0 {
        let detail = json!({ "build": build, "reason": reason });
        audit::record(&mut db, caller, action, Some(project), detail).await?;
    }
    db.commit().await?;
    ledger::write(farm, ledger::Scope::Build(build)).await.map(drop)
}

pub(crate) async fn list(pool: &PgPool, caller: &Caller, project: &str) -> Result<Vec<v1::Pin>> {
    let projects = caller.filter(project)?;
    let rows = sqlx::query_as(
        "SELECT build_id::text, p.name, reason, pinned_by, rfc3339(pinned_at)
         FROM pins JOIN builds b ON b.id = build_id JOIN projects p ON p.id = b.project_id
         WHERE $1::text[] IS NULL OR p.name = ANY($1) ORDER BY b.id",
    );
    let pin = |(build_id, project, reason, pinned_by, pinned_at)| v1::Pin {
        build_id,
        project,
        reason,
        pinned_by,
        pinned_at,
    };
    Ok(rows.bind(projects).fetch_all(pool).await?.into_iter().map(pin).collect())
}
