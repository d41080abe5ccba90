//! The client against a site in a folder. The command line's tests cover HTTP, kills and full disks.

#![allow(clippy::unwrap_used)]

mod behind;
mod launch;
mod loader;
mod optional_content;
mod phones;
mod refusals;
#[path = "../../../release/tests/release/studio.rs"]
mod studio;
mod updates;

use std::sync::Mutex;
use std::time::Duration;

use bundlefarm_runtime::{Client, Config, Error, Event, Observer, Selection, Updated};
use studio::{Studio, track};

impl Studio {
    /// Installs into `game`.
    fn config(&self) -> Config {
        let (site, keys) = (self.path("site"), vec![self.key.public()]);
        let config = Config::new(self.path("game"), site.to_str().unwrap(), keys, track("live"));
        Config { backoff: Duration::ZERO, ..config }
    }

    fn client(&self) -> Client {
        Client::open(self.config()).unwrap()
    }

    fn update(&self) -> Result<Updated, Error> {
        self.client().update(&Selection::default(), &())
    }
}

#[derive(Default)]
struct Log {
    lines: Mutex<Vec<String>>,
    progress: Mutex<(u64, u64)>,
    cancel_at: Option<u64>,
}

impl Log {
    fn count(&self, start: &str) -> usize {
        self.lines.lock().unwrap().iter().filter(|line| line.starts_with(start)).count()
    }
}

impl Observer for Log {
    fn event(&self, event: Event) {
        match event {
            Event::Progress { done, total } => *self.progress.lock().unwrap() = (done, total),
            event => self.lines.lock().unwrap().push(event.to_string()),
        }
    }

    fn cancelled(&self) -> bool {
        self.cancel_at.is_some_and(|limit| self.progress.lock().unwrap().0 >= limit)
    }
}
