//! A site that is a folder, for a web server or a sync job to pick up.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bundlefarm_model::{AssetPath, Digest};
use fs_err as fs;

use super::{Caching, Content, Entry, Revision, Site};
use crate::durable::{create_folders, digest_of_file, if_present, sync_folder};
use crate::layout::{GUARDED, HASHED_FOLDERS};
use crate::{parallel, scratch};

const LOCK: &str = ".lock";
const DRAFT: &str = ".upload";

#[derive(Debug, Clone)]
pub struct FolderSite {
    root: PathBuf,
    /// The folders that were cleared of killed publishers' drafts.
    swept: Arc<Mutex<HashSet<PathBuf>>>,
}

impl FolderSite {
    /// The folder is made by the first write.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), swept: Arc::default() }
    }

    fn write(&self, key: &str, mut content: impl Read) -> io::Result<()> {
        if cfg!(windows) && !AssetPath::new(key).is_ok_and(|key| key.is_portable()) {
            let cause = format!("Windows cannot hold a file named {key}");
            return Err(io::Error::new(io::ErrorKind::InvalidFilename, cause));
        }
        let path = self.root.join(key);
        let folder = path.parent().unwrap_or(&self.root);
        create_folders(folder)?;
        if parallel::lock(&self.swept).insert(folder.to_owned()) {
            scratch::sweep(folder, DRAFT);
        }
        // Made like any file, since a private one could not be served.
        let mut draft = scratch::draft_file(folder, DRAFT, 0o666)?;
        io::copy(&mut content, draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        scratch::put_in_place(draft, &path)?;
        sync_folder(folder)
    }
}

impl Site for FolderSite {
    fn size(&self, key: &str) -> io::Result<Option<u64>> {
        Ok(if_present(fs::metadata(self.root.join(key)))?.map(|found| found.len()))
    }

    fn digest(&self, key: &str) -> io::Result<Option<Digest>> {
        if_present(digest_of_file(&self.root.join(key)))
    }

    fn open(&self, key: &str) -> io::Result<Option<Box<dyn Read + '_>>> {
        Ok(if_present(fs::File::open(self.root.join(key)))?.map(|file| Box::new(file) as _))
    }

    fn put(&self, key: &str, file: &Path, _: Content, _: Caching) -> io::Result<()> {
        self.write(key, io::BufReader::with_capacity(1 << 20, fs::File::open(file)?))
    }

    fn read(&self, key: &str) -> io::Result<Option<(Vec<u8>, Revision)>> {
        Ok(if_present(fs::read(self.root.join(key)))?.map(|bytes| {
            let revision = Revision { tag: Some(Digest::of(&bytes).to_string()), generation: None };
            (bytes, revision)
        }))
    }

    fn swap(&self, key: &str, expected: Option<&Revision>, bytes: &[u8]) -> io::Result<bool> {
        create_folders(&self.root)?;
        // The system frees the lock when its holder dies, so none is ever left behind.
        let lock = fs::OpenOptions::new()
            .create(true)
            .append(true)
            .read(true)
            .open(self.root.join(LOCK))?;
        bundlefarm_system::lock(lock.file())?;
        if self.read(key)?.map(|(_, revision)| revision).as_ref() != expected {
            return Ok(false);
        }
        // A killed publisher may have renamed files that this one found, and not synced them.
        let mut roots = vec![self.root.clone()];
        for guard in if_present(fs::read_dir(self.root.join(GUARDED)))?.into_iter().flatten() {
            roots.extend(Some(guard?.path()).filter(|path| path.is_dir()));
        }
        for folder in roots.iter().flat_map(|root| HASHED_FOLDERS.map(|name| root.join(name))) {
            if_present(sync_folder(&folder))?;
        }
        self.write(key, bytes)?;
        Ok(true)
    }

    fn remove(&self, keys: &[String]) -> io::Result<()> {
        let mut folders = HashSet::new();
        for path in keys.iter().map(|key| self.root.join(key)) {
            if if_present(bundlefarm_system::remove_file(&path))?.is_some() {
                folders.extend(path.parent().map(Path::to_owned));
            }
        }
        // Empty folders stay, since a publisher may be about to write there.
        folders.iter().try_for_each(|folder| sync_folder(folder))
    }

    fn walk(&self, folder: &str, visit: &mut dyn FnMut(Entry) -> io::Result<()>) -> io::Result<()> {
        for entry in if_present(fs::read_dir(self.root.join(folder)))?.into_iter().flatten() {
            let entry = entry?;
            let key = format!("{folder}/{}", entry.file_name().to_string_lossy());
            match if_present(entry.metadata())? {
                Some(found) if found.is_dir() => self.walk(&key, visit)?,
                Some(found) => {
                    visit(Entry { key, size: found.len(), modified: found.modified()? })?
                }
                None => {}
            }
        }
        Ok(())
    }
}
