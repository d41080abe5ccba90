//! The steps of a submission, in which the client sends only what the farm lacks.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use bundlefarm_model::{BuildId, Digest, ProjectId, VerifyMode};
use bytes::Bytes;
use tokio::task::spawn_blocking;

use super::budget::Reservation;
use super::snapshot::{self, SegmentSource};
use super::{admit, shared_rows};
use crate::db::{self, Lock};
use crate::domain::access::{Caller, Priority};
use crate::domain::error::{FarmError, Result};
use crate::domain::intake::{
    BuildOptions, KnownRows, Labels, Machines, PlanInputs, Planned, Schedule, Selection,
    Submission, check_snapshot_bytes, memory_to_plan, memory_to_upload, read_rules,
    snapshot_digest,
};
use crate::domain::queue::NewBuild;
use crate::service::collection::Hold;
use crate::service::{Farm, queue, quotas, sources};

/// A submission that was admitted.
pub struct AwaitingSegments<'a> {
    farm: &'a Farm,
    options: BuildOptions,
    verify: VerifyMode,
    rules_json: Bytes,
    inputs: PlanInputs,
    remembered: Option<Arc<Planned>>,
    segments: Vec<Digest>,
    found: HashMap<Digest, SegmentSource>,
    missing: VecDeque<Digest>,
    received_bytes: u64,
    queued: Box<dyn Fn(bool) + Send + Sync + 'a>,
    priority: Priority,
    memory: Reservation<'a>,
}

/// A submission that is planned. Until it is dropped, collection spares what it relies on.
pub struct AwaitingSources<'a> {
    farm: &'a Farm,
    options: BuildOptions,
    verify: VerifyMode,
    rules_json: Bytes,
    planned: Arc<Planned>,
    known: KnownRows,
    missing: Vec<Digest>,
    missing_bytes: u64,
    priority: Priority,
    memory: Reservation<'a>,
    _hold: Hold,
}

/// `queued` hears when it begins to wait for memory, and when that ends.
pub async fn submit<'a>(
    farm: &'a Farm,
    caller: &Caller,
    submission: Submission,
    queued: impl Fn(bool) + Send + Sync + 'a,
) -> Result<AwaitingSegments<'a>> {
    let Submission { options, segments, rules_json, hosts } = submission;
    let verify = options.verify_mode()?;
    let selection = Selection::new(&options.only, options.allow_lfs_pointers)?;
    let project = admit(farm, caller, &options.project).await?;
    check_snapshot_bytes(options.snapshot_bytes)?;
    let needed = memory_to_plan(options.snapshot_bytes, rules_json.len());
    let memory = farm.memory.reserve(project, needed, &queued).await?;
    let inputs = PlanInputs {
        project,
        snapshot: snapshot_digest(&segments),
        rules: Digest::of(&rules_json),
        accepts_commands: caller.is_owner,
        selection,
        machines: Machines { hosts, setups: db::workers::setups(&farm.pool).await? },
    };
    let mut awaiting = AwaitingSegments {
        farm,
        priority: caller.priority(options.priority),
        memory,
        options,
        verify,
        rules_json,
        remembered: farm.recent.find(&inputs),
        inputs,
        segments,
        found: HashMap::new(),
        missing: VecDeque::new(),
        received_bytes: 0,
        queued: Box::new(queued),
    };
    if awaiting.remembered.is_none() {
        awaiting.find_segments().await?;
    }
    Ok(awaiting)
}

impl<'a> AwaitingSegments<'a> {
    /// Each from memory, else from the database, else from the client.
    async fn find_segments(&mut self) -> Result<()> {
        if self.segments.iter().collect::<HashSet<_>>().len() < self.segments.len() {
            return Err(FarmError::Protocol("a segment is listed twice"));
        }
        let (pool, project) = (&self.farm.pool, self.inputs.project);
        let mut found = self.farm.recent.segments(project);
        let mut missing = self.segments.clone();
        missing.retain(|digest| !found.contains_key(digest));
        for (digest, body) in db::intake::snapshot::find_segments(pool, project, &missing).await? {
            found.insert(digest, SegmentSource::Encoded(body.into()));
        }
        missing.retain(|digest| !found.contains_key(digest));
        (self.found, self.missing) = (found, missing.into());
        Ok(())
    }

    pub fn missing_segments(&self) -> Vec<Digest> {
        self.missing.iter().copied().collect()
    }

    /// Takes the encoding of the first one that is missing.
    pub fn add_segment(&mut self, body: Vec<u8>) -> Result<()> {
        let digest = Digest::of(&body);
        if self.missing.pop_front() != Some(digest) {
            return Err(FarmError::Protocol(
                "a segment does not match its digest; is the client newer than the farm?",
            ));
        }
        self.received_bytes += body.len() as u64;
        if self.received_bytes > self.options.snapshot_bytes {
            return Err(FarmError::Protocol("the segments are larger than it said"));
        }
        self.found.insert(digest, SegmentSource::Encoded(body.into()));
        Ok(())
    }

    pub async fn plan(self) -> Result<AwaitingSources<'a>> {
        let Self { farm, options, verify, rules_json, inputs, segments, mut found, .. } = self;
        let planned = match self.remembered {
            Some(planned) => planned,
            None => {
                let sources = segments.iter().map(|digest| found.remove_entry(digest));
                let sources = sources.collect::<Option<_>>();
                // It keeps earlier submissions in memory.
                drop(found);
                let sources = sources.ok_or(FarmError::Protocol("expected a segment"))?;
                plan_anew(farm, inputs, rules_json.clone(), sources).await?
            }
        };
        let Planned { inputs, schedule, .. } = &*planned;
        if let Some(builder) =
            db::intake::first_unproven(&farm.pool, inputs.project, &schedule.hashes, true).await?
        {
            return Err(FarmError::UnknownHashes(builder.clone()));
        }
        check_cooks(farm, inputs.project, schedule, verify).await?;
        let relied_on = schedule.relied_on(inputs.snapshot, inputs.rules);
        let _hold = Hold::take(farm, inputs.project, &relied_on).await?;
        let known = shared_rows::find(&farm.pool, inputs.project, schedule).await?;
        let mut missing = known.sources_needed(schedule, verify);
        let has_work = !missing.is_empty();
        if !options.resend_sources {
            missing = sources::missing(farm, inputs.project, &missing).await?;
        }
        let missing_bytes = planned.source_bytes(&missing);
        if has_work {
            quotas::allowance(farm, inputs.project).await?.spend(missing_bytes)?;
        }
        let (priority, mut memory) = (self.priority, self.memory);
        let needed = memory_to_upload(schedule.encoded_bytes(), missing_bytes);
        if needed > memory_to_plan(options.snapshot_bytes, rules_json.len()) {
            // Whoever waited while holding some could wait for ever.
            drop(memory);
            memory = farm.memory.reserve(inputs.project, needed, &self.queued).await?;
        }
        Ok(AwaitingSources {
            farm,
            options,
            verify,
            rules_json,
            planned,
            known,
            missing,
            missing_bytes,
            priority,
            memory,
            _hold,
        })
    }
}

/// A bundle that packs the same bytes twice is not reproducible unless its cooks are.
pub(super) async fn check_cooks(
    farm: &Farm,
    project: ProjectId,
    schedule: &Schedule,
    verify: VerifyMode,
) -> Result<()> {
    let must_be_verified = verify != VerifyMode::Off;
    let unproven =
        db::intake::first_unproven(&farm.pool, project, &schedule.cooks, must_be_verified);
    unproven.await?.map_or(Ok(()), |asset| Err(FarmError::UnknownCook(asset.clone())))
}

async fn plan_anew(
    farm: &Farm,
    inputs: PlanInputs,
    rules_json: Bytes,
    sources: Vec<(Digest, SegmentSource)>,
) -> Result<Arc<Planned>> {
    let planned = spawn_blocking(move || {
        let rules = read_rules(&rules_json, inputs.accepts_commands)?;
        let (graph, segments) = snapshot::decode(sources)?;
        Planned::new(inputs, rules, graph, segments)
    });
    let planned = Arc::new(planned.await??);
    farm.recent.remember(planned.clone());
    Ok(planned)
}

impl AwaitingSources<'_> {
    pub fn missing_sources(&self) -> &[Digest] {
        &self.missing
    }

    /// Queues the build once `uploaded` says that the missing sources are in.
    pub async fn enqueue(self, uploaded: impl Future<Output = Result<()>>) -> Result<BuildId> {
        let Self { farm, options, verify, rules_json, planned, known, mut memory, _hold, .. } =
            self;
        let (project, platform) = (planned.inputs.project, planned.platform.clone());
        let schedule = &*planned.schedule.clone();
        // The graph goes into the database while the client uploads.
        let recording = async {
            let _turn = memory.turn_to_record().await?;
            let mut transaction = db::lock(&farm.pool, Lock::Intake, project).await?;
            let snapshot = snapshot::store(&mut transaction, &planned).await?;
            let rules_digest =
                db::intake::shared_rows::store_document(&mut transaction, project, &rules_json)
                    .await?;
            let rows = shared_rows::store(&mut transaction, project, schedule, &known).await?;
            transaction.commit().await?;
            // A slow upload must not keep the next submission from being planned.
            spawn_blocking(move || drop((planned, known))).await?;
            memory.shrink_to(memory_to_upload(schedule.encoded_bytes(), self.missing_bytes));
            Ok((snapshot, rules_digest, rows))
        };
        let ((snapshot, rules_digest, rows), ()) = tokio::try_join!(recording, uploaded)?;

        let content =
            (&platform, &options.verify, db::column(&rows, |row| (row.layout, row.action)));
        let build = NewBuild {
            labels: match &db::column(&schedule.catalog, |page| page.0)[..] {
                [] => Labels::new(&options.labels, &content)?,
                catalog => Labels::new(&options.labels, &(content, catalog))?,
            },
            project,
            platform: &platform,
            snapshot,
            rules_digest,
            partial: schedule.partial,
            is_early_step: schedule.is_early_step,
            priority: self.priority.given,
            notes: &self.priority.with_note(&schedule.notes),
            facts: &schedule.facts,
            verify,
            rows,
            builders: &schedule.builders,
            catalog: &schedule.catalog,
        };
        let _turn = memory.turn_to_record().await?;
        let id = queue::enqueue(farm, build).await?;
        tracing::info!(build = %id, project = options.project, "build accepted");
        Ok(id)
    }
}
