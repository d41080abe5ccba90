//! Exit codes, and which of them each error means.

use std::fmt::{self, Display};
use std::process::ExitCode;

use bundlefarm_coordinator::FarmError;
use bundlefarm_model::Hint;
use bundlefarm_proto::{ConnectionError, Malformed, describe, hint_of, is_unreachable};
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

/// An error as the user sees it: a line for its cause, one for each hint, and an exit code.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    /// The same call may work in a moment.
    pub is_passing: bool,
    pub is_of_something_collected: bool,
    cause: String,
    hints: Vec<String>,
}

/// In one line, for a warning or a table's cell.
impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hints.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Failure {}

fn one_line(text: impl Display) -> String {
    text.to_string().lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
            is_passing: false,
            is_of_something_collected: false,
            cause: one_line(message),
            hints: Vec::new(),
        }
    }

    pub fn of(exit: Exit, error: impl Hint) -> Self {
        Self::new(exit, &error).hints(error.hint())
    }

    /// Adds what to try.
    pub fn hint(self, hint: impl Display) -> Self {
        self.hints([hint])
    }

    pub fn hints(mut self, hints: impl IntoIterator<Item = impl Display>) -> Self {
        self.hints.extend(hints.into_iter().map(one_line));
        self
    }

    /// Says before the cause what it is about.
    pub fn about(self, subject: impl Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    /// The cause, and each hint on a line of its own.
    pub fn in_lines(&self) -> String {
        self.hints.iter().fold(self.cause.clone(), |text, hint| format!("{text}\nhint: {hint}"))
    }

    pub fn log(&self) {
        let hint = (!self.hints.is_empty()).then(|| self.hints.join("; "));
        tracing::error!(hint, "{}", self.cause);
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }
}

macro_rules! failures {
    ($make:ident: $($error:ty => $exit:ident),+ $(,)?) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::$make(Exit::$exit, error)
            }
        }
    )+};
}

failures! {
    of:
    bundlefarm_model::MistypedPlatform => BadInput,
    bundlefarm_scan::ScanError => BadInput,
    bundlefarm_plan::PlanError => BadInput,
    bundlefarm_plan::UnknownAsset => BadInput,
    bundlefarm_scan::git::GitError => BadInput,
    bundlefarm_advice::AdviceError => BadInput,
    ConnectionError => BadInput,
}

failures! {
    new:
    // File calls go through `fs_err`, whose errors name the path.
    std::io::Error => BadInput,
    bundlefarm_model::InvalidValue => BadInput,
    bundlefarm_plan::UnknownChunk => BadInput,
    bundlefarm_formats::FindError => BadInput,
    bundlefarm_formats::ReadError => BadInput,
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
        let is_of_something_collected = status.metadata().contains_key(FarmError::COLLECTED);
        Self { is_passing, is_of_something_collected, ..failure.hints(hint_of(&status)) }
    }
}

impl From<FarmError> for Failure {
    fn from(error: FarmError) -> Self {
        Self::of(error.code().into(), error)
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
            WorkerError::WrongStore | WorkerError::Io(_) => Self::of(Exit::BadInput, error),
            error => Self::of(Exit::Failed, error),
        }
    }
}
