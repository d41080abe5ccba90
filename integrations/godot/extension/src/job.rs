//! Network work on a thread of its own, which has the client until it ends.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use bundlefarm_runtime::{
    Client, Downloaded, Error, Event, Loader, Observer, PoolLimit, Selection, Status, Step,
};

/// `reason` is a name of `Bundlefarm.Result`.
pub struct Failure {
    pub reason: &'static str,
    pub message: String,
}

impl Failure {
    pub fn other(message: impl ToString) -> Self {
        Self { reason: "FAILED", message: message.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { reason: reason(&error), message: error.to_string() }
    }
}

fn reason(error: &Error) -> &'static str {
    match error {
        Error::Cancelled => "CANCELLED",
        Error::Unreachable { .. } | Error::Undelivered { .. } => "OFFLINE",
        Error::Denied { .. } => "DENIED",
        _ if error.needs_newer_app() => "APP_TOO_OLD",
        _ if error.is_disk_full() => "DISK_FULL",
        _ => "FAILED",
    }
}

pub enum Done {
    Download(Downloaded),
    Ahead(Option<Downloaded>),
    Fetch,
}

pub type Outcome = Result<Done, Failure>;

#[derive(Default)]
pub struct Progress {
    pub done: AtomicU64,
    pub total: AtomicU64,
    pub cancelled: AtomicBool,
    /// Why the loader first failed.
    reason: OnceLock<&'static str>,
}

impl Observer for Progress {
    fn event(&self, event: Event) {
        if let Event::Progress { done, total } = event {
            self.done.store(done, Relaxed);
            self.total.store(total, Relaxed);
        }
    }

    fn failed(&self, error: &Error) {
        self.reason.get_or_init(|| reason(error));
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

pub struct Job {
    pub progress: Arc<Progress>,
    thread: Option<JoinHandle<(Option<Client>, Outcome)>>,
}

impl Job {
    pub fn download(mut client: Client, device: Option<String>) -> Self {
        Self::start(move |progress| {
            let outcome = client
                .set_device(device)
                .and_then(|()| client.download(&Selection::default(), &*progress));
            (Some(client), outcome.map(Done::Download).map_err(Failure::from))
        })
    }

    pub fn fetch_ahead(mut client: Client) -> Self {
        Self::start(move |progress| {
            let outcome = client.fetch_ahead(&Selection::default(), &*progress);
            (Some(client), outcome.map(Done::Ahead).map_err(Failure::from))
        })
    }

    pub fn fetch(client: Client, asset: String) -> Self {
        Self::start(move |progress| {
            let client = Arc::new(client);
            let outcome = fetch(&client, &asset, progress);
            (Arc::into_inner(client), outcome.map(|()| Done::Fetch))
        })
    }

    fn start(
        work: impl FnOnce(Arc<Progress>) -> (Option<Client>, Outcome) + Send + 'static,
    ) -> Self {
        let progress = Arc::<Progress>::default();
        let shared = progress.clone();
        Self { progress, thread: Some(std::thread::spawn(|| work(shared))) }
    }

    /// `None` while it runs.
    pub fn finish(&mut self) -> Option<(Option<Client>, Outcome)> {
        let ended = self.thread.take_if(|thread| thread.is_finished())?.join();
        Some(ended.unwrap_or_else(|_| (None, Err(Failure::other("the update client crashed")))))
    }
}

impl Drop for Job {
    /// The engine unloads this library when it quits, so no thread may be left running in it.
    fn drop(&mut self) {
        self.progress.cancelled.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn fetch(client: &Arc<Client>, asset: &str, progress: Arc<Progress>) -> Result<(), Failure> {
    // Godot cannot unmount a pack, so there is nothing to pool.
    let loader = Loader::new(client, PoolLimit { bundles: 0, bytes: 0 }, progress.clone())?;
    let handle = loader.request(asset)?;
    loop {
        match handle.status() {
            Status::Ready => return Ok(()),
            _ if progress.cancelled() => return Err(Error::Cancelled.into()),
            Status::Failed(problem) => {
                let reason = progress.reason.get().unwrap_or(&"FAILED");
                return Err(Failure { reason, message: problem.to_string() });
            }
            Status::Pending => {}
        }
        // The main thread mounts them together, once all are here.
        if let Some(Step::Load { bundle, .. }) = loader.next_step(Duration::from_millis(20)) {
            loader.loaded(bundle.as_str(), Ok(()));
        }
    }
}
