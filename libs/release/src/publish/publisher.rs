//! The steps of a release, in their order.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use bundlefarm_model::{BuildId, Digest, ProjectName};

use super::transfer::Transfer;
use super::{Cost, History, PublishError, Site, Supplier, engine};
use crate::{
    AppVersion, EngineLayout, Pointer, PublicKey, Release, ReleaseManifest, SecretKey, Track,
    Version, layout,
};

/// Each lost race means that another publisher got through.
const MAX_RACES: usize = 50;

pub struct Publisher<'a> {
    pub site: &'a dyn Site,
    pub key: &'a SecretKey,
    /// Keys that signed the site's pointers before `key` replaced them.
    pub old_keys: Vec<PublicKey>,
    /// How many of the latest releases get deltas.
    pub delta_releases: usize,
    pub threads: usize,
    /// Holds a few files a thread.
    pub scratch: PathBuf,
    /// Works everything out and writes nothing to the site.
    pub dry_run: bool,
}

/// What is to go live.
#[derive(Debug, Clone)]
pub struct Draft {
    pub project: ProjectName,
    pub manifest: ReleaseManifest,
    /// With none, the content keeps the version that it had on the track, or is named by its hash.
    pub version: Option<Version>,
    /// With none, the live release's stays in force. 0 lifts it.
    pub min_app_version: Option<AppVersion>,
    /// With none, the live release's is written again.
    pub layout: Option<EngineLayout>,
    pub build: Option<BuildId>,
    /// Set by [`Self::rollback`].
    pub restores: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Published {
    pub release: Release,
    /// False if the release was live already.
    pub changed: bool,
    /// From each of the latest releases, and last for a new install.
    pub costs: Vec<Cost>,
}

impl Draft {
    pub fn new(project: ProjectName, manifest: ReleaseManifest) -> Self {
        let (version, min_app_version, layout, build, restores) = Default::default();
        Self { project, manifest, version, min_app_version, layout, build, restores }
    }

    /// The same bytes under the same version, for another track.
    pub fn promotion(
        site: &dyn Site,
        from: &History,
        release: &Release,
    ) -> Result<Self, PublishError> {
        Ok(Self {
            version: Some(release.version.clone()),
            min_app_version: release.min_app_version.clone(),
            layout: release.layout,
            build: release.build,
            ..Self::new(from.pointer.project.clone(), release.read_manifest(site)?)
        })
    }

    /// An earlier release as it was, for the apps that could load it then.
    pub fn rollback(
        site: &dyn Site,
        history: &History,
        to: &Release,
    ) -> Result<Self, PublishError> {
        let restores = Some(to.restores.unwrap_or(to.sequence));
        Ok(Self { restores, ..Self::promotion(site, history, to)? })
    }
}

impl<'a> Publisher<'a> {
    pub const DELTA_RELEASES: usize = 3;

    pub fn new(site: &'a dyn Site, key: &'a SecretKey) -> Self {
        Self {
            site,
            key,
            old_keys: Vec::new(),
            delta_releases: Self::DELTA_RELEASES,
            threads: crate::parallel::cores().max(2),
            scratch: std::env::temp_dir(),
            dry_run: false,
        }
    }

    /// The track's releases, if a key of ours signed them.
    pub fn history(&self, track: &Track) -> Result<Option<History>, PublishError> {
        let keys: Vec<_> = self.old_keys.iter().copied().chain([self.key.public()]).collect();
        History::read(self.site, track, Some(&keys))
    }

    pub fn publish(
        &self,
        track: &Track,
        draft: &Draft,
        supplier: &dyn Supplier,
    ) -> Result<Published, PublishError> {
        let transfer = Transfer::new(self, supplier);
        if draft.manifest.files().any(|file| !file.payload.patches.is_empty()) {
            transfer.learn(&draft.manifest);
        }
        let mut attempted: Option<Published> = None;
        for _ in 0..MAX_RACES {
            let history = self.history(track)?;
            // A swap whose answer was lost on the way back looks like a lost race.
            let releases = history.as_ref().map_or(&[][..], |history| &history.releases);
            let (published, live) = match attempted.take() {
                Some(published) if releases.contains(&published.release) => (published, true),
                _ => self.attempt(track, draft, history.as_ref(), &transfer)?,
            };
            if live {
                self.follow_with_names(track, &transfer)?;
                return Ok(published);
            }
            attempted = Some(published);
        }
        Err(PublishError::Contended(track.clone()))
    }

    /// Also says whether the release went live, which it does not if `history` is out of date.
    fn attempt(
        &self,
        track: &Track,
        draft: &Draft,
        history: Option<&History>,
        transfer: &Transfer,
    ) -> Result<(Published, bool), PublishError> {
        if let Some(history) = history {
            let foreign = |problem| PublishError::Pointer { track: track.clone(), problem };
            history.pointer.check_project(&draft.project).map_err(foreign)?;
        }
        let releases = history.map_or(&[][..], |history| &history.releases);
        let live = releases.first();
        let content = draft.manifest.content()?;
        let version = version_for(draft, content, releases)?;
        let inherited = live.filter(|_| draft.restores.is_none());
        let inherited = inherited.and_then(|live| live.min_app_version.clone());
        let min_app_version =
            draft.min_app_version.clone().or(inherited).filter(|it| !it.is_zero());
        let layout = draft.layout.or(live.and_then(|live| live.layout));
        layout.map(|layout| engine::check(layout, &draft.manifest)).transpose()?;
        self.check_version(track, &version, content)?;

        let recent = self.recent(releases)?;
        recent.iter().for_each(|(_, manifest)| transfer.learn(manifest));
        let mut manifest = draft.manifest.clone();
        let based = recent.iter().take(self.delta_releases);
        let (old_releases, old_manifests): (Vec<_>, Vec<_>) = based.map(|(a, b)| (*a, b)).unzip();
        transfer.send_files(&mut manifest, &old_manifests)?;

        let unchanged = live.filter(|&live| {
            (live.content, &live.version, &live.min_app_version, live.layout)
                == (content, &version, &min_app_version, layout)
                && recent.first().is_some_and(|(readable, _)| *readable == live)
                // After a change of key, the live content must be signed again.
                && history.is_some_and(|history| history.is_signed_by(self.key.public()))
        });
        let release = match unchanged {
            Some(live) => live.clone(),
            None => Release {
                sequence: live.map_or(1, |live| live.sequence + 1),
                version,
                min_app_version,
                content,
                manifest: transfer.send_manifest(&manifest, &old_releases)?,
                published_at: SystemTime::now()
                    .duration_since(UNIX_EPOCH)
                    .map_or(0, |it| it.as_secs()),
                build: draft.build,
                restores: draft.restores,
                layout,
            },
        };
        let starts = recent.iter().map(|(release, manifest)| Some((*release, manifest)));
        let costs = starts.chain([None]).map(|from| Cost::of(from, &release, &manifest)).collect();
        let published = Published { release, changed: unchanged.is_none(), costs };
        let went_live = self.dry_run
            || unchanged.is_some()
            || self.go_live(track, draft, &published.release, history, transfer)?;
        Ok((published, went_live))
    }

    fn go_live(
        &self,
        track: &Track,
        draft: &Draft,
        release: &Release,
        history: Option<&History>,
        transfer: &Transfer,
    ) -> Result<bool, PublishError> {
        let page = history.map(|history| history.next_page(self.site)).transpose()?;
        if let Some(page) = &page {
            transfer.put_bytes(&layout::history(Digest::of(page)), page)?;
        }
        // Claimed this late, a version is seldom used up by a publish that then fails.
        let claim = layout::version(&track.platform, &release.version);
        if !self.site.swap(&claim, None, format!("{}\n", release.content).as_bytes())? {
            // A bucket may turn a write down for a rival's that has not arrived yet.
            if !self.check_version(track, &release.version, release.content)? {
                return Ok(false);
            }
        }
        if release.layout == Some(EngineLayout::ChunkDownloader) {
            engine::write_chunks(transfer, self.site, track, &release.version, &draft.manifest)?;
        }
        let pointer = Pointer {
            format: Pointer::FORMAT,
            project: draft.project.clone(),
            track: track.clone(),
            release: release.clone(),
            history: page.as_deref().map(Digest::of),
        };
        let expected = history.map(|history| &history.revision);
        Ok(self.site.swap(&layout::pointer(track), expected, &pointer.sign(self.key)?)?)
    }

    /// Says whether the version is claimed. A claim for other content is an error.
    fn check_version(
        &self,
        track: &Track,
        version: &Version,
        content: Digest,
    ) -> Result<bool, PublishError> {
        match self.site.read(&layout::version(&track.platform, version))? {
            Some((claim, _)) if claim.trim_ascii() != content.to_string().as_bytes() => {
                Err(PublishError::VersionTaken(version.clone()))
            }
            claim => Ok(claim.is_some()),
        }
    }

    /// The latest releases whose manifests can be read. A lost one must not block its repair.
    fn recent<'r>(
        &self,
        releases: &'r [Release],
    ) -> Result<Vec<(&'r Release, ReleaseManifest)>, PublishError> {
        let mut recent = Vec::new();
        for release in releases.iter().take(self.delta_releases.max(1)) {
            match release.read_manifest(self.site) {
                Ok(manifest) => recent.push((release, manifest)),
                Err(PublishError::Damaged(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(recent)
    }

    /// Named files cannot be swapped together, so each publisher copies whatever is live until
    /// that stands still. The last one to write has then written the last release.
    fn follow_with_names(&self, track: &Track, transfer: &Transfer) -> Result<(), PublishError> {
        let mut written = None;
        while !self.dry_run
            && let Some(history) = self.history(track)?
            && history.live().layout == Some(EngineLayout::Named)
            && written.replace(history.live().sequence) != Some(history.live().sequence)
        {
            engine::write_named(
                transfer,
                self.site,
                track,
                &history.live().read_manifest(self.site)?,
            )?;
        }
        Ok(())
    }
}

fn version_for(
    draft: &Draft,
    content: Digest,
    releases: &[Release],
) -> Result<Version, PublishError> {
    let earlier = releases.iter().find(|release| release.content == content);
    match draft.version.as_ref().or(earlier.map(|release| &release.version)) {
        Some(version) => Ok(version.clone()),
        None => Ok(Version::new(&format!("{content:.12}")).map_err(std::io::Error::other)?),
    }
}
