//! Gets one content into the staging folder, verified and synced, by the cheapest way that works.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use bundlefarm_model::Digest;
use bundlefarm_release::durable::{digest_of_file, if_present};
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{Patch, Payload, layout, patch};
use fs_err as fs;

use crate::download::Download;
use crate::event::Watch;
use crate::local::Local;
use crate::mirrors::Mirrors;
use crate::state::{Folder, SETTLED};
use crate::{Error, Event};

/// One patch at a time keeps the client's memory the same at any number of downloads.
static PATCHING: Mutex<()> = Mutex::new(());

pub(crate) struct Stager<'a> {
    pub folder: &'a Folder,
    pub mirrors: &'a Mirrors,
    /// Contents on this device, to copy or to patch.
    pub local: HashMap<Digest, Local<'a>>,
    pub watch: &'a Watch<'a>,
}

/// A patch, or with `None` the file itself.
type Way<'a> = Option<&'a Patch>;

fn transferred(payload: &Payload, way: Way) -> (Digest, u64) {
    way.map_or((payload.blake3, payload.size), |patch| (patch.blake3, patch.size))
}

impl Stager<'_> {
    pub fn staged(&self, payload: &Payload) -> PathBuf {
        self.folder.staged.join(payload.blake3.to_string())
    }

    fn partial(&self, digest: Digest) -> PathBuf {
        self.folder.partials.join(digest.to_string())
    }

    fn left_to_fetch(&self, payload: &Payload, way: Way) -> u64 {
        let (digest, size) = transferred(payload, way);
        size.saturating_sub(std::fs::metadata(self.partial(digest)).map_or(0, |found| found.len()))
    }

    /// The cheapest first. Any way that is dearer than the file itself is never reached.
    fn ways<'p>(&self, payload: &'p Payload) -> Vec<Way<'p>> {
        let usable = |patch: &&Patch| patch.base.is_none_or(|base| self.local.contains_key(&base));
        let mut ways: Vec<Way> =
            payload.patches.iter().filter(usable).map(Some).chain([None]).collect();
        ways.sort_by_cached_key(|&way| self.left_to_fetch(payload, way));
        ways
    }

    pub fn download_size(&self, payload: &Payload) -> u64 {
        if self.staged(payload).exists() || self.local.contains_key(&payload.blake3) {
            return 0;
        }
        self.left_to_fetch(payload, self.ways(payload)[0])
    }

    /// Disk space: what stays until the commit, and what is freed once this content is staged.
    pub fn space(&self, payload: &Payload) -> (u64, u64) {
        match self.ways(payload)[0] {
            _ if self.staged(payload).exists() => (0, 0),
            _ if self.local.contains_key(&payload.blake3) => (payload.size, 0),
            None => (self.left_to_fetch(payload, None), 0),
            patch => (payload.size, self.left_to_fetch(payload, patch)),
        }
    }

    /// `key` is where the site has the content itself. Progress moves on by `planned` in all, or
    /// by more if a way fails; with `None` it does not move.
    pub fn stage(
        &self,
        payload: &Payload,
        key: String,
        file: &str,
        planned: Option<u64>,
    ) -> Result<(), Error> {
        self.watch.check()?;
        let staged = self.staged(payload);
        if if_present(digest_of_file(&staged))? == Some(payload.blake3) {
            return Ok(());
        }
        if let Some(twin) = self.local.get(&payload.blake3) {
            match self.copy(payload, twin, &staged) {
                Err(error) if !error.is_disk_full() => {}
                outcome => return outcome,
            }
        }
        let mut owed = planned.unwrap_or(0);
        let mut ways = self.ways(payload).into_iter().peekable();
        while let Some(way) = ways.next() {
            let (blake3, size) = transferred(payload, way);
            let bytes = self.left_to_fetch(payload, way);
            self.watch.tell(Event::Downloading { file, bytes });
            if planned.is_some() {
                self.watch.count(|counts| counts.total = counts.total - owed + bytes);
                owed = bytes;
            }
            let mut progress = |length: u64| {
                let gained = owed.saturating_sub(size - length);
                owed -= gained;
                self.watch.count(|counts| counts.done += gained);
            };
            let key = way.map_or(key.clone(), layout::patch);
            let (download, partial) = (Download { key, size, blake3, file }, self.partial(blake3));
            let outcome = download.run(self.mirrors, &partial, self.watch, &mut progress);
            let outcome = outcome.and_then(|()| match way {
                Some(patch) => self.unpack(payload, patch, &partial),
                None => Ok(seal(&partial, &staged)?),
            });
            match outcome {
                // With no network, a larger download would fare no better.
                Err(error @ (Error::Undelivered { .. } | Error::Damaged { .. } | Error::Io(_)))
                    if !error.is_disk_full() && ways.peek().is_some() =>
                {
                    self.watch.tell(Event::FallingBack { file, problem: &error.to_string() });
                }
                outcome => return outcome,
            }
        }
        Ok(())
    }

    pub fn copy(&self, payload: &Payload, from: &Local, to: &Path) -> Result<(), Error> {
        self.produce(payload, to, |out| io::copy(&mut from.open()?, out).map(drop))
    }

    fn unpack(&self, payload: &Payload, patch: &Patch, partial: &Path) -> Result<(), Error> {
        let scratch = self.folder.partials.join(format!("{}.base", payload.blake3));
        self.produce(payload, &self.staged(payload), |out| {
            let _turn = lock(&PATCHING);
            match patch.base.and_then(|base| self.local.get(&base)) {
                Some(base) => {
                    base.with_file(&scratch, |base| patch::apply(partial, Some(base), out))
                }
                None => patch::apply(partial, None, out),
            }
        })?;
        if_present(fs::remove_file(partial))?;
        Ok(())
    }

    /// Lets `write` make the content, and names it `to` if its hash is right.
    fn produce(
        &self,
        payload: &Payload,
        to: &Path,
        write: impl FnOnce(&mut Output) -> io::Result<()>,
    ) -> Result<(), Error> {
        let draft = self.folder.partials.join(format!("{}.draft", payload.blake3));
        let file = BufWriter::with_capacity(256 << 10, fs::File::create(&draft)?);
        let mut out =
            Output { file, hasher: blake3::Hasher::new(), room: payload.size, watch: self.watch };
        let written = write(&mut out).and_then(|()| out.flush());
        let right = Digest::from(out.hasher.finalize()) == payload.blake3;
        drop(out);
        let outcome = written.and_then(|()| match right {
            true => seal(&draft, to),
            false => Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "the result does not match its hash",
            )),
        });
        if outcome.is_err() {
            let _ = fs::remove_file(&draft);
            self.watch.check()?;
        }
        Ok(outcome?)
    }
}

fn seal(finished: &Path, staged: &Path) -> io::Result<()> {
    let file = fs::OpenOptions::new().write(true).open(finished)?;
    // Dated back, the file can be stamped at once: any later write shows in its time. Where the
    // file system refuses, it is hashed once more.
    let _ = file.file().set_modified(SystemTime::now() - 2 * SETTLED);
    file.sync_all()?;
    drop(file);
    fs::rename(finished, staged)
}

struct Output<'a> {
    file: BufWriter<fs::File>,
    hasher: blake3::Hasher,
    room: u64,
    watch: &'a Watch<'a>,
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.watch.check().map_err(io::Error::other)?;
        let room = self.room.checked_sub(bytes.len() as u64);
        self.room = room.ok_or_else(|| io::Error::other("the result is too long"))?;
        self.hasher.update(bytes);
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
