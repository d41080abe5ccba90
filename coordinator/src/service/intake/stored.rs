//! Reading back what was submitted for a build, and planning that again.

use bundlefarm_model::{Base, BuildId, Graph, Platform, Rules, VerifyMode};
use rayon::prelude::*;
use tokio::task::spawn_blocking;

use super::{admit, shared_rows, snapshot};
use crate::db::intake::stored;
use crate::db::{self, Lock};
use crate::domain::access::Caller;
use crate::domain::error::{FarmError, Result};
use crate::domain::intake::{
    GivenLabels, Labels, Machines, Schedule, Selection, StoredSubmission, memory_to_plan,
    read_rules,
};
use crate::domain::queue::{NewBuild, NewRow, Rows};
use crate::service::collection::Hold;
use crate::service::{Farm, queue, quotas, sources};

pub struct Submitted {
    pub graph: Graph,
    pub rules: Rules,
}

impl Submitted {
    /// False for an import, and once collection has taken the build's snapshot.
    pub async fn is_kept(farm: &Farm, build: BuildId) -> Result<bool> {
        stored::has_snapshot(&farm.pool, build).await
    }

    pub async fn read(farm: &Farm, build: BuildId) -> Result<Self> {
        let encoded = stored::rules_and_segments(&farm.pool, build).await?;
        spawn_blocking(move || {
            let mut rules = read_rules(&encoded.rules, encoded.commands_accepted)?;
            // Its groups were accepted as they are, perhaps before there was a `base` to ask for.
            if !rules.config.groups.is_empty() {
                rules.config.base.get_or_insert(Base::None);
            }
            let assets = encoded.segments.into_par_iter().map(|body| snapshot::assets_of(&body));
            let assets = assets.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            Ok(Self { graph: Graph::resolve(assets)?, rules })
        })
        .await?
    }
}

/// A stored submission whose actions and layouts are in the database, and held there.
struct Replanned {
    platform: Platform,
    schedule: Schedule,
    rows: Vec<NewRow>,
    _hold: Hold,
}

/// For the workers that the farm has now.
async fn replan(
    farm: &Farm,
    build: BuildId,
    original: &StoredSubmission,
    verify: VerifyMode,
) -> Result<Replanned> {
    let (pool, project) = (&farm.pool, original.project_id);
    let Submitted { graph, rules } = Submitted::read(farm, build).await?;
    let platform = rules.platform.clone();
    let machines = Machines {
        hosts: db::intake::builder_hosts(pool, build).await?,
        setups: db::workers::setups(pool).await?,
    };
    let selection = Selection::of_names(original.selected.clone());
    let schedule = spawn_blocking(move || Schedule::new(&graph, &rules, &selection, &machines));
    let schedule = schedule.await??;

    let relied_on = schedule.relied_on(original.snapshot_digest, original.rules_digest);
    let _hold = Hold::take(farm, project, &relied_on).await?;
    // Until the hold, collection could have taken the snapshot.
    if !Submitted::is_kept(farm, build).await? {
        return Err(FarmError::NoSnapshot(build));
    }
    let known = shared_rows::find(pool, project, &schedule).await?;
    let wanted = known.sources_needed(&schedule, verify);
    if !sources::missing(farm, project, &wanted).await?.is_empty() {
        return Err(FarmError::SourcesGone(build));
    }
    let mut transaction = db::lock(pool, Lock::Intake, project).await?;
    let rows = shared_rows::store(&mut transaction, project, &schedule, &known).await?;
    transaction.commit().await?;
    Ok(Replanned { platform, schedule, rows, _hold })
}

/// Queues a new build of the same assets, rules and selection.
pub async fn resubmit(
    farm: &Farm,
    caller: &Caller,
    build: BuildId,
    verify: VerifyMode,
    idempotency_key: String,
) -> Result<BuildId> {
    let original = stored::submission(&farm.pool, build).await?;
    let project = admit(farm, caller, &original.project).await?;
    quotas::allowance(farm, project).await?.spend(0)?;
    let needed = memory_to_plan(stored::snapshot_bytes(&farm.pool, original.snapshot_id).await?, 0);
    let _memory = farm.memory.reserve(project, needed, |_| ()).await?;
    let priority = caller.priority(original.priority);
    let Replanned { platform, schedule, rows, _hold } =
        replan(farm, build, &original, verify).await?;
    super::submit::check_cooks(farm, project, &schedule, verify).await?;
    let (revision, branch) = (original.revision, original.branch);
    let again = NewBuild {
        labels: Labels::new(&GivenLabels { revision, branch, idempotency_key }, &build)?,
        project,
        platform: &platform,
        snapshot: original.snapshot_id,
        rules_digest: original.rules_digest,
        partial: schedule.partial,
        priority: priority.given,
        notes: &priority.with_note(&schedule.notes),
        facts: &schedule.facts,
        verify,
        rows,
        builders: &schedule.builders,
        catalog: &schedule.catalog,
        is_early_step: schedule.is_early_step,
    };
    let again = queue::enqueue(farm, again).await?;
    db::releases::assessment::inherit_budgets(&farm.pool, build, again).await?;
    Ok(again)
}

/// A build is keyed for one setup of each builder. If no worker has that, and this one has
/// another, the whole build starts over with the keys of the workers that are there.
pub async fn adopt_stranded(farm: &Farm, worker: &str) -> Result<()> {
    if stored::stranded(&farm.pool, worker).await?.is_empty() {
        return Ok(());
    }
    // A pool's workers start together, and one of them is enough for this.
    let mut turn = farm.pool.begin().await?;
    if stored::try_lock_adoption(&mut turn).await? {
        for build in stored::stranded(&farm.pool, worker).await? {
            if let Err(error) = adopt(farm, build).await {
                tracing::warn!(%build, "cannot plan a build for its builder's new setup: {error}");
            }
        }
    }
    Ok(turn.commit().await?)
}

async fn adopt(farm: &Farm, build: BuildId) -> Result<()> {
    let original = stored::submission(&farm.pool, build).await?;
    let verify = original.verify_mode.parse()?;
    let Replanned { schedule, rows, _hold, .. } = replan(farm, build, &original, verify).await?;
    let rows = Rows { rows: &rows, builders: &schedule.builders, verify };
    queue::start_over(farm, original.project_id, build, rows, &schedule.notes).await
}
