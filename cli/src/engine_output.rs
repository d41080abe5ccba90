//! A folder of bundles, read for an import.

use std::collections::BTreeSet;
use std::path::Path;

use bundlefarm_formats::{Found, FoundBundle, PackedAsset, list_entries};
use bundlefarm_model::{AssetPath, Digest};
use bundlefarm_proto::{MAX_FARM_MESSAGE_BYTES, v1};
use prost::Message;
use rayon::prelude::*;

use crate::failure::Result;
use crate::progress::Progress;

pub fn hash_file(path: &Path) -> Result<(Digest, u64)> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(fs_err::File::open(path)?)?;
    Ok((hasher.finalize().into(), hasher.count()))
}

/// Every file, sorted by path. Blocks.
pub fn read(folder: &Path, found: &Found, progress: &Progress) -> Result<Vec<v1::ImportedFile>> {
    let bundles = found.bundles.par_iter().map(|bundle| read_bundle(folder, bundle, progress));
    let others = found.other_files.par_iter().map(|file| Ok(vec![read_file(folder, file)?]));
    let mut files = bundles.chain(others).collect::<Result<Vec<_>>>()?.concat();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn read_file(folder: &Path, file: &AssetPath) -> Result<v1::ImportedFile> {
    let (digest, size) = hash_file(&folder.join(file.as_str()))?;
    Ok(v1::ImportedFile {
        path: file.to_string(),
        digest: digest.0.into(),
        size,
        ..Default::default()
    })
}

fn read_bundle(
    folder: &Path,
    bundle: &FoundBundle,
    progress: &Progress,
) -> Result<Vec<v1::ImportedFile>> {
    let mut files = Vec::new();
    for file in &bundle.files {
        let entries = match bundle.packed.as_slice() {
            [] => entries_of(&folder.join(file.as_str()), progress),
            packed => packed.iter().map(packed_entry).collect(),
        };
        let entries = Some(v1::Entries { entries })
            .filter(|it| it.encoded_len() < MAX_FARM_MESSAGE_BYTES / 2);
        files.push(v1::ImportedFile {
            bundle: bundle.name.to_string(),
            entries,
            ..read_file(folder, file)?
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

/// Studios encrypt their bundles, so one that cannot be read is still imported.
fn entries_of(path: &Path, progress: &Progress) -> Vec<v1::Entry> {
    let listed = list_entries(path).unwrap_or_else(|error| {
        progress.remark(format_args!("warning: {error}; it is recorded without its entries"));
        None
    });
    let entries = listed.into_iter().flatten().map(|it| v1::Entry {
        path: it.name,
        digest: it.digest.0.into(),
        size: it.size,
        stored_size: it.stored_size,
        asset: it.asset,
    });
    entries.collect()
}

fn packed_entry(&PackedAsset { ref path, digest, size, stored_size }: &PackedAsset) -> v1::Entry {
    v1::Entry { path: path.to_string(), digest: digest.0.into(), size, stored_size, asset: None }
}
