//! Who made a call, and which projects they may touch.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use bundlefarm_model::{BuildId, ProjectId, ProjectName};
use sqlx::PgPool;

use super::Role;
use crate::error::{FarmError, Result};

/// The guard puts one in every request. HTTP handlers take it as an extractor.
#[derive(Debug, Clone)]
pub(crate) struct Caller {
    /// For audit records and logs.
    pub name: Arc<str>,
    /// Came through the local farm's private socket.
    pub is_owner: bool,
    pub(super) roles: Arc<[Role]>,
    pub(super) projects: Option<Arc<[String]>>,
}

impl Caller {
    pub(super) fn for_every_project(name: &str, roles: &[Role]) -> Self {
        Self { name: name.into(), is_owner: false, roles: roles.into(), projects: None }
    }

    pub(crate) fn of<T>(request: &tonic::Request<T>) -> Self {
        let nobody = || Self { projects: Some(Arc::new([])), ..Self::for_every_project("", &[]) };
        request.extensions().get().cloned().unwrap_or_else(nobody)
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.roles.iter().any(|own| own.includes(role))
    }

    /// The names to filter a list by, or none if the caller may see every project.
    pub(crate) fn projects(&self) -> Option<&[String]> {
        self.projects.as_deref()
    }

    /// The project that is asked for or, with an empty name, all that the caller may see.
    pub(crate) fn filter(&self, asked: &str) -> Result<Option<Vec<String>>> {
        Ok(match asked {
            "" => self.projects().map(Vec::from),
            name => Some(vec![self.project(name)?.to_string()]),
        })
    }

    /// Parses a project's name, and fails unless the caller may touch that project.
    pub(crate) fn project(&self, name: &str) -> Result<ProjectName> {
        self.allow(name)?;
        Ok(name.parse()?)
    }

    /// Parses a build's id, and fails unless it exists in a project that the caller may touch.
    pub(crate) async fn build(&self, pool: &PgPool, id: &str) -> Result<(BuildId, ProjectId)> {
        let id: BuildId = id.parse()?;
        let found: Option<(i64, String)> = sqlx::query_as(
            "SELECT p.id, p.name FROM builds b JOIN projects p ON p.id = b.project_id WHERE b.id = $1",
        )
        .bind(id.0)
        .fetch_optional(pool)
        .await?;
        let (project, name) = found.ok_or(FarmError::NoSuchBuild(id))?;
        self.allow(&name)?;
        Ok((id, ProjectId(project)))
    }

    fn allow(&self, project: &str) -> Result<()> {
        match self.projects() {
            Some(own) if !own.iter().any(|name| name == project) => Err(FarmError::Forbidden(
                format!("the token does not allow this; it is only for {}", own.join(", ")),
            )),
            _ => Ok(()),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}
