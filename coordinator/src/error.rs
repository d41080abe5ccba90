//! What can go wrong in a coordinator, and what its clients are told.

use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use bundlefarm_model::{AssetPath, BuildId, Digest, DuplicatePath, InvalidValue};
use bundlefarm_plan::PlanError;
use bundlefarm_proto::Malformed;
use bundlefarm_store::StoreError;
use sqlx::migrate::MigrateError;
use tonic::{Code, Status};

#[derive(Debug, thiserror::Error)]
pub enum FarmError {
    #[error("the database URL is not valid: {0}")]
    BadDatabaseUrl(String),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database has migration {0}, from a newer Bundlefarm; upgrade this one")]
    NewerDatabase(i64),
    #[error("cannot migrate the database: {0}")]
    Migration(MigrateError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot serve: {0}")]
    Serve(String),
    #[error("the coordinator is stopping")]
    Stopping,
    #[error("the system has no random numbers: {0}")]
    Random(getrandom::Error),

    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("no token by that name is in use; `bundlefarm token list` shows them")]
    NoSuchToken,
    #[error("too many calls: the limit is {0} a second")]
    TooManyCalls(u32),
    #[error("the project has {0} builds queued, which is the limit; cancel some or wait")]
    QueueFull(i64),
    #[error(
        "build {0} is from a release that did not record which files were `support`, so it cannot \
         be verified cold; build that revision again, which finds its bundles in the cache"
    )]
    UnknownSupport(BuildId),

    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    DuplicatePath(#[from] DuplicatePath),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Report(#[from] crate::report_error::ReportError),
    #[error("the client broke the protocol: {0}")]
    Protocol(&'static str),
    #[error("the client went away: {}", .0.message())]
    Client(#[from] Status),
    #[error("a submission may hold {limit} {what} at most")]
    TooLarge { what: &'static str, limit: usize },
    #[error("--only {glob}: {problem}")]
    BadSelection { glob: String, problem: String },
    #[error(
        "{first} is a Git LFS pointer, not its content ({count} in all); \
         run `git lfs pull`, or pass --allow-lfs-pointers"
    )]
    LfsPointers { first: AssetPath, count: usize },
    #[error("{0}")]
    Lint(String),
    #[error("an uploaded source does not match its digest {0}")]
    WrongSource(Digest),

    #[error("there is no build {0}")]
    NoSuchBuild(BuildId),
    #[error("build {0} has no snapshot: it was imported, or has been collected")]
    NoSnapshot(BuildId),
    #[error("there is no worker {0}")]
    NoSuchWorker(bundlefarm_model::WorkerName),
    #[error("the project has no bundle with digest {0}")]
    NoSuchOutput(Digest),
    #[error("{0} was collected; build or import its revision again")]
    Collected(String),
    #[error("the stored bundle {0} is lost or damaged")]
    OutputLost(Digest),
    #[error("{0}; --force settles it all the same")]
    Unsettled(String),
    #[error("another worker has registered under the name {0}")]
    Superseded(String),
    #[error("a background job of the coordinator failed: {0}")]
    Job(#[from] tokio::task::JoinError),
}

pub(crate) type Result<T, E = FarmError> = std::result::Result<T, E>;

impl From<InvalidValue> for FarmError {
    fn from(error: InvalidValue) -> Self {
        Self::Malformed(error.into())
    }
}

impl From<serde_json::Error> for FarmError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.into())
    }
}

impl From<MigrateError> for FarmError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::NewerDatabase(version),
            MigrateError::Execute(error) => Self::Database(error),
            error => Self::Migration(error),
        }
    }
}

impl FarmError {
    /// In the metadata of a refusal whose request was well formed, but whose content failed a check.
    pub const FAILED_CHECK: &str = "failed-check";

    pub fn code(&self) -> Code {
        match self {
            Self::Database(error) if is_outage(error) => Code::Unavailable,
            Self::Random(_) => Code::Internal,
            Self::Unauthenticated(_) => Code::Unauthenticated,
            Self::Forbidden(_) => Code::PermissionDenied,
            Self::NoSuchToken => Code::NotFound,
            Self::TooManyCalls(_) | Self::QueueFull(_) => Code::ResourceExhausted,
            Self::Store(StoreError::BadUrl { .. }) => Code::InvalidArgument,
            Self::Store(_) | Self::Stopping => Code::Unavailable,
            Self::Database(_) | Self::Migration(_) | Self::Job(_) | Self::Serve(_) => {
                Code::Internal
            }
            Self::BadDatabaseUrl(_)
            | Self::Malformed(_)
            | Self::DuplicatePath(_)
            | Self::Plan(_)
            | Self::Protocol(_)
            | Self::TooLarge { .. }
            | Self::BadSelection { .. }
            | Self::LfsPointers { .. } => Code::InvalidArgument,
            Self::Client(status) => status.code(),
            Self::Report(error) => error.code(),
            Self::WrongSource(_) => Code::Aborted,
            Self::NoSuchBuild(_)
            | Self::NoSuchWorker(_)
            | Self::NoSnapshot(_)
            | Self::NoSuchOutput(_) => Code::NotFound,
            Self::Collected(_) | Self::UnknownSupport(_) | Self::Unsettled(_) | Self::Lint(_) => {
                Code::FailedPrecondition
            }
            Self::OutputLost(_) => Code::DataLoss,
            Self::Superseded(_) | Self::NewerDatabase(_) => Code::FailedPrecondition,
        }
    }
}

/// Trying again later may work, as opposed to a query being at fault.
fn is_outage(error: &sqlx::Error) -> bool {
    match error {
        // Connection, login, idle too long, missing database, rollback, resources, shutdown, I/O.
        sqlx::Error::Database(error) => error.code().is_some_and(|code| {
            ["08", "28", "25P03", "3D", "40", "53", "57", "58"]
                .iter()
                .any(|class| code.starts_with(class))
        }),
        sqlx::Error::Io(_)
        | sqlx::Error::Tls(_)
        | sqlx::Error::Protocol(_)
        | sqlx::Error::PoolTimedOut
        | sqlx::Error::PoolClosed => true,
        _ => false,
    }
}

impl From<FarmError> for Status {
    fn from(error: FarmError) -> Self {
        let code = error.code();
        // Database and store errors name hosts and tables, which are for the operator's log.
        let hidden = |part: &str| {
            tracing::error!("{error}");
            crate::observe::count_failure(part);
            Self::new(
                code,
                format!("the farm's {part} failed; the coordinator's log has the cause"),
            )
        };
        match &error {
            FarmError::Database(_) => hidden("database"),
            FarmError::Store(StoreError::Unmarked { .. }) => {
                hidden("store");
                Self::new(code, "its store lacks the farm's mark, so it may not be mounted")
            }
            FarmError::Store(_) => hidden("store"),
            FarmError::TooManyCalls(_) => {
                let mut refusal = Self::new(code, error.to_string());
                refusal.metadata_mut().insert("retry-after", 1.into());
                refusal
            }
            FarmError::Lint(_) => {
                let mut refusal = Self::new(code, error.to_string());
                refusal.metadata_mut().insert(FarmError::FAILED_CHECK, 1.into());
                refusal
            }
            FarmError::WrongSource(digest) => {
                Self::with_details(code, error.to_string(), digest.0.to_vec().into())
            }
            _ => Self::new(code, error.to_string()),
        }
    }
}

impl IntoResponse for FarmError {
    fn into_response(self) -> Response {
        let status = Status::from(self);
        let text = format!("{}\n", status.message());
        let code = match status.code() {
            Code::Unauthenticated => {
                return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], text)
                    .into_response();
            }
            Code::ResourceExhausted => {
                return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], text).into_response();
            }
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::FailedPrecondition | Code::Aborted => StatusCode::CONFLICT,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (code, text).into_response()
    }
}
