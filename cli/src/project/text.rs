//! Text files that people edit. Every error names the file.

use std::io::Read;
use std::path::Path;

use bundlefarm_model::ConfigError;

use crate::failure::{Failure, Result};
use crate::output;

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Refuses a pipe, whose opening would wait for a writer.
pub fn read<T>(file: &Path, parse: impl FnOnce(&str) -> Result<T, ConfigError>) -> Result<T> {
    if file.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
        return Err(Failure::bad_input(format_args!(
            "{} is a pipe, socket or device, not a file",
            file.display()
        )));
    }
    read_piped(file, parse)
}

/// For what a script may well make on the spot, as with `<(git diff)`.
pub fn read_piped<T>(file: &Path, parse: impl FnOnce(&str) -> Result<T, ConfigError>) -> Result<T> {
    let (shown, mut bytes) = (file.display(), Vec::new());
    if fs_err::File::open(file)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64
        > MAX_TEXT_BYTES
    {
        let limit = output::bytes(MAX_TEXT_BYTES);
        return Err(Failure::bad_input(format_args!("{shown} is larger than {limit}")));
    }
    // A byte-order mark selects UTF-16, which PowerShell and Excel write.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(
            Failure::bad_input(format_args!("{shown} is not UTF-8 text")).hint("save it as UTF-8")
        );
    }
    parse_text(file, &text.replace("\r\n", "\n").replace('\r', "\n"), parse)
}

pub(super) fn parse_text<T>(
    file: &Path,
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, ConfigError>,
) -> Result<T> {
    parse(text).map_err(|error| Failure::bad_input(format_args!("{}, {error}", file.display())))
}
