//! Joins each file with its sidecars and imported files into an asset.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::{
    Asset, AssetPath, AssetType, EdgeKind, FileRole, GodotFacts, ImportFault, Reference,
};
use rayon::prelude::*;

use super::imports::Imports;
use super::layout::{self, PROJECT_FILE};
use super::links;
use super::names::Names;
use super::parse::File;
use super::preloads;
use super::settings::ProjectFile;
use crate::media::{self, lower_extension};
use crate::{ScanError, ScanStats};

/// The engine loads it at start-up unless a setting names another.
const DEFAULT_BUS_LAYOUT: &str = "default_bus_layout.tres";

/// Also returns the sidecars that belong to nothing.
pub(super) fn build(
    files: &[File],
    imports: &Imports,
    project: &ProjectFile,
    outdated: &HashMap<&AssetPath, ImportFault>,
    stats: &mut ScanStats,
) -> Result<(Vec<Asset>, Vec<AssetPath>), ScanError> {
    let (mut sources, mut orphans) = (Vec::new(), Vec::new());
    for &file in files.iter().filter(|file| imports.maker_of(file.path).is_none()) {
        file.check()?;
        match file.path.as_str().rsplit_once('.') {
            Some((owner, "import" | "uid")) if imports.file(owner).is_some() => {}
            Some((_, "import" | "uid")) => orphans.push(file.path.clone()),
            _ => sources.push(file),
        }
    }
    stats.binary_serialized = sources.iter().filter(|file| file.parsed().is_binary).count();
    let references = sources.iter().flat_map(|file| &file.parsed().references);
    let hard = references.filter(|reference| reference.kind == EdgeKind::Hard);
    let names = Names::new(&sources, imports, project);
    let mut remaps = HashMap::<_, Vec<_>>::new();
    for (original, variant) in &project.remaps {
        if let Some(original) = names.file(original) {
            remaps.entry(original.path).or_default().push(variant);
        }
    }
    // A font's pages and included code may be resources in their own right.
    let is_whole = |file: &&File| !matches!(lower_extension(file.path).as_str(), "fnt" | "glsl");
    let context = Context {
        imports,
        names,
        remaps,
        outdated,
        used: hard.filter_map(|reference| reference.path.as_ref()).collect(),
        parts: sources.iter().filter(is_whole).flat_map(|file| &file.parsed().parts).collect(),
        implied: implied_needs(&sources, imports),
    };
    Ok((sources.par_iter().map(|&source| context.asset(source)).collect(), orphans))
}

/// What the engine's conventions make a file need. Godot 4 extracts the pictures inside
/// `ship.glb` to `ship_<name>.png`, and the imported scene refers to those.
fn implied_needs<'a>(
    sources: &[File<'a>],
    imports: &Imports,
) -> HashMap<&'a str, Vec<&'a AssetPath>> {
    let paths = || sources.iter().map(|file| file.path);
    let mut models = HashMap::<_, Vec<_>>::new();
    for path in paths().filter(|path| media::asset_type(&lower_extension(path)) == AssetType::Model)
    {
        let stem = path.as_str().rsplit_once('.').map(|(stem, _)| stem);
        models.entry(stem).or_default().push(path.as_str());
    }
    let mut needs = HashMap::<_, Vec<_>>::new();
    for path in paths() {
        let import = imports.sidecar(path, "import").and_then(|file| file.parsed().import.as_ref());
        if import.is_some_and(|import| import.is_extracted) {
            let mut stems = path.as_str().rmatch_indices('_').map(|(at, _)| &path.as_str()[..at]);
            for &model in stems.find_map(|stem| models.get(&Some(stem))).into_iter().flatten() {
                needs.entry(model).or_default().push(path);
            }
        } else if path.as_str() == DEFAULT_BUS_LAYOUT {
            needs.entry(PROJECT_FILE).or_default().push(path);
        } else if let Some(original) = path.as_str().strip_suffix(".remap") {
            needs.entry(original).or_default().push(path);
        }
    }
    needs
}

struct Context<'a> {
    imports: &'a Imports<'a>,
    names: Names<'a>,
    /// The paths that hard references state.
    used: HashSet<&'a AssetPath>,
    /// What the engine may load in each one's place.
    remaps: HashMap<&'a AssetPath, Vec<&'a Reference>>,
    outdated: &'a HashMap<&'a AssetPath, ImportFault>,
    /// Only the importer of their model reads them, or they are native code.
    parts: HashSet<&'a AssetPath>,
    implied: HashMap<&'a str, Vec<&'a AssetPath>>,
}

impl<'a> Context<'a> {
    fn asset(&self, source: File<'a>) -> Asset {
        let (path, extension) = (source.path, lower_extension(source.path));
        let [import_file, uid_file] = ["import", "uid"].map(|end| self.imports.sidecar(path, end));
        let import = import_file.and_then(|file| file.parsed().import.as_deref());
        let own = [import_file, Some(source), uid_file].into_iter().flatten();

        let mut files = vec![source.with_role(FileRole::Source)];
        let mut godot = GodotFacts { class: self.names.class_of(source), ..GodotFacts::default() };
        match import {
            Some(import) if import.converts() => {
                let outputs = self.imports.outputs(import);
                let payload = import_file.iter().chain(&outputs);
                files.extend(payload.map(|file| file.with_role(FileRole::Payload)));
                let needs = outputs.iter().flat_map(|file| &file.parsed().references);
                godot.import_needs =
                    self.tidy(needs.filter(|it| it.kind == EdgeKind::Hard).cloned());
                let outdated = || self.outdated.get(path).cloned();
                godot.import_fault = self.imports.fault(source, import).or_else(outdated);
            }
            None if self.needs_import(path, &extension) => {
                godot.import_fault = Some(ImportFault::Missing);
            }
            _ => files.extend(import_file.map(|file| file.with_role(FileRole::Sidecar))),
        }
        files.extend(uid_file.map(|file| file.with_role(FileRole::Sidecar)));

        // The pictures of an `.obj` are named in its material library.
        let libraries = source.parsed().parts.iter().filter(|_| extension == "obj");
        let own = own.chain(libraries.filter_map(|path| self.imports.file(path.as_str())));
        let remaps = self.remaps.get(path).into_iter().flatten().copied();
        let stated = own.flat_map(|file| &file.parsed().references).chain(remaps).cloned();
        let stated = stated.chain(preloads::references(source, &self.names));
        // Godot 3 imports no bitmap font, and loads its pages with it.
        let pages = source.parsed().parts.iter().filter(|_| extension == "fnt" && import.is_none());
        let stated = stated.chain(pages.map(|page| links::to_path(page, EdgeKind::Hard)));
        // A library that no model uses must not make its pictures look like the editor's.
        let stated = stated.filter(|_| extension != "mtl");
        let implied = self.implied.get(path.as_str()).into_iter().flatten();
        let implied = implied.map(|target| links::to_path(target, EdgeKind::Rule));
        let mut facts = source.parsed().facts.to_facts();
        facts.godot = (godot != GodotFacts::default()).then(|| godot.into());
        let is_skipped = import.is_some_and(|import| import.importer == "skip");
        Asset {
            path: path.clone(),
            asset_type: layout::asset_type(&extension, &source.parsed().class),
            key: self.imports.key_of(source).cloned(),
            ships: layout::ships(path, &extension) && !is_skipped && !self.parts.contains(path),
            files,
            references: self.tidy(stated.chain(self.names.used_by(source)).chain(implied)),
            facts,
        }
    }

    fn needs_import(&self, path: &AssetPath, extension: &str) -> bool {
        self.imports.layout.is_always_imported(extension)
            || (layout::is_imported_when_used(extension) && self.used.contains(path))
    }

    /// Points references to an importer's output at its source, and sorts them.
    fn tidy(&self, references: impl Iterator<Item = Reference>) -> Vec<Reference> {
        let redirect = |mut reference: Reference| {
            let maker = reference.path.as_ref().and_then(|path| self.imports.maker_of(path));
            reference.path = maker.cloned().or(reference.path);
            reference
        };
        let mut references: Vec<_> = references.map(redirect).collect();
        references.sort_unstable();
        references.dedup();
        references
    }
}
