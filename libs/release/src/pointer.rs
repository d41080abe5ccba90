//! The small signed file that says which release is live.

use bundlefarm_model::{BuildId, Digest, ProjectName, word_enum};
use serde::{Deserialize, Serialize};

use crate::{AppVersion, Payload, PublicKey, SecretKey, Track, Version};

/// A pointer is JSON with a fixed frame, so the signed bytes can be cut out before any parsing.
const OPENING: &[u8] = b"{\"signature\":\"";
const MIDDLE: &[u8] = b"\",\"pointer\":";
const CLOSING: &[u8] = b"}";
/// Keeps a signature that was made for anything else from passing as a pointer's.
const PURPOSE: &[u8] = b"bundlefarm pointer\n";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    pub format: u32,
    pub project: ProjectName,
    pub track: Track,
    pub release: Release,
    /// The newest page of the track's earlier releases.
    pub history: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    /// From 1, and higher with every release of the track, a rollback too.
    pub sequence: u64,
    pub version: Version,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_app_version: Option<AppVersion>,
    /// [`crate::ReleaseManifest::content`].
    pub content: Digest,
    pub manifest: Payload,
    /// Seconds since 1970, by the publisher's clock. For people only.
    pub published_at: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<BuildId>,
    /// For a rollback, the release that it brings back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restores: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<EngineLayout>,
    /// The [checks](crate::gate::Check) that its content failed, as words, since a shipped client
    /// must read those of later publishers too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
}

word_enum!(
    /// A second copy of a release, for a game that keeps its engine's own downloader.
    EngineLayout, "layout", {
    /// A `BuildManifest` for Unreal's ChunkDownloader.
    ChunkDownloader = "chunk-downloader",
    /// The build's own file names, as Addressables and hand-written downloaders ask for them.
    Named = "named",
});

#[derive(Debug, thiserror::Error)]
pub enum PointerError {
    #[error("it is not a release pointer")]
    Malformed,
    #[error("its signature does not match the key")]
    BadSignature,
    #[error("it has format {0}, which only a newer program can read")]
    NewerFormat(u32),
    #[error("it is the pointer of {0}")]
    ForeignTrack(Track),
    #[error("it belongs to project {found:?}, not {expected:?}")]
    ForeignProject { expected: ProjectName, found: ProjectName },
}

impl Pointer {
    pub const FORMAT: u32 = 1;
    pub const MAX_BYTES: u64 = 64 << 10;

    pub fn sign(&self, key: &SecretKey) -> serde_json::Result<Vec<u8>> {
        let body = serde_json::to_vec(self)?;
        let signature = hex::encode(key.sign(&[PURPOSE, &body].concat()));
        Ok([OPENING, signature.as_bytes(), MIDDLE, &body, CLOSING, b"\n"].concat())
    }

    /// Accepts a pointer that any of `keys` signed for `track`.
    pub fn verify(bytes: &[u8], keys: &[PublicKey], track: &Track) -> Result<Self, PointerError> {
        let (signature, body) = split(bytes).ok_or(PointerError::Malformed)?;
        let message = [PURPOSE, body].concat();
        if !keys.iter().any(|key| key.signed(&message, &signature)) {
            return Err(PointerError::BadSignature);
        }
        Self::parse(body, track)
    }

    /// For listings. Nothing may be installed or signed on the word of this.
    pub fn read_unverified(bytes: &[u8], track: &Track) -> Result<Self, PointerError> {
        Self::parse(split(bytes).ok_or(PointerError::Malformed)?.1, track)
    }

    pub fn check_project(&self, expected: &ProjectName) -> Result<(), PointerError> {
        if self.project == *expected {
            return Ok(());
        }
        Err(PointerError::ForeignProject {
            expected: expected.clone(),
            found: self.project.clone(),
        })
    }

    fn parse(body: &[u8], track: &Track) -> Result<Self, PointerError> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let Head { format } = serde_json::from_slice(body).map_err(|_| PointerError::Malformed)?;
        if format > Self::FORMAT {
            return Err(PointerError::NewerFormat(format));
        }
        let pointer: Self = serde_json::from_slice(body).map_err(|_| PointerError::Malformed)?;
        if pointer.track != *track {
            return Err(PointerError::ForeignTrack(pointer.track));
        }
        Ok(pointer)
    }
}

fn split(bytes: &[u8]) -> Option<([u8; 64], &[u8])> {
    let (digits, rest) = bytes.strip_prefix(OPENING)?.split_at_checked(128)?;
    let mut signature = [0; 64];
    hex::decode_to_slice(digits, &mut signature).ok()?;
    Some((signature, rest.strip_prefix(MIDDLE)?.trim_ascii_end().strip_suffix(CLOSING)?))
}
