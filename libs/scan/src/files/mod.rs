//! A plain folder: every file is an asset, or the sidecar of one.

mod listed;
mod scanners;

use bundlefarm_model::{
    Asset, AssetPath, Config, EdgeKind, FileRole, Graph, Lock, Reference, Suffix,
};
use serde::{Deserialize, Serialize};

use crate::companions::Companions;
use crate::content::Content;
use crate::error::ParseError;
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

#[derive(Serialize, Deserialize)]
struct Parsed {
    facts: FileFacts,
    /// What a model or a material names.
    companions: Vec<AssetPath>,
    /// Of a file that may be a list of references. The configuration says whether it is.
    text: Option<Box<str>>,
}

fn parse(path: &AssetPath, content: &mut Content) -> Result<Parsed, ParseError> {
    let extension = lower_extension(path);
    let Companions { mut pictures, parts } = match &*extension {
        "gltf" | "glb" | "obj" | "mtl" => Companions::read(path, &extension, content)?,
        _ => Companions::default(),
    };
    pictures.extend(parts);
    let is_list = Suffix::lists_references(path.as_str()) && content.size() <= listed::MAX_BYTES;
    let text = if is_list && !content.is_lfs_pointer() {
        Some(listed::decode(content.whole()?).into())
    } else {
        None
    };
    Ok(Parsed { facts: FileFacts::read(&extension, content)?, companions: pictures, text })
}

fn reference(path: AssetPath, kind: EdgeKind) -> Reference {
    Reference { key: None, path: Some(path), kind, may_be_outside: false }
}

fn scan(project: &mut Project, options: &ScanOptions) -> Result<Findings, ScanError> {
    let tree = project.walk(&|folder, name| {
        let is_ours = folder.is_empty() && matches!(name, Config::FILE_NAME | Lock::FILE_NAME);
        !name.starts_with('.') && !is_ours
    })?;
    let scanned = project.read(&tree.files, parse)?;
    let mut found = scanners::run(project, options, &tree.files, &scanned)?;
    let (mut assets, mut sidecars) = (Vec::<Asset>::with_capacity(scanned.len()), Vec::new());
    for (position, (file, scanned)) in tree.files.into_iter().zip(scanned).enumerate() {
        // An asset sorts before its sidecars.
        let owners = options.sidecars.iter().filter_map(|suffix| suffix.strip(file.path.as_str()));
        let mut owners =
            owners.map(|owner| assets.binary_search_by(|it| it.path.as_str().cmp(owner)));
        if let Some(owner) = owners.find_map(Result::ok) {
            sidecars.push((
                owner,
                scanned.source_file(&file.path, FileRole::Sidecar),
                scanned.parsed.text,
            ));
            continue;
        }
        let files = vec![scanned.source_file(&file.path, FileRole::Source)];
        let mut references = found.remove(&position).unwrap_or_default();
        references
            .extend(scanned.parsed.companions.into_iter().map(|it| reference(it, EdgeKind::Hard)));
        assets.push(Asset {
            asset_type: media::asset_type(&lower_extension(&file.path)),
            key: None,
            ships: true,
            files,
            references,
            facts: scanned.parsed.facts.to_facts(),
            path: file.path,
        });
    }
    for (owner, sidecar, text) in sidecars {
        let asset = &mut assets[owner];
        if Suffix::lists_references(sidecar.path.as_str()) && !sidecar.lfs_pointer {
            let too_long = || format!("has over {} MiB", listed::MAX_BYTES >> 20);
            let listed =
                text.ok_or_else(too_long).and_then(|text| listed::parse(&asset.path, &text));
            let bad = |problem| ScanError::BadFile { path: sidecar.path.clone(), problem };
            asset.references.extend(listed.map_err(bad)?);
        }
        asset.files.push(sidecar);
    }
    for asset in &mut assets {
        asset.references.sort_unstable();
        asset.references.dedup();
    }
    Ok(Findings {
        graph: Graph::resolve(assets)?,
        settings: Default::default(),
        stats: Default::default(),
        warnings: Vec::new(),
    })
}
