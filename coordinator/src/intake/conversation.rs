//! The farm's side of a submission, in which only what it lacks is sent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bundlefarm_model::{Asset, Digest, Graph, ProjectId, Rules, VerifyMode};
use bundlefarm_proto::v1::submit_request::Step as Said;
use bundlefarm_proto::v1::submit_response::Step as Answer;
use bundlefarm_proto::{DIGESTS_PER_PAGE, required, v1};
use prost::Message;
use tokio::task::spawn_blocking;
use tonic::Streaming;

use super::schedule::{Schedule, Selection};
use super::snapshot::{self, Segment};
use super::{builders, catalog};
use crate::access::Caller;
use crate::collect::Hold;
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;
use crate::labels::Labels;
use crate::queue::{self, NewBuild};
use crate::{Farm, admission, database, sources};

const MAX_ASSETS: usize = 5_000_000;
const MAX_SEGMENTS: usize = 500_000;
const MAX_RULES_BYTES: usize = 512 << 20;
const MAX_SNAPSHOT_BYTES: usize = 4000 << 20;

struct Conversation {
    requests: Streaming<v1::SubmitRequest>,
    answers: Outbox<v1::SubmitResponse>,
}

pub(crate) async fn submit(
    farm: Arc<Farm>,
    caller: Caller,
    requests: Streaming<v1::SubmitRequest>,
    answers: Outbox<v1::SubmitResponse>,
) -> Result<()> {
    let mut client = Conversation { requests, answers };
    let (options, segment_digests, rules_json) = client.opening().await?;
    let verify = match options.verify.as_str() {
        "" => VerifyMode::default(),
        mode => mode.parse()?,
    };
    let selection = Selection::new(&options.only, options.allow_lfs_pointers)?;
    let project = admission::admit(&farm.pool, &caller, &options.project).await?;
    let bodies = client.segments(&farm, project, &segment_digests).await?;

    let (graph, segments, rules, rules_json, schedule) = spawn_blocking(move || {
        let mut rules: Rules = serde_json::from_slice(&rules_json)?;
        if !caller.is_owner {
            builders::refuse_commands(&mut rules);
        }
        let (graph, segments) = decode(&segment_digests, bodies)?;
        let schedule = Schedule::new(&graph, &rules, &selection)?;
        Ok::<_, FarmError>((graph, segments, rules, rules_json, schedule))
    })
    .await??;

    let relied_on = relied_on(snapshot::digest(&segments), Digest::of(&rules_json), &schedule);
    let _hold = Hold::take(&farm.pool, project, &relied_on).await?;
    let mut wanted = catalog::sources_needed(&farm.pool, project, &schedule, verify).await?;
    if !options.resend_sources {
        wanted = sources::missing(&farm.pool, project, &wanted).await?;
    }
    client.ask_for(&wanted).await?;
    // The graph goes into the database while the client uploads.
    let recording = async {
        let mut transaction = database::lock(&farm.pool, database::Lock::Intake, project).await?;
        let snapshot = snapshot::store(&mut transaction, project, &graph, &segments).await?;
        let rules_digest = catalog::store_document(&mut transaction, project, &rules_json).await?;
        let rows = catalog::store(&mut transaction, project, &schedule).await?;
        transaction.commit().await?;
        Ok((snapshot, rules_digest, rows))
    };
    let ((snapshot, rules_digest, rows), ()) = tokio::try_join!(recording, client.over())?;

    let content =
        (&rules.platform, &options.verify, database::column(&rows, |row| (row.layout, row.action)));
    let build = NewBuild {
        labels: Labels::new(options.labels, &content)?,
        project,
        platform: rules.platform,
        snapshot,
        rules_digest,
        partial: schedule.partial,
        priority: options.priority,
        notes: schedule.notes,
        verify,
        rows,
        builders: schedule.builders,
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

    async fn opening(&mut self) -> Result<(v1::BuildOptions, Vec<Digest>, Vec<u8>)> {
        let Said::Options(options) = self.next().await? else {
            return Err(FarmError::Protocol("options must come first"));
        };
        let (mut digests, mut rules) = (Vec::new(), Vec::new());
        loop {
            match self.next().await? {
                Said::SegmentDigests(page) => digests.extend(page.parse()?),
                Said::Rules(piece) => rules.extend(piece),
                Said::Over(_) => return Ok((options, digests, rules)),
                _ => return Err(FarmError::Protocol("expected segment digests or rules")),
            }
            within("segments", digests.len(), MAX_SEGMENTS)?;
            within("bytes of rules", rules.len(), MAX_RULES_BYTES)?;
        }
    }

    /// The encoding of each segment, from the database or else from the client.
    async fn segments(
        &mut self,
        farm: &Farm,
        project: ProjectId,
        digests: &[Digest],
    ) -> Result<HashMap<Digest, Vec<u8>>> {
        if digests.iter().collect::<HashSet<_>>().len() < digests.len() {
            return Err(FarmError::Protocol("a segment is listed twice"));
        }
        let mut bodies = snapshot::segment_bodies(&farm.pool, project, digests).await?;
        let missing: Vec<_> =
            digests.iter().copied().filter(|digest| !bodies.contains_key(digest)).collect();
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
            bodies.insert(digest, body);
        }
        self.over().await?;
        Ok(bodies)
    }
}

/// The digests of the rows that the build will name.
pub(super) fn relied_on(snapshot: Digest, rules: Digest, schedule: &Schedule) -> Vec<Digest> {
    let actions = schedule.actions.iter().map(|action| action.key);
    let layouts = schedule.rows.iter().map(|row| row.layout_digest);
    let parts = schedule.builders.iter().flat_map(|builder| &builder.parts).map(|part| part.0);
    actions.chain(layouts).chain(parts).chain([snapshot, rules]).collect()
}

fn within(what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit { Err(FarmError::TooLarge { what, limit }) } else { Ok(()) }
}

fn decode(
    digests: &[Digest],
    mut bodies: HashMap<Digest, Vec<u8>>,
) -> Result<(Graph, Vec<Segment>)> {
    let (mut assets, mut segments) = (Vec::<Asset>::new(), Vec::new());
    for &digest in digests {
        let body = bodies.remove(&digest).unwrap_or_default();
        let decoded = v1::Segment::decode(body.as_slice());
        let start = assets.len();
        for asset in decoded.map_err(|_| FarmError::Protocol("a segment cannot be decoded"))?.assets
        {
            assets.push(asset.try_into()?);
        }
        within("assets", assets.len(), MAX_ASSETS)?;
        segments.push(Segment { digest, body, assets: start..assets.len() });
    }
    if !assets.is_sorted_by_key(|asset| &asset.path) {
        return Err(FarmError::Protocol("assets must be sorted by path"));
    }
    Ok((Graph::resolve(assets)?, segments))
}
