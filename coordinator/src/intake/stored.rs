//! Reading back what was submitted for a build, and building that again.

use bundlefarm_model::{BuildId, Digest, Graph, Rules, VerifyMode};
use bundlefarm_proto::v1;
use rayon::prelude::*;
use sqlx::{FromRow, PgPool};
use tokio::task::spawn_blocking;

use super::planned::read_rules;
use super::schedule::{Schedule, Selection};
use super::{catalog, segments};
use crate::access::Caller;
use crate::collect::Hold;
use crate::error::{FarmError, Result};
use crate::labels::Labels;
use crate::queue::{self, NewBuild};
use crate::report_error::ReportError;
use crate::{admission, database, sources};

pub(crate) struct Submitted {
    pub graph: Graph,
    pub rules: Rules,
}

impl Submitted {
    /// False for an import, and once collection has taken the build's snapshot.
    pub(crate) async fn is_kept(pool: &PgPool, build: BuildId) -> Result<bool> {
        let kept = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM builds WHERE id = $1 AND snapshot_id IS NOT NULL)",
        );
        Ok(kept.bind(build.0).fetch_one(pool).await?)
    }

    pub(crate) async fn read(pool: &PgPool, build: BuildId) -> Result<Self> {
        let stored: Option<(Vec<u8>, Vec<Vec<u8>>, bool)> = sqlx::query_as(
            "SELECT d.body, ARRAY(
                     SELECT (SELECT body FROM segments WHERE id = segment) FROM unnest(s.segment_ids) segment),
                 EXISTS (SELECT FROM build_builders WHERE build_id = b.id AND settings IS NOT NULL)
             FROM builds b JOIN snapshots s ON s.id = b.snapshot_id
             JOIN documents d ON d.project_id = b.project_id AND d.digest = b.rules_digest
             WHERE b.id = $1",
        )
        .bind(build.0)
        .fetch_optional(pool)
        .await?;
        let (rules, bodies, commands_accepted) = stored.ok_or(FarmError::NoSnapshot(build))?;
        spawn_blocking(move || {
            let rules = read_rules(&rules, commands_accepted)?;
            let assets = bodies.into_par_iter().map(|body| segments::assets_of(&body));
            let assets = assets.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            Ok(Self { graph: Graph::resolve(assets)?, rules })
        })
        .await?
    }
}

#[derive(FromRow)]
struct Original {
    project: String,
    snapshot_id: i64,
    snapshot_digest: [u8; 32],
    rules_digest: [u8; 32],
    priority: i32,
    revision: String,
    branch: String,
    selected: Vec<String>,
}

/// Queues a new build of the same assets, rules and selection.
pub(crate) async fn resubmit(
    pool: &PgPool,
    caller: &Caller,
    build: BuildId,
    verify: VerifyMode,
) -> Result<BuildId> {
    let original: Option<Original> = sqlx::query_as(
        "SELECT p.name AS project, snapshot_id, rules_digest, priority, coalesce(revision, '') AS revision, branch,
             (SELECT digest FROM snapshots WHERE id = snapshot_id) AS snapshot_digest,
             ARRAY(SELECT (SELECT name FROM layouts WHERE id = layout_id) FROM build_rows
                 WHERE build_id = b.id AND b.partial) AS selected
         FROM builds b JOIN projects p ON p.id = b.project_id WHERE b.id = $1 AND snapshot_id IS NOT NULL",
    )
    .bind(build.0)
    .fetch_optional(pool)
    .await?;
    let original = original.ok_or(FarmError::NoSnapshot(build))?;
    let project = admission::admit(pool, caller, &original.project).await?;
    let Submitted { graph, rules } = Submitted::read(pool, build).await?;
    let platform = rules.platform.clone();
    let schedule = spawn_blocking(move || {
        Schedule::new(&graph, &rules, &Selection::of_names(original.selected))
    });
    let schedule = schedule.await??;

    let rules_digest = Digest(original.rules_digest);
    let relied_on = schedule.relied_on(Digest(original.snapshot_digest), rules_digest);
    let _hold = Hold::take(pool, project, &relied_on).await?;
    // Until the hold, collection could have taken the snapshot.
    if !Submitted::is_kept(pool, build).await? {
        return Err(FarmError::NoSnapshot(build));
    }
    let survey = catalog::survey(pool, project, &schedule).await?;
    let wanted = catalog::sources_needed(&schedule, &survey, verify);
    if !sources::missing(pool, project, &wanted).await?.is_empty() {
        return Err(ReportError::SourcesGone(build).into());
    }
    let mut transaction = database::lock(pool, database::Lock::Intake, project).await?;
    let rows = catalog::store(&mut transaction, project, &schedule, &survey).await?;
    transaction.commit().await?;
    let (revision, branch) = (original.revision, original.branch);
    let again = NewBuild {
        labels: Labels::new(Some(v1::Labels { revision, branch, ..Default::default() }), &())?,
        project,
        platform: &platform,
        snapshot: original.snapshot_id,
        rules_digest,
        partial: schedule.partial,
        priority: original.priority,
        notes: &schedule.notes,
        verify,
        rows,
        builders: &schedule.builders,
    };
    queue::enqueue(pool, again).await
}
