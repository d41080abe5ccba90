//! Why a project cannot be scanned. Every case is a fault of the input.

use std::io;
use std::path::{Path, PathBuf};

use bundlefarm_model::{AssetPath, DuplicatePath, Engine, Hint, InvalidValue};

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error("a change to {0} cannot be scanned without the rest of the project")]
    NeedsWholeCheckout(AssetPath),
    #[error("cannot open the project folder {}: {cause}", root.display())]
    NoProject { root: PathBuf, cause: io::Error },
    #[error("{} is not a {engine} project: it has no {missing}", root.display())]
    WrongEngine { root: PathBuf, engine: Engine, missing: &'static str },
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    BadName(#[from] InvalidValue),
    #[error("{path} is a symbolic link that loops back to {}", target.display())]
    SymlinkLoop { path: AssetPath, target: PathBuf },
    #[error("{path} is a symbolic link out of the project")]
    LinkLeavesProject { path: AssetPath, target: PathBuf },
    #[error(
        "{} is {what}, whose files would ship as content",
        root.display()
    )]
    IsOutput { root: PathBuf, what: &'static str },
    #[error("the checkout keeps changing while it is scanned, most recently {0}")]
    Moved(String),
    #[error("Git is changing the checkout")]
    GitAtWork(PathBuf),
    #[error("{path} {problem}")]
    BadFile { path: AssetPath, problem: String },
    #[error("the scanner failed on {path}: {problem}")]
    Scanner { path: AssetPath, problem: String },
    #[error("{file}, line {line}: {problem}")]
    BadSetting { file: String, line: usize, problem: String },
    #[error(
        "{} holds no cooked packages in a folder named {project}",
        folder.display()
    )]
    NoCook { folder: PathBuf, project: String },
    #[error("cooked output and chunk lists are Unreal's, but the engine of {} is {engine}", root.display())]
    NotCookable { root: PathBuf, engine: Engine },
    #[error("{} holds no pakchunk<N>.txt lists", .0.display())]
    NoChunkLists(PathBuf),
    #[error(transparent)]
    DuplicatePath(#[from] DuplicatePath),
}

impl Hint for ScanError {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::NeedsWholeCheckout(_) => "submit this change from a whole checkout".into(),
            Self::BadName(_) => "rename it".into(),
            Self::LinkLeavesProject { target, .. } => format!(
                "remove it or, if its target may ship, add '{}' to link_targets in bundlefarm.toml",
                target.display()
            ),
            Self::IsOutput { .. } => "move them to a folder of their own".into(),
            Self::Moved(_) => "run the command again once nothing writes to it".into(),
            Self::GitAtWork(lock) => format!(
                "wait for it or, if no git is running, remove {} and see what `git status` says",
                lock.display()
            ),
            Self::NoCook { .. } => {
                "name a platform's folder, such as Saved/Cooked/Windows, from a cook \
                with bUseZenStore=False"
                    .into()
            }
            _ => return None,
        })
    }
}

impl ScanError {
    pub(crate) fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::Unreadable { path: path.into(), cause }
    }
}

/// What stops a parser. The caller adds the file's name.
#[derive(Debug)]
pub(crate) enum ParseError {
    Io(io::Error),
    /// The rest of a sentence that starts with the path, such as "ends early at byte 12".
    Bad(String),
}

impl From<io::Error> for ParseError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
