//! A folder of bundles, read for an import.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::Metadata;
use std::path::Path;
use std::time::UNIX_EPOCH;

use bundlefarm_formats::{Fault, Found, FoundBundle, Listed, PackedAsset, list_entries};
use bundlefarm_model::{AssetPath, Digest};
use bundlefarm_proto::{MAX_FARM_MESSAGE_BYTES, v1};
use prost::Message;
use rayon::prelude::*;

use crate::failure::{Failure, Result};
use crate::progress::Progress;

pub fn hash_file(path: &Path) -> Result<(Digest, u64)> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(fs_err::File::open(path)?)?;
    Ok((hasher.finalize().into(), hasher.count()))
}

pub struct Reader<'a> {
    pub folder: &'a Path,
    pub allow_damaged: bool,
    pub progress: &'a Progress,
}

impl Reader<'_> {
    /// Every file, sorted by path. Blocks.
    pub fn read(&self, found: &Found) -> Result<Vec<v1::ImportedFile>> {
        found.damage(self.folder)?.iter().try_for_each(|damage| self.refuse(damage))?;
        let bundles = found.bundles.par_iter().map(|bundle| read_bundle(self, bundle));
        let others = found.other_files.par_iter().map(|it| Ok(vec![read_file(self.folder, it)?]));
        let mut files = bundles.chain(others).collect::<Result<Vec<_>>>()?.concat();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn refuse(&self, damage: impl Display) -> Result<()> {
        if !self.allow_damaged {
            return Err(Failure::bad_input(format_args!(
                "{damage}; copy the engine's output again, or pass --allow-damaged if your own tool made it so"
            )));
        }
        self.progress.remark(format_args!("warning: {damage}"));
        Ok(())
    }

    /// Studios encrypt their bundles, so one that cannot be opened is still imported.
    fn entries_of(&self, file: &AssetPath) -> Result<Vec<Listed>> {
        match list_entries(&self.folder.join(file.as_str())) {
            Ok(listed) => return Ok(listed.unwrap_or_default()),
            Err(error) => match error.fault {
                Fault::Io(_) => return Err(error.into()),
                Fault::Damaged { .. } => self.refuse(error)?,
                Fault::Unsupported(_) => self
                    .progress
                    .remark(format_args!("warning: {error}; it is recorded without its entries")),
            },
        }
        Ok(Vec::new())
    }
}

fn read_file(folder: &Path, file: &AssetPath) -> Result<v1::ImportedFile> {
    let path = folder.join(file.as_str());
    let (digest, size) = hash_file(&path)?;
    Ok(v1::ImportedFile {
        path: file.to_string(),
        digest: digest.0.into(),
        size,
        stamp: stamp(&fs_err::metadata(path)?),
        ..Default::default()
    })
}

fn stamp(file: &Metadata) -> Option<v1::FileStamp> {
    let modified = file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    let modified = i64::try_from(modified.as_nanos()).ok()?;
    #[cfg(unix)]
    let inode = {
        use std::os::unix::fs::MetadataExt;
        let is_as_written = (file.ctime(), file.ctime_nsec()) == (file.mtime(), file.mtime_nsec());
        is_as_written.then_some(file.ino())
    };
    #[cfg(not(unix))]
    let inode = None;
    Some(v1::FileStamp { modified, inode })
}

fn read_bundle(reader: &Reader, bundle: &FoundBundle) -> Result<Vec<v1::ImportedFile>> {
    let mut files = Vec::new();
    for file in &bundle.files {
        let listed = reader.entries_of(file)?;
        let entries = match bundle.packed.as_slice() {
            [] => listed.into_iter().map(listed_entry).collect(),
            packed => packed.iter().map(packed_entry).collect(),
        };
        let entries = Some(v1::Entries { entries })
            .filter(|it| it.encoded_len() < MAX_FARM_MESSAGE_BYTES / 2);
        files.push(v1::ImportedFile {
            bundle: bundle.name.to_string(),
            entries,
            ..read_file(reader.folder, file)?
        });
    }
    let mut assets: BTreeSet<_> = bundle.assets.iter().map(ToString::to_string).collect();
    if assets.is_empty() {
        let entries = files.iter().flat_map(|file| &file.entries).flat_map(|it| &it.entries);
        let has_objects =
            entries.clone().any(|entry| entry.path == "AssetBundle 1" || entry.asset.is_some());
        let named = entries
            .filter_map(|entry| entry.asset.as_ref().or((!has_objects).then_some(&entry.path)));
        assets.extend(named.filter(|name| AssetPath::new(name).is_ok()).cloned());
    }
    if let Some(first) = files.first_mut() {
        first.dependencies = bundle.dependencies.iter().map(ToString::to_string).collect();
        first.assets = assets.into_iter().collect();
    }
    Ok(files)
}

fn listed_entry(Listed { name, digest, size, stored_size, asset, .. }: Listed) -> v1::Entry {
    v1::Entry { path: name, digest: digest.0.into(), size, stored_size, asset }
}

fn packed_entry(&PackedAsset { ref path, digest, size, stored_size }: &PackedAsset) -> v1::Entry {
    v1::Entry { path: path.to_string(), digest: digest.0.into(), size, stored_size, asset: None }
}
