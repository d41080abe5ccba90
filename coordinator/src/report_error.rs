//! Why a request about imports, comparisons or history is refused.

use bundlefarm_model::{BuildId, IdempotencyKey, ProjectName};
use tonic::Code;

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("there is no project {0}; `bundlefarm builds` shows their names")]
    NoSuchProject(ProjectName),
    #[error("build {0} has no complete set of bundles to compare; its state is: {1}")]
    Incomplete(BuildId, String),
    #[error(
        "the baseline {0} is no build of this project and platform; a changelist is given as revision:{0}"
    )]
    ForeignBaseline(BuildId),
    #[error(
        "build {0} failed its budget or is not whole, so it is no baseline; name an earlier one"
    )]
    FailedBaseline(BuildId),
    #[error(
        "the idempotency key {0} belongs to build {1}, which was submitted with other content, options, revision or branch"
    )]
    KeyInUse(IdempotencyKey, BuildId),
    #[error("build {0} was imported, so the farm cannot rebuild it; import its revision again")]
    Imported(BuildId),
    #[error("the farm no longer has all the sources of build {0}; submit the project again")]
    SourcesGone(BuildId),
    #[error("a stored bundle was collected during the import; try again")]
    Collected,
}

impl ReportError {
    pub(crate) fn code(&self) -> Code {
        match self {
            Self::NoSuchProject(_) => Code::NotFound,
            Self::ForeignBaseline(_) | Self::FailedBaseline(_) => Code::InvalidArgument,
            Self::KeyInUse(..) => Code::AlreadyExists,
            Self::Incomplete(..) | Self::Imported(_) | Self::SourcesGone(_) => {
                Code::FailedPrecondition
            }
            Self::Collected => Code::Unavailable,
        }
    }
}
