//! What a scan learned of each file, which lets a later scan do without the unchanged ones.
//!
//! It is a list of records in postcard, cut into pages where the paths' hashes say, so that an
//! edit changes one page. Only the code that wrote it can read it.

use std::collections::{BTreeMap, HashMap, HashSet};

use bundlefarm_model::{AssetPath, Engine};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ScanError;
use crate::cache::Stamp;
use crate::walk::{FileEntry, Tree};

const WRITER: &str = concat!(env!("CARGO_PKG_VERSION"), " ", env!("PARSER_FINGERPRINT"));

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Section {
    /// Its one record has the writer's name and the engine.
    Header,
    Files,
    BuilderFiles,
    Folders,
    /// What was taken from files that are read apart from the walk.
    Notes,
}

#[derive(Debug, Clone, Default)]
pub struct InventoryPages(pub Vec<Vec<u8>>);

impl InventoryPages {
    pub(crate) fn of(engine: Engine) -> Self {
        let mut pages = Self::default();
        pages.add(Section::Header, &[(WRITER, engine.as_str())]);
        pages
    }

    /// For the text of a file that the caller read, such as the configuration.
    pub fn note_text(&mut self, name: &str, text: &str) {
        self.add(Section::Notes, &[(name, text)]);
    }

    pub(crate) fn add<T: Serialize + Sync>(&mut self, section: Section, records: &[(&str, T)]) {
        let page = |records: &[(&str, T)]| {
            let (mut page, mut value) = (Vec::new(), Vec::new());
            for (name, own) in records {
                value.clear();
                value = postcard::to_extend(own, value).ok()?;
                page = postcard::to_extend(&(section, name, value.len()), page).ok()?;
                page.extend_from_slice(&value);
            }
            page.shrink_to_fit();
            Some(page)
        };
        let runs = records.par_split_inclusive(|(name, _)| ends_a_page(name));
        // An empty page is no record, so a reader refuses the whole.
        self.0.par_extend(runs.map(|run| page(run).unwrap_or_default()));
    }
}

/// True of about one name in 512. It is FNV-1a.
fn ends_a_page(name: &str) -> bool {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    (name.bytes().fold(0x811c_9dc5, step) >> 8).is_multiple_of(512)
}

/// An earlier scan's, for a checkout that holds only what has changed since.
#[derive(Debug)]
pub struct Inventory {
    pub engine: Engine,
    sections: HashMap<Section, BTreeMap<String, Vec<u8>>>,
    /// Edited, added or removed.
    pub(crate) changed: Vec<AssetPath>,
}

impl Inventory {
    /// `None` if there are no pages, or another version wrote them.
    pub fn read(pages: &InventoryPages) -> Option<Self> {
        let mut sections = HashMap::<_, BTreeMap<_, _>>::new();
        for mut page in pages.0.iter().map(Vec::as_slice) {
            loop {
                let (section, name, value): (Section, &str, &[u8]);
                ((section, name, value), page) = postcard::take_from_bytes(page).ok()?;
                sections.entry(section).or_default().insert(name.to_owned(), value.to_vec());
                if page.is_empty() {
                    break;
                }
            }
        }
        let engine =
            postcard::from_bytes::<&str>(sections.get(&Section::Header)?.get(WRITER)?).ok()?;
        Some(Self { engine: engine.parse().ok()?, sections, changed: Vec::new() })
    }

    /// Forgets these files, and all that is in these folders.
    pub fn without(mut self, changed: Vec<AssetPath>) -> Self {
        let gone = HashSet::<_>::from_iter(changed.iter().map(AssetPath::as_str));
        for records in self.sections.values_mut() {
            records.retain(|path, _| {
                !gone.contains(path.as_str()) && !folders_of(path).any(|it| gone.contains(it))
            });
        }
        Self { changed, ..self }
    }

    /// The paths of the files that the engine's own scan read.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &str> {
        static NONE: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        self.sections.get(&Section::Files).unwrap_or(&NONE).keys().map(String::as_str)
    }

    /// See [`InventoryPages::note_text`].
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(Section::Notes, name)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, section: Section, name: &str) -> Option<T> {
        postcard::from_bytes(self.sections.get(&section)?.get(name)?).ok()
    }

    pub(crate) fn has(&self, section: Section, name: &str) -> bool {
        self.sections.get(&section).is_some_and(|records| records.contains_key(name))
    }

    /// Adds the files and folders that the checkout lacks.
    pub(crate) fn complete(&self, section: Section, tree: &mut Tree) -> Result<(), ScanError> {
        let paths = |section| self.sections.get(&section).into_iter().flat_map(BTreeMap::keys);
        // A file of the engine's may have ceased to be an asset, and a builder still gets it.
        for path in
            paths(section).chain(paths(Section::Files).filter(|_| section != Section::Files))
        {
            tree.files.push(FileEntry { path: AssetPath::new(path)?, stamp: Stamp::ABSENT });
        }
        // Stable, so the checkout's own file stays.
        tree.files.sort_by(|a, b| a.path.cmp(&b.path));
        tree.files.dedup_by(|a, b| a.path == b.path);
        // As in Git, a folder goes with its last file.
        let mut emptied =
            HashSet::<_>::from_iter(self.changed.iter().flat_map(|it| folders_of(it.as_str())));
        for folder in tree.files.iter().flat_map(|file| folders_of(file.path.as_str())) {
            emptied.remove(folder);
        }
        for folder in paths(Section::Folders).filter(|it| !emptied.contains(it.as_str())) {
            tree.folders.push(AssetPath::new(folder)?);
        }
        tree.folders.sort_unstable();
        tree.folders.dedup();
        Ok(())
    }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}
