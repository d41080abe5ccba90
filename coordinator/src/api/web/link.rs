//! Addresses within the dashboard.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use axum::http::Uri;
use serde::de::DeserializeOwned;

use super::error::{Result, WebError};

/// A parameter is never empty: a form's blank field means that it is not set.
#[derive(Clone)]
pub(super) struct Link {
    pub path: String,
    parameters: BTreeMap<String, String>,
    anchor: Option<&'static str>,
}

impl Link {
    pub fn to(path: impl Into<String>) -> Self {
        Self { path: path.into(), parameters: BTreeMap::new(), anchor: None }
    }

    pub fn of(uri: &Uri) -> Self {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap_or_default();
        pairs.iter().fold(Self::to(uri.path()), |link, (name, value)| link.with(name, value))
    }

    pub fn build(id: impl Display) -> Self {
        Self::to(format!("/builds/{id}"))
    }

    pub fn in_build(id: impl Display, view: &str) -> Self {
        Self::to(format!("/builds/{id}/{view}"))
    }

    pub fn bundle(build: impl Display, name: impl Display) -> Self {
        Self::in_build(build, "bundle").with("name", name)
    }

    pub fn asset(build: impl Display, path: impl Display) -> Self {
        Self::in_build(build, "references").with("asset", path)
    }

    pub fn stability(project: &str, platform: &str, branch: &str) -> Self {
        let track = Self::to("/stability").with("project", project);
        track.with("platform", platform).with("branch", branch)
    }

    /// A page of the history that a build belongs to.
    pub fn history(view: &str, build: &bundlefarm_proto::v1::Build) -> Self {
        let track = Self::to(format!("/history/{view}")).with("project", &build.project);
        track
            .with("platform", &build.platform)
            .with("branch", build.branch.as_deref().unwrap_or_default())
    }

    pub fn with(&self, name: &str, value: impl Display) -> Self {
        let mut link = self.clone();
        match value.to_string() {
            value if value.is_empty() => link.parameters.remove(name),
            value => link.parameters.insert(name.to_owned(), value),
        };
        link
    }

    pub fn at(&self, anchor: &'static str) -> Self {
        Self { anchor: Some(anchor), ..self.clone() }
    }

    /// What a form needs, whose fields make the query.
    pub fn bare(&self) -> Self {
        Self { parameters: BTreeMap::new(), ..self.clone() }
    }

    pub fn without(&self, name: &str) -> Self {
        self.with(name, "")
    }

    /// Empty if it is not set.
    pub fn get(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn parse<Query: DeserializeOwned>(&self) -> Result<Query> {
        serde_urlencoded::from_str(&self.query()).map_err(|error| {
            WebError::BadQuery(format!("the address has a bad parameter: {error}"))
        })
    }

    fn query(&self) -> String {
        serde_urlencoded::to_string(&self.parameters).unwrap_or_default()
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.parameters.is_empty() { "" } else { "?" };
        write!(f, "{}{mark}{}", self.path, self.query())?;
        self.anchor.iter().try_for_each(|anchor| write!(f, "#{anchor}"))
    }
}
