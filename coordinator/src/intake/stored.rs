//! Reading back what was submitted for a build, and planning that again.

use bundlefarm_model::{BuildId, Digest, Graph, Platform, ProjectId, Rules, VerifyMode};
use bundlefarm_proto::v1;
use rayon::prelude::*;
use sqlx::{FromRow, PgPool};
use tokio::task::spawn_blocking;

use super::builders::Machines;
use super::planned::read_rules;
use super::schedule::{Schedule, Selection};
use super::{catalog, segments};
use crate::access::Caller;
use crate::collect::Hold;
use crate::error::{FarmError, Result};
use crate::labels::Labels;
use crate::queue::{self, NewBuild, NewRow};
use crate::releases::assessment::budgets;
use crate::report_error::ReportError;
use crate::setups::Setups;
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
    project_id: i64,
    snapshot_id: i64,
    snapshot_digest: [u8; 32],
    rules_digest: [u8; 32],
    priority: i32,
    revision: String,
    branch: String,
    selected: Vec<String>,
    verify_mode: String,
}

/// A stored submission whose actions and layouts are in the database, and held there.
struct Replanned {
    platform: Platform,
    schedule: Schedule,
    rows: Vec<NewRow>,
    _hold: Hold,
}

impl Original {
    async fn read(pool: &PgPool, build: BuildId) -> Result<Self> {
        let original = sqlx::query_as(
            "SELECT p.name AS project, project_id, snapshot_id, rules_digest, priority, coalesce(revision, '') AS revision, branch,
                 (SELECT digest FROM snapshots WHERE id = snapshot_id) AS snapshot_digest, verify_mode,
                 ARRAY(SELECT (SELECT name FROM layouts WHERE id = layout_id) FROM build_rows
                     WHERE build_id = b.id AND b.partial) AS selected
             FROM builds b JOIN projects p ON p.id = b.project_id WHERE b.id = $1 AND snapshot_id IS NOT NULL",
        );
        original.bind(build.0).fetch_optional(pool).await?.ok_or(FarmError::NoSnapshot(build))
    }

    /// For the workers that the farm has now.
    async fn replan(&self, pool: &PgPool, build: BuildId, verify: VerifyMode) -> Result<Replanned> {
        let project = ProjectId(self.project_id);
        let Submitted { graph, rules } = Submitted::read(pool, build).await?;
        let (platform, machines) = (rules.platform.clone(), machines(pool, build).await?);
        let selection = Selection::of_names(self.selected.clone());
        let schedule = spawn_blocking(move || Schedule::new(&graph, &rules, &selection, &machines));
        let schedule = schedule.await??;

        let relied_on = schedule.relied_on(Digest(self.snapshot_digest), Digest(self.rules_digest));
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
        Ok(Replanned { platform, schedule, rows, _hold })
    }
}

async fn machines(pool: &PgPool, build: BuildId) -> Result<Machines> {
    let hosts = sqlx::query_as::<_, (String, Vec<u8>)>(
        "SELECT builder, host FROM build_builders WHERE build_id = $1 AND host IS NOT NULL",
    );
    let hosts = hosts.bind(build.0).fetch_all(pool).await?.into_iter();
    let hosts = hosts.map(|(name, json)| Ok((name.parse()?, serde_json::from_slice(&json)?)));
    Ok(Machines { hosts: hosts.collect::<Result<_>>()?, setups: Setups::read(pool).await? })
}

/// Queues a new build of the same assets, rules and selection.
pub(crate) async fn resubmit(
    pool: &PgPool,
    caller: &Caller,
    build: BuildId,
    verify: VerifyMode,
) -> Result<BuildId> {
    let original = Original::read(pool, build).await?;
    let project = admission::admit(pool, caller, &original.project).await?;
    let Replanned { platform, schedule, rows, _hold } =
        original.replan(pool, build, verify).await?;
    let (revision, branch) = (original.revision, original.branch);
    let again = NewBuild {
        labels: Labels::new(Some(v1::Labels { revision, branch, ..Default::default() }), &())?,
        project,
        platform: &platform,
        snapshot: original.snapshot_id,
        rules_digest: Digest(original.rules_digest),
        partial: schedule.partial,
        priority: original.priority,
        notes: &schedule.notes,
        facts: &schedule.facts,
        verify,
        rows,
        builders: &schedule.builders,
    };
    let again = queue::enqueue(pool, again).await?;
    budgets::inherit(pool, build, again).await?;
    Ok(again)
}

/// A build is keyed for one setup of each builder. If no worker has that, and this one has
/// another, the whole build starts over with the keys of the workers that are there.
pub(crate) async fn adopt_stranded(pool: &PgPool, worker: &str) -> Result<()> {
    const ADOPTING: i64 = i64::from_be_bytes(*b"bf-adopt");
    if stranded(pool, worker).await?.is_empty() {
        return Ok(());
    }
    // A pool's workers start together, and one of them is enough for this.
    let mut turn = pool.begin().await?;
    let locking = sqlx::query_scalar("SELECT pg_try_advisory_xact_lock($1)").bind(ADOPTING);
    if locking.fetch_one(&mut *turn).await? {
        for build in stranded(pool, worker).await?.into_iter().map(BuildId) {
            if let Err(error) = adopt(pool, build).await {
                tracing::warn!(%build, "cannot plan a build for its builder's new setup: {error}");
            }
        }
    }
    Ok(turn.commit().await?)
}

async fn stranded(pool: &PgPool, worker: &str) -> Result<Vec<i64>> {
    let builds = sqlx::query_scalar(
        "WITH unoffered AS MATERIALIZED (
             SELECT tools FROM (SELECT DISTINCT tools FROM tasks WHERE by_builder AND live AND state = 'ready') t
             WHERE NOT EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools)
                 AND EXISTS (SELECT FROM workers w WHERE w.name = $1 AND w.live_until > now() AND NOT w.draining
                     AND w.offers && without_setups(t.tools)))
         SELECT DISTINCT r.build_id FROM unoffered u, LATERAL (
                 SELECT action_id FROM tasks WHERE by_builder AND live AND tools = u.tools OFFSET 0) t,
             LATERAL (SELECT build_id FROM build_rows WHERE action_id = t.action_id AND live OFFSET 0) r
         WHERE (SELECT state FROM builds WHERE id = r.build_id) = 'running' ORDER BY 1",
    );
    Ok(builds.bind(database::storable(worker)).fetch_all(pool).await?)
}

async fn adopt(pool: &PgPool, build: BuildId) -> Result<()> {
    let original = Original::read(pool, build).await?;
    let verify = original.verify_mode.parse()?;
    let Replanned { schedule, rows, _hold, .. } = original.replan(pool, build, verify).await?;
    let rows = queue::Rows { rows: &rows, builders: &schedule.builders, verify };
    queue::start_over(pool, ProjectId(original.project_id), build, rows, &schedule.notes).await
}
