//! A project on disk: its configuration, and the graph and rules that a scan of it gives.

use std::path::{Path, PathBuf};

use bundlefarm_model::{Config, Platform, ProjectName, Rules};
use bundlefarm_scan::{Scan, ScanOptions};

use crate::failure::{Failure, Result};
use crate::home::Home;

#[derive(Debug, Clone, clap::Args)]
pub struct ProjectArgs {
    /// The project's folder
    pub project: PathBuf,
    /// Use this file instead of the project's bundlefarm.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The build target
    #[arg(long, default_value_t)]
    pub platform: Platform,
}

pub struct Project {
    pub name: ProjectName,
    pub root: PathBuf,
    config: Config,
    options: ScanOptions,
}

impl Project {
    /// Quick: reads only the configuration.
    pub fn open(args: &ProjectArgs) -> Result<Self> {
        let shown = args.project.display();
        let root = std::fs::canonicalize(&args.project).map_err(|cause| {
            Failure::bad_input(format_args!("cannot open the project folder {shown}: {cause}"))
        })?;
        if !root.is_dir() {
            return Err(Failure::bad_input(format_args!(
                "the project {shown} is a file, not a folder"
            )));
        }
        let own = args.project.join(Config::FILE_NAME);
        let config_file =
            args.config.clone().or_else(|| own.symlink_metadata().is_ok().then_some(own));
        let config = config_file.as_deref().map(read_config).transpose()?.unwrap_or_default();
        let name = match &config.name {
            Some(name) => name.clone(),
            None => {
                root.file_name().map_or("project".into(), |name| name.to_string_lossy()).parse()?
            }
        };
        let home = Home::find()?;
        let options = ScanOptions {
            engine: config.engine,
            platform: args.platform.clone(),
            cache_file: Some(home.scan_cache(&root, &args.platform)),
            exclude: config_file.into_iter().chain([home.path().to_owned()]).collect(),
        };
        Ok(Self { name, root, config, options })
    }

    /// Keeps an output folder inside the project from being bundled by the next build.
    pub fn leave_out(&mut self, folder: &Path) {
        self.options.exclude.push(folder.to_owned());
    }

    pub fn scan(&self) -> Result<(Scan, Rules)> {
        let scan = bundlefarm_scan::scan(&self.root, &self.options)?;
        let mut rules = Rules::new(scan.engine, self.config.clone());
        rules.platform = self.options.platform.clone();
        rules.settings = scan.settings.clone();
        Ok((scan, rules))
    }
}

fn read_config(file: &Path) -> Result<Config> {
    Config::parse(&fs_err::read_to_string(file)?)
        .map_err(|error| Failure::bad_input(format_args!("{}, {error}", file.display())))
}
