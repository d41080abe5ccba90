//! A folder or a build, as bundles by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bundlefarm_formats::name_bundles;
use bundlefarm_model::{
    AssetPath, BuildId, BuildState, Digest, is_io_store_data, is_io_store_index, is_named_by_hash,
    predecessors,
};
use bundlefarm_plan::{BundleFile, FilesByBundle};
use bundlefarm_release::scratch::ScratchFolder;
use rayon::prelude::*;

use crate::client::Client;
use crate::client::engine_output::hash_file;
use crate::failure::{Failure, Result};
use crate::home::Home;
use crate::progress::Progress;

pub struct BundleSet<'a> {
    pub(super) bundles: FilesByBundle,
    /// Each alone, under its path.
    pub(super) other_files: FilesByBundle,
    pub build: Option<BuildId>,
    /// Built with `--only`.
    pub(super) partial: bool,
    /// Of the bundles that are named by a hash.
    assets: BTreeMap<String, Vec<AssetPath>>,
    place: Place<'a>,
}

enum Place<'a> {
    Folder(&'a Path),
    Farm { client: &'a Client, project: String, scratch: ScratchFolder },
}

fn by_path(files: impl IntoIterator<Item = BundleFile>) -> FilesByBundle {
    files.into_iter().map(|file| (file.path.to_string(), vec![file])).collect()
}

/// The digest of a bundle's IoStore index.
fn index_of(files: &[BundleFile]) -> Option<Digest> {
    files.iter().find(|file| is_io_store_index(file.path.as_str())).map(|file| file.digest)
}

impl<'a> BundleSet<'a> {
    /// Blocks.
    pub fn of_folder(folder: &'a Path, progress: &Progress) -> Result<Self> {
        let mut found = name_bundles(folder)?;
        found
            .warnings
            .iter()
            .for_each(|warning| progress.remark(format_args!("warning: {warning}")));
        // These two only repeat what the bundles show, and a build has neither.
        if matches!(Client::previous_manifest(folder), Ok(Some(_))) {
            found.other_files.retain(|file| {
                ![bundlefarm_model::Manifest::FILE_NAME, "MD5SUMS"].contains(&file.as_str())
            });
        }
        let hashed = |paths: &[AssetPath]| -> Result<Vec<BundleFile>> {
            let file = |path: &AssetPath| {
                let location = folder.join(path.as_str());
                let (digest, size) = match is_io_store_data(path.as_str()) {
                    // Until `hash_data`, it has a stand-in that only the very same file shares.
                    true => (
                        Digest::of(location.as_os_str().as_encoded_bytes()),
                        fs_err::metadata(&location)?.len(),
                    ),
                    false => hash_file(&location)?,
                };
                Ok(BundleFile { path: path.clone(), digest, size })
            };
            paths.par_iter().map(file).collect()
        };
        let bundles =
            found.bundles.par_iter().map(|it| Ok((it.name.to_string(), hashed(&it.files)?)));
        let (bundles, other_files) =
            (bundles.collect::<Result<_>>()?, by_path(hashed(&found.other_files)?));
        let assets = found.bundles.into_iter().map(|it| (it.name.to_string(), it.assets)).collect();
        Ok(Self {
            bundles,
            other_files,
            assets,
            build: None,
            partial: false,
            place: Place::Folder(folder),
        })
    }

    pub async fn of_build(client: &'a Client, id: BuildId) -> Result<Self> {
        let build = client.build(id).await?;
        if build.state != BuildState::Succeeded.as_str() {
            let state = build.state;
            return Err(Failure::bad_input(format_args!(
                "build {id} has no complete set of bundles to compare; its state is: {state}"
            )));
        }
        let manifest = client.manifest(id).await?;
        let bundles = manifest
            .bundles
            .iter()
            .map(|it| (it.name.to_string(), it.files().map(BundleFile::from).collect()));
        let by_hash = manifest.bundles.iter().filter(|it| is_named_by_hash(it.name.as_str()));
        Ok(Self {
            bundles: bundles.collect(),
            assets: by_hash.map(|it| (it.name.to_string(), it.assets.clone())).collect(),
            other_files: by_path(manifest.other_files.into_iter().map(BundleFile::from)),
            build: Some(id),
            partial: build.partial,
            place: Place::Farm {
                client,
                project: build.project,
                scratch: Home::find()?.scratch_folder()?,
            },
        })
    }

    /// Gives bundles that are named by a hash the names of those in `old` whose places they take.
    pub(super) fn follow(&mut self, old: &Self) {
        let [before, after] = [&old.assets, &self.assets]
            .map(|all| Vec::from_iter(all.iter().map(|(name, assets)| (&**name, &assets[..]))));
        for (name, former) in predecessors(&before, &after) {
            let files = self.bundles.remove(name);
            self.bundles.extend(files.map(|files| (former.to_owned(), files)));
        }
    }

    /// Hashes a folder's IoStore data, except where the index shows that the bundle differs. Blocks.
    pub(super) fn hash_data(&mut self, other: &Self) -> Result<()> {
        let Place::Folder(folder) = self.place else { return Ok(()) };
        let mut in_doubt = Vec::new();
        for (own, theirs) in
            [(&mut self.bundles, &other.bundles), (&mut self.other_files, &other.other_files)]
        {
            for (name, files) in own {
                if theirs.get(name).is_some_and(|theirs| index_of(theirs) == index_of(files)) {
                    in_doubt
                        .extend(files.iter_mut().filter(|it| is_io_store_data(it.path.as_str())));
                }
            }
        }
        in_doubt.into_par_iter().try_for_each(|file| {
            (file.digest, file.size) = hash_file(&folder.join(file.path.as_str()))?;
            Ok(())
        })
    }

    /// Downloads it to `spare` if need be. `None` if the farm no longer has its bytes.
    pub(super) async fn open(
        &self,
        file: &BundleFile,
        progress: &Progress,
    ) -> Result<Option<PathBuf>> {
        Ok(match &self.place {
            Place::Folder(folder) => Some(folder.join(file.path.as_str())),
            Place::Farm { client, project, scratch } => {
                let spare = scratch.path().join("bundle");
                match client.fetch(project, file.digest, &spare, progress).await {
                    Err(failure) if failure.is_of_something_collected => None,
                    fetched => fetched?.then_some(spare),
                }
            }
        })
    }
}
