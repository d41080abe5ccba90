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
    // Windows PowerShell's `>` writes UTF-16. A key is ASCII, so the other bytes can go.
    bytes.retain(|byte| (1..0x80).contains(byte));
    let wrong = |error| Failure::bad_input(format_args!("{}: {error}", file.display()));
    String::from_utf8_lossy(&bytes).parse().map_err(wrong)
}
