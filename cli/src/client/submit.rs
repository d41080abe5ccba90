//! The client's side of a submission.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bundlefarm_model::{BuildId, Digest, Rules};
use bundlefarm_proto::v1::submit_request::Step as Say;
use bundlefarm_proto::v1::submit_response::Step as Answer;
use bundlefarm_proto::{
    DIGESTS_PER_PAGE, PAGE_BYTES, encode_segment, required, segment_ranges, to_segment, v1,
};
use bundlefarm_scan::Scan;
use rayon::prelude::*;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::answers::Answers;
use super::{Client, Uploaded};
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;

/// A scanned project, ready to be sent.
pub struct Submission {
    pub scan: Arc<Scan>,
    pub(super) rules: Rules,
    rules_json: Vec<u8>,
    segments: Vec<(Digest, Range<usize>)>,
    snapshot_bytes: u64,
}

impl Submission {
    /// Blocks.
    pub fn new(scan: Scan, rules: &Rules) -> Result<Self> {
        let assets = scan.graph.assets();
        let digested = |encoded: &mut Vec<u8>, range: Range<usize>| {
            encoded.clear();
            encode_segment(&assets[range.clone()], encoded)?;
            Ok(((Digest::of(encoded), range), encoded.len() as u64))
        };
        let segments = segment_ranges(assets).into_par_iter().map_init(Vec::new, digested);
        let (segments, sizes): (_, Vec<u64>) = segments.collect::<Result<_>>()?;
        let (rules, rules_json) = (rules.clone(), serde_json::to_vec(rules)?);
        Ok(Self {
            scan: Arc::new(scan),
            rules,
            rules_json,
            segments,
            snapshot_bytes: sizes.iter().sum(),
        })
    }

    /// Of the same scan.
    pub fn with_rules(&self, rules: Rules) -> Result<Self> {
        let (scan, segments) = (self.scan.clone(), self.segments.clone());
        Ok(Self { scan, segments, rules_json: serde_json::to_vec(&rules)?, rules, ..*self })
    }

    pub(super) fn change_rules(&mut self, change: impl FnOnce(&mut Rules)) -> Result<()> {
        change(&mut self.rules);
        self.rules_json = serde_json::to_vec(&self.rules)?;
        Ok(())
    }
}

impl Client {
    /// A submission that is cut short starts again, and sends only what has not arrived.
    pub async fn submit(
        &self,
        submission: &Submission,
        options: v1::BuildOptions,
        progress: &Progress,
    ) -> Result<(BuildId, Uploaded)> {
        let options = v1::BuildOptions { snapshot_bytes: submission.snapshot_bytes, ..options };
        let converse = || self.converse(submission, options.clone(), progress);
        let (id, uploaded) = self.patiently(converse).await?;
        self.lend_secrets(id).await?;
        Ok((id, uploaded))
    }

    async fn converse(
        &self,
        submission: &Submission,
        options: v1::BuildOptions,
        progress: &Progress,
    ) -> Result<(BuildId, Uploaded)> {
        progress.step("planning");
        let (sender, requests) = mpsc::channel(4);
        let answers = self.rpc().submit(ReceiverStream::new(requests)).await?.into_inner();
        self.note_answer();
        let ping = v1::SubmitRequest { step: Some(Say::Ping(v1::Ping {})) };
        let answers = Answers::new(answers, sender.clone(), ping, as_pong, progress.clone());
        let mut farm = Conversation { sender, answers };

        let project = options.project.clone();
        farm.say(Say::Options(options)).await;
        for page in submission.segments.chunks(DIGESTS_PER_PAGE) {
            let digests: Vec<_> = page.iter().map(|(digest, _)| *digest).collect();
            farm.say(Say::SegmentDigests(v1::Digests::new(&digests))).await;
        }
        for piece in submission.rules_json.chunks(PAGE_BYTES) {
            farm.say(Say::Rules(piece.into())).await;
        }
        let hosts = self.hosts(&submission.rules.config).await?;
        if !hosts.is_empty() {
            farm.say(Say::Hosts(hosts)).await;
        }
        farm.say(Say::Over(v1::Over {})).await;

        let ranges: HashMap<_, _> = submission.segments.iter().cloned().collect();
        for digest in farm.missing().await? {
            let range = ranges.get(&digest).ok_or_else(out_of_turn)?.clone();
            farm.say(Say::Segment(to_segment(&submission.scan.graph.assets()[range])?)).await;
        }
        farm.say(Say::Over(v1::Over {})).await;

        let uploaded = self.upload(project, submission, &farm.missing().await?, progress).await?;
        progress.step("queueing");
        farm.say(Say::Over(v1::Over {})).await;
        match farm.answer().await? {
            Answer::BuildId(id) => Ok((id.parse()?, uploaded)),
            _ => Err(out_of_turn()),
        }
    }
}

fn as_pong(answer: &v1::SubmitResponse) -> Option<&v1::Pong> {
    if let Some(Answer::Pong(pong)) = &answer.step { Some(pong) } else { None }
}

struct Conversation {
    sender: mpsc::Sender<v1::SubmitRequest>,
    answers: Answers<v1::SubmitResponse>,
}

impl Conversation {
    /// If the farm has stopped listening, its next answer says why.
    async fn say(&self, step: Say) {
        let _ = self.sender.send(v1::SubmitRequest { step: Some(step) }).await;
    }

    async fn answer(&mut self) -> Result<Answer> {
        Ok(required(self.answers.message().await?.ok_or_else(out_of_turn)?.step, "step")?)
    }

    async fn missing(&mut self) -> Result<Vec<Digest>> {
        let mut digests = Vec::new();
        loop {
            match self.answer().await? {
                Answer::Missing(page) => digests.extend(page.parse()?),
                Answer::Over(_) => return Ok(digests),
                Answer::BuildId(_) | Answer::Pong(_) => return Err(out_of_turn()),
            }
        }
    }
}

pub(super) fn out_of_turn() -> Failure {
    Failure::new(Exit::Failed, "the farm's answer does not fit the submission")
}
