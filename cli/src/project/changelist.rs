//! `build --from ID --changes FILE`: a checkout that is an earlier build's but for some files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bundlefarm_model::{Asset, AssetPath, BuildId, Config, ConfigError, FileRole, Graph};
use bundlefarm_plan::fold;
use bundlefarm_scan::{Inventory, KnownFiles};

use crate::build_name::{BuildScope, Newest};
use crate::client::Client;
use crate::failure::{Failure, Result};
use crate::output;
use crate::project::{Project, ProjectArgs, read_piped};

#[derive(Debug, clap::Args)]
pub struct ChangelistArgs {
    /// Take the hashes of files that --changes does not list from this build, which may
    /// also be named by its branch or revision
    #[arg(long, value_name = "ID", requires = "changes")]
    from: Option<String>,
    /// The paths that were edited, added or removed since that build, one a line
    #[arg(long, value_name = "FILE", requires = "from")]
    changes: Option<PathBuf>,
}

pub struct Changelist {
    from: BuildId,
    file: PathBuf,
    listed: HashSet<String>,
    base: Arc<[Asset]>,
}

/// How many of a build's files are looked for, to tell a whole checkout from one of the changes.
const SAMPLE: usize = 64;

/// An earlier build, and what has changed since.
pub struct Changes {
    from: BuildId,
    file: PathBuf,
    entries: Vec<Entry>,
    owner: String,
    base: Arc<[Asset]>,
    /// Set if the checkout holds only the changes.
    absent: Option<Arc<Inventory>>,
}

impl ChangelistArgs {
    pub async fn load(
        &self,
        project: &ProjectArgs,
        connect: impl Future<Output = Result<Client>>,
    ) -> Result<Option<Changes>> {
        let Some((from, file)) = self.from.as_ref().zip(self.changes.clone()) else {
            return Ok(None);
        };
        let root = project.root()?;
        let entries = read_piped(&file, |text| parse(text, &root))?;
        let client = connect.await?;
        let scope =
            BuildScope { of_project: None, of_platform: Some(project.target.platform.clone()) };
        let from = match scope.find(&client, from, Newest::Succeeded).await {
            // The name may fit several projects. A partial checkout may not say which is its own.
            Err(failure) => match Project::open(project) {
                Ok(own) => {
                    BuildScope { of_project: Some(own.name), ..scope }
                        .find(&client, from, Newest::Succeeded)
                        .await?
                }
                Err(_) => return Err(failure),
            },
            Ok(id) => id,
        };
        let owner = client.build(from).await?.project;
        let base = client.assets_of(from).await?.into();
        let mut changes = Changes { from, file, entries, owner, base, absent: None };
        let changed = changes.entries.iter().map(|entry| entry.path.clone()).collect();
        let inventory =
            Inventory::read(&client.inventory(from).await?).map(|it| it.without(changed));
        let lacks_config = project.config.is_none()
            && inventory.as_ref().is_some_and(|it| it.text(Config::FILE_NAME).is_some())
            && !root.join(Config::FILE_NAME).exists();
        if lacks_config || changes.are_most_absent(&root) {
            changes.absent = Some(inventory.ok_or_else(|| {
                Failure::bad_input(format_args!("{} lacks most of the files of build {from}, and that build cannot stand in for them", root.display()))
                    .hint("that takes a Unity project or a plain folder, and a build by this version of bundlefarm")
            })?.into());
        }
        Ok(Some(changes))
    }
}

impl Changes {
    fn are_most_absent(&self, root: &Path) -> bool {
        let listed = self.changelist();
        let files = self.base.iter().flat_map(|asset| &asset.files);
        let unlisted = Vec::from_iter(
            files.filter(|it| it.role != FileRole::Payload && !listed.lists(&it.path)),
        );
        let sample = unlisted.iter().step_by(unlisted.len() / SAMPLE + 1);
        2 * sample.clone().filter(|it| !root.join(it.path.as_str()).exists()).count()
            > sample.count()
    }

    fn changelist(&self) -> Changelist {
        let listed = self.entries.iter().map(|entry| fold(entry.path.as_str())).collect();
        Changelist { from: self.from, file: self.file.clone(), listed, base: self.base.clone() }
    }

    /// With what its scan must be checked against, unless every file is to be hashed.
    pub fn open(&self, args: &ProjectArgs) -> Result<(Project, Option<Changelist>)> {
        let (Self { from, owner, .. }, file) = (self, self.file.display());
        let mut project = Project::open_partial(args, self.absent.clone())?;
        if owner != project.name.as_str() {
            let name = &project.name;
            return Err(Failure::bad_input(format_args!(
                "build {from} is of {owner:?}, not {name:?}"
            )));
        }
        project.leave_out(&self.file);
        let is_missing =
            |entry: &&Entry| !entry.is_removed && !project.root.join(entry.path.as_str()).is_file();
        if let Some(Entry { path, .. }) =
            self.entries.iter().find(is_missing).filter(|_| self.absent.is_some())
        {
            return Err(Failure::bad_input(format_args!(
                "{file} lists {path}, which is no file in this partial checkout"
            ))
            .hint("check it out, or if it was removed, put D and a tab before it"));
        }
        if let Some(stray) = first_stray(&self.entries, &project.root, &self.base) {
            output::remark(format_args!(
                "warning: {file} lists {stray}, which is neither in the project nor in build {from}, \
                 so every file is hashed; paths start in the project"
            ));
            return Ok((project, None));
        }
        let changelist = self.changelist();
        project.options.unchanged = changelist.unchanged();
        Ok((project, Some(changelist)))
    }
}

struct Entry {
    path: AssetPath,
    is_removed: bool,
}

/// Takes bare paths, and the lines of `git diff --name-status`.
fn parse(text: &str, root: &Path) -> Result<Vec<Entry>, ConfigError> {
    let root = bundlefarm_system::with_plain_paths(root.display().to_string());
    let (mut entries, root) = (Vec::new(), root.replace('\\', "/") + "/");
    // Perforce writes a drive's letter in lower case.
    let is_root = |start: &str| start == root || cfg!(windows) && start.eq_ignore_ascii_case(&root);
    for (line, entry) in (1..).zip(text.lines()) {
        let (status, fields) = entry.trim().split_once('\t').unwrap_or(("", entry));
        for (position, field) in fields.split('\t').enumerate() {
            let path = unquoted(field.trim());
            let inside = path.split_at_checked(root.len()).filter(|(start, _)| is_root(start));
            let path = inside.map_or(path.as_str(), |(_, rest)| rest);
            let path = path.trim_start_matches("./").trim_end_matches('/');
            if !path.is_empty() && !path.starts_with('#') {
                let wrong = |error| ConfigError {
                    line,
                    problem: format!("{error}; paths start in the project"),
                };
                let is_removed = position == 0 && status.starts_with(['D', 'R']);
                entries.push(Entry { path: AssetPath::new(path).map_err(wrong)?, is_removed });
            }
        }
    }
    Ok(entries)
}

/// Git puts a name that is not ASCII in quotes and escapes it. Windows only quotes.
fn unquoted(field: &str) -> String {
    let from_git = gix_quote::ansi_c::undo(field.into()).ok();
    let from_git = from_git.and_then(|(name, _)| AssetPath::new(str::from_utf8(&name).ok()?).ok());
    from_git.map_or_else(|| field.trim_matches('"').replace('\\', "/"), |path| path.to_string())
}

/// The path and each of its folders.
fn with_folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash]).chain([path])
}

/// An entry that names nothing may be a misspelt edit, which would be a stale cache hit.
fn first_stray<'a>(entries: &'a [Entry], root: &Path, base: &[Asset]) -> Option<&'a AssetPath> {
    let paths = entries.iter().filter(|entry| !entry.is_removed).map(|entry| &entry.path);
    let absent = paths.filter(|path| !root.join(path.as_str()).exists());
    let mut strays: HashMap<_, _> = absent.map(|path| (fold(path.as_str()), path)).collect();
    for file in base.iter().flat_map(|asset| &asset.files) {
        for path in with_folders(&fold(file.path.as_str())) {
            strays.remove(path);
        }
    }
    strays.into_values().min()
}

impl Changelist {
    /// A folder stands for all that is in it.
    fn lists(&self, path: &AssetPath) -> bool {
        with_folders(&fold(path.as_str())).any(|path| self.listed.contains(path))
    }

    /// Cooked and imported files are in no changelist, so they are always read.
    fn unchanged(&self) -> Arc<KnownFiles> {
        let files = self.base.iter().flat_map(|asset| asset.files_of(FileRole::Source));
        let unlisted = files.filter(|file| !self.lists(&file.path));
        Arc::new(unlisted.map(|file| (file.path.clone(), (file.digest, file.size))).collect())
    }

    /// A list that is seen to miss one change may miss others, which would be stale cache hits.
    pub fn check(&self, graph: &Graph) -> Result<()> {
        let unlisted = |assets: &'_ [Asset]| -> HashMap<AssetPath, _> {
            let assets = assets.iter().filter(|asset| asset.ships && !self.lists(&asset.path));
            let files = assets.flat_map(|asset| &asset.files);
            let files =
                files.filter(|file| file.role != FileRole::Payload && !self.lists(&file.path));
            files.map(|file| (file.path.clone(), file.digest)).collect()
        };
        let (before, now) = (unlisted(&self.base), unlisted(graph.assets()));
        let differing =
            before.keys().chain(now.keys()).filter(|path| before.get(*path) != now.get(*path));
        let Some(path) = differing.min() else { return Ok(()) };
        let (from, file) = (self.from, self.file.display());
        Err(Failure::bad_input(format_args!(
            "{path} is not as in build {from}, but {file} does not list it"
        )))
    }
}
