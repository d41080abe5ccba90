//! One file from the site into a partial, resumed from wherever it stands.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use bundlefarm_model::Digest;
use bundlefarm_release::durable::digest_of;
use fs_err::{File, OpenOptions};

use crate::Error;
use crate::event::Watch;
use crate::mirrors::{Fault, Mirrors};
use crate::site_url::SiteUrl;

pub(crate) struct Download<'a> {
    pub key: String,
    pub size: u64,
    pub blake3: Digest,
    /// The name by which people know it.
    pub file: &'a str,
}

impl Download<'_> {
    /// Returns once `path` holds the right bytes. They are not synced.
    pub fn run(
        &self,
        mirrors: &Mirrors,
        path: &Path,
        watch: &Watch,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let mut partial =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        let mut furthest = partial.metadata()?.len();
        // The last run may have been killed with the last byte written.
        if furthest >= self.size {
            if self.is_whole(&mut partial)? {
                return Ok(());
            }
            furthest = 0;
        }
        let mut fresh = false;
        let done = mirrors.retry(&self.key, self.file, watch, |url| {
            let resumed = partial.metadata()?.len() > 0;
            let mut outcome = self.attempt(mirrors, url, &mut partial, fresh, watch, progress);
            // The fault may lie with the bytes that were here before, and then not with the site.
            if resumed && matches!(outcome, Ok(false) | Err(Fault::PastEnd)) {
                partial.set_len(0)?;
                outcome = self.attempt(mirrors, url, &mut partial, fresh, watch, progress);
            }
            let length = partial.metadata()?.len();
            let advanced = length > furthest;
            furthest = furthest.max(length);
            match outcome {
                Ok(true) => Ok(()),
                Ok(false) => {
                    fresh = true;
                    Err(Fault::WrongBytes)
                }
                Err(Fault::Broken { problem, .. }) => Err(Fault::Broken { problem, advanced }),
                Err(fault) => Err(fault),
            }
        })?;
        done.ok_or_else(|| Error::Damaged {
            file: self.file.to_owned(),
            url: mirrors.url(0, &self.key).to_string(),
            problem: "it is not there".to_owned(),
        })
    }

    /// False if all the bytes came and are wrong.
    fn attempt(
        &self,
        mirrors: &Mirrors,
        url: &SiteUrl,
        partial: &mut File,
        fresh: bool,
        watch: &Watch,
        progress: &mut dyn FnMut(u64),
    ) -> Result<bool, Fault> {
        let mut answer = mirrors.get(url, partial.metadata()?.len(), fresh, watch)?;
        partial.set_len(answer.offset)?;
        let mut length = partial.seek(SeekFrom::End(0))?;
        let mut buffer = vec![0; 64 << 10];
        // Reading on to the end lets the connection be used again.
        while length <= self.size {
            watch.check()?;
            let read = match answer.body.read(&mut buffer) {
                Ok(0) if length < self.size => return Err(Fault::broken("it ended early")),
                Err(error) if length < self.size => return Err(Fault::broken(error)),
                Ok(0) | Err(_) => break,
                Ok(read) => read,
            };
            watch.count(|counts| counts.received += read as u64);
            partial.write_all(&buffer[..read])?;
            length += read as u64;
            progress(length.min(self.size));
        }
        Ok(self.is_whole(partial)?)
    }

    /// Empties the partial if it is not.
    fn is_whole(&self, partial: &mut File) -> std::io::Result<bool> {
        partial.rewind()?;
        let whole = digest_of(&mut *partial)? == self.blake3;
        if !whole {
            partial.set_len(0)?;
        }
        Ok(whole)
    }
}
