use std::path::{Path, PathBuf};

use bundlefarm_formats::{diff_bytes, diff_files_with_keys};
use bundlefarm_model::BundleDiff;
use serde::Serialize;
use tokio::task::block_in_place;

use super::Global;
use crate::build_name::{self, BuildScope, Newest};
use crate::compare::{BundleSet, SetDiff};
use crate::decryption::DecryptionArgs;
use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::progress::Progress;

/// Explain how two bundles, folders of bundles or builds differ. Exits with 1 if they do
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The old file, folder or build: an id, or branch:, revision:, channel: or version: and a name
    a: PathBuf,
    /// The new one
    b: PathBuf,
    /// Compare two files by byte ranges, whatever their format
    #[arg(long)]
    bytes: bool,
    /// Of a build, how many changed bundles to download and look into
    #[arg(long, value_name = "N", default_value_t = 20)]
    details: usize,
    #[command(flatten)]
    decryption: DecryptionArgs,
    #[command(flatten)]
    scope: BuildScope,
}

#[derive(Clone, Copy)]
enum Operand<'a> {
    File(&'a Path),
    Folder(&'a Path),
    Build(&'a str),
}

impl<'a> Operand<'a> {
    /// A path that exists wins over a build's name.
    fn of(path: &'a Path) -> Result<Self> {
        match (fs_err::metadata(path), build_name::in_place_of(path)) {
            (Ok(found), _) => {
                Ok(if found.is_dir() { Self::Folder(path) } else { Self::File(path) })
            }
            (Err(_), Some(name)) => Ok(Self::Build(name)),
            (Err(error), None) => {
                Err(Failure::from(error).hint("to name a build, give its id or write branch:NAME"))
            }
        }
    }
}

#[derive(Serialize)]
struct FilesReport<'a> {
    same: bool,
    #[serde(flatten)]
    diff: &'a BundleDiff,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let same = match [Operand::of(&self.a)?, Operand::of(&self.b)?] {
            [Operand::File(a), Operand::File(b)] => self.compare_files(a, b, global)?,
            operands => self.compare_sets(operands, global).await?,
        };
        Ok(if same { Exit::Done } else { Exit::Failed })
    }

    fn compare_files(&self, a: &Path, b: &Path, global: &Global) -> Result<bool> {
        let keys = self.decryption.keys()?;
        let diff = block_in_place(|| {
            if self.bytes { diff_bytes(a, b) } else { diff_files_with_keys(a, b, &keys) }
        })?;
        match global.json {
            true => output::print_json(&FilesReport { same: diff.is_same(), diff: &diff })?,
            false => output::print(|out| writeln!(out, "{diff}"))?,
        }
        Ok(diff.is_same())
    }

    async fn compare_sets(&self, operands: [Operand<'_>; 2], global: &Global) -> Result<bool> {
        let (progress, mut client) = (Progress::new(), None);
        let keys = self.decryption.keys()?;
        progress.step("comparing");
        if let Some(Operand::File(file)) =
            operands.into_iter().find(|it| matches!(it, Operand::File(_)))
        {
            let file = file.display();
            return Err(Failure::bad_input(format_args!(
                "{file} is a file, so the other must be one too"
            )));
        } else if self.bytes {
            return Err(Failure::bad_input("--bytes is for two files"));
        } else if operands.iter().any(|operand| matches!(operand, Operand::Build(_))) {
            client = Some(global.farm.connect().await?);
        }
        let read = async |operand| match (operand, &client) {
            (Operand::Build(name), Some(client)) => {
                BundleSet::of_build(client, self.scope.find(client, name, Newest::Succeeded).await?)
                    .await
            }
            (Operand::Folder(folder), _) => {
                block_in_place(|| BundleSet::of_folder(folder, &progress))
            }
            _ => Err(Failure::bad_input("it is neither a folder nor a build")),
        };
        let (a, b) = (read(operands[0]).await?, read(operands[1]).await?);
        let details = if client.is_some() { self.details } else { usize::MAX };
        let builds = a.build.zip(b.build);
        let mut diff = SetDiff::new(a, b, details, &keys, &progress).await?;
        if let Some(((a, b), client)) = builds.zip(client.as_ref()) {
            diff.add_causes(client.compare(a, b).await?);
        }
        progress.clear();
        if global.json {
            output::print_json(&diff)?
        } else {
            output::print(|out| diff.write(out))?
        }
        Ok(diff.same)
    }
}
