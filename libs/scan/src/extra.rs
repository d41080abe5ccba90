//! Files that are no assets, but that a builder needs: project settings, scripts, package locks.

use std::collections::HashSet;

use bundlefarm_model::{Asset, AssetType, FileRole, Graph};

use crate::project::Project;
use crate::{Scan, ScanError, ScanOptions};

impl Scan {
    /// Adds the wanted files that the graph lacks, as assets that do not ship. `may_reach` is asked
    /// of folders and files on the way. `options` must name another cache file than the scan's.
    pub fn with_files(
        mut self,
        options: &ScanOptions,
        may_reach: impl Fn(&str) -> bool + Sync,
        wants: impl Fn(&str) -> bool,
    ) -> Result<Self, ScanError> {
        let mut project = Project::open(&self.locations.root, self.engine, options)?;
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
