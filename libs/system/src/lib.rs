//! Files, locks and processes, where Unix, Windows and phones differ.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::{File, Metadata, TryLockError};
use std::io;
use std::path::Path;

#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;
#[cfg(windows)]
pub use windows::{Job, detach, is_open_for_writing};

/// What tells one state of a file from another. Times are in nanoseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileStatus {
    pub size: u64,
    pub modified: i64,
    /// Moves even when a tool puts `modified` back.
    pub changed: i64,
    pub inode: u64,
}

impl FileStatus {
    /// `metadata` is that of `path`. Only Windows has to look at the file again.
    pub fn of<P: AsRef<Path>>(metadata: &Metadata, path: impl FnOnce() -> P) -> io::Result<Self> {
        os::status(metadata, path)
    }

    /// `metadata` is that of `file`.
    pub fn of_open(metadata: &Metadata, file: &File) -> io::Result<Self> {
        os::status_of_open(metadata, file)
    }
}

/// Replaces a file at `to`. Like the removals, on Windows it waits a few seconds for a program that
/// has either file open, as a virus scanner does after each write.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let (from, to) = (from.as_ref(), to.as_ref());
    let what = || format!("rename {} to {}", from.display(), to.display());
    os::patiently(|| std::fs::rename(from, to)).map_err(|error| cannot(&what(), &error))
}

/// Of a link, removes the link.
pub fn remove_file(file: impl AsRef<Path>) -> io::Result<()> {
    let file = file.as_ref();
    os::patiently(|| os::remove_file(file))
        .map_err(|error| cannot(&format!("remove {}", file.display()), &error))
}

pub fn remove_dir_all(folder: impl AsRef<Path>) -> io::Result<()> {
    let folder = folder.as_ref();
    os::patiently(|| std::fs::remove_dir_all(folder))
        .map_err(|error| cannot(&format!("remove {}", folder.display()), &error))
}

/// Closes a file or folder to other users, administrators apart.
pub fn make_private(path: &Path) -> io::Result<()> {
    os::make_private(path)
        .map_err(|error| cannot(&format!("make {} private", path.display()), &error))
}

/// As [`File::lock`], which Android lacks, and which on Windows also keeps readers out.
pub fn lock(file: &File) -> io::Result<()> {
    os::lock(file)
}

/// See [`lock`].
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    os::try_lock(file)
}

/// Whether Linux may back this process, and those that it starts, with 2 MiB pages. They speed up
/// work on a large graph. On a small one, clearing pages that are hardly used takes longer than the work.
pub fn allow_huge_pages(_allowed: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(!_allowed);
}

/// Gives the paths in `text` as people write them. Windows puts `\\?\` before a canonical one.
pub fn with_plain_paths(text: String) -> String {
    if cfg!(windows) { text.replace(r"\\?\UNC\", r"\\").replace(r"\\?\", "") } else { text }
}

fn cannot(what: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {what}: {error}"))
}
