//! The project on disk as an engine's module sees it: list files, then read them through the cache.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bundlefarm_model::{AssetPath, Digest, Engine, FileRole, LineEnds, SourceFile};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cache::{RecordId, StatCache};
use crate::content::Content;
use crate::error::ParseError;
use crate::walk::{self, FileEntry, Filter, Tree};
use crate::{KnownFiles, ScanError, ScanOptions};

pub(crate) struct Project {
    pub locations: Locations,
    exclude: Vec<PathBuf>,
    cache: Option<StatCache>,
    unchanged: Arc<KnownFiles>,
    skip_line_ends: bool,
    pub files_read: usize,
    pub files_spared: usize,
    /// Of each text file that was read or spared.
    pub line_ends: Vec<(AssetPath, LineEnds)>,
    /// Symbolic links to places outside the project.
    pub links_out: Vec<(AssetPath, PathBuf)>,
}

/// Where the graph's paths are on disk.
#[derive(Debug, Clone)]
pub(crate) struct Locations {
    pub root: PathBuf,
    /// Paths that start with this prefix are in this folder instead.
    elsewhere: Option<(String, PathBuf)>,
}

impl Locations {
    pub fn of(&self, file: &AssetPath) -> PathBuf {
        let moved = self
            .elsewhere
            .as_ref()
            .and_then(|(prefix, folder)| Some(locate(folder, file.as_str().strip_prefix(prefix)?)));
        moved.unwrap_or_else(|| locate(&self.root, file.as_str()))
    }
}

/// What one file held, now or when it was cached.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scanned<T> {
    pub digest: Digest,
    pub size: u64,
    pub lfs_pointer: bool,
    line_ends: Option<LineEnds>,
    pub parsed: T,
}

impl<T> Scanned<T> {
    pub fn source_file(&self, path: &AssetPath, role: FileRole) -> SourceFile {
        let Self { digest, size, lfs_pointer, .. } = *self;
        SourceFile { path: path.clone(), role, digest, size, lfs_pointer }
    }
}

enum Origin {
    Cache(RecordId),
    /// With the record to add to the cache, if any.
    Disk(Option<Vec<u8>>),
}

impl Project {
    pub fn open(root: &Path, engine: Engine, options: &ScanOptions) -> Result<Self, ScanError> {
        let real = fs::canonicalize(root).and_then(|real| match real.is_dir() {
            true => Ok(real),
            false => Err(ErrorKind::NotADirectory.into()),
        });
        let exclude = options.exclude.iter().chain(&options.cache_file);
        let root = real.map_err(|cause| ScanError::NoProject { root: root.into(), cause })?;
        Ok(Self {
            locations: Locations { root, elsewhere: None },
            exclude: exclude.filter_map(|path| fs::canonicalize(path).ok()).collect(),
            cache: options.cache_file.as_ref().map(|file| StatCache::new(file, engine)),
            unchanged: options.unchanged.clone(),
            skip_line_ends: options.skip_details,
            files_read: 0,
            files_spared: 0,
            line_ends: Vec::new(),
            links_out: Vec::new(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.locations.root
    }

    pub fn walk(&mut self, keep: Filter) -> Result<Tree, ScanError> {
        let (tree, ()) = rayon::join(
            || walk::walk("", &self.locations.root, &self.exclude, keep),
            || self.cache.iter_mut().for_each(StatCache::load),
        );
        let mut tree = tree?;
        self.links_out.append(&mut tree.links_out);
        Ok(tree)
    }

    /// Lists a folder that can be anywhere as if it were at `prefix` in the project.
    pub fn walk_as(
        &mut self,
        prefix: &str,
        folder: &Path,
        keep: Filter,
    ) -> Result<Tree, ScanError> {
        let real =
            fs::canonicalize(folder).map_err(|cause| ScanError::unreadable(folder, cause))?;
        let tree = walk::walk(prefix, &real, &self.exclude, keep);
        self.locations.elsewhere = Some((format!("{prefix}/"), real));
        tree
    }

    /// Hashes and parses the files on all cores, and returns the results in the same order.
    ///
    /// The cache knows a file by its path alone, so `parse` may depend on nothing but the path and
    /// the content, and one path must always get the same parser. `T` is stored with postcard,
    /// which cannot read types that skip fields, such as the model's `Facts`.
    pub fn read<T: Serialize + DeserializeOwned + Send>(
        &mut self,
        files: &[FileEntry],
        parse: impl Fn(&AssetPath, &mut Content) -> Result<T, ParseError> + Sync,
    ) -> Result<Vec<Scanned<T>>, ScanError> {
        self.cache.iter_mut().for_each(StatCache::load);
        let cache = self.cache.as_ref();
        let records = cache.map_or_else(|| vec![None; files.len()], |cache| cache.find(files));
        // Short runs, so that a folder of large files is not left to one thread.
        let pairs = files.par_iter().zip(records).with_max_len(16);
        let outcomes = pairs.map(|(file, record)| {
            if let (Some(cache), Some(record)) = (cache, record)
                && let Some(scanned) = cache.get(record, file.stamp)
            {
                return (Ok(scanned), Origin::Cache(record));
            }
            let known = self.unchanged.get(&file.path).filter(|known| known.1 == file.stamp.size);
            let result = read_file(&self.locations, file, known.copied(), &parse).map_err(Box::new);
            // A later scan must not take somebody's word for a hash.
            let body = cache
                .filter(|_| known.is_none())
                .and_then(|cache| cache.encode(file.stamp, result.as_ref().ok()?));
            (result, Origin::Disk(body))
        });
        let (results, origins): (Vec<_>, Vec<_>) = outcomes.unzip();
        for (file, origin) in files.iter().zip(origins) {
            match (origin, &mut self.cache) {
                (Origin::Cache(record), Some(cache)) => {
                    cache.keep(record);
                    self.files_spared += 1;
                }
                (Origin::Disk(Some(body)), Some(cache)) => {
                    cache.add(file.path.clone(), body);
                    self.files_read += 1;
                }
                _ => self.files_read += 1,
            }
        }
        let scanned: Vec<Scanned<T>> =
            results.into_iter().collect::<Result<_, _>>().map_err(|error| *error)?;
        if !self.skip_line_ends {
            let texts =
                files.iter().zip(&scanned).filter_map(|(file, it)| Some((file, it.line_ends?)));
            self.line_ends.extend(texts.map(|(file, ends)| (file.path.clone(), ends)));
        }
        Ok(scanned)
    }

    /// Only a `complete` scan shows which files are gone.
    pub fn save_cache(&self, complete: bool) -> Result<(), String> {
        let Some(cache) = &self.cache else { return Ok(()) };
        let describe = |cause| format!("cannot write {}: {cause}", cache.file().display());
        cache.save(complete).map_err(describe)
    }
}

fn read_file<T>(
    locations: &Locations,
    file: &FileEntry,
    known: Option<(Digest, u64)>,
    parse: impl Fn(&AssetPath, &mut Content) -> Result<T, ParseError>,
) -> Result<Scanned<T>, ScanError> {
    let location = locations.of(&file.path);
    let read = || {
        let mut content = Content::open(&location, file.stamp.size)?;
        let lfs_pointer = content.is_lfs_pointer();
        let parsed = parse(&file.path, &mut content)?;
        let (digest, size) =
            known.filter(|_| !content.is_all_read()).map_or_else(|| content.finish(), Ok)?;
        Ok(Scanned { digest, size, lfs_pointer, line_ends: content.line_ends.found(), parsed })
    };
    read().map_err(|error| match error {
        ParseError::Io(cause) => ScanError::unreadable(&location, cause),
        ParseError::Bad(problem) => ScanError::BadFile { path: file.path.clone(), problem },
    })
}

/// Joins part by part, since Windows takes no `/` in the long form of a path.
pub(crate) fn locate(root: &Path, path: &str) -> PathBuf {
    let mut location = PathBuf::with_capacity(root.as_os_str().len() + 1 + path.len());
    location.push(root);
    location.extend(path.split('/'));
    location
}

/// Whether something directly in `folder` has one of these extensions, in any letter case.
pub(crate) fn holds_extension(folder: &Path, extensions: &[&str]) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted))
    })
}
