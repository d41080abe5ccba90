//! How people name a build.

use bundlefarm_model::{Branch, BuildId};

use crate::domain::error::{FarmError, Result};

/// A commit's id may be cut to this many digits.
const SHORTEST_COMMIT: usize = 7;

pub enum BuildName {
    Id(BuildId),
    Label(Label),
}

/// Fits the builds that have any of these. A branch or a revision is tried first.
#[derive(Default)]
pub struct Label {
    pub branch: Option<Branch>,
    pub revision: Option<String>,
    /// Its live release.
    pub channel: Option<String>,
    /// The newest release that has it.
    pub version: Option<String>,
}

impl BuildName {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Ok(id) = text.parse() {
            return Ok(Self::Id(id));
        }
        let (own, none) = (|name: &str| Some(name.trim().to_owned()), Label::default());
        Ok(Self::Label(match text.split_once(':') {
            Some(("branch", name)) => Label { branch: Branch::as_typed(name)?, ..none },
            Some(("revision", name)) => Label { revision: own(name), ..none },
            Some(("channel", name)) => Label { channel: own(name), ..none },
            Some(("version", name)) => Label { version: own(name), ..none },
            _ => {
                let branch = Branch::as_typed(text)?;
                Label { branch, revision: own(text), version: own(text), ..none }
            }
        }))
    }
}

impl Label {
    /// Its revision, if that may be the start of a commit's id. A changelist's number may not.
    pub fn commit_start(&self) -> Option<&str> {
        self.revision.as_deref().filter(|text| {
            text.len() >= SHORTEST_COMMIT
                && text.bytes().all(|it| it.is_ascii_hexdigit())
                && !text.bytes().all(|it| it.is_ascii_digit())
        })
    }
}

/// Where to look for a name.
#[derive(Default)]
pub struct BuildScope {
    /// None for all of them.
    pub projects: Option<Vec<String>>,
    pub platform: Option<String>,
}

/// What a name stands for in one project and platform.
pub struct NamedBuild {
    /// None for a release whose build is collected, or another farm's.
    pub id: Option<BuildId>,
    pub project: String,
    pub platform: String,
}

impl NamedBuild {
    pub fn the_only(found: &[Self], name: &str) -> Result<BuildId> {
        let name = name.to_owned();
        let place = |it: &Self| format!("{} for {}", it.project, it.platform);
        match found {
            [] => Err(FarmError::NoBuildNamed(name)),
            [only] => only.id.ok_or(FarmError::ReleaseWithoutBuild(name)),
            [first, second, ..] => {
                Err(FarmError::AmbiguousBuild { name, first: place(first), second: place(second) })
            }
        }
    }
}
