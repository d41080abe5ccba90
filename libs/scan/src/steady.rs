//! Makes a scan show one state of a checkout that others may be writing to.
//!
//! A walk in which no stamp is recent shows the tree as it was when the walk began, so a quiet
//! checkout is walked once. Any other walk counts only if a second one, after a pause, agrees.
//! Each file that is then read must still have the stamp that the walk saw.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::ScanError;
use crate::cache::{SETTLING_TIME, Time};
use crate::walk::Tree;

/// How long nothing must have been written for a tool to count as done.
const PAUSE: Duration = Duration::from_millis(100);
/// The same, once there is a sign that one is at work.
const LONG_PAUSE: Duration = Duration::from_millis(600);
/// How long a checkout may keep moving before the scan gives up.
const PATIENCE: Duration = Duration::from_secs(10);
/// However long each of them takes.
const MIN_TRIES: u32 = 3;

/// One try at a scan.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Attempt {
    pub pause: Duration,
    pub is_at_rest: bool,
    /// When the state that its first walk showed was there.
    pub moment: Option<Time>,
}

/// Starts again for as long as it is worth waiting for the checkout to stand still.
pub(crate) fn until_steady<T>(
    mut scan: impl FnMut(Attempt) -> Result<T, ScanError>,
) -> Result<T, ScanError> {
    let (mut pause, mut tries, mut first_failure) = (PAUSE, 0, None);
    loop {
        tries += 1;
        match scan(Attempt { pause, is_at_rest: false, moment: None }) {
            Err(ScanError::Moved(_) | ScanError::GitAtWork(_))
                if first_failure.get_or_insert_with(Instant::now).elapsed() < PATIENCE
                    || tries < MIN_TRIES => {}
            result => return result,
        }
        pause = LONG_PAUSE;
        sleep(PAUSE);
    }
}

impl Attempt {
    /// The tree in one state, which is that of this attempt's earlier walks.
    pub fn tree(
        &mut self,
        root: &Path,
        walk: impl Fn() -> Result<Tree, ScanError>,
    ) -> Result<Tree, ScanError> {
        check_git_above(root)?;
        let mut began = Time::now();
        let tree = walk()?;
        let recent = began.minus(SETTLING_TIME);
        if tree.last_change >= recent && !self.is_at_rest {
            // A file is empty between its creation and its first write.
            let is_half_written =
                tree.files.iter().any(|it| it.stamp.size == 0 && it.stamp.changed >= recent);
            let pause = match tree.last_change.is_whole_second() {
                true => SETTLING_TIME,
                false if is_half_written => LONG_PAUSE,
                false => self.pause,
            };
            sleep(pause.saturating_sub(Time::now().since(tree.last_change)));
            check_git_above(root)?;
            began = Time::now();
            if let Some(path) = tree.first_difference(&walk()?) {
                return Err(ScanError::Moved(path.into()));
            }
        }
        if let Some(moment) = self.moment {
            let since = moment..Time::now();
            if let Some(file) = tree.files.iter().find(|it| since.contains(&it.stamp.changed)) {
                return Err(ScanError::Moved(file.path.as_str().into()));
            }
        }
        self.moment.get_or_insert(began);
        Ok(tree)
    }
}

/// Returns once Git is not changing the files of the checkout that `folder` is in.
pub fn wait_for_git(folder: &Path) -> Result<(), ScanError> {
    until_steady(|_| check_git_above(folder))
}

fn check_git_above(folder: &Path) -> Result<(), ScanError> {
    folder.ancestors().find(|folder| folder.join(".git").exists()).map_or(Ok(()), check_git)
}

/// Git holds an empty `index.lock` while it writes files. One with content is the index of a
/// commit that is being made, whose hooks may well run a scan.
pub(crate) fn check_git(work_tree: &Path) -> Result<(), ScanError> {
    let own = work_tree.join(".git");
    // In a submodule or a linked work tree, it is a file that names the folder.
    let named = fs::read_to_string(&own).ok();
    let named = named.as_deref().and_then(|text| text.strip_prefix("gitdir:"));
    let lock = named.map_or(own, |folder| work_tree.join(folder.trim())).join("index.lock");
    match lock.metadata() {
        Ok(found) if found.len() == 0 => Err(ScanError::GitAtWork(lock)),
        _ => Ok(()),
    }
}
