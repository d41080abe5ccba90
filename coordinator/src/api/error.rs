//! What clients are told of an error.

use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use bundlefarm_model::Hint;
use bundlefarm_proto::{hint_of, with_hint};
use bundlefarm_store::StoreError;
use tonic::{Code, Status};

use crate::domain::error::FarmError;

impl From<Status> for FarmError {
    fn from(status: Status) -> Self {
        Self::ClientGone { cause: status.message().to_owned(), code: status.code().into() }
    }
}

impl FarmError {
    /// In the metadata of a refusal whose request was well formed, but whose content failed a check.
    pub const FAILED_CHECK: &str = "failed-check";

    /// In the metadata of a refusal to hand out what was collected.
    pub const COLLECTED: &str = "collected";

    pub fn code(&self) -> Code {
        match self {
            Self::Database { is_outage: true, .. } => Code::Unavailable,
            Self::SharedSessions | Self::BadIssuers(_) => Code::InvalidArgument,
            Self::IssuerFailed { .. } => Code::Unavailable,
            Self::OutdatedCommand | Self::OverQuota { .. } => Code::FailedPrecondition,
            Self::Random(_) => Code::Internal,
            Self::Unauthenticated(_) => Code::Unauthenticated,
            Self::Forbidden(_) => Code::PermissionDenied,
            Self::NoSuchToken | Self::NoSuchWebhook => Code::NotFound,
            Self::TooManyCalls(_) | Self::QueueFull(_) => Code::ResourceExhausted,
            Self::Store(StoreError::BadUrl { .. }) => Code::InvalidArgument,
            Self::Store(_) | Self::Stopping => Code::Unavailable,
            Self::Database { .. } | Self::Migration(_) | Self::Job(_) | Self::Serve(_) => {
                Code::Internal
            }
            Self::BadDatabaseUrl(_)
            | Self::Malformed(_)
            | Self::UnencryptedWebhook
            | Self::DuplicatePath(_)
            | Self::Plan(_)
            | Self::Protocol(_)
            | Self::TooLarge { .. }
            | Self::BadSelection { .. }
            | Self::LfsPointers { .. } => Code::InvalidArgument,
            Self::ClientGone { code, .. } => Code::from_i32(*code),
            Self::NoSuchProject(_)
            | Self::NoBuildNamed(_)
            | Self::ReleaseWithoutBuild(_)
            | Self::NoHistory(_)
            | Self::NotInHistory { .. }
            | Self::UnknownAsset(_) => Code::NotFound,
            Self::AmbiguousBuild { .. } => Code::InvalidArgument,
            Self::ForeignBaseline(_) | Self::FailedBaseline(_) => Code::InvalidArgument,
            Self::KeyInUse(..) => Code::AlreadyExists,
            Self::Incomplete(..)
            | Self::OutOfOrder { .. }
            | Self::Imported(_)
            | Self::SourcesGone(_) => Code::FailedPrecondition,
            Self::CollectedMeanwhile => Code::Unavailable,
            Self::WrongSource(_) => Code::Aborted,
            Self::NoSuchBuild(_)
            | Self::NoSuchWorker(_)
            | Self::NoSnapshot(_)
            | Self::NoSuchOutput(_) => Code::NotFound,
            Self::Collected(_)
            | Self::UnknownSupport(_)
            | Self::UnverifiedCooks(_)
            | Self::Unsettled(_)
            | Self::Lint(_) => Code::FailedPrecondition,
            Self::OutputLost(_) => Code::DataLoss,
            Self::Superseded(_)
            | Self::NewerDatabase(_)
            | Self::UnknownHashes(_)
            | Self::UnknownCook(_) => Code::FailedPrecondition,
        }
    }
}

impl From<FarmError> for Status {
    fn from(error: FarmError) -> Self {
        let code = error.code();
        // Database and store errors name hosts and tables, which are for the operator's log.
        let hidden = |part: &str| {
            tracing::error!(hint = error.hint(), "{error}");
            super::observe::count_failure(part);
            Self::new(
                code,
                format!("the farm's {part} failed; the coordinator's log has the cause"),
            )
        };
        // Not as unavailable, which commands would repeat for a minute.
        let full = |part: &str| {
            hidden(part);
            let status = Self::resource_exhausted(format!("the disk of the farm's {part} is full"));
            with_hint(
                status,
                Some("make room on it; `bundlefarm gc` frees what old builds take".into()),
            )
        };
        let stated = || with_hint(Self::new(code, error.to_string()), error.hint());
        match &error {
            FarmError::Store(error) if error.is_full() => full("store"),
            FarmError::Database { .. } => hidden("database"),
            FarmError::Store(StoreError::Unmarked { .. }) => {
                hidden("store");
                Self::new(code, "its store lacks the farm's mark, so it may not be mounted")
            }
            FarmError::Store(_) => hidden("store"),
            FarmError::TooManyCalls(_) => {
                let mut refusal = stated();
                refusal.metadata_mut().insert("retry-after", 1.into());
                refusal
            }
            FarmError::Lint(_) => {
                let mut refusal = stated();
                refusal.metadata_mut().insert(FarmError::FAILED_CHECK, 1.into());
                refusal
            }
            FarmError::Collected(_) => {
                let mut refusal = stated();
                refusal.metadata_mut().insert(FarmError::COLLECTED, 1.into());
                refusal
            }
            // Such a command shows no hints.
            FarmError::OutdatedCommand => {
                Self::new(code, format!("{error}; {}", error.hint().unwrap_or_default()))
            }
            FarmError::WrongSource(digest) => {
                Self::with_details(code, error.to_string(), digest.0.to_vec().into())
            }
            _ => stated(),
        }
    }
}

impl IntoResponse for FarmError {
    fn into_response(self) -> Response {
        let status = Status::from(self);
        let hint = hint_of(&status).map(|hint| format!("; {hint}")).unwrap_or_default();
        let text = format!("{}{hint}\n", status.message());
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
