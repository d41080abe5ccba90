//! A build's revision, branch and idempotency key, as CI gives them.

use bundlefarm_model::{InvalidValue, Revision};
use bundlefarm_proto::v1;

/// Of GitHub, GitLab, Azure, Buildkite, TeamCity and Jenkins. The first that is set counts.
const REVISIONS: [&str; 7] = [
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "BUILD_SOURCEVERSION",
    "BUILDKITE_COMMIT",
    "BUILD_VCS_NUMBER",
    "P4_CHANGELIST",
    "GIT_COMMIT",
];
/// A pull request goes by its own ref, since a fork's branch may be called `main`.
const BRANCHES: [&str; 7] = [
    "GITHUB_REF",
    "CI_MERGE_REQUEST_REF_PATH",
    "CI_COMMIT_REF_NAME",
    "BUILD_SOURCEBRANCH",
    "BUILDKITE_BRANCH",
    "BRANCH_NAME",
    "GIT_BRANCH",
];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "CI")]
pub struct LabelArgs {
    /// The commit or changelist [default: from the CI service's variables]
    #[arg(long, value_parser = label)]
    revision: Option<String>,
    /// The branch. History is kept for each platform and branch [default: from the CI service's variables]
    #[arg(long, value_parser = label)]
    branch: Option<String>,
    /// A submission that is repeated with the same key is the same build
    #[arg(long, value_name = "KEY", value_parser = label)]
    idempotency_key: Option<String>,
}

/// An empty one is none, since that is what an unset CI variable gives.
fn label(text: &str) -> Result<String, InvalidValue> {
    match text.trim() {
        "" => Ok(String::new()),
        text => Revision::new(text).map(|_| text.to_owned()).map_err(|_| {
            InvalidValue::new("label", text, "is over 255 bytes or holds a control character")
        }),
    }
}

fn first_set(variables: &[&str]) -> Option<String> {
    variables.iter().find_map(|&name| {
        let value = label(&std::env::var(name).ok()?).ok()?;
        // Jenkins names the remote too, and Buildkite may not have resolved the commit.
        let remote = if name == "GIT_BRANCH" { "origin/" } else { "" };
        let value = value.strip_prefix(remote).unwrap_or(&value);
        (!["", "HEAD"].contains(&value)).then(|| value.to_owned())
    })
}

impl LabelArgs {
    /// Only what the command line has.
    pub fn given(&self) -> v1::Labels {
        let [revision, branch, idempotency_key] =
            [&self.revision, &self.branch, &self.idempotency_key]
                .map(|it| it.clone().unwrap_or_default());
        v1::Labels { revision, branch, idempotency_key }
    }

    /// For a build of the job's own checkout.
    pub fn or_of_the_job(&self) -> v1::Labels {
        let [revision, branch] =
            [(&self.revision, REVISIONS), (&self.branch, BRANCHES)].map(|(given, variables)| {
                given.clone().or_else(|| first_set(&variables)).unwrap_or_default()
            });
        v1::Labels { revision, branch, ..self.given() }
    }
}
