//! Lists and stats a folder tree on all cores.

use std::fs::{self, DirEntry, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bundlefarm_model::{AssetPath, InvalidValue};
use rayon::prelude::*;

use crate::ScanError;
use crate::cache::Stamp;

/// Windows leaves these in folders that someone has looked at, and so on one machine only.
const LITTER: [&str; 2] = ["Thumbs.db", "desktop.ini"];

pub(crate) struct FileEntry {
    pub path: AssetPath,
    pub stamp: Stamp,
}

/// The lists are sorted by path.
#[derive(Default)]
pub(crate) struct Tree {
    pub files: Vec<FileEntry>,
    pub folders: Vec<AssetPath>,
    /// The symbolic links that leave the tree, with their targets.
    pub links_out: Vec<(AssetPath, PathBuf)>,
}

/// Given a folder's path (empty at the top) and a name in it, says whether to look at that name.
pub(crate) type Filter<'a> = &'a (dyn Fn(&str, &str) -> bool + Sync);

/// `root` and `exclude` must be canonical. The paths found start with `prefix`.
pub(crate) fn walk(
    prefix: &str,
    root: &Path,
    exclude: &[PathBuf],
    keep: Filter,
) -> Result<Tree, ScanError> {
    let top = Folder { path: prefix, real: root, parent: None };
    let mut tree = Tree::default();
    let walk = Walk { root, exclude, keep, links_out: Mutex::default() };
    flatten(walk.list(&top)?, &mut tree);
    tree.links_out = walk.links_out.into_inner().unwrap_or_else(PoisonError::into_inner);
    tree.links_out.sort_unstable();
    tree.folders.sort_unstable();
    Ok(tree)
}

struct Walk<'a> {
    root: &'a Path,
    exclude: &'a [PathBuf],
    keep: Filter<'a>,
    links_out: Mutex<Vec<(AssetPath, PathBuf)>>,
}

struct Folder<'a> {
    path: &'a str,
    /// Where it is once symbolic links are followed.
    real: &'a Path,
    parent: Option<&'a Folder<'a>>,
}

enum Node {
    File(FileEntry),
    Folder { path: AssetPath, prefix: String, children: Vec<Node> },
}

impl Node {
    /// A folder sorts where its contents do, which leaves all files in order with no global sort.
    fn sort_key(&self) -> &str {
        match self {
            Self::File(file) => file.path.as_str(),
            Self::Folder { prefix, .. } => prefix,
        }
    }
}

fn flatten(nodes: Vec<Node>, tree: &mut Tree) {
    for node in nodes {
        match node {
            Node::File(file) => tree.files.push(file),
            Node::Folder { path, children, .. } => {
                tree.folders.push(path);
                flatten(children, tree);
            }
        }
    }
}

impl Walk<'_> {
    fn list(&self, folder: &Folder) -> Result<Vec<Node>, ScanError> {
        let entries = fs::read_dir(folder.real).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.map_err(|cause| ScanError::unreadable(folder.real, cause))?;
        let excluded_here = self.exclude.iter().any(|path| path.parent() == Some(folder.real));
        // Subfolders are entered only after the entries are dropped, as each holds its folder open.
        let found: Vec<_> = entries
            .into_par_iter()
            .with_min_len(256)
            .filter(|entry| !(excluded_here && self.exclude.contains(&entry.path())))
            .filter_map(|entry| self.inspect(folder, &entry).transpose())
            .collect();
        let (mut nodes, mut subfolders) = (Vec::with_capacity(found.len()), Vec::new());
        for item in found {
            match item? {
                Found::File(file) => nodes.push(Node::File(file)),
                Found::Folder(path, real) => subfolders.push((path, real)),
            }
        }
        let entered = subfolders.into_par_iter().map(|(path, real)| {
            let inner = Folder { path: path.as_str(), real: &real, parent: Some(folder) };
            let children = self.list(&inner)?;
            Ok(Node::Folder { prefix: format!("{path}/"), path, children })
        });
        nodes.extend(entered.collect::<Result<Vec<_>, ScanError>>()?);
        nodes.sort_unstable_by(|a, b| a.sort_key().cmp(b.sort_key()));
        Ok(nodes)
    }

    fn inspect(&self, folder: &Folder, entry: &DirEntry) -> Result<Option<Found>, ScanError> {
        let raw_name = entry.file_name();
        let name = raw_name.to_string_lossy();
        if !(self.keep)(folder.path, &name)
            || LITTER.iter().any(|it| it.eq_ignore_ascii_case(&name))
        {
            return Ok(None);
        }
        let text = [folder.path, if folder.path.is_empty() { "" } else { "/" }, &name].concat();
        if raw_name != *name {
            return Err(InvalidValue::new("path", &text, "is not valid Unicode").into());
        }
        let path = AssetPath::new(&text)?;
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            return Ok(Some(Found::Folder(path, entry.path())));
        }
        match entry.metadata() {
            Ok(metadata) if metadata.is_symlink() => self.follow(folder, path, &entry.path()),
            Ok(metadata) => classify(path, &metadata, || entry.path()).map(Some),
            // Editors' temporary files come and go.
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(ScanError::unreadable(&entry.path(), cause)),
        }
    }

    fn follow(
        &self,
        folder: &Folder,
        path: AssetPath,
        link: &Path,
    ) -> Result<Option<Found>, ScanError> {
        let followed = fs::canonicalize(link).and_then(|real| Ok((real.metadata()?, real)));
        let (metadata, target) = followed.map_err(|cause| ScanError::BadFile {
            path: path.clone(),
            problem: format!("is a symbolic link that cannot be followed: {cause}"),
        })?;
        if self.exclude.contains(&target) {
            return Ok(None);
        }
        let mut ancestors = std::iter::successors(Some(folder), |folder| folder.parent);
        if ancestors.any(|ancestor| ancestor.real.starts_with(&target)) {
            return Err(ScanError::SymlinkLoop { path, target });
        }
        if folder.real.starts_with(self.root) && !target.starts_with(self.root) {
            let mut links = self.links_out.lock().unwrap_or_else(PoisonError::into_inner);
            links.push((path.clone(), target.clone()));
        }
        classify(path, &metadata, || target).map(Some)
    }
}

enum Found {
    File(FileEntry),
    Folder(AssetPath, PathBuf),
}

fn classify(
    path: AssetPath,
    metadata: &Metadata,
    real: impl FnOnce() -> PathBuf,
) -> Result<Found, ScanError> {
    if metadata.is_file() {
        Ok(Found::File(FileEntry { path, stamp: Stamp::of(metadata) }))
    } else if metadata.is_dir() {
        Ok(Found::Folder(path, real()))
    } else {
        let problem = "is a pipe, socket or device, which no bundle can hold".into();
        Err(ScanError::BadFile { path, problem })
    }
}
