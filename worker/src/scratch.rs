//! The folder for files that are too large for memory.

use std::io;
use std::path::Path;

use crate::Worker;
use crate::error::TaskError;

/// Makes the folder again if it was removed, and names it in the errors of its nameless files.
pub(crate) fn in_scratch<T>(
    worker: &Worker,
    work: impl FnOnce(&Path) -> Result<T, TaskError>,
) -> Result<T, TaskError> {
    let folder = &worker.options.scratch;
    fs_err::create_dir_all(folder)?;
    work(folder).map_err(|error| match error {
        TaskError::Io(error) => TaskError::Io(in_folder(folder, &error)),
        error => error,
    })
}

pub(crate) fn in_folder(folder: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("a temporary file in {}: {error}", folder.display()))
}
