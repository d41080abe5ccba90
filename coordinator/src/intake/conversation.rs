//! The farm's side of a submission, in which only what it lacks is sent.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use bundlefarm_model::{BuilderName, Digest, Host, ProjectId, VerifyMode};
use bundlefarm_proto::v1::submit_request::Step as Said;
use bundlefarm_proto::v1::submit_response::Step as Answer;
use bundlefarm_proto::{DIGESTS_PER_PAGE, required, v1};
use bytes::Bytes;
use prost::Message;
use tokio::task::spawn_blocking;
use tonic::Streaming;

use super::builders::Machines;
use super::planned::{Planned, Request};
use super::schedule::Selection;
use super::segments::{self, Origin};
use super::{catalog, snapshot};
use crate::access::Caller;
use crate::collect::Hold;
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;
use crate::labels::Labels;
use crate::queue::{self, NewBuild};
use crate::setups::Setups;
use crate::{Farm, admission, database, sources};

const MAX_SEGMENTS: usize = 500_000;
const MAX_RULES_BYTES: usize = 512 << 20;
const MAX_SNAPSHOT_BYTES: usize = 4000 << 20;

struct Conversation {
    requests: Streaming<v1::SubmitRequest>,
    answers: Outbox<v1::SubmitResponse>,
}

struct Opening {
    options: v1::BuildOptions,
    segment_digests: Vec<Digest>,
    rules_json: Bytes,
    hosts: BTreeMap<BuilderName, Host>,
}

pub(crate) async fn submit(
    farm: Arc<Farm>,
    caller: Caller,
    requests: Streaming<v1::SubmitRequest>,
    answers: Outbox<v1::SubmitResponse>,
) -> Result<()> {
    let mut client = Conversation { requests, answers };
    let Opening { options, segment_digests, rules_json, hosts } = client.opening().await?;
    let verify = match options.verify.as_str() {
        "" => VerifyMode::default(),
        mode => mode.parse()?,
    };
    let selection = Selection::new(&options.only, options.allow_lfs_pointers)?;
    let project = admission::admit(&farm.pool, &caller, &options.project).await?;
    let request = Request {
        project,
        snapshot: segments::snapshot_digest(&segment_digests),
        rules: Digest::of(&rules_json),
        accepts_commands: caller.is_owner,
        selection,
        machines: Machines { hosts, setups: Setups::read(&farm.pool).await? },
    };
    let planned = client.plan(&farm, request, &segment_digests, rules_json.clone()).await?;
    let Planned { request, schedule, .. } = &*planned;

    let relied_on = schedule.relied_on(request.snapshot, request.rules);
    let _hold = Hold::take(&farm.pool, project, &relied_on).await?;
    let survey = catalog::survey(&farm.pool, project, schedule).await?;
    let mut wanted = catalog::sources_needed(schedule, &survey, verify);
    if !options.resend_sources {
        wanted = sources::missing(&farm.pool, project, &wanted).await?;
    }
    client.ask_for(&wanted).await?;
    // The graph goes into the database while the client uploads.
    let recording = async {
        let mut transaction = database::lock(&farm.pool, database::Lock::Intake, project).await?;
        let snapshot = snapshot::store(&mut transaction, &planned).await?;
        let rules_digest = catalog::store_document(&mut transaction, project, &rules_json).await?;
        let rows = catalog::store(&mut transaction, project, schedule, &survey).await?;
        transaction.commit().await?;
        Ok((snapshot, rules_digest, rows))
    };
    let ((snapshot, rules_digest, rows), ()) = tokio::try_join!(recording, client.over())?;

    let content = (
        &planned.platform,
        &options.verify,
        database::column(&rows, |row| (row.layout, row.action)),
    );
    let build = NewBuild {
        labels: Labels::new(options.labels, &content)?,
        project,
        platform: &planned.platform,
        snapshot,
        rules_digest,
        partial: schedule.partial,
        priority: options.priority,
        notes: &schedule.notes,
        facts: &schedule.facts,
        verify,
        rows,
        builders: &schedule.builders,
    };
    let id = queue::enqueue(&farm.pool, build).await?;
    tracing::info!(build = %id, project = options.project, "build accepted");
    client.answer(Answer::BuildId(id.to_string())).await
}

impl Conversation {
    async fn next(&mut self) -> Result<Said> {
        let request = self.requests.message().await?;
        let request = request.ok_or(FarmError::Protocol("the submission ended early"))?;
        Ok(required(request.step, "step")?)
    }

    async fn answer(&self, step: Answer) -> Result<()> {
        self.answers.send(v1::SubmitResponse { step: Some(step) }).await
    }

    async fn over(&mut self) -> Result<()> {
        match self.next().await? {
            Said::Over(_) => Ok(()),
            _ => Err(FarmError::Protocol("expected `over`")),
        }
    }

    async fn ask_for(&self, digests: &[Digest]) -> Result<()> {
        for page in digests.chunks(DIGESTS_PER_PAGE) {
            self.answer(Answer::Missing(v1::Digests::new(page))).await?;
        }
        self.answer(Answer::Over(v1::Over {})).await
    }

    async fn opening(&mut self) -> Result<Opening> {
        let Said::Options(options) = self.next().await? else {
            return Err(FarmError::Protocol("options must come first"));
        };
        let (mut digests, mut rules, mut hosts) = (Vec::new(), Vec::new(), BTreeMap::new());
        loop {
            match self.next().await? {
                Said::SegmentDigests(page) => digests.extend(page.parse()?),
                Said::Rules(piece) => rules.extend(piece),
                Said::Hosts(json) => hosts = serde_json::from_slice(&json)?,
                Said::Over(_) => {
                    let (segment_digests, rules_json) = (digests, rules.into());
                    return Ok(Opening { options, segment_digests, rules_json, hosts });
                }
                _ => return Err(FarmError::Protocol("expected segment digests or rules")),
            }
            within("segments", digests.len(), MAX_SEGMENTS)?;
            within("bytes of rules", rules.len(), MAX_RULES_BYTES)?;
        }
    }

    async fn plan(
        &mut self,
        farm: &Farm,
        request: Request,
        segments: &[Digest],
        rules_json: Bytes,
    ) -> Result<Arc<Planned>> {
        if let Some(planned) = farm.recent.find(&request) {
            self.ask_for(&[]).await?;
            self.over().await?;
            return Ok(planned);
        }
        let origins = self.segments(farm, request.project, segments).await?;
        let planned = spawn_blocking(move || Planned::new(request, &rules_json, origins));
        let planned = Arc::new(planned.await??);
        farm.recent.remember(planned.clone());
        Ok(planned)
    }

    /// Each from memory, else from the database, else from the client.
    async fn segments(
        &mut self,
        farm: &Farm,
        project: ProjectId,
        digests: &[Digest],
    ) -> Result<Vec<(Digest, Origin)>> {
        if digests.iter().collect::<HashSet<_>>().len() < digests.len() {
            return Err(FarmError::Protocol("a segment is listed twice"));
        }
        let mut origins = farm.recent.segments(project);
        let mut missing = digests.to_vec();
        missing.retain(|digest| !origins.contains_key(digest));
        origins.extend(segments::stored(&farm.pool, project, &missing).await?);
        missing.retain(|digest| !origins.contains_key(digest));
        self.ask_for(&missing).await?;
        let mut received = 0;
        for digest in missing {
            let Said::Segment(segment) = self.next().await? else {
                return Err(FarmError::Protocol("expected a segment"));
            };
            let body = segment.encode_to_vec();
            if Digest::of(&body) != digest {
                return Err(FarmError::Protocol(
                    "a segment does not match its digest; is the client newer than the farm?",
                ));
            }
            received += body.len();
            within("bytes of assets and references", received, MAX_SNAPSHOT_BYTES)?;
            origins.insert(digest, Origin::Encoded(body.into()));
        }
        self.over().await?;
        Ok(digests.iter().filter_map(|digest| origins.remove_entry(digest)).collect())
    }
}

fn within(what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit { Err(FarmError::TooLarge { what, limit }) } else { Ok(()) }
}
