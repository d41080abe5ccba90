//! Finds the bundles in a folder that an engine wrote.

mod build_layout;
mod catalog;
mod descriptions;
mod file_names;
mod io_store;
mod missing;
mod unity_manifest;
mod whole;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bundlefarm_model::{AssetPath, BundleName, Digest, InvalidValue};

use descriptions::Descriptions;
use whole::Expected;

/// Every file under the folder is in exactly one bundle, or among the other files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Found {
    /// Sorted by name.
    pub bundles: Vec<FoundBundle>,
    /// Catalogs, content-state files, manifests and the like. Sorted.
    pub other_files: Vec<AssetPath>,
    pub expected: Expected,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundBundle {
    /// The same from build to build, whatever hash its files' names hold.
    pub name: BundleName,
    /// Relative to the folder. Sorted, which puts a `.pak` first.
    pub files: Vec<AssetPath>,
    /// Direct, sorted, and only those in the folder.
    pub dependencies: Vec<BundleName>,
    pub assets: Vec<AssetPath>,
    /// Empty unless an Addressables build layout describes the bundle.
    pub packed: Vec<PackedAsset>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackedAsset {
    pub path: AssetPath,
    /// Of what the layout says about it, so it changes when the asset does.
    pub digest: Digest,
    pub size: u64,
    /// Its share of the bundle's file.
    pub stored_size: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum FindError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
    #[error(transparent)]
    Name(#[from] InvalidValue),
}

impl FindError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    fn invalid(path: &Path, problem: impl ToString) -> Self {
        Self::Invalid { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// A folder with no bundles is no error.
pub fn find_bundles(folder: &Path) -> Result<Found, FindError> {
    find_bundles_with_layout(folder, None)
}

/// For a `buildlayout.json` that lies elsewhere, as it does where Addressables leaves it.
pub fn find_bundles_with_layout(folder: &Path, layout: Option<&Path>) -> Result<Found, FindError> {
    let files = list_files(folder)?;
    let descriptions = Descriptions::read(folder, &files, layout)?;
    let mut found = Found::default();
    if let Some(layout) = layout.filter(|_| !descriptions.has_layout_of_any(&files)) {
        return Err(FindError::invalid(layout, "it describes none of these bundles"));
    }
    found.expected.missing = descriptions.missing(folder, &files)?;

    let mut sets = BTreeMap::<&str, Vec<AssetPath>>::new();
    let engine_listed = files.iter().any(|file| descriptions.of(file).is_some());
    for file in &files {
        let is_bundle = descriptions.of(file).is_some()
            || !file_names::is_companion(file) && (!engine_listed || is_container(folder, file)?);
        if is_bundle {
            sets.entry(file_names::set_of(file, &files)).or_default().push(file.clone());
        } else {
            found.other_files.push(file.clone());
        }
    }
    for (set, files) in &sets {
        found.expected.add_unreal_set(folder, set, files)?;
        let size = descriptions.of(&files[0]).and_then(|description| description.size);
        found.expected.least_sizes.extend(size.map(|size| (files[0].clone(), size)));
    }
    let named = name_sets(sets, &descriptions, &mut found)?;
    found.bundles = describe(named, &descriptions, &mut found.expected.missing);
    found.other_files.sort();
    Ok(found)
}

fn list_files(folder: &Path) -> Result<BTreeSet<AssetPath>, FindError> {
    if !folder.metadata().map_err(FindError::io(folder))?.is_dir() {
        return Err(FindError::invalid(folder, "it is a file, not a folder"));
    }
    let mut files = BTreeSet::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true) {
        let entry = entry.map_err(|error| FindError::invalid(folder, error))?;
        if entry.file_type().is_file() {
            let path = entry.path();
            let parts = path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_str());
            let parts = parts.collect::<Option<Vec<_>>>();
            let parts = parts.ok_or_else(|| FindError::invalid(path, "its name is not Unicode"))?;
            files.insert(AssetPath::new(&parts.join("/"))?);
        }
    }
    Ok(files)
}

fn is_container(folder: &Path, file: &AssetPath) -> Result<bool, FindError> {
    Ok(file_names::has_bundle_extension(file)
        || head(&folder.join(file.as_str()), 8)? == b"UnityFS\0")
}

fn head(path: &Path, length: u64) -> Result<Vec<u8>, FindError> {
    let mut head = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(length).read_to_end(&mut head));
    read.map(|_| head).map_err(FindError::io(path))
}

/// Where sets of files differ only in their hash, the one that the engine lists is the bundle and
/// the rest are left from earlier builds. If it lists none, each keeps its hash.
fn name_sets(
    sets: BTreeMap<&str, Vec<AssetPath>>,
    descriptions: &Descriptions,
    found: &mut Found,
) -> Result<BTreeMap<BundleName, Vec<AssetPath>>, FindError> {
    let mut namesakes = BTreeMap::<String, Vec<(&str, Vec<AssetPath>)>>::new();
    for (set, files) in sets {
        let given = descriptions.of(&files[0]).and_then(|description| description.name.clone());
        let name = given.unwrap_or_else(|| file_names::without_hash(set));
        namesakes.entry(name).or_default().push((set, files));
    }
    let mut named = BTreeMap::<BundleName, Vec<AssetPath>>::new();
    for (name, mut sets) in namesakes {
        let is_listed = |(_, files): &(&str, Vec<AssetPath>)| descriptions.lists(&files[0]);
        if sets.iter().filter(|set| is_listed(set)).count() == 1 {
            let stale = sets.extract_if(.., |set| !is_listed(set));
            found.other_files.extend(stale.flat_map(|(_, files)| files));
        }
        let is_alone = sets.len() == 1;
        if !is_alone {
            found.warnings.push(format!(
                "{} bundles are named {name} but for a hash, so each keeps its hash in its name; \
                 empty the folder before a build if some are old",
                sets.len()
            ));
        }
        for (set, files) in sets {
            let name = BundleName::new(if is_alone { &name } else { set })?;
            named.entry(name).or_default().extend(files);
        }
    }
    Ok(named)
}

fn describe(
    named: BTreeMap<BundleName, Vec<AssetPath>>,
    descriptions: &Descriptions,
    missing: &mut BTreeSet<String>,
) -> Vec<FoundBundle> {
    let mut by_spelling = HashMap::<&str, &BundleName>::new();
    for (name, files) in &named {
        by_spelling.entry(files[0].file_name()).or_insert(name);
    }
    by_spelling.extend(named.keys().map(|name| (name.as_str(), name)));
    by_spelling.extend(named.iter().map(|(name, files)| (files[0].as_str(), name)));
    // Unity writes absolute paths of the machine that built them, so the longest known tail counts.
    let resolve = |path: &String| {
        let mut tails =
            std::iter::successors(Some(path.as_str()), |tail| Some(tail.split_once('/')?.1));
        tails.find_map(|tail| {
            by_spelling.get(tail).or_else(|| by_spelling.get(&*file_names::without_hash(tail)))
        })
    };
    let bundle = |(name, files): (&BundleName, &Vec<AssetPath>)| {
        let description = descriptions.of(&files[0]).cloned().unwrap_or_default();
        // A list of the whole build has been checked already, and a layout names the app's too.
        if !descriptions.lists(&files[0]) {
            let absent = description.dependencies.iter().filter(|path| resolve(path).is_none());
            missing.extend(absent.filter_map(|path| path.rsplit('/').next().map(str::to_owned)));
        }
        let dependencies = description.dependencies.iter().filter_map(resolve);
        let dependencies: BTreeSet<_> = dependencies.filter(|&&other| other != name).collect();
        FoundBundle {
            name: name.clone(),
            files: files.clone(),
            dependencies: dependencies.into_iter().map(|&other| other.clone()).collect(),
            assets: description.assets.into_iter().collect(),
            packed: description.packed,
        }
    };
    named.iter().map(bundle).collect()
}
