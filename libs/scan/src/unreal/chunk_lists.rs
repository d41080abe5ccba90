//! The cooker's `pakchunk<N>.txt` files, which hold what the game's own code decided.
//!
//! A line is a cooked file's path on the machine that cooked, without the extension for a package.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use bundlefarm_model::{Asset, ChunkId, FileRole};

use super::config::decode;
use super::cooked::Cook;
use super::layout::stem;
use super::packages::facts;
use crate::ScanError;

/// Sorted. A chunk that the cooker split by size has several lists.
pub(super) fn find(folder: &Path) -> Vec<(ChunkId, PathBuf)> {
    let list = |entry: fs::DirEntry| {
        let name = entry.file_name().to_str()?.to_ascii_lowercase();
        let number = name.strip_prefix("pakchunk")?.strip_suffix(".txt")?.split("_s").next()?;
        Some((number.parse().ok().map(ChunkId).filter(|&id| id <= ChunkId::MAX)?, entry.path()))
    };
    let mut lists: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(list).collect();
    lists.sort();
    lists
}

/// Replaces every asset's chunks with those that list it.
pub(super) fn apply(
    lists: &[(ChunkId, PathBuf)],
    project: &str,
    cook: Option<&Cook>,
    assets: &mut [Asset],
    warnings: &mut Vec<String>,
) -> Result<(), ScanError> {
    let mut by_path = HashMap::new();
    for (at, asset) in assets.iter_mut().enumerate() {
        if let Some(facts) = &mut asset.facts.package {
            facts.chunks.clear();
        }
        let payloads = asset.files_of(FileRole::Payload);
        let cooked = payloads.filter_map(|file| Some(cook?.inner_path(&file.path)));
        for path in cooked.chain([format!("{project}/{}", asset.path).to_lowercase()]) {
            by_path.entry(stem(&path).to_owned()).or_insert(at);
            by_path.insert(path, at);
        }
    }
    for (chunk, file) in lists {
        let text = fs::read(file).and_then(|it| decode(&it).map_err(std::io::Error::other));
        let text = text.map_err(|cause| ScanError::unreadable(file, cause))?;
        let mut unknown = Vec::new();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let path = format!("/{}", line.trim_matches('"').replace('\\', "/").to_lowercase());
            match path.match_indices('/').find_map(|(slash, _)| by_path.get(&path[slash + 1..])) {
                Some(&at) => {
                    let chunks = &mut facts(&mut assets[at]).chunks;
                    chunks.extend((chunks.last() != Some(chunk)).then_some(*chunk));
                }
                // Only a cook holds the engine's content.
                None if cook.is_none() && path.contains("/engine/") => {}
                None => unknown.push(line),
            }
        }
        if let Some(first) = unknown.first() {
            warnings.push(format!(
                "{} lists files that are not here, {} in all, such as {first}",
                file.display(),
                unknown.len()
            ));
        }
    }
    Ok(())
}
