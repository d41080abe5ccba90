//! Progress, the log, and cancelling.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bundlefarm_release::parallel::lock;

use crate::Error;

#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Bytes of bundles. The total grows if a patch fails.
    Progress {
        done: u64,
        total: u64,
    },
    Downloading {
        file: &'a str,
        bytes: u64,
    },
    Retrying {
        file: &'a str,
        url: &'a str,
        problem: &'a str,
    },
    /// A larger download takes the place of a patch.
    FallingBack {
        file: &'a str,
        problem: &'a str,
    },
    /// The update goes on without what it lacks from behind this guard.
    Denied {
        guard: &'a str,
        status: u16,
    },
    /// Every site that answered has an older pointer than this device has seen.
    SiteBehind {
        url: &'a str,
        offered: u64,
        highest: u64,
    },
    /// A file that the client did not install had the name of one of the release's.
    MovedAside {
        file: &'a str,
        to: &'a Path,
    },
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Progress { done, total } => write!(f, "{done} of {total} bytes"),
            Self::Downloading { file, bytes } => write!(f, "{file}: downloading {bytes} bytes"),
            Self::Retrying { file, url, problem } => {
                write!(f, "{file}: {problem} ({url}); trying again")
            }
            Self::FallingBack { file, problem } => {
                write!(f, "{file}: {problem}; taking the whole file")
            }
            Self::Denied { guard, status } => {
                write!(f, "the site refuses guard {guard} (HTTP {status}); going on without it")
            }
            Self::SiteBehind { url, offered, highest } => {
                write!(f, "{url} still has release {offered}; staying on release {highest}")
            }
            Self::MovedAside { file, to } => {
                write!(f, "{file}: another file had this name, and is now {}", to.display())
            }
        }
    }
}

/// Called from several threads. `()` ignores everything.
pub trait Observer: Sync {
    fn event(&self, _event: Event) {}

    /// A loader could not get a bundle. Its handles keep only the message.
    fn failed(&self, _error: &Error) {}

    fn cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// The observer of one job, and the job's counts.
pub(crate) struct Watch<'a> {
    observer: &'a dyn Observer,
    counts: Mutex<Counts>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counts {
    pub done: u64,
    pub total: u64,
    /// Of every response body.
    pub received: u64,
    pub requests: u64,
}

impl<'a> Watch<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, counts: Mutex::default() }
    }

    pub fn tell(&self, event: Event) {
        self.observer.event(event);
    }

    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        let mut counts = lock(&self.counts);
        let before = (counts.done, counts.total);
        change(&mut counts);
        if (counts.done, counts.total) != before {
            self.tell(Event::Progress { done: counts.done, total: counts.total });
        }
    }

    pub fn counts(&self) -> Counts {
        *lock(&self.counts)
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.observer.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn pause(&self, length: Duration) -> Result<(), Error> {
        let start = Instant::now();
        while let Some(left) = length.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(Duration::from_millis(20)));
        }
        Ok(())
    }
}
