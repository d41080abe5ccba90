//! Gets files, patches and manifests onto the site.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use bundlefarm_model::{Digest, Guard};
use fs_err::File;
use tempfile::TempPath;

use super::chains::KnownDeltas;
use super::{Bases, Caching, Content, Made, PatchJob, PublishError, Publisher, Supplier, pairing};
use crate::durable::digest_of_file;
use crate::parallel::{self, lock};
use crate::patch::{self, Sketch};
use crate::{Patch, Payload, ReleaseManifest, layout};

/// Requests that only ask what the site has can be many at once.
pub(super) const LOOKUPS: usize = 16;

/// A job's target and base, and the guard behind which its patch lies.
type JobKey = (Digest, Option<Digest>, Option<Guard>);

pub(super) struct Transfer<'a> {
    publisher: &'a Publisher<'a>,
    supplier: &'a dyn Supplier,
    /// Files that are neither the supplier's nor on the site yet.
    made: HashMap<Digest, &'a [u8]>,
    /// Jobs that need no doing: what paid is on the site. It outlives a lost race.
    settled: Mutex<HashMap<JobKey, Made>>,
    /// Where else than in the open the site may have a content.
    guards: Mutex<HashMap<Digest, BTreeSet<Guard>>>,
    /// Keys that an earlier attempt counted on, and that turned out to be gone.
    lost: Mutex<HashSet<String>>,
}

impl<'a> Transfer<'a> {
    pub fn new(
        publisher: &'a Publisher<'a>,
        supplier: &'a dyn Supplier,
        made: &'a [Vec<u8>],
    ) -> Self {
        let made = made.iter().map(|bytes| (Digest::of(bytes), &bytes[..])).collect();
        let (settled, guards, lost) = Default::default();
        Self { publisher, supplier, made, settled, guards, lost }
    }

    pub fn threads(&self) -> usize {
        self.publisher.threads
    }

    /// Notes the patches of a manifest that is on the site.
    pub fn learn(&self, manifest: &ReleaseManifest) {
        let mut settled = lock(&self.settled);
        for Payload { blake3, patches, guard, .. } in manifest.files().map(|file| &file.payload) {
            settled.entry((*blake3, None, guard.clone())).or_default();
            settled.extend(
                patches.iter().map(|patch| ((*blake3, patch.base, guard.clone()), Some(*patch))),
            );
        }
    }

    /// The next attempt sends these again, or does without them.
    pub fn note_lost(&self, keys: Vec<String>) {
        lock(&self.lost).extend(keys);
    }

    pub fn has_lost_any(&self) -> bool {
        !lock(&self.lost).is_empty()
    }

    fn is_on_site(&self, guard: Option<&Guard>, patch: &Patch) -> bool {
        let lost = lock(&self.lost);
        lost.is_empty() || !lost.contains(&layout::behind(guard, layout::patch(patch)))
    }

    /// Uploads what the site lacks, and lists each file's patches in `manifest`.
    pub fn send_files(
        &self,
        manifest: &mut ReleaseManifest,
        releases: &Bases,
    ) -> Result<(), PublishError> {
        releases.signed().for_each(|manifest| self.learn(manifest));
        let all = releases.for_deltas().map(|(_, old)| old).chain([&*manifest]);
        for file in all.flat_map(ReleaseManifest::files) {
            if let Some(guard) = file.payload.guard.clone() {
                lock(&self.guards).entry(file.payload.blake3).or_default().insert(guard);
            }
        }
        let bases = pairing::choose(self, manifest, releases)?;
        let place = |payload: &Payload| (Content::from(payload), payload.guard.clone());
        let targets: BTreeSet<_> = manifest.files().map(|file| place(&file.payload)).collect();
        let mut targets = Vec::from_iter(targets);
        // The largest first, so that none is left to run alone at the end.
        targets.sort_by_key(|(target, _)| std::cmp::Reverse(target.size));
        let jobs_of = |target: Content| {
            let bases = bases.get(&target).into_iter().flatten().copied().map(Some);
            std::iter::once(None).chain(bases).map(move |base| PatchJob { target, base })
        };
        let mut asked = HashSet::new();
        let open_jobs = targets.iter().flat_map(|(target, guard)| {
            jobs_of(*target).filter(|job| self.outcome(job, guard.as_ref()).is_none())
        });
        let open_jobs = Vec::from_iter(open_jobs.filter(|job| asked.insert(*job)));
        let supplied = self.supplier.make_patches(&open_jobs)?;

        let site = self.publisher.site;
        let present = parallel::map(&targets, LOOKUPS, |(target, guard)| {
            let key = layout::behind(guard.as_ref(), layout::file(target.blake3));
            Ok::<_, io::Error>(site.size(&key)? == Some(target.size))
        })?;
        let work = Vec::from_iter(targets.iter().zip(present));
        let patches = parallel::map(&work, self.threads(), |&((target, guard), present)| {
            self.send_file(*target, guard.as_ref(), present, jobs_of(*target), &supplied)
        })?;

        let patches: BTreeMap<_, Vec<Patch>> = targets.into_iter().zip(patches).collect();
        for file in manifest.files_mut() {
            file.payload.patches = patches.get(&place(&file.payload)).cloned().unwrap_or_default();
        }
        let is_on_site = |to: &Payload, patch: &Patch| self.is_on_site(to.guard.as_ref(), patch);
        KnownDeltas::of(releases.signed(), is_on_site).add_to(manifest);
        manifest.routes.covered = releases.covered();
        Ok(())
    }

    fn outcome(&self, job: &PatchJob, guard: Option<&Guard>) -> Option<Made> {
        let made = lock(&self.settled).get(&job_key(job, guard)).copied();
        made.filter(|made| made.as_ref().is_none_or(|patch| self.is_on_site(guard, patch)))
    }

    /// `jobs` start with the one that has no base, which the others must beat.
    fn send_file(
        &self,
        target: Content,
        guard: Option<&Guard>,
        present: bool,
        jobs: impl Iterator<Item = PatchJob>,
        supplied: &HashMap<PatchJob, Made>,
    ) -> Result<Vec<Patch>, PublishError> {
        let mut local = None;
        if !present && !self.publisher.dry_run {
            let file = local.insert(self.require(target)?);
            self.put(
                &layout::behind(guard, layout::file(target.blake3)),
                file,
                target,
                caching(guard),
            )?;
        }
        let (mut patches, mut whole) = (Vec::new(), target.size);
        for job in jobs {
            let known = match (self.outcome(&job, guard), supplied.get(&job)) {
                (None, Some(made)) => {
                    self.send_supplied(made.filter(|it| patch::pays(it.size, whole)), guard)?
                }
                (outcome, _) => outcome,
            };
            let made = match known {
                Some(made) => made,
                None => {
                    let file = match &mut local {
                        Some(file) => file,
                        empty => empty.insert(self.require(target)?),
                    };
                    // An old file that the site has lost costs a delta, not the release.
                    match job.base.map(|base| self.fetch(base)).transpose()? {
                        Some(None) => None,
                        base => self.send_patch(file, base.flatten().as_deref(), whole, guard)?,
                    }
                }
            };
            lock(&self.settled).insert(job_key(&job, guard), made);
            if let (None, Some(compressed)) = (job.base, made) {
                whole = compressed.size;
            }
            patches.extend(made);
        }
        Ok(patches)
    }

    /// `None` if the supplier has lost the patch.
    fn send_supplied(&self, made: Made, guard: Option<&Guard>) -> io::Result<Option<Made>> {
        let Some(patch) = made.filter(|_| !self.publisher.dry_run) else { return Ok(Some(made)) };
        let (key, content) = (layout::behind(guard, layout::patch(&patch)), Content::from(&patch));
        if self.publisher.site.size(&key)? != Some(patch.size) {
            let Some(file) = self.fetch(content)? else { return Ok(None) };
            self.put(&key, &file, content, caching(guard))?;
        }
        lock(&self.lost).remove(&key);
        Ok(Some(made))
    }

    fn send_patch(
        &self,
        target: &Path,
        base: Option<&Path>,
        whole: u64,
        guard: Option<&Guard>,
    ) -> io::Result<Made> {
        let out = self.scratch_file()?;
        let made = patch::make(target, base, &out)?.filter(|made| patch::pays(made.size, whole));
        if let Some(patch) = &made {
            self.put(
                &layout::behind(guard, layout::patch(patch)),
                &out,
                patch.into(),
                caching(guard),
            )?;
        }
        Ok(made)
    }

    pub fn send_manifest(
        &self,
        manifest: &ReleaseManifest,
        releases: &Bases,
    ) -> Result<Payload, PublishError> {
        let bytes = serde_json::to_vec(manifest)?;
        let Content { blake3, size } = Content::of(&bytes);
        let file = self.put_bytes(&layout::manifest(blake3), &bytes)?;
        let compressed = self.send_patch(&file, None, size, None)?;
        let whole = compressed.map_or(size, |patch| patch.size);
        let mut patches = Vec::from_iter(compressed);
        // A Godot app starts with its build's manifest, which lists no patches. Others would only
        // pay for a longer pointer.
        let is_in_apps = manifest.files().any(|file| file.path.extension() == "pck");
        let mut in_apps = BTreeSet::new();
        for old in releases.manifests().iter().copied().filter(|old| old.blake3 != blake3) {
            if let Some(base) = self.download(&layout::manifest(old.blake3), old)? {
                patches.extend(self.send_patch(&file, Some(&base), whole, None)?);
                if is_in_apps {
                    in_apps
                        .insert(ReleaseManifest::parse(&fs_err::read(&*base)?)?.without_patches()?);
                }
            }
        }
        for bytes in in_apps {
            let base = self.scratch_file()?;
            fs_err::write(&*base, bytes)?;
            patches.extend(self.send_patch(&file, Some(&base), whole, None)?);
        }
        Ok(Payload { size, blake3, patches, guard: None })
    }

    pub fn put_bytes(&self, key: &str, bytes: &[u8]) -> io::Result<TempPath> {
        let file = self.local_copy(bytes)?;
        self.put(key, &file, Content::of(bytes), Caching::Forever)?;
        Ok(file)
    }

    pub fn local_copy(&self, bytes: &[u8]) -> io::Result<TempPath> {
        let file = self.scratch_file()?;
        File::create(&*file)?.write_all(bytes)?;
        Ok(file)
    }

    pub fn put(
        &self,
        key: &str,
        file: &Path,
        content: Content,
        caching: Caching,
    ) -> io::Result<()> {
        if !self.publisher.dry_run {
            self.publisher.site.put(key, file, content, caching)?;
            lock(&self.lost).remove(key);
        }
        Ok(())
    }

    pub fn sketch(&self, content: Content) -> Result<Option<Sketch>, PublishError> {
        let sketch = |file: TempPath| Sketch::of(File::open(&*file)?);
        Ok(self.fetch(content)?.map(sketch).transpose()?)
    }

    pub fn require(&self, content: Content) -> Result<TempPath, PublishError> {
        self.fetch(content)?.ok_or_else(|| PublishError::Damaged(layout::file(content.blake3)))
    }

    /// A checked local copy, from the supplier or else the site.
    fn fetch(&self, content: Content) -> io::Result<Option<TempPath>> {
        if let Some(bytes) = self.made.get(&content.blake3) {
            return self.local_copy(bytes).map(Some);
        }
        let file = self.scratch_file()?;
        if !self.supplier.save(content, &file)? {
            let guards = lock(&self.guards).get(&content.blake3).cloned().unwrap_or_default();
            let places = guards.iter().map(Some).chain([None]);
            let mut keys = places.map(|guard| layout::behind(guard, layout::file(content.blake3)));
            return keys.find_map(|key| self.download(&key, content).transpose()).transpose();
        }
        if digest_of_file(&file)? != content.blake3 {
            let problem = format!("the build's file {} does not match its hash", content.blake3);
            return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
        }
        Ok(Some(file))
    }

    fn download(&self, key: &str, content: Content) -> io::Result<Option<TempPath>> {
        let Some(mut reader) = self.publisher.site.open(key)? else { return Ok(None) };
        let file = self.scratch_file()?;
        io::copy(&mut reader, &mut File::create(&*file)?)?;
        Ok((digest_of_file(&file)? == content.blake3).then_some(file))
    }

    fn scratch_file(&self) -> io::Result<TempPath> {
        Ok(tempfile::NamedTempFile::new_in(&self.publisher.scratch)?.into_temp_path())
    }
}

fn job_key(job: &PatchJob, guard: Option<&Guard>) -> JobKey {
    (job.target.blake3, job.base.map(|base| base.blake3), guard.cloned())
}

fn caching(guard: Option<&Guard>) -> Caching {
    guard.map_or(Caching::Forever, |_| Caching::Private)
}
