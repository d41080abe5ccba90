//! Knows the folders that Bundlefarm itself fills. They are never content, wherever they lie.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use bundlefarm_model::{Digest, Manifest};

use crate::content::without_bom;

const SUMS: &str = "MD5SUMS";
const PLAYER_STATE: &str = ".bundlefarm";
/// Enough of a manifest to reach its first bundle's hash.
const MANIFEST_HEAD: u64 = 32 << 10;

pub(crate) enum Output {
    /// What `--out` or `download` wrote, and the first name there that neither did.
    Build {
        stray: Option<String>,
    },
    Site,
    Player,
}

impl Output {
    /// `names` are those in the folder. A name alone proves nothing: games have manifests too.
    pub fn recognize<'a>(
        folder: &Path,
        names: impl Iterator<Item = &'a OsStr> + Clone,
    ) -> Option<Self> {
        let has = |wanted: &str| names.clone().any(|name| name == wanted);
        let inner = |name: &str| folder.join(name);
        let is_state = |name: &&str| inner(PLAYER_STATE).join(name).exists();
        if has(PLAYER_STATE) && ["state.json", "manifests", "staged"].iter().any(is_state) {
            Some(Self::Player)
        } else if has("channels") && has("manifests") && is_named_by_hash(&inner("manifests"))
            // A first `publish` that was cut short.
            || has(".lock") && has("files") && is_named_by_hash(&inner("files"))
        {
            Some(Self::Site)
        } else if has(Manifest::FILE_NAME) {
            let manifest = read_manifest(&inner(Manifest::FILE_NAME), has(SUMS))?;
            Some(Self::Build { stray: first_stray(&manifest, names) })
        } else {
            None
        }
    }

    pub fn in_words(&self) -> &'static str {
        match self {
            Self::Build { .. } => "an earlier build's output",
            Self::Site => "a release site",
            Self::Player => "a player's folder",
        }
    }
}

/// Tries the smallest of the first few files.
fn is_named_by_hash(folder: &Path) -> bool {
    let named = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let digest: Digest = entry.path().file_stem()?.to_str()?.parse().ok()?;
        Some((entry.metadata().ok().filter(|it| it.is_file())?.len(), entry.path(), digest))
    });
    named.take(16).min().is_some_and(|(_, path, digest)| {
        let mut hasher = blake3::Hasher::new();
        let hashed = File::open(path).and_then(|file| hasher.update_reader(file).map(|_| ()));
        hashed.is_ok() && Digest::from(hasher.finalize()) == digest
    })
}

/// Only a file that starts like ours is read to its end.
fn read_manifest(path: &Path, has_sums: bool) -> Option<Manifest> {
    let (mut file, mut bytes) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
    file.by_ref().take(MANIFEST_HEAD).read_to_end(&mut bytes).ok()?;
    if !has_sums && memchr::memmem::find(&bytes, b"\"blake3\"").is_none() {
        return None;
    }
    file.read_to_end(&mut bytes).ok()?;
    serde_json::from_slice(without_bom(&bytes)).ok()
}

/// An engine's sidecars of our files are none.
fn first_stray<'a>(manifest: &Manifest, names: impl Iterator<Item = &'a OsStr>) -> Option<String> {
    let files: Vec<_> = manifest.files().map(|it| it.file).collect();
    let tops = files.iter().filter_map(|file| file.as_str().split('/').next());
    let ours: HashSet<_> = tops.chain([Manifest::FILE_NAME, SUMS]).collect();
    let is_stray = |name: &&str| {
        !name.starts_with('.') && !ours.contains(name.strip_suffix(".meta").unwrap_or(name))
    };
    names.filter_map(OsStr::to_str).filter(is_stray).min().map(str::to_owned)
}
