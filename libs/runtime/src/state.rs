//! What the client remembers, in `.bundlefarm` inside the install.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bundlefarm_model::{AssetPath, BundleName, Digest};
use bundlefarm_release::durable::{create_folders, if_present};
use bundlefarm_release::scratch::replace_whole;
use bundlefarm_release::{AppVersion, Pointer, Track, layout};
use bundlefarm_system::FileStatus;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::variants::Choices;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    /// Verified when it was installed.
    pub pointer: Option<Pointer>,
    /// The highest ever installed from each track, so that leaving one does not reset it.
    pub sequences: BTreeMap<String, u64>,
    /// The bundles that updates keep up to date, even while a release lacks them.
    pub bundles: BTreeSet<BundleName>,
    /// Those of them that the game asked for by name, and not only as another's dependency.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub asked: BTreeSet<BundleName>,
    /// What the last update wanted, and the site refused.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub denied: BTreeSet<BundleName>,
    #[serde(default, skip_serializing_if = "Choices::is_empty")]
    pub variants: Choices,
    /// The only files that the client may replace or remove.
    pub files: BTreeMap<AssetPath, Known>,
    /// Spares hashing the app's own bundles at every start.
    pub shipped: BTreeMap<AssetPath, Known>,
    /// The app that installed the release.
    #[serde(default)]
    pub app: AppIdentity,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AppIdentity {
    pub version: Option<AppVersion>,
    /// Of the bundles that came with it.
    pub content: Option<Digest>,
}

impl State {
    pub fn highest(&self, track: &Track) -> u64 {
        self.sequences.get(&track.to_string()).copied().unwrap_or(0)
    }

    pub fn forget(&mut self, bundles: &BTreeSet<BundleName>) {
        for names in [&mut self.bundles, &mut self.asked, &mut self.denied] {
            names.retain(|name| !bundles.contains(name));
        }
    }

    pub fn absorb(&mut self, addition: Self) {
        self.denied.retain(|name| !addition.bundles.contains(name));
        self.asked.extend(addition.asked);
        self.bundles.extend(addition.bundles);
        self.files.extend(addition.files);
        self.shipped.extend(addition.shipped);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Known {
    pub blake3: Digest,
    /// While the file still has this stamp, it has that hash.
    pub stamp: Option<Stamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    size: u64,
    modified: u64,
    /// Moves even when a tool puts the modification time back.
    changed: i64,
}

/// The coarsest file times in use, FAT's, go in steps of two seconds.
pub(crate) const SETTLED: Duration = Duration::from_secs(3);

impl Stamp {
    /// `None` for a file so fresh that another write might leave its times as they are.
    pub fn of(metadata: &Metadata, path: &Path) -> Option<Self> {
        let modified = metadata.modified().ok()?;
        let age =
            SystemTime::now().duration_since(modified).unwrap_or_else(|ahead| ahead.duration());
        let FileStatus { size, changed, .. } = FileStatus::of(metadata, || path).ok()?;
        let modified = modified.duration_since(UNIX_EPOCH).ok()?.as_nanos() as u64;
        (age >= SETTLED).then_some(Self { size, modified, changed })
    }
}

/// The places inside an install.
#[derive(Debug)]
pub(crate) struct Folder {
    pub root: PathBuf,
    pub own: PathBuf,
    /// Unfinished downloads, by the hash that they will have.
    pub partials: PathBuf,
    /// Verified and synced files that wait for a commit, by hash.
    pub staged: PathBuf,
    pub manifests: PathBuf,
}

impl Folder {
    pub fn create(root: &Path) -> io::Result<Self> {
        let own = root.join(layout::STATE_FOLDER);
        let [partials, staged, manifests] =
            ["partial", "staged", "manifests"].map(|it| own.join(it));
        [&partials, &staged, &manifests].into_iter().try_for_each(|it| create_folders(it))?;
        Ok(Self { root: root.to_owned(), own, partials, staged, manifests })
    }

    pub fn file(&self, path: &AssetPath) -> PathBuf {
        self.root.join(path.as_str())
    }

    pub fn state_file(&self) -> PathBuf {
        self.own.join("state.json")
    }

    /// The state that a release which is only downloaded would give, without its files.
    pub fn downloaded_file(&self) -> PathBuf {
        self.own.join("downloaded.json")
    }

    /// Names the staged release that was fetched ahead.
    pub fn ahead_file(&self) -> PathBuf {
        self.own.join("ahead.json")
    }

    /// A state that cannot be read counts as none: files are then recognised by their hashes.
    pub fn read_state(&self) -> io::Result<State> {
        let bytes = if_present(fs::read(self.state_file()))?;
        let state = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut state: State = state.unwrap_or_default();
        let additions = if_present(fs::read(self.additions_file()))?.unwrap_or_default();
        for line in additions.split(|&byte| byte == b'\n') {
            state.absorb(serde_json::from_slice(line).unwrap_or_default());
        }
        Ok(state)
    }

    fn additions_file(&self) -> PathBuf {
        self.own.join("additions.jsonl")
    }

    /// Adds to the state at a cost that does not grow with it.
    pub fn add(&self, state: &mut State, addition: State) -> io::Result<()> {
        let mut file =
            fs::OpenOptions::new().create(true).append(true).open(self.additions_file())?;
        // The line end comes first, so that a torn line does not spoil the next.
        file.write_all(&[&b"\n"[..], &serde_json::to_vec(&addition)?].concat())?;
        file.sync_data()?;
        state.absorb(addition);
        Ok(())
    }

    /// Leaves no additions that could be read on top of a later state.
    pub fn fold_additions(&self, state: &State) -> io::Result<()> {
        if self.additions_file().exists() {
            self.write(&self.state_file(), state)?;
            bundlefarm_system::remove_file(self.additions_file())?;
        }
        Ok(())
    }

    /// Replaces `path` at once and durably.
    pub fn write(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        replace_whole(path, &serde_json::to_vec(value)?)
    }
}
