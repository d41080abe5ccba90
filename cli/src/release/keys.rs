//! Key files.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use bundlefarm_release::KeyError;

use crate::failure::{Failure, Result};

const MAX_BYTES: u64 = 4096;

pub fn read<Key: FromStr<Err = KeyError>>(file: &Path) -> Result<Key> {
    let mut bytes = Vec::new();
    fs_err::File::open(file)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    let wrong = |error| Failure::bad_input(format_args!("{}: {error}", file.display()));
    // A byte-order mark selects UTF-16, which PowerShell's `>` writes.
    encoding_rs::UTF_8.decode(&bytes).0.parse().map_err(wrong)
}
