//! A worker that reports whatever the test tells it to, and does nothing unasked.

use bundlefarm_coordinator::domain::error::Result;
use bundlefarm_coordinator::domain::queue::shards::LaunchReport;
use bundlefarm_coordinator::domain::queue::{
    Failure, FailureKind, LeasedTask, Report, Shard, TaskResult,
};
use bundlefarm_coordinator::domain::verdicts::{Difference, Made, Output};
use bundlefarm_coordinator::domain::workers::{BuilderLimits, Registration, Session};
use bundlefarm_coordinator::service::{queue, workers};
use bundlefarm_model::{Action, Builder, Digest, LaunchOutcome, Md5, ProjectId, Setup};
use bundlefarm_store::{ObjectKey, ObjectKind};

use crate::support::TestFarm;

pub struct TestWorker<'a> {
    farm: &'a TestFarm,
    pub session: Session,
    has_builder: bool,
}

impl TestFarm {
    /// It offers every built-in format.
    pub async fn worker(&self, name: &str) -> TestWorker<'_> {
        self.worker_offering(name, bundlefarm_formats::tools(), Vec::new()).await
    }

    /// It offers version 1 of the builder `engine`, and claims launches.
    pub async fn builder_worker(&self, name: &str, seats: Option<u32>) -> TestWorker<'_> {
        let builder = Builder { version: "1".into(), ..Builder::default() };
        let tools = builder.offers(&"engine".parse().unwrap());
        let offers = tools.iter().map(|tool| Setup::default().narrow(tool)).collect();
        let limits = BuilderLimits { name: "engine".into(), seats, deadline_seconds: 60 };
        self.worker_offering(name, offers, vec![limits]).await
    }

    pub async fn worker_offering(
        &self,
        name: &str,
        offers: Vec<String>,
        builders: Vec<BuilderLimits>,
    ) -> TestWorker<'_> {
        let (name, protocol) = (name.parse().unwrap(), bundlefarm_proto::PROTOCOL);
        let worker = Registration { name, offers, jobs: 1, builders, protocol };
        let session = workers::register(self, &worker).await.unwrap();
        TestWorker { farm: self, session, has_builder: !worker.builders.is_empty() }
    }
}

/// For each task, its first asset or, if it is a builder's, its bundle.
pub fn assets(shard: &Shard) -> Vec<String> {
    let first = |task: &LeasedTask| match Action::decode(&task.action).unwrap() {
        Action::Build(spec) => spec.bundles[0].name.to_string(),
        action => action.inputs()[0].path.to_string(),
    };
    shard.tasks.iter().map(first).collect()
}

/// A shard for each task, so that they can be reported apart.
pub fn singly(shard: &Shard) -> impl Iterator<Item = Shard> {
    shard.tasks.iter().map(|task| Shard { tasks: vec![task.clone()], ..shard.clone() })
}

/// It names an object that the store does not hold yet.
pub fn output(project: ProjectId, content: &str) -> Output {
    let digest = Digest::of(content.as_bytes());
    Output {
        file_crc: None,
        objects: Default::default(),
        slot: 0,
        file: String::new(),
        digest,
        md5: Md5([0; 16]),
        size: content.len() as u64,
        crc: None,
        object: Some(ObjectKey::fresh(project, ObjectKind::Output, digest).to_string()),
        entries: None,
        found: None,
    }
}

/// Each report is for all of a shard's tasks, and returns how many results the farm took.
impl TestWorker<'_> {
    pub async fn try_claim(&self) -> Option<Shard> {
        let shard = match self.has_builder {
            true => queue::shards::claim(self.farm, &self.session).await,
            false => queue::claim(self.farm, &self.session).await,
        };
        shard.unwrap()
    }

    pub async fn claim(&self) -> Shard {
        self.try_claim().await.unwrap_or_else(|| panic!("{} got no shard", self.session.worker))
    }

    /// Stores `content` as the output.
    pub async fn made(&self, shard: &Shard, content: &str) -> usize {
        self.explained(shard, content, Vec::new()).await
    }

    pub async fn explained(
        &self,
        shard: &Shard,
        content: &str,
        differences: Vec<Difference>,
    ) -> usize {
        let output = output(shard.project, content);
        let key = ObjectKey::from(output.object.as_deref().unwrap());
        self.farm.store.put(&key, content.to_owned().into()).await.unwrap();
        self.report(shard, Ok(Made { outputs: vec![output], differences })).await.unwrap()
    }

    /// Claims one shard, and makes `content` for it.
    pub async fn make_next(&self, content: &str) {
        let shard = self.claim().await;
        assert_eq!(self.made(&shard, content).await, shard.tasks.len());
    }

    /// Does all that it is given. Each output is the JSON of its action, so rebuilds agree.
    pub async fn make_all(&self) {
        while let Some(shard) = self.try_claim().await {
            for one in singly(&shard) {
                assert_eq!(self.made(&one, str::from_utf8(&one.tasks[0].action).unwrap()).await, 1);
            }
        }
    }

    pub async fn failed(&self, shard: &Shard, kind: FailureKind, message: &str) -> usize {
        let failure = Failure { kind, message: message.into(), lost_object: None };
        self.report(shard, Err(failure)).await.unwrap()
    }

    pub async fn report(&self, shard: &Shard, outcome: Result<Made, Failure>) -> Result<usize> {
        let launch = shard.launch.as_ref().map(|launch| LaunchReport {
            id: launch.id,
            outcome: match &outcome {
                Ok(_) => LaunchOutcome::Done,
                Err(failure) if failure.kind == FailureKind::TryLater => LaunchOutcome::TryLater,
                Err(_) => LaunchOutcome::Failed,
            },
            warm: launch.may_be_warm,
            cold: !launch.may_be_warm,
            bundle_seconds: Default::default(),
            seconds: 1.0,
            spread: 0.0,
            log: "its log".into(),
        });
        let result =
            |task: &LeasedTask| TaskResult { lease: task.lease(), outcome: outcome.clone() };
        let results = shard.tasks.iter().map(result).collect();
        let report =
            Report { session: self.session.clone(), project: shard.project, results, launch };
        queue::complete(self.farm, report).await
    }
}
