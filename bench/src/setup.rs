//! What the benchmarks share: the options, a scratch folder and the generated projects.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::Args;
use crate::generate::Blueprint;

/// A generated project's size at scale 1.
#[derive(Clone, Copy)]
pub struct Shape {
    name: &'static str,
    pub assets: usize,
    bytes: usize,
}

/// A small game with its art at real size.
pub const GAME: Shape = Shape { name: "game", assets: 2_500, bytes: 200_000_000 };
/// A studio's number of assets. Its files are small, since what it tests is the count.
pub const STUDIO: Shape = Shape { name: "studio", assets: 100_000, bytes: 300_000_000 };

/// With their metas and folders, 100,000 files.
pub const WORKING_COPY: Shape = Shape { name: "working-copy", assets: 46_400, bytes: 130_000_000 };

pub struct Setup {
    bundlefarm: PathBuf,
    pub projects: Vec<PathBuf>,
    pub releases: Vec<PathBuf>,
    pub godot: Vec<PathBuf>,
    pub runs: usize,
    pub seed: u64,
    scale: f64,
    scratch: TempDir,
}

impl Setup {
    pub fn new(args: &Args) -> Result<Self> {
        let beside = format!("bundlefarm{}", env::consts::EXE_SUFFIX);
        let parent = fs_err::canonicalize(args.scratch.clone().unwrap_or_else(env::temp_dir))?;
        Ok(Self {
            bundlefarm: args
                .bundlefarm
                .clone()
                .unwrap_or(env::current_exe()?.with_file_name(beside)),
            projects: args.project.iter().map(fs_err::canonicalize).collect::<Result<_, _>>()?,
            releases: args.releases.iter().map(fs_err::canonicalize).collect::<Result<_, _>>()?,
            godot: args.godot.iter().map(fs_err::canonicalize).collect::<Result<_, _>>()?,
            runs: args.runs.get(),
            seed: args.seed,
            scale: args.scale,
            scratch: TempDir::with_prefix_in("bundlefarm-bench-", parent)?,
        })
    }

    pub fn bundlefarm(&self) -> Result<PathBuf> {
        fs_err::canonicalize(&self.bundlefarm).context(
            "no binary to measure; run `cargo build --release -p bundlefarm` or pass --bundlefarm",
        )
    }

    pub fn scaled(&self, amount: usize) -> usize {
        (amount as f64 * self.scale).ceil() as usize
    }

    /// An empty folder that is removed when dropped.
    pub fn folder(&self) -> Result<TempDir> {
        Ok(TempDir::with_prefix_in("run-", &self.scratch)?)
    }

    pub fn generate(&self, shape: Shape, parent: &Path) -> Result<()> {
        let folder = &parent.join(shape.name);
        fs_err::create_dir_all(parent)?;
        fs_err::create_dir(folder)?;
        Blueprint::new(self.scaled(shape.assets), self.seed).write(folder, self.scaled(shape.bytes))
    }

    /// Generated on first use.
    pub fn project(&self, shape: Shape) -> Result<PathBuf> {
        let folder = self.scratch.path().join(shape.name);
        if !folder.exists() {
            eprintln!("generating the {} project", shape.name);
            self.generate(shape, self.scratch.path())?;
            // A stat cache passes over fresher files, which would make a warm scan cold.
            std::thread::sleep(bundlefarm_scan::SETTLING_TIME);
        }
        Ok(folder)
    }
}

pub fn require_tool(name: &str) -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).any(|folder| folder.join(name).is_file());
    ensure!(found, "the peer tool `{name}` is not on PATH");
    Ok(())
}
