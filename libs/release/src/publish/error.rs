//! Why nothing was published.

use std::io;

use crate::{ManifestError, PointerError, Track, Version};

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    /// From the site, the supplier or the scratch folder.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the site's pointer for {track} cannot be used: {problem}")]
    Pointer { track: Track, problem: PointerError },
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("{0} is missing from the site, or does not match its hash")]
    Damaged(String),
    #[error("version {0} already names other content")]
    VersionTaken(Version),
    #[error("the site has no release for {0}")]
    NoReleases(Track),
    #[error("{track} has no release {wanted}")]
    NoSuchRelease { track: Track, wanted: String },
    #[error("{0} has no earlier release to go back to")]
    NothingEarlier(Track),
    #[error("other publishers kept replacing the release of {0}")]
    Contended(Track),
    #[error("the {0} layout does not fit this build: {1}")]
    Unfit(crate::EngineLayout, String),
}

impl From<serde_json::Error> for PublishError {
    fn from(error: serde_json::Error) -> Self {
        Self::Manifest(error.into())
    }
}
