//! Object names.

use std::fmt;

use bundlefarm_model::{Digest, ProjectId};
use object_store::path::Path;
use uuid::Uuid;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey(pub(crate) Path);

#[derive(Debug, Clone, Copy)]
pub enum ObjectKind {
    Sources,
    Output,
}

impl ObjectKey {
    pub(crate) const FARMS: &str = "farms";

    /// Each upload gets a key that was never used, so a late delete cannot hit a newer copy.
    pub fn fresh(project: ProjectId, kind: ObjectKind, digest: Digest) -> Self {
        let upload = Uuid::new_v4().simple();
        Self(format!("{}{digest}-{upload}", Self::folder(project, kind)).into())
    }

    /// A page of a farm's ledger, in the folder of its kind.
    pub fn fresh_page(farm: &str, kind: &str, digest: Digest) -> Self {
        let upload = Uuid::new_v4().simple();
        Self(format!("{}/{kind}/{digest}-{upload}", Self::ledger_folder(farm)).into())
    }

    pub(crate) fn ledger_folder(farm: &str) -> String {
        format!("ledgers/{farm}")
    }

    /// Of the content, for an output or a page.
    pub fn digest(&self) -> Option<Digest> {
        self.0.filename()?.split_once('-')?.0.parse().ok()
    }

    pub fn is_page_of(&self, kind: &str) -> bool {
        self.as_str().rsplit('/').nth(1) == Some(kind)
    }

    pub fn belongs_to(&self, project: ProjectId, kind: ObjectKind) -> bool {
        self.as_str().starts_with(&Self::folder(project, kind))
    }

    fn folder(project: ProjectId, kind: ObjectKind) -> String {
        match kind {
            ObjectKind::Sources => Self::project_folder(project) + "/sources/",
            ObjectKind::Output => Self::project_folder(project) + "/outputs/",
        }
    }

    pub(crate) fn project_folder(project: ProjectId) -> String {
        format!("projects/{}", project.0)
    }

    pub(crate) fn probe() -> Self {
        Self(format!("probe-{}", Uuid::new_v4().simple()).into())
    }

    pub(crate) fn of_farm(farm: &str) -> Self {
        Self(Path::from_iter([Self::FARMS, farm]))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_ref()
    }
}

impl From<&str> for ObjectKey {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
