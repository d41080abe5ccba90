//! The exit code and the hint for each way that publishing or updating fails.

use bundlefarm_release::ManifestError;
use bundlefarm_release::publish::PublishError;
use bundlefarm_runtime::Error as UpdateError;

use crate::failure::{Exit, Failure};

impl From<ManifestError> for Failure {
    fn from(error: ManifestError) -> Self {
        Self::bad_input(format_args!("this build cannot be released: {error}"))
    }
}

impl From<PublishError> for Failure {
    fn from(error: PublishError) -> Self {
        use PublishError::*;
        let exit = match error {
            // The farm's and the bucket's failures travel through the library as I/O errors.
            Io(error) => return error.downcast().unwrap_or_else(Self::from),
            Refused(refusal) => return refusal.into(),
            Contended(_) | TooSlowToPrune => Exit::Unreachable,
            // Not a code that CI retries, since a retry would replace what someone just put there.
            Replaced { .. } | RollingOut { .. } => Exit::Failed,
            Damaged(_) | Pruned(_) | BadMark(_) | BrokenMix(_) | NoCatalogForMix(_) => Exit::Failed,
            _ => Exit::BadInput,
        };
        Self::of(exit, error)
    }
}

impl From<UpdateError> for Failure {
    fn from(error: UpdateError) -> Self {
        use UpdateError::*;
        let (exit, hint) = match error {
            Unreachable { .. } | Undelivered { .. } => (Exit::Unreachable, ""),
            NoRelease { .. } => {
                (Exit::BadInput, "; check --channel, --platform and --line, and their letter case")
            }
            AppTooOld { found: None, .. } => (Exit::Failed, "; pass --app-version"),
            Config(_) | Unknown(_) | Misspelt { .. } | Required { .. } => (Exit::BadInput, ""),
            _ => (Exit::Failed, ""),
        };
        Self::new(exit, format_args!("{error}{hint}"))
    }
}
