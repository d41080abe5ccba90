//! Where things lie under the root of a site. What is named by its hash is never replaced.

use bundlefarm_model::{Digest, Guard, Platform};

use crate::{Patch, Payload, Track, Version};

/// The client's own folder inside an install. No release may name it.
pub const STATE_FOLDER: &str = ".bundlefarm";
pub const POINTERS: &str = "channels";
pub const STAGED: &str = "staged";
pub const REMOVED: &str = "removed";
pub const SHIPPED: &str = "shipped";
/// Holds a folder for each guard, with `files` and `patches` of its own.
pub const GUARDED: &str = "guarded";
/// Where publishers and prunes say what they are at.
pub const HOLDS: &str = "holds";
/// Where everything is named by its hash.
pub const HASHED_FOLDERS: [&str; 4] = ["files", "patches", "manifests", "history"];

pub fn pointer(track: &Track) -> String {
    format!("{POINTERS}/{track}.json")
}

/// The inverse of [`pointer`].
pub fn track_of(key: &str) -> Option<Track> {
    let name = key.strip_prefix(POINTERS)?.strip_prefix('/')?.strip_suffix(".json")?;
    let (channel, rest) = name.split_once('/')?;
    let (platform, line) = match rest.split_once('@') {
        Some((platform, line)) => (platform, Some(line.parse().ok()?)),
        None => (rest, None),
    };
    Some(Track { channel: channel.parse().ok()?, platform: platform.parse().ok()?, line })
}

/// The staged release, if games may download it ahead.
pub fn staged(track: &Track) -> String {
    format!("{STAGED}/{track}.json")
}

/// The folder of the publisher's record of a staged release, whose name nobody can guess.
pub fn staged_records(track: &Track) -> String {
    format!("{STAGED}/{track}")
}

/// What is left of a track that was removed.
pub fn removed(track: &Track) -> String {
    format!("{REMOVED}/{track}.json")
}

/// The folder of the marks that count for a track, whatever its channel.
pub fn shipped_marks(track: &Track) -> String {
    let line = track.line.as_ref().map_or(String::new(), |line| format!("@{line}"));
    format!("{SHIPPED}/{}{line}", track.platform)
}

pub fn file(digest: Digest) -> String {
    format!("files/{digest}")
}

/// Where the key of a file or a patch lies for content that has this guard.
pub fn behind(guard: Option<&Guard>, key: String) -> String {
    match guard {
        Some(guard) => format!("{GUARDED}/{guard}/{key}"),
        None => key,
    }
}

/// The inverse of [`behind`], for a key that has a guard.
pub fn guard_of(key: &str) -> Option<(Guard, &str)> {
    let (guard, rest) = key.strip_prefix(GUARDED)?.strip_prefix('/')?.split_once('/')?;
    Some((guard.parse().ok()?, rest))
}

pub fn file_of(payload: &Payload) -> String {
    behind(payload.guard.as_ref(), file(payload.blake3))
}

/// A patch holds bytes of the content that it `gives`, so it has that one's guard.
pub fn patch_to(gives: &Payload, it: &Patch) -> String {
    behind(gives.guard.as_ref(), patch(it))
}

pub fn manifest(digest: Digest) -> String {
    format!("manifests/{digest}.json")
}

pub fn patch(patch: &Patch) -> String {
    let extension = if patch.base.is_some() { "delta" } else { "zst" };
    format!("patches/{}.{extension}", patch.blake3)
}

pub fn history(digest: Digest) -> String {
    format!("history/{digest}.json")
}

pub fn version(platform: &Platform, version: &Version) -> String {
    format!("versions/{platform}/{version}.txt")
}
