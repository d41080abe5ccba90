//! A plain folder: every file is an asset, and none refers to another.

use bundlefarm_model::{Asset, Config, FileRole, Graph, Lock};

use crate::media::{self, FileFacts, lower_extension};
use crate::project::Project;
use crate::scanner::{Findings, Scanner};
use crate::{ScanError, ScanOptions};

/// No folder is detected as this: it is what remains.
pub(crate) const SCANNER: Scanner = Scanner {
    detect: |_| false,
    scan,
    needs_whole_checkout: Some(|_| false),
    has_cooker: false,
    reads_platform: false,
    lists_both_edge_kinds: false,
};

fn scan(project: &mut Project, _: &ScanOptions) -> Result<Findings, ScanError> {
    let tree = project.walk(&|folder, name| {
        let is_ours = folder.is_empty() && matches!(name, Config::FILE_NAME | Lock::FILE_NAME);
        !name.starts_with('.') && !is_ours
    })?;
    let scanned = project
        .read(&tree.files, |path, content| Ok(FileFacts::read(&lower_extension(path), content)?))?;
    let assets = tree.files.into_iter().zip(scanned).map(|(file, scanned)| Asset {
        asset_type: media::asset_type(&lower_extension(&file.path)),
        key: None,
        ships: true,
        files: vec![scanned.source_file(&file.path, FileRole::Source)],
        references: Vec::new(),
        facts: scanned.parsed.to_facts(),
        path: file.path,
    });
    Ok(Findings {
        graph: Graph::resolve(assets.collect())?,
        settings: Default::default(),
        stats: Default::default(),
        warnings: Vec::new(),
    })
}
