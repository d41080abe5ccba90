//! Exit codes, and which of them each error means.

use std::fmt::Display;
use std::process::ExitCode;

use bundlefarm_coordinator::FarmError;
use bundlefarm_proto::{ConnectionError, Malformed, describe, is_unreachable};
use bundlefarm_store::StoreError;
use bundlefarm_worker::WorkerError;
use tonic::{Code, Status};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// A build, lint or gate failed.
    Failed = 1,
    BadInput = 2,
    Unstable = 3,
    /// The farm or its store cannot be reached, so CI may retry.
    Unreachable = 4,
    /// As shells report an end by Ctrl-C.
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<Code> for Exit {
    fn from(code: Code) -> Self {
        match code {
            Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled | Code::Unimplemented => {
                Self::Unreachable
            }
            Code::ResourceExhausted => Self::Unreachable,
            Code::Internal | Code::Unknown | Code::DataLoss => Self::Failed,
            _ => Self::BadInput,
        }
    }
}

/// An error as the user sees it: one line, and an exit code.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    /// The same call may work in a moment.
    pub is_passing: bool,
    message: String,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        let message = message.to_string();
        let message = message.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        Self { exit, is_passing: false, message }
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }
}

macro_rules! failures {
    ($($error:ty => $exit:ident),+ $(,)?) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(Exit::$exit, error)
            }
        }
    )+};
}

failures! {
    // File calls go through `fs_err`, whose errors name the path.
    std::io::Error => BadInput,
    bundlefarm_model::InvalidValue => BadInput,
    bundlefarm_scan::ScanError => BadInput,
    bundlefarm_formats::FindError => BadInput,
    bundlefarm_formats::ReadError => BadInput,
    bundlefarm_plan::PlanError => BadInput,
    ConnectionError => BadInput,
    Malformed => Failed,
    serde_json::Error => Failed,
    tokio::task::JoinError => Failed,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let is_passing = is_unreachable(&status) || status.metadata().contains_key("retry-after");
        let failure = if is_unreachable(&status) || status.code() == Code::Unimplemented {
            Self::new(
                Exit::Unreachable,
                format_args!("cannot reach the farm: {}", describe(&status)),
            )
        } else if status.metadata().contains_key(FarmError::FAILED_CHECK) {
            Self::new(Exit::Failed, describe(&status))
        } else {
            Self::new(status.code().into(), describe(&status))
        };
        Self { is_passing, ..failure }
    }
}

impl From<FarmError> for Failure {
    fn from(error: FarmError) -> Self {
        Self::new(error.code().into(), error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        FarmError::from(error).into()
    }
}

impl From<WorkerError> for Failure {
    fn from(error: WorkerError) -> Self {
        match error {
            WorkerError::Farm(status) => status.into(),
            WorkerError::Store(error) => error.into(),
            WorkerError::WrongStore | WorkerError::Io(_) => Self::bad_input(error),
            error => Self::new(Exit::Failed, error),
        }
    }
}
