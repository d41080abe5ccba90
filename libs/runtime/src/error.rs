//! Why the client stopped. After any of these, the install is still one whole release.

use std::io;
use std::path::PathBuf;

use bundlefarm_model::{BundleName, Guard};
use bundlefarm_release::{AppVersion, ManifestError, PointerError, Track, Version};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Config(String),
    #[error("{} is in use by another update client", .0.display())]
    Busy(PathBuf),
    #[error("cancelled")]
    Cancelled,
    #[error("cannot download {file} from {url}: {problem}")]
    Unreachable { file: String, url: String, problem: String },
    /// The site was reached, but the transfer kept failing.
    #[error("cannot download {file} from {url}: {problem}")]
    Undelivered { file: String, url: String, problem: String },
    /// The site lacks the file, or has other bytes under its name.
    #[error("cannot download {file} from {url}: {problem}")]
    Damaged { file: String, url: String, problem: String },
    /// Only a loader's download ends so. An update goes on without the bundle.
    #[error("the site does not let this player have {file} (HTTP {status} for guard {guard})")]
    Denied { file: String, guard: Guard, status: u16 },
    #[error("bundle {bundle} cannot be removed: {}",
        by.as_ref().map_or("it is part of the install".to_owned(), |by| format!("{by} needs it")))]
    Required { bundle: BundleName, by: Option<BundleName> },
    /// `forbidden` if the answer was 403, which is what S3 says of a missing object.
    #[error("{url} is not there{}: the site has no release for {track}",
        if *forbidden { " or not public (HTTP 403)" } else { "" })]
    NoRelease { url: String, track: Track, forbidden: bool },
    #[error("the site has no release for {track}, but it has {found}: letter case counts")]
    Misspelt { track: Track, found: Track },
    #[error("refusing {url}: {problem}")]
    Refused { url: String, problem: PointerError },
    #[error(
        "refusing {url}: its release {offered} does not follow the installed release {installed}"
    )]
    Stale { url: String, offered: u64, installed: u64 },
    #[error("update the app first: version {version} of the content needs app {needed} or later, and {}",
        found.as_ref().map_or("no app version was given".to_owned(), |app| format!("this is {app}")))]
    AppTooOld { version: Version, needed: AppVersion, found: Option<AppVersion> },
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("no release is installed")]
    NotInstalled,
    #[error("the release has no {0}")]
    Unknown(String),
    #[error("cannot install {}: {} is in the way", file.display(), obstacle.display())]
    Obstructed { file: PathBuf, obstacle: PathBuf },
    #[error("not enough disk space in {}: {needed} bytes are needed and {available} are free", folder.display())]
    NoSpace { folder: PathBuf, needed: u64, available: u64 },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Whether to tell the player to update the app.
    pub fn needs_newer_app(&self) -> bool {
        matches!(
            self,
            Self::AppTooOld { .. }
                | Self::Refused { problem: PointerError::NewerFormat(_), .. }
                | Self::Manifest(ManifestError::NewerFormat(_))
        )
    }

    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        match self {
            Self::NoSpace { .. } => true,
            Self::Io(error) => matches!(error.kind(), StorageFull | QuotaExceeded),
            _ => false,
        }
    }
}
