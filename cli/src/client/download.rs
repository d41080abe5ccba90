//! Filling an output folder with a build's bundles, `MD5SUMS` and `manifest.json`.

use std::collections::HashSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use bundlefarm_model::{BundleName, Digest, Manifest, ManifestBundle};
use bundlefarm_proto::v1;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::task::{block_in_place, spawn_blocking};
use tonic::Code;

use super::Client;
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;

const AT_ONCE: usize = 8;
const MANIFEST: &str = "manifest.json";
/// The first failure retires a damaged copy; the next call gets another, or waits for a rebuild.
const TRIES: usize = 3;

pub enum Fetched {
    All(Manifest),
    /// The farm no longer has this bundle's bytes and could not make them again.
    Lost(BundleName),
}

impl Client {
    /// The folder changes only once every bundle has arrived and matched its hash.
    pub async fn download(
        &self,
        project: &str,
        bundles: Vec<v1::Bundle>,
        folder: &Path,
        progress: &Progress,
    ) -> Result<Fetched> {
        let bundles = bundles.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?;
        let manifest = Manifest { format: Manifest::FORMAT, bundles };
        let previous = Self::previous_manifest(folder)?;
        fs_err::create_dir_all(folder)?;
        let staging = tempfile::Builder::new().prefix(".partial-").tempdir_in(folder)?;
        progress.transfer("downloading", manifest.bundles.iter().map(|bundle| bundle.size).sum());

        let mut moves = Vec::new();
        let staged = |(number, bundle): (usize, &ManifestBundle)| {
            (staging.path().join(number.to_string()), folder.join(bundle.file.as_str()))
        };
        let mut fetches = stream::iter(manifest.bundles.iter().enumerate())
            .map(|entry @ (_, bundle)| async move {
                let (from, to) = staged(entry);
                if holds(to.clone(), bundle).await? {
                    return Ok((bundle, true, None));
                }
                let whole = self.fetch(project, bundle, &from, progress).await?;
                Ok::<_, Failure>((bundle, whole, Some((from, to))))
            })
            .buffer_unordered(AT_ONCE);
        while let Some((bundle, whole, staged)) = fetches.try_next().await? {
            if !whole {
                return Ok(Fetched::Lost(bundle.name.clone()));
            }
            moves.extend(staged);
        }
        drop(fetches);
        block_in_place(|| install(folder, staging.path(), moves, &manifest, previous))?;
        Ok(Fetched::All(manifest))
    }

    /// Also a check that the folder is ours to fill.
    pub fn previous_manifest(folder: &Path) -> Result<Option<Manifest>> {
        let file = folder.join(MANIFEST);
        match fs_err::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => serde_json::from_slice(&text?).map(Some).map_err(|_| {
                let file = file.display();
                Failure::bad_input(format_args!(
                    "{file} is not a Bundlefarm manifest; remove it or choose another folder"
                ))
            }),
        }
    }

    /// False if the farm has lost the bundle.
    async fn fetch(
        &self,
        project: &str,
        bundle: &ManifestBundle,
        file: &Path,
        progress: &Progress,
    ) -> Result<bool> {
        for _ in 0..TRIES {
            let request =
                v1::DownloadRequest { project: project.to_owned(), digest: bundle.blake3.0.into() };
            let (mut content, mut hasher) = (fs_err::File::create(file)?, blake3::Hasher::new());
            let mut pieces = stream::once(async {
                self.rpc().download(request).await.map(|answer| answer.into_inner())
            })
            .try_flatten()
            .boxed();
            let ended = loop {
                match pieces.try_next().await {
                    Ok(Some(piece)) => {
                        hasher.update(&piece.data);
                        content.write_all(&piece.data)?;
                        progress.transferred(piece.data.len());
                    }
                    ended => break ended,
                }
            };
            match ended {
                Err(status) if status.code() == Code::DataLoss => {}
                Err(status) => return Err(status.into()),
                Ok(_) if Digest::from(hasher.finalize()) == bundle.blake3 => return Ok(true),
                Ok(_) => {
                    return Err(Failure::new(
                        Exit::Unreachable,
                        format_args!("{} was damaged on its way here", bundle.file),
                    ));
                }
            }
        }
        Ok(false)
    }
}

async fn holds(file: PathBuf, bundle: &ManifestBundle) -> Result<bool> {
    if !file.metadata().is_ok_and(|found| found.is_file() && found.len() == bundle.size) {
        return Ok(false);
    }
    let hashing = spawn_blocking(move || {
        Ok::<_, Failure>(blake3::Hasher::new().update_reader(fs_err::File::open(file)?)?.finalize())
    });
    Ok(Digest::from(hashing.await??) == bundle.blake3)
}

/// Removes only what the previous manifest listed, and writes the new manifest last.
fn install(
    folder: &Path,
    staging: &Path,
    moves: Vec<(PathBuf, PathBuf)>,
    manifest: &Manifest,
    previous: Option<Manifest>,
) -> Result<()> {
    let current: HashSet<_> = manifest.bundles.iter().map(|bundle| &bundle.file).collect();
    for stale in previous
        .iter()
        .flat_map(|previous| &previous.bundles)
        .filter(|old| !current.contains(&old.file))
    {
        match fs_err::remove_file(folder.join(stale.file.as_str())) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    for (from, to) in moves {
        fs_err::create_dir_all(to.parent().unwrap_or(folder))?;
        fs_err::rename(from, to)?;
    }
    for (name, text) in [
        ("MD5SUMS", manifest.md5sums()),
        (MANIFEST, serde_json::to_string_pretty(manifest)? + "\n"),
    ] {
        fs_err::write(staging.join(name), text)?;
        fs_err::rename(staging.join(name), folder.join(name))?;
    }
    Ok(())
}
