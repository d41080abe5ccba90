//! Files that are no assets, but that a builder needs: project settings, scripts, package locks.

use std::collections::HashSet;
use std::path::Path;

use bundlefarm_model::{Asset, AssetType, FileRole, Graph};

use crate::inventory::Section;
use crate::project::Project;
use crate::steady::{Attempt, until_steady};
use crate::{Scan, ScanError, ScanOptions, scan_once};

/// Also takes the wanted files that the graph lacks, as assets that do not ship. `may_reach` is
/// asked of folders and files on the way.
pub fn scan_with_files(
    root: &Path,
    options: &ScanOptions,
    may_reach: impl Fn(&str) -> bool + Sync,
    wants: impl Fn(&str) -> bool,
) -> Result<Scan, ScanError> {
    let cache_file = options.cache_file.as_ref().map(|own| own.with_added_extension("builders"));
    let for_files = ScanOptions { cache_file, ..options.clone() };
    until_steady(|attempt| {
        let (scan, attempt) = scan_once(root, options, attempt)?;
        scan.with_files(&for_files, attempt, &may_reach, &wants)
    })
}

impl Scan {
    fn with_files(
        mut self,
        options: &ScanOptions,
        attempt: Attempt,
        may_reach: impl Fn(&str) -> bool + Sync,
        wants: impl Fn(&str) -> bool,
    ) -> Result<Self, ScanError> {
        let mut project = Project::open(&self.locations.root, self.engine, options, attempt)?;
        (project.section, project.inventory) = (Section::BuilderFiles, self.inventory.take());
        let tree = project.walk(&|folder, name| match folder {
            "" => may_reach(name),
            _ => may_reach(&format!("{folder}/{name}")),
        })?;
        let assets = self.graph.assets().iter();
        let known: HashSet<_> = assets
            .flat_map(|asset| asset.files.iter().map(|file| &file.path).chain([&asset.path]))
            .collect();
        let mut files = tree.files;
        files.retain(|file| !known.contains(&file.path) && wants(file.path.as_str()));
        let scanned = project.read(&files, |_, _| Ok(()))?;
        self.warnings.extend(project.save_cache(true).err());
        self.inventory = project.inventory.take();
        self.settings.secrets.append(&mut project.secrets);
        let extra = files.into_iter().zip(scanned).map(|(file, scanned)| Asset {
            asset_type: AssetType::Other,
            key: None,
            ships: false,
            files: vec![scanned.source_file(&file.path, FileRole::Source)],
            references: Vec::new(),
            facts: Default::default(),
            path: file.path,
        });
        self.graph = Graph::resolve(self.graph.into_assets().into_iter().chain(extra).collect())?;
        Ok(self)
    }
}
