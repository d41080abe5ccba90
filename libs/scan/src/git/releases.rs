//! Which commits of a range count as releases.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::{GitError, Repository, git, run};

const MAX_RELEASES: usize = 5_000;

#[derive(Debug, Clone, Copy)]
pub enum Every {
    Commits(NonZeroUsize),
    Time(Duration),
}

/// By default, each first-parent commit is a release.
#[derive(Debug, Default)]
pub struct Picking {
    /// Only commits with a tag that matches this pattern of git's.
    pub tags: Option<String>,
    /// Counted back from the newest.
    pub every: Option<Every>,
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: String,
    time: u64,
}

impl Repository {
    /// Where HEAD left a branch, and the commits before that on the branch, newest first.
    pub fn merge_base_and_before(
        &self,
        branch: &str,
        most: usize,
    ) -> Result<Vec<String>, GitError> {
        let base_with = |name: &str| {
            let mut command = git(&self.project, "merge-base");
            run(command.args(["--end-of-options", "HEAD", name]), "merge-base")
        };
        // The remote's comes first, since an agent's own copy of the branch may be old.
        let base = base_with(&format!("origin/{branch}")).or_else(|_| base_with(branch))?;
        let mut list = git(&self.project, "rev-list");
        list.args([
            "--first-parent",
            "-n",
            &most.to_string(),
            String::from_utf8_lossy(&base).trim(),
        ]);
        Ok(String::from_utf8_lossy(&run(&mut list, "rev-list")?).lines().map(Into::into).collect())
    }

    /// Oldest first, and at least two.
    pub fn releases(&self, range: &str, picking: &Picking) -> Result<Vec<Commit>, GitError> {
        let mut log = git(&self.project, "log");
        log.args(["--no-show-signature", "--format=%H|%ct|%P|%D"]);
        match &picking.tags {
            // A release may be tagged on a branch that was merged since.
            Some(pattern) => log
                .args(["--date-order".to_owned(), format!("--decorate-refs=refs/tags/{pattern}")]),
            None => log.arg("--first-parent"),
        };
        let listing = match run(log.args(["--end-of-options", range, "--"]), "log") {
            Err(GitError::Failed { .. }) if self.is_shallow => {
                return Err(GitError::Shallow(range.to_owned()));
            }
            listing => listing?,
        };
        let mut commits = Vec::new();
        for line in String::from_utf8_lossy(&listing).lines() {
            let [id, time, parents, tags] = line.splitn(4, '|').collect::<Vec<_>>()[..] else {
                continue;
            };
            if parents.is_empty() && self.is_shallow {
                return Err(GitError::Shallow(range.to_owned()));
            } else if picking.tags.is_none() || !tags.is_empty() {
                commits.push(Commit { id: id.to_owned(), time: time.parse().unwrap_or(0) });
            }
        }
        match picking.every {
            Some(Every::Commits(count)) => {
                commits = commits.into_iter().step_by(count.get()).collect()
            }
            Some(Every::Time(gap)) => {
                commits.dedup_by(|older, kept| kept.time.saturating_sub(older.time) < gap.as_secs())
            }
            None => {}
        }
        commits.reverse();
        match (commits.len(), range.to_owned()) {
            (count @ ..2, range) => Err(GitError::TooFew { range, count }),
            (count, range) if count > MAX_RELEASES => {
                Err(GitError::TooMany { range, count, limit: MAX_RELEASES })
            }
            _ => Ok(commits),
        }
    }
}
