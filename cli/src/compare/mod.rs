//! How two folders or builds differ.

mod set;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use bundlefarm_formats::{DecryptionKeys, diff_despite_damage};
use bundlefarm_model::{AssetPath, BundleDiff, EntryChange, is_io_store_data, is_io_store_index};
use bundlefarm_plan::{BundleFile, FilePair, FilesByBundle, changed_bundles};
use bundlefarm_proto::v1;
use serde::Serialize;
pub use set::BundleSet;
use tokio::task::block_in_place;

use crate::failure::Result;
use crate::output::{bytes, counted, write_some};
use crate::progress::Progress;

#[derive(Serialize)]
pub struct SetDiff {
    pub same: bool,
    unchanged: usize,
    /// Of the added and changed bundles.
    patch_size: u64,
    bundles: Vec<Change>,
    other_files: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    name: String,
    change: EntryChange,
    old_size: Option<u64>,
    new_size: Option<u64>,
    /// These three only between builds.
    wasted_bytes: Option<u64>,
    causes: Vec<v1::ChangeCause>,
    omitted_causes: u32,
    files: Vec<FileChange>,
}

#[derive(Serialize)]
struct FileChange {
    old_file: Option<AssetPath>,
    new_file: Option<AssetPath>,
    /// `None` if it is on one side only, or was not looked into.
    diff: Option<BundleDiff>,
    /// The farm no longer has the bytes of one side.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_gone: bool,
}

struct Comparer<'a> {
    sets: [&'a BundleSet<'a>; 2],
    details_left: usize,
    keys: &'a DecryptionKeys,
    progress: &'a Progress,
}

impl SetDiff {
    /// Looks into the first `details` changed bundles.
    pub async fn new<'a>(
        mut a: BundleSet<'a>,
        mut b: BundleSet<'a>,
        details: usize,
        keys: &DecryptionKeys,
        progress: &Progress,
    ) -> Result<Self> {
        b.follow(&a);
        block_in_place(|| a.hash_data(&b).and_then(|()| b.hash_data(&a)))?;
        let mut comparer = Comparer { sets: [&a, &b], details_left: details, keys, progress };
        let bundles = comparer.changes(&a.bundles, &b.bundles).await?;
        let other_files = comparer.changes(&a.other_files, &b.other_files).await?;
        let new_sizes = bundles.iter().filter_map(|change| change.new_size);
        Ok(Self {
            same: bundles.is_empty() && other_files.is_empty(),
            unchanged: b.bundles.len() - new_sizes.clone().count(),
            patch_size: new_sizes.sum(),
            bundles,
            other_files,
        })
    }

    pub fn add_causes(&mut self, traced: Vec<v1::BundleChange>) {
        let mut traced: HashMap<_, _> =
            traced.into_iter().map(|it| (it.name.clone(), it)).collect();
        for change in &mut self.bundles {
            if let Some(v1::BundleChange { wasted_bytes, causes, omitted_causes, .. }) =
                traced.remove(&change.name)
            {
                (change.wasted_bytes, change.causes, change.omitted_causes) =
                    (Some(wasted_bytes), causes, omitted_causes);
            }
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.same {
            return writeln!(out, "identical: {}", counted(self.unchanged, "bundle"));
        }
        self.bundles.iter().try_for_each(|change| change.write(out))?;
        let others = self.other_files.iter().map(|it| format!("{} was {}", it.name, it.change));
        write_some(out, "other file", others.collect())?;
        let count =
            |kind| format!("{} {kind}", self.bundles.iter().filter(|it| it.change == kind).count());
        let counts =
            [EntryChange::Changed, EntryChange::Added, EntryChange::Removed].map(count).join(", ");
        writeln!(
            out,
            "Bundles: {counts}, {} unchanged; {} to download",
            self.unchanged,
            bytes(self.patch_size)
        )
    }
}

impl Change {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let sizes: Vec<_> = self.old_size.into_iter().chain(self.new_size).map(bytes).collect();
        let wasted =
            self.wasted_bytes.filter(|&it| it > 0).map(|it| format!(", {} wasted", bytes(it)));
        writeln!(
            out,
            "{:8} {} ({}{})",
            self.change,
            self.name,
            sizes.join(" -> "),
            wasted.unwrap_or_default()
        )?;
        // That a new bundle's assets are new goes without saying.
        let is_changed = self.change == EntryChange::Changed;
        for cause in self.causes.iter().filter(|cause| is_changed || cause.kind == "moved") {
            writeln!(out, "  cause: {}", cause.text)?;
        }
        if is_changed && self.omitted_causes > 0 {
            writeln!(out, "  and {}", counted(self.omitted_causes as usize, "more cause"))?;
        }
        for file in &self.files {
            match (&file.old_file, &file.new_file, &file.diff) {
                (_, Some(path), Some(diff)) => {
                    writeln!(out, "  {path}: {}", diff.to_string().replace('\n', "\n  "))?
                }
                (_, Some(path), None) if file.is_gone => writeln!(
                    out,
                    "  {path}: the farm no longer has both versions, so its entries were not compared"
                )?,
                (Some(path), None, _) => writeln!(out, "  {path}: removed")?,
                (None, Some(path), _) => writeln!(out, "  {path}: added")?,
                _ => {}
            }
        }
        Ok(())
    }
}

impl Comparer<'_> {
    async fn changes(&mut self, a: &FilesByBundle, b: &FilesByBundle) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for pair in changed_bundles(a, b, self.sets[1].partial) {
            let look_into = self.details_left > 0;
            let files = self.file_changes(pair.files, look_into).await?;
            self.details_left -= usize::from(look_into && !files.is_empty());
            changes.push(Change {
                name: pair.name.to_owned(),
                change: pair.change,
                old_size: pair.old_size,
                new_size: pair.new_size,
                wasted_bytes: None,
                causes: Vec::new(),
                omitted_causes: 0,
                files,
            });
        }
        Ok(changes)
    }

    /// An IoStore container's data is left alone if its index names the entries that differ.
    async fn file_changes(
        &self,
        pairs: Vec<FilePair<'_>>,
        look_into: bool,
    ) -> Result<Vec<FileChange>> {
        let is = |pair: &FilePair, kind: fn(&str) -> bool| {
            pair.new.is_some_and(|it| kind(it.path.as_str()))
        };
        let mut pairs = Vec::from_iter(pairs.into_iter().enumerate());
        pairs.sort_by_key(|(_, pair)| is(pair, is_io_store_data));
        let (mut files, mut index_has_told) = (BTreeMap::new(), false);
        for (at, pair) in pairs {
            let is_wanted = look_into && !(index_has_told && is(&pair, is_io_store_data));
            let both = pair.old.zip(pair.new).filter(|_| is_wanted);
            let diff = match both {
                Some((old, new)) => self.look_into(old, new).await?,
                None => None,
            };
            let names_entries = diff.as_ref().is_some_and(|diff| !diff.entries.is_empty());
            index_has_told |= names_entries && is(&pair, is_io_store_index);
            if !diff.as_ref().is_some_and(BundleDiff::is_same) {
                let [old_file, new_file] =
                    [pair.old, pair.new].map(|file| Some(file?.path.clone()));
                files.insert(
                    at,
                    FileChange {
                        old_file,
                        new_file,
                        is_gone: both.is_some() && diff.is_none(),
                        diff,
                    },
                );
            }
        }
        Ok(files.into_values().collect())
    }

    async fn look_into(&self, old: &BundleFile, new: &BundleFile) -> Result<Option<BundleDiff>> {
        let (a, b) = tokio::try_join!(
            self.sets[0].open(old, self.progress),
            self.sets[1].open(new, self.progress),
        )?;
        Ok(a.zip(b)
            .map(|(a, b)| block_in_place(|| diff_despite_damage(&a, &b, self.keys)))
            .transpose()?)
    }
}
