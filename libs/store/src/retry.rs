//! Outlasting a folder that is away. The clients of the clouds repeat requests by themselves.

use std::error::Error;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use crate::{Store, StoreError};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

impl Store {
    pub(crate) async fn persist<T, F>(&self, request: impl Fn() -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            match request().await {
                Err(error)
                    if self.folder.is_some()
                        && began.elapsed() < self.patience
                        && is_away(&error) =>
                {
                    tokio::time::sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                outcome => return outcome,
            }
        }
    }

    /// The same store, for checks, which should fail soon.
    pub fn impatient(&self) -> Self {
        Self { objects: self.prompt.clone(), patience: Duration::ZERO, ..self.clone() }
    }
}

/// A disk that is there and refuses will not change its mind while a request waits.
fn is_away(error: &StoreError) -> bool {
    use ErrorKind::*;
    let StoreError::Failed { cause, .. } = error else {
        return matches!(error, StoreError::Unmarked { .. });
    };
    let causes = std::iter::successors(cause.source(), |&cause| cause.source());
    !causes.filter_map(|cause| cause.downcast_ref::<std::io::Error>()).any(|error| {
        matches!(
            error.kind(),
            StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem | PermissionDenied
        )
    })
}
