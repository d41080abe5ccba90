//! Collection: mark from the roots, then sweep rows and objects, one project at a time.
//!
//! Rows let go of an object before it is deleted, so a crash leaves only objects that no row
//! names, which the next collection finds by listing the store.

mod bytes;
mod check;
mod hold;
mod losses;
mod marks;
mod orphans;
pub(crate) mod pins;
mod rows;

use std::time::Duration;

use bundlefarm_model::{BuildId, InvalidValue, ProjectId};
use bundlefarm_proto::v1;
pub(crate) use check::check;
pub(crate) use hold::Hold;
pub(crate) use losses::builds_with_losses;
pub(crate) use orphans::written_unseen;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use crate::access::Caller;
use crate::database::{self, Lock, Transaction, storable};
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;
use crate::{Farm, audit, history, ledger};

const FOR_EVER: Duration = Duration::from_secs(1000 * 365 * 24 * 3600);

struct Retention {
    keep: Duration,
    keep_last: u32,
    /// A branch that was not built for this long no longer has its newest builds kept.
    keep_branches: Duration,
    /// The farm cannot make an import again, so they go only if this is set.
    imports: bool,
    /// After this, a collected build is forgotten but for its part in the stability history.
    keep_records: Duration,
    /// How long uploads are spared that no build uses.
    grace: Duration,
    dry_run: bool,
}

impl TryFrom<&v1::CollectRequest> for Retention {
    type Error = FarmError;

    fn try_from(request: &v1::CollectRequest) -> Result<Self> {
        let time = |seconds| Duration::from_secs(seconds).min(FOR_EVER);
        let keep = time(bundlefarm_proto::required(request.keep_seconds, "keep_seconds")?);
        Ok(Self {
            keep,
            keep_last: request.keep_last.unwrap_or(1),
            keep_branches: request.keep_branches_seconds.map_or(FOR_EVER, time),
            imports: request.imports,
            keep_records: request.keep_records_seconds.map_or(FOR_EVER, time),
            grace: time(request.grace_seconds.unwrap_or(24 * 3600)),
            dry_run: request.dry_run,
        })
    }
}

impl Retention {
    /// A dry run does all the work, so its counts are exact.
    async fn end(&self, transaction: Transaction) -> Result<()> {
        if self.dry_run { transaction.rollback().await } else { transaction.commit().await }?;
        Ok(())
    }
}

pub(crate) async fn collect(
    farm: &Farm,
    caller: &Caller,
    request: v1::CollectRequest,
    outbox: Outbox<v1::CollectResponse>,
) -> Result<()> {
    let retention = Retention::try_from(&request)?;
    for (project, name) in projects(&farm.pool, &request.project).await? {
        // A new page first, so that a copy of this database knows that it has fallen behind.
        let doubt = match retention.dry_run {
            true => ledger::doubt(&farm.pool, &farm.store, &farm.id).await?,
            false => ledger::write(farm, ledger::Scope::Fresh).await?,
        };
        let swept = match doubt {
            Some(doubt) => {
                v1::CollectResponse { withheld: Some(doubt.to_string()), ..Default::default() }
            }
            None => collect_project(farm, caller, project, &retention).await?,
        };
        outbox.send(v1::CollectResponse { project: name, ..swept }).await?;
    }
    if !retention.dry_run {
        // Each pod has a name of its own, and every claim reads this table.
        let gone = sqlx::query(
            "DELETE FROM workers WHERE live_until < now() - interval '7 days' AND NOT revoked",
        );
        gone.execute(&farm.pool).await?;
    }
    Ok(())
}

async fn collect_project(
    farm: &Farm,
    caller: &Caller,
    project: ProjectId,
    retention: &Retention,
) -> Result<v1::CollectResponse> {
    history::catch_up(&farm.pool, project).await?;
    // Most of the marking is done without the lock, and only what is new since then with it.
    let mut marks = marks::Marks::begin(&farm.pool, project).await?;
    marks.extend(&mut *farm.pool.acquire().await?, retention).await?;
    let mut db = database::lock(&farm.pool, Lock::Queue, project).await?;
    marks.extend(&mut db, retention).await?;
    let swept = bytes::sweep(&mut db, &marks, retention).await?;
    let mut answer = v1::CollectResponse {
        kept_builds: marks.builds.len() as u64,
        builds: swept.builds.len() as u64,
        outputs: Some(amount(&swept.outputs)),
        packs: Some(amount(&swept.packs)),
        ..Default::default()
    };
    let detail = json!({
        "keep_seconds": retention.keep.as_secs(),
        "keep_last": retention.keep_last,
        "imports": retention.imports,
        "keep_records_seconds": retention.keep_records.as_secs(),
        "builds": swept.builds,
        "outputs": swept.outputs.len(),
        "packs": swept.packs.len(),
    });
    audit::record(&mut db, caller, "collect", Some(project), detail).await?;
    retention.end(db).await?;
    if !retention.dry_run {
        let keys = swept.outputs.iter().chain(&swept.packs).map(|(key, _)| key.as_str().into());
        farm.store.delete(keys.collect()).await?;
    }

    (answer.rows, answer.forgotten_builds) =
        rows::sweep(&farm.pool, project, &swept.builds, retention).await?;
    answer.orphans = orphans::sweep(farm, project, retention).await?;
    Ok(answer)
}

fn amount(objects: &[(String, i64)]) -> v1::Amount {
    let bytes = objects.iter().fold(0_u64, |sum, (_, size)| sum.saturating_add(*size as u64));
    v1::Amount { objects: objects.len() as u64, bytes }
}

/// The one of that name, or all if it is empty.
async fn projects(pool: &PgPool, name: &str) -> Result<Vec<(ProjectId, String)>> {
    let query =
        sqlx::query_as("SELECT id, name FROM projects WHERE $1 IN ('', name) ORDER BY name");
    let found: Vec<(i64, String)> = query.bind(storable(name)).fetch_all(pool).await?;
    if found.is_empty() && !name.is_empty() {
        return Err(InvalidValue::new("project", name, "is not on this farm").into());
    }
    Ok(found.into_iter().map(|(id, name)| (ProjectId(id), name)).collect())
}

/// Under the project's queue lock, the answer holds until the lock is released.
pub(crate) async fn refuse_collected(db: &mut PgConnection, build: BuildId) -> Result<()> {
    let query = sqlx::query("SELECT FROM builds WHERE id = $1 AND collected_at IS NOT NULL");
    match query.bind(build.0).fetch_optional(db).await? {
        Some(_) => Err(FarmError::Collected(format!("build {build}"))),
        None => Ok(()),
    }
}
