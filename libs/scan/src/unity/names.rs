//! Finds the assets that others name with no guid.

use std::collections::HashMap;
use std::sync::OnceLock;

use bundlefarm_model::{AssetPath, AssetType, EdgeKind, Reference};
use serde::{Deserialize, Serialize};

use super::assets::Pair;
use super::layout;
use super::models::{MaterialSearch, ModelNames, Naming, Scope};
use crate::media::lower_extension;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Name {
    /// Relative to the file, else to the project.
    Include(String),
    /// As a shader calls itself.
    Shader(String),
    /// Below any `Resources` folder, with or without its extension.
    Resource(String),
    /// What the importer opens beside a model. Exporters name files that were never delivered.
    Companion(AssetPath),
}

pub(super) struct Names<'a> {
    pairs: &'a [Pair<'a>],
    shaders: HashMap<String, Vec<&'a AssetPath>>,
    /// Each embedded package's folder by its name, which is what paths spell.
    packages: HashMap<&'a str, &'a str>,
    /// By the file's name in lower case, without its extension. Unity ignores letter case.
    by_stem: OnceLock<HashMap<String, Vec<&'a AssetPath>>>,
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn same(one: &str, other: &str) -> bool {
    one == other || one.to_lowercase() == other.to_lowercase()
}

pub(super) fn to_path(path: &AssetPath, kind: EdgeKind) -> Reference {
    Reference { key: None, path: Some(path.clone()), kind, may_be_outside: false }
}

impl<'a> Names<'a> {
    pub fn new(pairs: &'a [Pair<'a>]) -> Self {
        let (mut shaders, mut packages) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for pair in pairs {
            let Some(name) = pair.rare().and_then(|rare| rare.own_name.as_deref()) else {
                continue;
            };
            match lower_extension(pair.path).as_str() {
                "json" => _ = packages.insert(name, pair.path.folder()),
                "shader" => shaders.entry(name.to_owned()).or_default().push(pair.path),
                "shadergraph" => {
                    let name = format!("{name}/{}", stem(pair.path.file_name()));
                    shaders.entry(name).or_default().push(pair.path);
                }
                _ => {}
            }
        }
        Self { pairs, shaders, packages, by_stem: OnceLock::new() }
    }

    pub fn used_by(&self, pair: &Pair) -> Vec<Reference> {
        let Some(rare) = pair.rare() else { return Vec::new() };
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for name in &rare.names {
            match name {
                Name::Include(file) => match self.include(pair.path, file) {
                    Some(path) => found.push(path),
                    // Any other may be the Editor's own, or a registry package's.
                    None if file.starts_with("Assets/") => {
                        missing.extend(AssetPath::resolve("", file));
                    }
                    None => {}
                },
                Name::Shader(name) => found.extend(self.shaders.get(name).into_iter().flatten()),
                Name::Resource(path) => found.extend(self.resources(path)),
                Name::Companion(path) => found.extend(self.at(path)),
            }
        }
        if let Some((model, search)) = rare.model.as_ref().zip(pair.material_search()) {
            found.extend(self.for_model(pair.path, model, search));
        }
        found.into_iter().chain(&missing).map(|path| to_path(path, EdgeKind::Hard)).collect()
    }

    fn with_stem(&self, wanted: &str) -> impl Iterator<Item = &'a AssetPath> + Clone + use<'a, '_> {
        let index = self.by_stem.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for pair in self.pairs.iter().filter(|pair| pair.source.is_some()) {
                let stem = stem(pair.path.file_name()).to_lowercase();
                index.entry(stem).or_default().push(pair.path);
            }
            index
        });
        index.get(&wanted.to_lowercase()).into_iter().flatten().copied()
    }

    fn at(&self, path: &AssetPath) -> Option<&'a AssetPath> {
        let alike = self.with_stem(stem(path.file_name()));
        alike.filter(|it| same(it.as_str(), path.as_str())).min_by_key(|it| *it != path)
    }

    fn include(&self, from: &AssetPath, file: &str) -> Option<&'a AssetPath> {
        let paths = [from.folder(), ""].into_iter().filter_map(|it| AssetPath::resolve(it, file));
        paths.flat_map(|path| [self.in_package(&path), Some(path)]).find_map(|it| self.at(&it?))
    }

    fn in_package(&self, path: &AssetPath) -> Option<AssetPath> {
        let (name, rest) = path.as_str().strip_prefix("Packages/")?.split_once('/')?;
        AssetPath::resolve(self.packages.get(name)?, rest)
    }

    fn resources(&self, path: &str) -> Vec<&'a AssetPath> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let ending = format!("/resources/{path}").to_lowercase();
        let fits = |file: &&AssetPath| {
            let file = file.as_str().to_lowercase();
            file.ends_with(&ending) || stem(&file).ends_with(&ending)
        };
        self.with_stem(name).chain(self.with_stem(stem(name))).filter(fits).collect()
    }

    fn for_model(
        &self,
        path: &AssetPath,
        model: &ModelNames,
        search: &MaterialSearch,
    ) -> Vec<&'a AssetPath> {
        let materials: Vec<_> = model.materials.difference(&search.remapped).collect();
        let textures = model.textures.iter().map(|file| stem(file));
        if materials.is_empty() {
            return Vec::new();
        } else if !search.is_external {
            let find = |name| self.nearest(path, name, AssetType::Texture, Scope::Everywhere);
            return textures.filter_map(find).collect();
        }
        let materials = materials.into_iter().cloned();
        let names: Vec<_> = match search.naming {
            // A material without a texture keeps its own name.
            Naming::Texture => materials.chain(textures.map(Into::into)).collect(),
            Naming::Material => materials.collect(),
            Naming::ModelAndMaterial => {
                materials.map(|name| format!("{}-{name}", stem(path.file_name()))).collect()
            }
        };
        let find = |name: &String| self.nearest(path, name, AssetType::Material, search.scope);
        names.iter().filter_map(find).collect()
    }

    /// Looks in the `Textures` or `Materials` folder beside the model, then in those above it.
    fn nearest(
        &self,
        model: &AssetPath,
        name: &str,
        kind: AssetType,
        scope: Scope,
    ) -> Option<&'a AssetPath> {
        let home = if kind == AssetType::Texture { "Textures" } else { "Materials" };
        let mut all =
            self.with_stem(name).filter(|it| layout::asset_type(&lower_extension(it)) == kind);
        let above = model.as_str().rmatch_indices('/').map(|(at, _)| &model.as_str()[..at]);
        let homes = above.take(if scope == Scope::Local { 1 } else { usize::MAX });
        let own = (kind == AssetType::Texture).then(|| model.folder().to_owned());
        let mut folders = own.into_iter().chain(homes.map(|folder| format!("{folder}/{home}")));
        let near = folders.find_map(|folder| all.clone().find(|it| same(it.folder(), &folder)));
        near.or_else(|| all.next().filter(|_| scope == Scope::Everywhere))
    }
}
