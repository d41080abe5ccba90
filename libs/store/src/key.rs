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
