//! Copies of a release in the layouts that engines' own downloaders read.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use bundlefarm_model::ChunkId;
use sha1::{Digest as _, Sha1};

use super::transfer::Transfer;
use super::{Caching, Content, PublishError, Site, named};
use crate::{EngineLayout, Release, ReleaseFile, ReleaseManifest, Track, Version, parallel};

pub(super) const CHUNKS: &str = "chunks";
pub(super) const NAMED: &str = named::FOLDER;

pub(super) fn chunk_listing(track: &Track, version: &Version) -> String {
    format!("{CHUNKS}/{version}/BuildManifest-{}.txt", track.platform)
}

pub(super) fn is_chunk_listing(key: &str) -> bool {
    key.splitn(3, '/')
        .nth(2)
        .is_some_and(|it| it.starts_with("BuildManifest-") && !it.contains('/'))
}

fn chunk_key(track: &Track, version: &Version, file: &ReleaseFile) -> String {
    format!("{CHUNKS}/{version}/{}/{}", track.platform, file.path.file_name())
}

/// Every key of a release's second copy. Pruning deletes what this leaves out.
pub(super) fn keys(track: &Track, release: &Release, manifest: &ReleaseManifest) -> Vec<String> {
    let version = &release.version;
    match release.layout {
        None => Vec::new(),
        Some(EngineLayout::Named) => named::keys(track, manifest),
        Some(EngineLayout::ChunkDownloader) => {
            let files = chunk_files(manifest).into_iter();
            let files = files.map(|(_, file)| chunk_key(track, version, file));
            files.chain([chunk_listing(track, version)]).collect()
        }
    }
}

/// ChunkDownloader leaves the install chunk to the app.
fn chunk_files(manifest: &ReleaseManifest) -> Vec<(ChunkId, &ReleaseFile)> {
    let bundles = manifest.bundles.iter().filter(|bundle| bundle.chunk != ChunkId::INSTALL);
    bundles.flat_map(|bundle| bundle.files.iter().map(|file| (bundle.chunk, file))).collect()
}

pub(super) fn check(layout: EngineLayout, manifest: &ReleaseManifest) -> Result<(), PublishError> {
    let unfit = |problem: String| Err(PublishError::Unfit(layout, problem));
    if let Some(bundle) = manifest.bundles.iter().find(|bundle| bundle.guard().is_some()) {
        return unfit(format!("{} is guarded, and its copy would be open to all", bundle.name));
    }
    if layout != EngineLayout::ChunkDownloader {
        return Ok(());
    }
    for bundle in manifest.bundles.iter().filter(|bundle| bundle.chunk != ChunkId::INSTALL) {
        // The engine mounts a pak, and with it the IoStore container of the same name.
        let extensions =
            Vec::from_iter(bundle.files.iter().map(|it| it.path.extension().to_lowercase()));
        let is_mounted =
            |extension: &String| ["pak", "sig", "ucas", "utoc"].contains(&&**extension);
        if !extensions.iter().all(is_mounted) || !extensions.iter().any(|it| it == "pak") {
            let (name, chunk) = (&bundle.name, bundle.chunk);
            return unfit(format!("{name} of chunk {chunk} is no .pak, so Unreal cannot mount it"));
        }
    }
    let mut names: Vec<_> =
        chunk_files(manifest).iter().map(|(_, it)| it.path.file_name()).collect();
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => unfit(format!("two files are named {}", pair[0])),
        None if names.is_empty() => unfit("every bundle is in chunk 0".to_owned()),
        None => Ok(()),
    }
}

/// The version is the build id, so the folder never changes once a release `is_out` with it.
pub(super) fn write_chunks(
    transfer: &Transfer,
    site: &dyn Site,
    track: &Track,
    version: &Version,
    manifest: &ReleaseManifest,
    is_out: bool,
) -> Result<(), PublishError> {
    let (key, platform) = (chunk_listing(track, version), &track.platform);
    if is_out && site.size(&key)?.is_some() {
        return Ok(());
    }
    let files = chunk_files(manifest);
    let lines = parallel::map(&files, transfer.threads(), |(chunk, file)| {
        let (name, content) = (file.path.file_name(), Content::from(&file.payload));
        let (local, url) = (transfer.require(content)?, format!("/{platform}/{name}"));
        transfer.put(&chunk_key(track, version, file), &local, content, Caching::Forever)?;
        let hash = hex::encode_upper(sha1_of(&local)?);
        Ok::<_, PublishError>(format!("{name}\t{}\tSHA1:{hash}\t{chunk}\t{url}\n", content.size))
    })?;
    let text = format!("$NUM_ENTRIES = {}\n$BUILD_ID = {version}\n{}", lines.len(), lines.concat());
    transfer.put_bytes(&key, text.as_bytes())?;
    Ok(())
}

fn sha1_of(path: &Path) -> io::Result<Vec<u8>> {
    let (mut reader, mut hasher) = (BufReader::new(fs_err::File::open(path)?), Sha1::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        let length = piece.len();
        hasher.update(piece);
        reader.consume(length);
    }
    Ok(hasher.finalize().to_vec())
}
