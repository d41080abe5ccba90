//! The worker's standing with the coordinator: its registration, its leases and retried calls.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bundlefarm_model::{Digest, Lease, ProjectId};
use bundlefarm_proto::{DIGESTS_PER_PAGE, WorkClient, describe, is_unreachable, required, v1};
use bundlefarm_store::Location;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Response, Status};

use crate::WorkerError;
use crate::error::TaskError;
use crate::health::Health;

const PARTS_PER_CALL: usize = 1000;
/// Jitter may double each, and keeps a fleet from calling a restarted coordinator all at once.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(30))
    .with_max_delay(Duration::from_secs(1))
    .with_jitter()
    .without_max_times();

pub(crate) struct Session {
    client: WorkClient,
    pub id: v1::Session,
    pub lease: Duration,
    pub health: Health,
    held: Mutex<HashMap<Lease, CancellationToken>>,
}

#[derive(Clone)]
pub(crate) struct HeldTask {
    pub task: std::sync::Arc<v1::Task>,
    /// Fires when the result is no longer wanted.
    pub ended: CancellationToken,
}

impl HeldTask {
    fn lease(&self) -> Lease {
        self.task.lease.unwrap_or_default().into()
    }

    pub(crate) fn result(&self, outcome: Result<Vec<v1::Output>, &TaskError>) -> v1::TaskResult {
        let failure = outcome.as_ref().err().map(|&error| error.into());
        let outputs = outcome.unwrap_or_default();
        v1::TaskResult { lease: self.task.lease, outputs, failure, explanations: Vec::new() }
    }

    /// For another worker to do, at the cost of no try.
    pub(crate) fn handed_back(&self) -> v1::TaskResult {
        let failure = v1::Failure {
            kind: v1::FailureKind::TryLater.into(),
            message: "handed back".to_owned(),
            lost_object: None,
        };
        v1::TaskResult { lease: self.task.lease, failure: Some(failure), ..Default::default() }
    }

    pub(crate) async fn all_ended(tasks: &[Self]) {
        for task in tasks {
            task.ended.cancelled().await;
        }
    }
}

/// Tasks whose leases are renewed until this is dropped.
pub(crate) struct Held<'a> {
    session: &'a Session,
    pub tasks: Vec<HeldTask>,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut held = self.session.held();
        for task in &self.tasks {
            held.remove(&task.lease());
            task.ended.cancel();
        }
    }
}

impl Session {
    /// Also returns the farm's id.
    pub(crate) async fn open(
        mut client: WorkClient,
        request: v1::RegisterRequest,
    ) -> Result<(Self, String), WorkerError> {
        let answer = client.register(request).await?.into_inner();
        let lease = Duration::from_millis(answer.lease_milliseconds.into());
        let id = required(answer.session, "session")?;
        let (health, held) = Default::default();
        Ok((Self { client, id, lease, health, held }, answer.farm_id))
    }

    fn held(&self) -> MutexGuard<'_, HashMap<Lease, CancellationToken>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn hold(&self, tasks: Vec<v1::Task>) -> Held<'_> {
        let hold = |task: v1::Task| HeldTask { task: task.into(), ended: CancellationToken::new() };
        let tasks: Vec<_> = tasks.into_iter().map(hold).collect();
        self.held().extend(tasks.iter().map(|task| (task.lease(), task.ended.clone())));
        Held { session: self, tasks }
    }

    /// Returns only when the farm refuses this worker.
    pub(crate) async fn keep_alive(&self) -> WorkerError {
        loop {
            tokio::time::sleep((self.lease / 5).min(Duration::from_secs(1))).await;
            if let Err(refusal) = self.heartbeat().await {
                return refusal.into();
            }
        }
    }

    /// Renews the leases, and tells the farm whether this worker is well.
    pub(crate) async fn heartbeat(&self) -> Result<(), Status> {
        let leases = self.held().keys().map(|&lease| lease.into()).collect();
        let (session, sickness) = (Some(self.id.clone()), self.health.sickness());
        let request = v1::HeartbeatRequest { session, leases, sickness };
        match tokio::time::timeout(self.lease / 2, self.client.clone().heartbeat(request)).await {
            Ok(Ok(answer)) => {
                let held = self.held();
                let ended = answer.into_inner().ended.into_iter();
                ended
                    .filter_map(|lease| held.get(&lease.into()))
                    .for_each(CancellationToken::cancel);
                Ok(())
            }
            Ok(Err(status)) if !worth_retrying(&status) => Err(status),
            // The claims and reports that fail with it say so in the log.
            Ok(Err(_)) | Err(_) => Ok(()),
        }
    }

    /// With `warm` workspaces, even none, it asks for a builder's shard.
    pub(crate) async fn claim(&self, warm: Option<Vec<String>>) -> Result<v1::Shard, Status> {
        let (session, for_builder) = (Some(self.id.clone()), warm.is_some());
        let request = v1::ClaimRequest { session, for_builder, warm: warm.unwrap_or_default() };
        loop {
            let answer =
                self.persist(
                    &request,
                    |mut client, request| async move { client.claim(request).await },
                );
            if let Some(shard) = answer.await?.shard {
                return Ok(shard);
            }
        }
    }

    /// Where the farm has those of the sources that it has.
    pub(crate) async fn locate(
        &self,
        project: ProjectId,
        digests: &[Digest],
    ) -> Result<HashMap<Digest, Location>, Status> {
        let mut locations = HashMap::new();
        for page in digests.chunks(DIGESTS_PER_PAGE) {
            let request = v1::LocateSourcesRequest {
                project_id: project.0,
                digests: v1::Digests::new(page).digests,
            };
            let answer = self.persist(&request, |mut client, request| async move {
                client.locate_sources(request).await
            });
            for v1::SourceLocation { digest, object, offset, size } in answer.await?.sources {
                if let Ok(digest) = Digest::try_from(digest.as_slice()) {
                    locations.insert(
                        digest,
                        Location { object: object.as_str().into(), offset, size, digest },
                    );
                }
            }
        }
        Ok(locations)
    }

    pub(crate) async fn parts(
        &self,
        project: ProjectId,
        digests: &[Digest],
        with_needs: bool,
    ) -> Result<Vec<Vec<u8>>, Status> {
        let mut parts = Vec::new();
        for page in digests.chunks(PARTS_PER_CALL) {
            let digests = v1::Digests::new(page).digests;
            let request = v1::GetPartsRequest { project_id: project.0, digests, with_needs };
            let call =
                |mut client: WorkClient, request| async move { client.get_parts(request).await };
            parts.extend(self.persist(&request, call).await?.parts);
        }
        Ok(parts)
    }

    pub(crate) async fn outputs(
        &self,
        project: ProjectId,
        digests: &[Digest],
    ) -> Result<Vec<v1::OutputRecord>, Status> {
        let mut records = Vec::new();
        for page in digests.chunks(PARTS_PER_CALL) {
            let digests = v1::Digests::new(page).digests;
            let request = v1::GetOutputsRequest { project_id: project.0, digests };
            let call =
                |mut client: WorkClient, request| async move { client.get_outputs(request).await };
            records.extend(self.persist(&request, call).await?.records);
        }
        Ok(records)
    }

    pub(crate) async fn first_runs(
        &self,
        project: ProjectId,
        tasks: Vec<i64>,
        company_of: Option<i64>,
    ) -> Result<Vec<v1::FirstRun>, Status> {
        let request = v1::GetFirstRunsRequest { project_id: project.0, tasks, company_of };
        let call =
            |mut client: WorkClient, request| async move { client.get_first_runs(request).await };
        Ok(self.persist(&request, call).await?.runs)
    }

    pub(crate) async fn complete(
        &self,
        project: ProjectId,
        results: Vec<v1::TaskResult>,
        launch: Option<v1::LaunchReport>,
    ) -> Result<(), Status> {
        let request = v1::CompleteRequest {
            session: Some(self.id.clone()),
            project_id: project.0,
            results,
            launch,
        };
        let answer = self
            .persist(&request, |mut client, request| async move { client.complete(request).await });
        // In the end it is better to let the leases run out, and count as failures,
        // than to hold the tasks for ever over a report that the farm cannot take.
        match tokio::time::timeout(self.lease * 20, answer).await {
            Ok(Err(status)) if status.code() != Code::InvalidArgument => return Err(status),
            Ok(Err(status)) => tracing::error!("the farm refused a report: {}", describe(&status)),
            Ok(Ok(answer)) => tracing::debug!(accepted = answer.accepted, "shard reported"),
            Err(_) => tracing::error!("giving up on a report"),
        }
        Ok(())
    }

    /// Returns whether the farm has taken them.
    pub(crate) async fn append_log(&self, launch_id: i64, pieces: Vec<v1::LogPiece>) -> bool {
        let request = v1::AppendLogRequest { session: Some(self.id.clone()), launch_id, pieces };
        let mut client = self.client.clone();
        matches!(tokio::time::timeout(self.lease, client.append_log(request)).await, Ok(Ok(_)))
    }

    /// Best effort: if this does not arrive, the leases run out.
    pub(crate) async fn leave(&self) {
        let _ =
            self.client.clone().leave(v1::LeaveRequest { session: Some(self.id.clone()) }).await;
    }

    async fn persist<Q: Clone, A, F>(
        &self,
        request: &Q,
        call: impl Fn(WorkClient, Q) -> F,
    ) -> Result<A, Status>
    where
        F: Future<Output = Result<Response<A>, Status>>,
    {
        let attempt = || call(self.client.clone(), request.clone());
        let warn = |status: &Status, _| {
            tracing::warn!("the coordinator does not answer, trying again: {}", describe(status))
        };
        attempt.retry(PAUSES).when(worth_retrying).notify(warn).await.map(Response::into_inner)
    }
}

fn worth_retrying(status: &Status) -> bool {
    is_unreachable(status)
        || matches!(
            status.code(),
            Code::Internal | Code::Unknown | Code::Cancelled | Code::DeadlineExceeded
        )
}
