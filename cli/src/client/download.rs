//! Filling an output folder with a build's bundles, `MD5SUMS` and `manifest.json`.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bundlefarm_model::{AssetPath, Manifest, ManifestFile};
use bundlefarm_release::durable::{digest_of_file, if_present};
use bundlefarm_release::scratch::ScratchFolder;
use rayon::prelude::*;
use tokio::task::block_in_place;

use super::fetch::Wanted;
use super::{Client, links};
use crate::failure::{Failure, Result};
use crate::progress::Progress;

const SUMS: &str = "MD5SUMS";

pub enum Fetched {
    All(Manifest),
    /// The farm no longer has the bytes of this bundle or file, and could not make them again.
    Lost(String),
}

impl Client {
    /// The folder changes only once every bundle has arrived and matched its hash.
    pub async fn download(
        &self,
        project: &str,
        mut manifest: Manifest,
        folder: &Path,
        progress: &Progress,
    ) -> Result<Fetched> {
        make_way(&mut manifest)?;
        if let Some(odd) = manifest.files().find(|it| cfg!(windows) && !it.file.is_portable()) {
            let cause = format_args!("Windows cannot hold a file named {}", odd.file);
            return Err(Failure::bad_input(cause));
        }
        let previous = Self::previous_manifest(folder)?;
        let staging = ScratchFolder::new(folder, ".partial-")?;
        let files = Vec::from_iter(manifest.files());
        let lacking = |file: &ManifestFile| {
            Ok((!holds(&folder.join(file.file.as_str()), file)?).then(|| file.clone()))
        };
        let files = block_in_place(|| files.par_iter().map(lacking).collect::<Result<Vec<_>>>())?;
        let files = Vec::from_iter(files.into_iter().flatten());
        progress.transfer("downloading", files.iter().map(|file| file.size).sum());

        let wanted = Vec::from_iter(files.iter().enumerate().map(|(number, file)| Wanted {
            digest: file.blake3,
            size: file.size,
            file: staging.path().join(number.to_string()),
        }));
        if let Some(lost) = self.fetch_all(project, &wanted, progress).await? {
            let file = &files[lost].file;
            let bundle = manifest.bundles.iter().find(|bundle| bundle.file == *file);
            return Ok(Fetched::Lost(bundle.map_or(file.to_string(), |it| it.name.to_string())));
        }
        let places = files.iter().map(|file| folder.join(file.file.as_str()));
        let moves = wanted.into_iter().map(|staged| staged.file).zip(places).collect();
        block_in_place(|| install(folder, staging.path(), moves, &manifest, previous))?;
        Ok(Fetched::All(manifest))
    }

    /// Also a check that the folder is ours to fill.
    pub fn previous_manifest(folder: &Path) -> Result<Option<Manifest>> {
        let file = folder.join(Manifest::FILE_NAME);
        match fs_err::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => serde_json::from_slice(&text?).map(Some).map_err(|_| {
                let file = file.display();
                Failure::bad_input(format_args!("{file} is not a Bundlefarm manifest"))
                    .hint("remove it or choose another folder")
            }),
        }
    }
}

/// An engine's own `manifest.json` or `MD5SUMS` is kept under another name.
fn make_way(manifest: &mut Manifest) -> Result<()> {
    let taken: HashSet<_> = manifest.files().map(|file| file.file).collect();
    for ManifestFile { file, .. } in &mut manifest.other_files {
        if [Manifest::FILE_NAME, SUMS].iter().any(|ours| ours.eq_ignore_ascii_case(file.as_str())) {
            while taken.contains(file) {
                *file = AssetPath::new(&format!("{file}.original"))?;
            }
        }
    }
    Ok(())
}

fn holds(file: &Path, wanted: &ManifestFile) -> Result<bool> {
    let has_size = file.metadata().is_ok_and(|found| found.is_file() && found.len() == wanted.size);
    Ok(has_size && digest_of_file(file)? == wanted.blake3)
}

/// Removes only what the previous manifest listed, and writes the new manifest last.
fn install(
    folder: &Path,
    staging: &Path,
    moves: Vec<(PathBuf, PathBuf)>,
    manifest: &Manifest,
    previous: Option<Manifest>,
) -> Result<()> {
    previous.iter().try_for_each(|previous| links::remove(folder, previous))?;
    let current: HashSet<_> = manifest.files().map(|file| file.file).collect();
    for stale in
        previous.iter().flat_map(Manifest::files).filter(|old| !current.contains(&old.file))
    {
        if_present(bundlefarm_system::remove_file(folder.join(stale.file.as_str())))?;
    }
    for (from, to) in moves {
        fs_err::create_dir_all(to.parent().unwrap_or(folder))?;
        bundlefarm_system::rename(from, to)?;
    }
    links::add(folder, manifest)?;
    for (name, text) in [
        (SUMS, manifest.md5sums()),
        (Manifest::FILE_NAME, serde_json::to_string_pretty(manifest)? + "\n"),
    ] {
        fs_err::write(staging.join(name), text)?;
        bundlefarm_system::rename(staging.join(name), folder.join(name))?;
    }
    Ok(())
}
