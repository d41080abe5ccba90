//! Shards on their way to workers, and reports on their way back.

use bundlefarm_model::ProjectId;
use bundlefarm_proto::{required, v1};

use crate::domain::error::{FarmError, Result};
use crate::domain::ids::{LaunchId, TaskId};
use crate::domain::queue::shards::{Launch, LaunchReport};
use crate::domain::queue::{Failure, FailureKind, Lease, LeasedTask, Report, Shard, TaskResult};
use crate::domain::verdicts::Made;

impl From<v1::Lease> for Lease {
    fn from(lease: v1::Lease) -> Self {
        Self { task: TaskId(lease.task), attempt: lease.attempt }
    }
}

impl From<Lease> for v1::Lease {
    fn from(lease: Lease) -> Self {
        Self { task: lease.task.0, attempt: lease.attempt }
    }
}

impl From<Shard> for v1::Shard {
    fn from(shard: Shard) -> Self {
        Self {
            project_id: shard.project.0,
            tasks: shard.tasks.into_iter().map(Into::into).collect(),
            launch: shard.launch.map(Into::into),
        }
    }
}

impl From<LeasedTask> for v1::Task {
    fn from(task: LeasedTask) -> Self {
        Self {
            lease: Some(task.lease().into()),
            kind: task.kind.to_string(),
            action: task.action,
            stored: v1::Digests::new(&task.stored).digests,
            trace: task.trace,
        }
    }
}

impl From<Launch> for v1::Launch {
    fn from(launch: Launch) -> Self {
        Self {
            id: launch.id.0,
            workspace: launch.workspace,
            unkeyed: launch.unkeyed.0.into(),
            support: launch.support.map(|digest| digest.0.into()),
            may_be_warm: launch.may_be_warm,
            generation: launch.generation,
            settings: launch.settings,
            host: launch.host,
            secrets: launch.secrets,
            companions: launch.companion.into_iter().collect(),
        }
    }
}

impl TryFrom<v1::CompleteRequest> for Report {
    type Error = FarmError;

    fn try_from(request: v1::CompleteRequest) -> Result<Self> {
        Ok(Self {
            session: request.session.try_into()?,
            project: ProjectId(request.project_id),
            launch: request.launch.map(TryInto::try_into).transpose()?,
            results: request.results.into_iter().map(TryInto::try_into).collect::<Result<_>>()?,
        })
    }
}

impl TryFrom<v1::LaunchReport> for LaunchReport {
    type Error = FarmError;

    fn try_from(report: v1::LaunchReport) -> Result<Self> {
        Ok(Self {
            id: LaunchId(report.id),
            outcome: report.outcome.parse()?,
            warm: report.warm,
            cold: report.cold,
            seconds: f64::from(report.milliseconds) / 1000.0,
            spread: f64::from(report.spread_milliseconds) / 1000.0,
            log: report.log,
            bundle_seconds: (report.bundle_seconds.into_iter())
                .filter(|(name, seconds)| (0.0..1e9).contains(seconds) && !name.contains('\0'))
                .collect(),
        })
    }
}

impl TryFrom<v1::TaskResult> for TaskResult {
    type Error = FarmError;

    fn try_from(result: v1::TaskResult) -> Result<Self> {
        let lease = required(result.lease, "lease")?.into();
        if let Some(failure) = result.failure {
            return Ok(Self { lease, outcome: Err(failure.into()) });
        }
        let made = Made {
            outputs: result.outputs.into_iter().map(TryInto::try_into).collect::<Result<_>>()?,
            differences: result
                .explanations
                .into_iter()
                .map(TryInto::try_into)
                .collect::<Result<_>>()?,
        };
        Ok(Self { lease, outcome: Ok(made) })
    }
}

impl From<v1::Failure> for Failure {
    fn from(failure: v1::Failure) -> Self {
        let kind = match failure.kind() {
            v1::FailureKind::Permanent => FailureKind::Permanent,
            v1::FailureKind::Transient | v1::FailureKind::Unspecified => FailureKind::Transient,
            v1::FailureKind::SourcesLost => FailureKind::SourcesLost,
            v1::FailureKind::TryLater => FailureKind::TryLater,
            v1::FailureKind::Launch => FailureKind::Launch,
        };
        Self { kind, message: failure.message, lost_object: failure.lost_object }
    }
}
