//! A project on disk: its configuration, and the graph and rules that a scan of it gives.

mod apps;
pub mod changelist;
mod own_files;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bundlefarm_model::{
    AssetPath, Config, Engine, Finding, Glob, Graph, Lock, Plan, Platform, ProjectName, Rules,
};
use bundlefarm_scan::{Inventory, Scan, ScanError, ScanOptions};

use crate::failure::{Exit, Failure, Result};
use crate::home::Home;
use crate::output;
use crate::project::own_files::OwnFiles;
pub use crate::project::text::{read, read_piped};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct ProjectArgs<Target: clap::Args = OnePlatform> {
    /// The project's folder
    pub project: PathBuf,
    /// Use this file instead of the project's bundlefarm.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub target: Target,
    /// Unreal's cooked output [default: Saved/Cooked/<platform>]
    #[arg(long, value_name = "DIR")]
    pub cooked: Option<PathBuf>,
    /// A folder of the Unreal cooker's pakchunk<N>.txt lists, which override the Asset Manager
    #[arg(long, value_name = "DIR")]
    pub chunk_lists: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct OnePlatform {
    /// The build target
    #[arg(long, default_value_t)]
    pub platform: Platform,
}

#[derive(Debug, Clone, clap::Args)]
pub struct Platforms {
    /// The build target. May be repeated, for one build of each
    #[arg(long, value_delimiter = ',', default_values_t = [Platform::default()])]
    platform: Vec<Platform>,
}

impl ProjectArgs<Platforms> {
    pub fn platforms(&self) -> &[Platform] {
        &self.target.platform
    }

    pub fn for_each_platform(&self) -> Result<Vec<ProjectArgs>> {
        let (Self { project, config, cooked, chunk_lists, .. }, all) =
            (self, &self.target.platform);
        if all.len() > 1 && (cooked.is_some() || chunk_lists.is_some()) {
            return Err(Failure::bad_input("--cooked and --chunk-lists are of one platform")
                .hint("leave them out, and each platform takes its folder in Saved/Cooked"));
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(twice) = all.iter().find(|it| !seen.insert(it.as_str().to_ascii_lowercase())) {
            return Err(Failure::bad_input(format_args!("the platform {twice} is given twice")));
        }
        let one = |platform: &Platform| ProjectArgs {
            project: project.clone(),
            config: config.clone(),
            target: OnePlatform { platform: platform.clone() },
            cooked: cooked.clone(),
            chunk_lists: chunk_lists.clone(),
        };
        Ok(all.iter().map(one).collect())
    }
}

impl ProjectArgs {
    fn root(&self) -> Result<PathBuf> {
        let shown = self.project.display();
        let root = std::fs::canonicalize(&self.project).map_err(|cause| {
            Failure::bad_input(format_args!("cannot open the project folder {shown}: {cause}"))
        })?;
        match root.is_dir() {
            true => Ok(root),
            false => {
                Err(Failure::bad_input(format_args!("the project {shown} is a file, not a folder")))
            }
        }
    }

    pub fn without_cook(self) -> Self {
        let target = OnePlatform { platform: self.platform() };
        Self { target, cooked: None, chunk_lists: None, ..self }
    }

    /// `--cooked` names the platform too, if the folder is still where the cooker made it.
    fn platform(&self) -> Platform {
        let cooked = self.cooked.as_ref().filter(|_| self.target.platform == Platform::default());
        let cooked = cooked.and_then(|folder| std::path::absolute(folder).ok());
        let cooked = cooked.filter(|it| it.parent().is_some_and(|up| up.ends_with("Cooked")));
        let named = cooked.and_then(|folder| folder.file_name()?.to_str()?.parse().ok());
        named.unwrap_or_else(|| self.target.platform.clone())
    }
}

pub struct Project {
    pub name: ProjectName,
    pub root: PathBuf,
    /// Makes a scan fail if the lock lacks an automatic chunk id.
    pub locked: bool,
    pub fingerprint: Option<String>,
    engine: Engine,
    config: Config,
    config_folder: PathBuf,
    lock: Lock,
    lists: BTreeMap<String, Vec<Glob>>,
    own_files: OwnFiles,
    options: ScanOptions,
}

impl Project {
    /// Quick: reads only the configuration, its list files and the lock.
    pub fn open(args: &ProjectArgs) -> Result<Self> {
        Self::open_partial(args, None)
    }

    /// `absent` stands in for the files that the checkout lacks.
    fn open_partial(args: &ProjectArgs, absent: Option<Arc<Inventory>>) -> Result<Self> {
        let root = args.root()?;
        bundlefarm_scan::wait_for_git(&root)?;
        let mut own_files = OwnFiles::new(absent.clone());
        let file = args.config.clone().unwrap_or_else(|| args.project.join(Config::FILE_NAME));
        let config = match args.config {
            Some(_) => Some(own_files.read(Config::FILE_NAME, &file, Config::parse)?),
            None => own_files.read_if_present(Config::FILE_NAME, &file, Config::parse)?,
        };
        // It decides which files a scan looks at.
        if own_files.differs_from_inventory(Config::FILE_NAME) {
            return Err(ScanError::NeedsWholeCheckout(Config::FILE_NAME.parse()?).into());
        }
        let (config_file, config) = (config.is_some().then_some(file), config.unwrap_or_default());
        let engine = absent.as_ref().map(|it| it.engine).or(config.engine);
        let engine = engine.unwrap_or_else(|| bundlefarm_scan::detect_engine(&root));
        let name = match &config.name {
            Some(name) => name.clone(),
            None => {
                root.file_name().map_or("project".into(), |name| name.to_string_lossy()).parse()?
            }
        };
        let (home, platform) = (Home::find()?, args.platform());
        config.check_platform(&platform)?;
        let lock_file = args.project.join(Lock::FILE_NAME);
        let lock = own_files
            .read_if_present(Lock::FILE_NAME, &lock_file, Lock::parse)?
            .unwrap_or_default();

        let config_folder =
            config_file.as_deref().and_then(Path::parent).unwrap_or(&root).to_owned();
        let beside_config = |path: &String| config_folder.join(path.replace('\\', "/"));
        let (mut lists, mut exclude) = (BTreeMap::new(), vec![home.path().to_owned()]);
        for list in config.for_platform(&platform).groups.into_iter().filter_map(|group| group.list)
        {
            let file = beside_config(&list);
            let name =
                AssetPath::resolve("", &list).map_or_else(|| list.clone(), |it| it.to_string());
            lists.insert(list, own_files.read(&name, &file, Glob::parse_list)?);
            // An engine would import a list among its assets, so only a plain folder's is left out.
            if engine == Engine::Files {
                exclude.push(file);
            }
        }
        exclude.extend(config.release.key_files().map(beside_config));
        exclude.extend(config_file);
        let options = ScanOptions {
            engine: Some(engine),
            absent,
            sidecars: config.sidecars.clone(),
            scanners: config.scanners.clone(),
            export_preset: config.for_platform(&platform).export_preset,
            cache_file: Some(home.scan_cache(&root, &platform)),
            platform,
            cooked: args.cooked.clone(),
            chunk_lists: args.chunk_lists.clone(),
            exclude,
            link_targets: config.link_targets.iter().map(beside_config).collect(),
            ..ScanOptions::default()
        };
        Ok(Self {
            name,
            root,
            locked: false,
            fingerprint: None,
            engine,
            config,
            config_folder,
            lock,
            lists,
            own_files,
            options,
        })
    }

    /// Keeps an output folder inside the project from being bundled by the next build.
    pub fn leave_out(&mut self, folder: &Path) {
        self.options.exclude.push(folder.to_owned());
    }

    pub fn scan_options(&self) -> &ScanOptions {
        &self.options
    }

    /// The text of its configuration, which must mean the same when it is saved as `file`.
    pub fn config_text_for(&self, args: &ProjectArgs, file: &Path) -> Result<String> {
        let own = args.config.clone().unwrap_or_else(|| args.project.join(Config::FILE_NAME));
        let text = own.exists().then(|| read(&own, |text| Ok(text.to_owned()))).transpose()?;
        let folder = std::path::absolute(file)?.parent().map(fs_err::canonicalize).transpose()?;
        let is_beside = folder == Some(fs_err::canonicalize(self.config_folder.join("."))?);
        if let Some(path) = self.config.relative_path().filter(|_| !is_beside) {
            let cause = format!(
                "{} names {path} relative to itself, which {} would not find",
                own.display(),
                file.display()
            );
            return Err(
                Failure::bad_input(cause).hint("write the new configuration into the same folder")
            );
        }
        Ok(text.unwrap_or_default())
    }

    pub fn scan(&self) -> Result<(Scan, Rules)> {
        self.with_rules(bundlefarm_scan::scan(&self.root, &self.options)?)
    }

    /// Also takes in the files that builders need and that are no assets.
    fn scan_with_builder_files(&self) -> Result<(Scan, Rules)> {
        let Some(files) = bundlefarm_plan::BuilderFiles::of(&self.config, self.engine)? else {
            return self.scan();
        };
        let (may_reach, wants) =
            (|path: &str| files.may_reach(path), |file: &str| files.wants(file));
        self.with_rules(bundlefarm_scan::scan_with_files(
            &self.root,
            &self.options,
            may_reach,
            wants,
        )?)
    }

    fn with_rules(&self, scan: Scan) -> Result<(Scan, Rules)> {
        self.rules_for(&scan).map(|rules| (scan, rules))
    }

    fn rules_for(&self, scan: &Scan) -> Result<Rules> {
        self.own_files.check_unchanged()?;
        let mut rules = Rules::new(scan.engine, self.config.clone());
        rules.platform = self.options.platform.clone();
        rules.settings = scan.settings.clone();
        (rules.lock, rules.lists) = (self.lock.clone(), self.lists.clone());
        let app = self.config.for_platform(&rules.platform).app;
        rules.app = apps::changes(&self.root, &self.config_folder, &app, scan)?;
        if self.locked {
            require_locked(&bundlefarm_plan::plan(&scan.graph, &rules)?)?;
        }
        Ok(rules)
    }

    pub fn scan_for_build(&mut self) -> Result<(Scan, Rules)> {
        (self.options.skip_details, self.options.makes_inventory) = (true, true);
        let (mut scan, rules) = self.scan_with_builder_files()?;
        scan.inventory.iter_mut().for_each(|inventory| self.own_files.note_in(inventory));
        Ok((scan, Rules { fingerprint: self.fingerprint.clone(), ..rules }))
    }

    /// Its rules for a build from the scan of `other`, unless its own scan could differ.
    pub fn share_scan(&self, other: &Self, scan: &Scan) -> Result<Option<Rules>> {
        if scan.suits_every_platform() && self.options.exclude == other.options.exclude {
            return Ok(Some(Rules {
                fingerprint: self.fingerprint.clone(),
                ..self.rules_for(scan)?
            }));
        }
        // A platform's first scan then reads only the files that are its own.
        if let (Some(own), Some(theirs)) = (&self.options.cache_file, &other.options.cache_file)
            && !own.exists()
        {
            let _ = std::fs::copy(theirs, own);
        }
        Ok(None)
    }

    pub fn plan(&self) -> Result<Planned> {
        Planned::of(self.scan()?)
    }

    /// Sees every file that a build would.
    pub fn plan_for_lint(&self) -> Result<Planned> {
        Planned::of(self.scan_with_builder_files()?)
    }

    /// Replaces the file in one step, since half a lock would give its lost ids out again.
    pub fn write_lock(&self, lock: &Lock) -> Result<()> {
        let file = self.root.join(Lock::FILE_NAME);
        if file.metadata().is_ok_and(|file| file.permissions().readonly()) {
            let file = file.display();
            return Err(Failure::bad_input(format_args!("{file} is read-only"))
                .hint("check it out for editing"));
        }
        Ok(bundlefarm_release::scratch::replace_whole(&file, lock.to_string().as_bytes())?)
    }
}

/// A project with its plan, for the commands that need no farm.
pub struct Planned {
    pub scan: Scan,
    pub rules: Rules,
    pub plan: Plan,
}

impl Planned {
    fn of((scan, rules): (Scan, Rules)) -> Result<Self> {
        Ok(Self { plan: bundlefarm_plan::plan(&scan.graph, &rules)?, scan, rules })
    }

    pub fn parts(&self) -> (&Graph, &Rules, &Plan) {
        (&self.scan.graph, &self.rules, &self.plan)
    }

    pub fn lint(&self) -> Result<Vec<Finding>> {
        let mut findings = bundlefarm_plan::lint(&self.scan.graph, &self.rules, &self.plan)?;
        self.scan.place_missing_references(&mut findings);
        Ok(findings)
    }

    pub fn warn(&self) {
        self.scan.warnings.iter().for_each(|line| output::remark(format_args!("warning: {line}")));
    }

    pub fn remark(&self) {
        self.warn();
        self.plan.notes.iter().for_each(|line| output::remark(output::labelled(line)));
    }

    pub fn relock(&mut self, lock: Lock) -> Result<()> {
        self.rules.lock = lock;
        self.plan = bundlefarm_plan::plan(&self.scan.graph, &self.rules)?;
        Ok(())
    }
}

fn require_locked(plan: &Plan) -> Result<()> {
    let Some(first) = plan.unlocked_chunks.keys().next() else { return Ok(()) };
    let bundles = output::counted(plan.unlocked_chunks.len(), "bundle");
    let message = format!(
        "{} is out of date: it has no chunk id for {bundles}, such as {first}",
        Lock::FILE_NAME
    );
    Err(Failure::new(Exit::Failed, message).hint("run `bundlefarm plan --lock`"))
}
