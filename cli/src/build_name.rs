//! Naming a build on the command line.

use std::path::Path;

use bundlefarm_model::{BuildId, Platform, ProjectName};
use bundlefarm_proto::v1;

use crate::client::Client;
use crate::failure::Result;

pub const HELP: &str = "The build: an id, a branch, a revision, channel:NAME or a version";

/// The build's name, if an argument that may also be a path is one. It needs its prefix there, so
/// that a mistyped path is reported as that.
pub fn in_place_of(path: &Path) -> Option<&str> {
    let has_prefix = |text: &str| {
        ["branch:", "revision:", "channel:", "version:"].iter().any(|it| text.starts_with(it))
    };
    path.to_str()
        .filter(|text| !path.exists() && (has_prefix(text) || text.parse::<BuildId>().is_ok()))
}

#[derive(Debug, Default, clap::Args)]
pub struct BuildScope {
    /// The project, if the name fits builds of several
    #[arg(long = "project", value_name = "NAME")]
    pub of_project: Option<ProjectName>,
    /// The platform, if the name fits builds of several
    #[arg(long = "platform", value_name = "PLATFORM")]
    pub of_platform: Option<Platform>,
}

/// Which of a branch's or a revision's whole builds is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Newest {
    Submitted,
    Succeeded,
}

#[derive(Debug, clap::Args)]
pub struct BuildArg {
    #[arg(value_name = "ID", help = HELP)]
    id: String,
    #[command(flatten)]
    scope: BuildScope,
}

impl BuildArg {
    pub async fn find(&self, client: &Client, newest: Newest) -> Result<BuildId> {
        self.scope.find(client, &self.id, newest).await
    }
}

impl BuildScope {
    pub async fn find(&self, client: &Client, name: &str, newest: Newest) -> Result<BuildId> {
        if let Ok(id) = name.trim().parse() {
            return Ok(id);
        }
        let request = v1::FindNamedBuildRequest {
            name: name.to_owned(),
            project: self.of_project.as_ref().map(ToString::to_string),
            platform: self.of_platform.as_ref().map(ToString::to_string),
            succeeded: newest == Newest::Succeeded,
        };
        Ok(client
            .connection()
            .reports()
            .find_named_build(request)
            .await?
            .into_inner()
            .build_id
            .parse()?)
    }
}
