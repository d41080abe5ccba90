//! What stops a worker, and what only fails a task.

use bundlefarm_formats::WriteError;
use bundlefarm_model::{AssetPath, BuilderName, BundleName, Deadline, Digest, Hint};
use bundlefarm_proto::{Malformed, describe, hint_of, v1};
use bundlefarm_store::StoreError;
use tokio::task::JoinError;
use tonic::Status;

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("{}", describe(.0))]
    Farm(#[from] Status),
    #[error("this worker's store is not the one its coordinator uses")]
    WrongStore,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a job crashed: {0}")]
    Crashed(#[from] JoinError),
}

impl Hint for WorkerError {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Farm(status) => hint_of(status),
            Self::WrongStore => Some("give both the same --store".into()),
            Self::Store(error) => error.hint(),
            _ => None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum TaskError {
    #[error("this worker cannot read the task, which may come from a newer version: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("the farm no longer has the source of {0}")]
    NoSource(AssetPath),
    #[error("cannot read the source of {path}: {error}")]
    Source { path: AssetPath, error: StoreError },
    #[error("cannot read the bundle {bundle}: {error}")]
    Input { bundle: BundleName, error: StoreError },
    #[error("cannot store or fetch the bundle: {0}")]
    Store(#[from] StoreError),
    #[error("the store has no copy of the bundle")]
    NoCopy,
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("a shard mixes a builder's tasks with others")]
    WrongShard,
    #[error("this worker does not have the builder {0} that the task asks for")]
    NoBuilder(BuilderName),
    #[error("the farm no longer has the part {0} of the task")]
    NoPart(Digest),
    #[error("the builder ended with {status}: {quote}")]
    BuilderFailed { status: std::process::ExitStatus, quote: String },
    #[error("the builder passed its deadline of {0} and was killed")]
    Overdue(Deadline),
    #[error("the builder exited with {0}, which means to try later")]
    TryLater(i32),
    #[error("{0}")]
    BadOutput(String),
    #[error(transparent)]
    Catalog(#[from] bundlefarm_catalogs::CatalogError),
    #[error(transparent)]
    Format(WriteError),
    #[error(transparent)]
    Io(std::io::Error),
    #[error("{}", describe(.0))]
    Farm(#[from] Status),
    #[error("the task crashed: {0}")]
    Crashed(#[from] JoinError),
    #[error("the task was cancelled or given to another worker")]
    Ended,
}

impl Hint for TaskError {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Farm(status) => hint_of(status),
            Self::NoPart(_) => Some("submit the build again".into()),
            Self::Source { error, .. } | Self::Input { error, .. } | Self::Store(error) => {
                error.hint()
            }
            _ => None,
        }
    }
}

/// Readers have to wrap their errors in `io::Error`; this unwraps them again.
impl From<std::io::Error> for TaskError {
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<WriteError> for TaskError {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Source(error) | WriteError::Output(error) => error.into(),
            error => Self::Format(error),
        }
    }
}

impl From<&TaskError> for v1::Failure {
    fn from(error: &TaskError) -> Self {
        let lost_object = match error {
            TaskError::Source { error, .. } | TaskError::Input { error, .. } => {
                error.lost_object().map(ToString::to_string)
            }
            _ => None,
        };
        let kind = match error {
            _ if lost_object.is_some() => v1::FailureKind::SourcesLost,
            TaskError::NoSource(_) => v1::FailureKind::SourcesLost,
            TaskError::Format(_) | TaskError::Catalog(_) | TaskError::BadOutput(_) => {
                v1::FailureKind::Permanent
            }
            TaskError::BuilderFailed { .. } | TaskError::Overdue(_) => v1::FailureKind::Launch,
            TaskError::TryLater(_) => v1::FailureKind::TryLater,
            _ => v1::FailureKind::Transient,
        };
        Self { kind: kind.into(), message: error.in_one_line(), lost_object }
    }
}
