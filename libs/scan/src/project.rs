//! The project on disk as an engine's module sees it: list files, then read them through the cache.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use bundlefarm_model::{AssetPath, Digest, Engine, FileRole, LineEnds, SecretKind, SourceFile};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cache::{RecordId, Stamp, StatCache};
use crate::content::Content;
use crate::error::ParseError;
use crate::inventory::{Inventory, InventoryPages, Section};
use crate::secrets::kind_of_file;
use crate::steady::Attempt;
use crate::unstamped::Unstamped;
use crate::walk::{FileEntry, Filter, Tree, Walk};
use crate::{KnownFiles, ScanError, ScanOptions};

/// From here on, a scan takes enough memory to fill huge pages.
const MANY_FILES: usize = 20_000;

pub(crate) struct Project {
    pub locations: Locations,
    exclude: Vec<PathBuf>,
    link_targets: Vec<PathBuf>,
    pub attempt: Attempt,
    cache: Option<StatCache>,
    unstamped: LazyLock<Unstamped>,
    unchanged: Arc<KnownFiles>,
    pub absent: Option<Arc<Inventory>>,
    pub inventory: Option<InventoryPages>,
    /// Where its files stand in an inventory.
    pub section: Section,
    skip_line_ends: bool,
    pub files_read: usize,
    pub files_spared: usize,
    /// Of each text file that was read or spared.
    pub line_ends: Vec<(AssetPath, LineEnds)>,
    /// Among the files that were read or spared.
    pub secrets: Vec<(AssetPath, SecretKind)>,
    pub warnings: Vec<String>,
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
    secret: Option<SecretKind>,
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
    pub fn open(
        root: &Path,
        engine: Engine,
        options: &ScanOptions,
        attempt: Attempt,
    ) -> Result<Self, ScanError> {
        let real = fs::canonicalize(root).and_then(|real| match real.is_dir() {
            true => Ok(real),
            false => Err(ErrorKind::NotADirectory.into()),
        });
        let exclude = options.exclude.iter().chain(&options.cache_file);
        let root = real.map_err(|cause| ScanError::NoProject { root: root.into(), cause })?;
        let link_targets = options.link_targets.iter().chain([&root]);
        Ok(Self {
            link_targets: link_targets.filter_map(|path| fs::canonicalize(path).ok()).collect(),
            attempt: Attempt { is_at_rest: options.is_at_rest, ..attempt },
            unstamped: LazyLock::new(Unstamped::find),
            locations: Locations { root, elsewhere: None },
            exclude: exclude.filter_map(|path| fs::canonicalize(path).ok()).collect(),
            cache: options.cache_file.as_ref().map(|file| StatCache::new(file, engine)),
            unchanged: options.unchanged.clone(),
            absent: options.absent.clone(),
            inventory: None,
            section: Section::Files,
            skip_line_ends: options.skip_details,
            files_read: 0,
            files_spared: 0,
            line_ends: Vec::new(),
            secrets: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.locations.root
    }

    pub fn walk(&mut self, keep: Filter) -> Result<Tree, ScanError> {
        self.walk_folder("", &self.locations.root.clone(), keep)
    }

    fn walk_folder(&mut self, prefix: &str, root: &Path, keep: Filter) -> Result<Tree, ScanError> {
        let walk = Walk { root, exclude: &self.exclude, link_targets: &self.link_targets, keep };
        let (tree, ()) = rayon::join(
            || self.attempt.tree(root, || walk.tree(prefix)),
            || self.cache.iter_mut().for_each(StatCache::load),
        );
        let mut tree = tree?;
        self.warnings.append(&mut tree.warnings);
        self.absent.iter().try_for_each(|absent| absent.complete(self.section, &mut tree))?;
        if let Some(inventory) = self.inventory.as_mut().filter(|_| self.section == Section::Files)
        {
            inventory.add(
                Section::Folders,
                &Vec::from_iter(tree.folders.iter().map(|it| (it.as_str(), ()))),
            );
        }
        if tree.files.len() > MANY_FILES {
            bundlefarm_system::allow_huge_pages(true);
        }
        Ok(tree)
    }

    /// What `read` takes from a file that is read apart from the walk, or took from it if the
    /// checkout lacks it.
    pub fn noted<T: Serialize + DeserializeOwned + Sync>(
        &mut self,
        file: &str,
        read: impl FnOnce(&Path) -> T,
    ) -> T {
        let earlier = self.absent.as_ref().and_then(|absent| absent.get(Section::Notes, file));
        let value = earlier.unwrap_or_else(|| read(&self.locations.root));
        self.inventory.iter_mut().for_each(|it| it.add(Section::Notes, &[(file, &value)]));
        value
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
        let tree = self.walk_folder(prefix, &real, keep);
        self.locations.elsewhere = Some((format!("{prefix}/"), real));
        tree
    }

    /// Hashes and parses the files on all cores, and returns the results in the same order.
    ///
    /// The cache knows a file by its path alone, so `parse` may depend on nothing but the path and
    /// the content, and one path must always get the same parser. `T` is stored with postcard,
    /// which cannot read types that skip fields, such as the model's `Facts`.
    pub fn read<T: Serialize + DeserializeOwned + Send + Sync>(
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
            if let Some(absent) = self.absent.as_ref().filter(|_| file.stamp == Stamp::ABSENT) {
                let unknown = || Box::new(ScanError::NeedsWholeCheckout(file.path.clone()));
                let of = |section| absent.get(section, file.path.as_str());
                return (
                    of(self.section).or_else(|| of(Section::Files)).ok_or_else(unknown),
                    Origin::Disk(None),
                );
            }
            if let (Some(cache), Some(record)) = (cache, record)
                && let Some(scanned) = cache.get(record, file.stamp)
            {
                return (Ok(scanned), Origin::Cache(record));
            }
            let known = self.unchanged.get(&file.path).filter(|known| known.1 == file.stamp.size);
            // A later scan must not take somebody's word for a hash.
            let is_cached = known.is_none() && cache.is_some_and(|it| it.may_hold(file.stamp));
            let unstamped = is_cached.then(|| &*self.unstamped);
            match read_file(&self.locations, file, known.copied(), &parse) {
                Ok((scanned, opened)) => {
                    let location = || self.locations.of(&file.path);
                    let body = (unstamped.filter(|it| !it.holds(&opened, location)))
                        .and_then(|_| StatCache::encode(file.stamp, &scanned));
                    (Ok(scanned), Origin::Disk(body))
                }
                Err(error) => (Err(Box::new(error)), Origin::Disk(None)),
            }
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
        if let Some(inventory) = &mut self.inventory {
            let paths = files.iter().map(|file| file.path.as_str());
            inventory.add(self.section, &Vec::from_iter(paths.zip(&scanned)));
        }
        let secrets = files.iter().zip(&scanned).filter_map(|(file, it)| Some((file, it.secret?)));
        self.secrets.extend(secrets.map(|(file, kind)| (file.path.clone(), kind)));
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

/// Fails unless what was read is the file that the walk saw, unchanged.
fn read_file<T>(
    locations: &Locations,
    file: &FileEntry,
    known: Option<(Digest, u64)>,
    parse: impl Fn(&AssetPath, &mut Content) -> Result<T, ParseError>,
) -> Result<(Scanned<T>, Metadata), ScanError> {
    let location = locations.of(&file.path);
    let moved = || ScanError::Moved(file.path.as_str().into());
    let unreadable = |cause: std::io::Error| match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory => moved(),
        _ => ScanError::unreadable(&location, cause),
    };
    let mut content = Content::open(&location, file.stamp.size).map_err(unreadable)?;
    let read = |content: &mut Content| {
        let lfs_pointer = content.is_lfs_pointer();
        let by_head = kind_of_file(file.path.file_name(), content.head());
        let parsed = parse(&file.path, content)?;
        let (digest, size) =
            known.filter(|_| !content.is_all_read()).map_or_else(|| content.finish(), Ok)?;
        let (line_ends, secret) = (content.line_ends.found(), content.keys.found().or(by_head));
        Ok(Scanned { digest, size, lfs_pointer, line_ends, secret, parsed })
    };
    let scanned = read(&mut content);
    let (opened, status) = content.metadata().map_err(unreadable)?;
    match scanned {
        _ if Stamp::from(status) != file.stamp => Err(moved()),
        Ok(scanned) => Ok((scanned, opened)),
        Err(ParseError::Io(cause)) => Err(ScanError::unreadable(&location, cause)),
        Err(ParseError::Bad(problem)) => {
            Err(ScanError::BadFile { path: file.path.clone(), problem })
        }
    }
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
