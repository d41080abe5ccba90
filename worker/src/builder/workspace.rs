//! The folders that builders run in. First builds and verifications never share one.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bundlefarm_model::{Digest, TaskKind};

use super::conditions::FOLDERS;

/// Touched whenever a launch ends well.
const WARM_MARK: &str = "warm";
const UNUSED_LIMIT: Duration = Duration::from_secs(30 * 24 * 3600);

/// One farm's workspaces, as `NAME/KIND/NUMBER`. Workers that share the folder take a number each.
pub(crate) struct Workspaces(PathBuf);

/// Locked for one worker until it is dropped.
pub(super) struct Workspace {
    pub folder: PathBuf,
    _lock: File,
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Workspaces {
    pub(crate) fn new(folder: &Path, farm: &str) -> io::Result<Self> {
        let own = format!("{:.8}", Digest::of(farm.as_bytes()));
        Ok(Self(std::path::absolute(folder)?.join(own)))
    }

    fn all(&self) -> impl Iterator<Item = PathBuf> + use<> {
        entries(&self.0).flat_map(|name| entries(&name)).flat_map(|kind| entries(&kind))
    }

    /// As `NAME/KIND`.
    pub(crate) fn warm(&self) -> Vec<String> {
        let name = |folder: PathBuf| {
            let kind = folder.parent()?;
            Some(format!(
                "{}/{}",
                kind.parent()?.file_name()?.display(),
                kind.file_name()?.display()
            ))
        };
        self.all().filter(|folder| folder.join(WARM_MARK).exists()).filter_map(name).collect()
    }

    /// Frees the space of those that an engine upgrade or a finished project left behind.
    pub(crate) fn sweep(&self) -> io::Result<()> {
        for folder in self.all() {
            let age = folder.metadata()?.modified()?.elapsed().unwrap_or_default();
            if age > UNUSED_LIMIT
                && let Some(unused) = Workspace::lock(folder)?
            {
                remove(&unused.folder)?;
            }
        }
        Ok(())
    }

    pub(super) fn open(&self, name: &str, kind: TaskKind) -> io::Result<Workspace> {
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(io::Error::other(format!("{name:?} is no name for a workspace")));
        }
        let (folder, mut number) = (self.0.join(name).join(kind.as_str()), 0);
        loop {
            match Workspace::lock(folder.join(number.to_string()))? {
                Some(workspace) => return Ok(workspace),
                None => number += 1,
            }
        }
    }
}

impl Workspace {
    fn lock(folder: PathBuf) -> io::Result<Option<Self>> {
        fs_err::create_dir_all(&folder)?;
        let lock = fs_err::File::create(folder.join("lock"))?.into_file();
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { folder, _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn is_warm(&self) -> bool {
        self.folder.join(WARM_MARK).exists()
    }

    pub fn mark_warm(&self) -> io::Result<()> {
        fs_err::write(self.folder.join(WARM_MARK), "")
    }

    /// The project's folder under this name, and an empty one beside it for the job and its outputs.
    pub fn prepare(&self, name: &str) -> io::Result<(PathBuf, PathBuf)> {
        let project = self.folder.join(name);
        for other in FOLDERS {
            remove(&self.folder.join(format!("{other}-job")))?;
            if other != name && self.folder.join(other).exists() {
                remove(&project)?;
                fs_err::rename(self.folder.join(other), &project)?;
            }
        }
        let job = self.folder.join(format!("{name}-job"));
        fs_err::create_dir_all(&project)?;
        fs_err::create_dir_all(job.join("out"))?;
        Ok((project, job))
    }
}

/// A file, a link or a whole folder, if it is there.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Ok(found) if found.is_dir() => fs_err::remove_dir_all(path),
        _ => fs_err::remove_file(path),
    }
}
