//! The names that any script may use without a path: global classes and autoloads.

use std::collections::HashMap;

use bundlefarm_model::{AssetKey, EdgeKind, GlobalClass, Reference};

use super::imports::Imports;
use super::links;
use super::parse::File;
use super::script::Heading;
use super::settings::ProjectFile;

/// Ends the search for a base class among scripts that extend each other in a circle.
const MAX_ANCESTORS: usize = 64;

pub(super) struct Names<'a> {
    targets: HashMap<&'a str, Reference>,
    imports: &'a Imports<'a>,
    by_uid: HashMap<&'a AssetKey, File<'a>>,
}

impl<'a> Names<'a> {
    pub fn new(files: &[File<'a>], imports: &'a Imports<'a>, project: &'a ProjectFile) -> Self {
        let (mut targets, mut by_uid) = (HashMap::new(), HashMap::new());
        for &file in files {
            if let Some(key) = imports.key_of(file) {
                by_uid.entry(key).or_insert(file);
            }
            let Some(heading) = &file.parsed().heading else { continue };
            let own = || links::to_path(file.path, EdgeKind::Hard);
            targets.entry(heading.class.name.as_str()).or_insert_with(own);
        }
        for (name, target) in &project.names {
            // A target that is gone is reported once, against project.godot.
            targets.entry(name).or_insert(Reference { may_be_outside: true, ..target.clone() });
        }
        Self { targets, imports, by_uid }
    }

    /// References to the classes and autoloads that the file's scripts name.
    pub fn used_by(&self, file: File<'a>) -> impl Iterator<Item = Reference> {
        let used = file.parsed().words.iter().filter_map(|word| self.targets.get(word.as_str()));
        used.filter(move |target| target.path.as_ref() != Some(file.path)).cloned()
    }

    pub fn class_of(&self, file: File<'a>) -> Option<GlobalClass> {
        let own = file.parsed().heading.as_deref().filter(|own| !own.class.name.is_empty())?;
        let ancestors = std::iter::successors(self.parent_of(own), |one| self.parent_of(one));
        let inherited =
            ancestors.take(MAX_ANCESTORS).flat_map(|one| [&one.class.name, &one.class.base]);
        let base = [&own.class.base].into_iter().chain(inherited).find(|name| !name.is_empty());
        let base = base.map_or("RefCounted", String::as_str).to_owned();
        Some(GlobalClass { base, ..own.class.clone() })
    }

    fn parent_of(&self, heading: &Heading) -> Option<&'a Heading> {
        self.file(heading.parent.as_ref()?)?.parsed().heading.as_deref()
    }

    pub fn global(&self, name: &str) -> Option<&Reference> {
        self.targets.get(name)
    }

    /// For an importer's output, its source.
    pub fn file(&self, Reference { key, path, .. }: &Reference) -> Option<File<'a>> {
        let by_uid = key.as_ref().and_then(|key| self.by_uid.get(key).copied());
        let path = path.as_ref().map(|path| self.imports.maker_of(path).unwrap_or(path));
        by_uid.or_else(|| self.imports.file(path?.as_str()))
    }
}
