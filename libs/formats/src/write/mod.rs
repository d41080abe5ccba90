//! Writes a bundle whose bytes depend on its [`BundleSpec`] alone.

mod entries;
mod generated;
mod output;
mod pak;
mod pck;
mod source;
mod unityfs;
mod zip;

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};

use bundlefarm_model::{AssetPath, BundleSpec, Entry, Format, Recipe};

use output::Output;

/// The revisions that this build can write. One that was released is never changed.
const REVISIONS: [(Format, u32); 5] =
    [(Format::Zip, 1), (Format::Pak, 1), (Format::Pck, 1), (Format::Pck, 2), (Format::UnityFs, 1)];

/// Where a writer gets the content of its entries.
pub trait Sources {
    /// Entries are opened in order and read to their end, where the reader may check a hash.
    ///
    /// A large entry that starts with data that does not shrink, and goes on with data that does,
    /// is opened a second time.
    fn open(&mut self, entry: &Entry) -> io::Result<Box<dyn Read + '_>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written {
    /// What each entry's content takes up in the bundle, without headers.
    pub stored_sizes: Vec<u64>,
    /// For unityfs: the CRC that Unity's loader takes.
    pub crc: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// Exactly what [`Sources`] or its reader returned.
    #[error(transparent)]
    Source(io::Error),
    #[error("cannot write the bundle: {0}")]
    Output(#[from] io::Error),
    #[error("this build of Bundlefarm cannot write {0}")]
    UnknownTool(String),
    #[error("{path} has {found} bytes where {expected} were expected")]
    WrongSize { path: AssetPath, expected: u64, found: u64 },
    /// Trying again cannot help.
    #[error("{0}")]
    Unfit(String),
}

/// The values of [`BundleSpec::tool`] that this build can write.
pub fn tools() -> Vec<String> {
    REVISIONS.iter().map(|(format, revision)| format!("{format}/{revision}")).collect()
}

/// Writes to `out`, which must be empty, and leaves it flushed and at its end.
///
/// Blocks while other threads hold all of the process's buffers.
pub fn write_bundle(
    spec: &BundleSpec,
    sources: &mut dyn Sources,
    out: &mut (impl Write + Seek),
) -> Result<Written, WriteError> {
    let format = spec.recipe.format();
    if !REVISIONS.contains(&(format, spec.revision)) {
        return Err(WriteError::UnknownTool(spec.tool()));
    }
    let mut generated = spec.generated.clone();
    if format == Format::Pck && spec.revision >= BundleSpec::PCK_OVERRIDES {
        generated.extend(pck::remaps(&spec.entries)?);
    }
    generated::write_among(&spec.entries, &generated, sources, |entries, sources| {
        write(spec, entries, sources, Output::new(out))
    })
}

fn write(
    spec: &BundleSpec,
    entries: &[Entry],
    sources: &mut dyn Sources,
    out: Output,
) -> Result<Written, WriteError> {
    if let Some(pair) = entries.windows(2).find(|pair| pair[0].path >= pair[1].path) {
        return Err(WriteError::Unfit(format!("{} is repeated or out of order", pair[1].path)));
    }
    match &spec.recipe {
        Recipe::Zip { method } => zip::write(*method, entries, sources, out),
        Recipe::Pak { zlib, mount_point } => pak::write(*zlib, mount_point, entries, sources, out),
        Recipe::Pck { engine_major } => {
            pck::write(*engine_major, entries, &spec.removed, sources, out)
        }
        Recipe::UnityFs { lz4, target, name, dependencies } => {
            let file = unityfs::SerializedFile::lay_out(*target, name, dependencies, entries)?;
            unityfs::write(*lz4, &file, sources, out)
        }
    }
}

/// Refuses entries that an engine would find under one key, since one would hide the other.
fn check_distinct<K: Ord>(
    entries: &[Entry],
    keys: impl Iterator<Item = K>,
    cause: &str,
) -> Result<(), WriteError> {
    let mut seen = BTreeMap::new();
    for (entry, key) in entries.iter().zip(keys) {
        if let Some(other) = seen.insert(key, &entry.path) {
            return Err(WriteError::Unfit(format!("{other} and {} {cause}", entry.path)));
        }
    }
    Ok(())
}
