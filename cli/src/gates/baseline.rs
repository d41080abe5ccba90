//! From a list of names to the build that another is measured against.

use std::path::Path;

use bundlefarm_model::BuildId;
use bundlefarm_scan::git::Repository;
use tokio::task::block_in_place;

use crate::client::Client;
use crate::failure::Result;

/// How far back from the merge base a build is looked for.
const ANCESTORS: usize = 1000;

pub enum Baseline {
    Found(BuildId),
    /// The list is empty, or came to `none`.
    Waived,
    Missing,
}

/// Without those that an unset variable has left empty. A branch's name may hold a comma, so each
/// is tried whole before its parts are.
pub fn names(given: &[String]) -> Vec<&str> {
    let mut names = Vec::new();
    for text in given {
        names.extend((text.contains(',') && !text.contains(':')).then_some(text.as_str()));
        names.extend(
            text.split(',').map(str::trim).filter(|it| !it.is_empty() && !it.ends_with(':')),
        );
    }
    names
}

/// `checkout` is where Git is asked for a merge base. Why that failed goes to `notes`.
pub async fn find(
    client: &Client,
    build: BuildId,
    names: &[&str],
    checkout: &Path,
    notes: &mut Vec<String>,
) -> Result<Baseline> {
    for &name in names {
        let found = match name.strip_prefix("merge-base:") {
            None if name == "none" => return Ok(Baseline::Waived),
            None => client.find_baseline(build, name, Vec::new()).await?,
            Some(branch) => match block_in_place(|| {
                Repository::of(checkout)?.merge_base_and_before(branch, ANCESTORS)
            }) {
                Ok(commits) => client.find_baseline(build, name, commits).await?,
                Err(error) => {
                    notes.push(format!(
                        "Git finds no merge base with {branch}, as in a shallow clone: {error}"
                    ));
                    None
                }
            },
        };
        if let Some(found) = found {
            return Ok(Baseline::Found(found));
        }
    }
    Ok(if names.is_empty() { Baseline::Waived } else { Baseline::Missing })
}
