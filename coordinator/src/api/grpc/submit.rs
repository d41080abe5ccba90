//! The farm's side of the conversations `Submit` and `UploadSources`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bundlefarm_model::Digest;
use bundlefarm_proto::v1::submit_request::Step as Said;
use bundlefarm_proto::v1::submit_response::Step as Answer;
use bundlefarm_proto::{DIGESTS_PER_PAGE, required, v1};
use prost::Message;
use tonic::Streaming;

use super::Outbox;
use super::inbox::Inbox;
use crate::domain::access::Caller;
use crate::domain::error::{FarmError, Result};
use crate::domain::intake::{Submission, check_opening};
use crate::service::sources::SourceReceiver;
use crate::service::{Farm, builds, intake};

const QUEUED: &str = "other submissions hold the coordinator's memory; this one is queued";

pub(super) async fn submit(
    farm: Arc<Farm>,
    caller: Caller,
    requests: Streaming<v1::SubmitRequest>,
    answers: Outbox<v1::SubmitResponse>,
) -> Result<()> {
    let began = std::time::Instant::now();
    let is_queued = Arc::new(AtomicBool::new(false));
    let mut client = Conversation::new(requests, answers, is_queued.clone());
    let queued = move |now| is_queued.store(now, Ordering::Relaxed);
    let mut admitted = intake::submit(&farm, &caller, client.opening().await?, queued).await?;
    let missing = admitted.missing_segments();
    client.ask_for(&missing).await?;
    for _ in missing {
        let Said::Segment(segment) = client.next().await? else {
            return Err(FarmError::Protocol("expected a segment"));
        };
        admitted.add_segment(segment.encode_to_vec())?;
    }
    client.over().await?;

    let planned = admitted.plan().await?;
    client.ask_for(planned.missing_sources()).await?;
    let id = planned.enqueue(client.over()).await?;
    builds::note_upload(&farm, id, began.elapsed());
    client.answer(Answer::BuildId(id.to_string())).await
}

pub(super) async fn upload_sources(
    farm: Arc<Farm>,
    caller: Caller,
    mut requests: Streaming<v1::UploadSourcesRequest>,
) -> Result<v1::UploadSourcesResponse> {
    let mut next = requests.message().await?;
    if let Some(first) = &next {
        let mut receiver = SourceReceiver::new(&farm, &caller, &first.project).await?;
        while let Some(request) = next {
            for piece in request.pieces {
                receiver.take(piece.try_into()?).await?;
            }
            next = requests.message().await?;
        }
        receiver.finish().await?;
    }
    Ok(v1::UploadSourcesResponse {})
}

struct Conversation {
    requests: Inbox<v1::SubmitRequest>,
    answers: Outbox<v1::SubmitResponse>,
}

impl Conversation {
    fn new(
        requests: Streaming<v1::SubmitRequest>,
        answers: Outbox<v1::SubmitResponse>,
        is_queued: Arc<AtomicBool>,
    ) -> Self {
        let requests = Inbox::new(requests, &answers, move |request| {
            let Some(Said::Ping(_)) = request.step else { return None };
            let waiting = if is_queued.load(Ordering::Relaxed) { QUEUED } else { "" }.to_owned();
            Some(v1::SubmitResponse { step: Some(Answer::Pong(v1::Pong { waiting })) })
        });
        Self { requests, answers }
    }

    async fn next(&mut self) -> Result<Said> {
        let request = self.requests.message().await?;
        let request = request.ok_or(FarmError::Protocol("the submission ended early"))?;
        Ok(required(request.step, "step")?)
    }

    async fn answer(&self, step: Answer) -> Result<()> {
        self.answers.send(v1::SubmitResponse { step: Some(step) }).await
    }

    async fn ask_for(&self, digests: &[Digest]) -> Result<()> {
        for page in digests.chunks(DIGESTS_PER_PAGE) {
            self.answer(Answer::Missing(v1::Digests::new(page))).await?;
        }
        self.answer(Answer::Over(v1::Over {})).await
    }

    async fn over(&mut self) -> Result<()> {
        match self.next().await? {
            Said::Over(_) => Ok(()),
            _ => Err(FarmError::Protocol("expected `over`")),
        }
    }

    async fn opening(&mut self) -> Result<Submission> {
        let Said::Options(options) = self.next().await? else {
            return Err(FarmError::Protocol("options must come first"));
        };
        let (mut segments, mut rules, mut hosts) = (Vec::new(), Vec::new(), BTreeMap::new());
        loop {
            match self.next().await? {
                Said::SegmentDigests(page) => segments.extend(page.parse()?),
                Said::Rules(piece) => rules.extend(piece),
                Said::Hosts(json) => hosts = serde_json::from_slice(&json)?,
                Said::Over(_) => {
                    let (options, rules_json) = (options.into(), rules.into());
                    return Ok(Submission { options, segments, rules_json, hosts });
                }
                _ => return Err(FarmError::Protocol("expected segment digests or rules")),
            }
            check_opening(segments.len(), rules.len())?;
        }
    }
}
