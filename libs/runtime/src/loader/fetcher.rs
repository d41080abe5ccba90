//! A thread that checks or downloads one bundle after another.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bundlefarm_release::ReleaseManifest;
use bundlefarm_release::parallel::lock;

use super::Shared;
use crate::{Client, Event, Observer};

#[derive(Default, Clone, Copy)]
pub(super) struct Bytes {
    done: u64,
    total: u64,
}

pub(super) struct Fetcher {
    shared: Arc<Shared>,
    observer: Arc<dyn Observer + Send>,
    /// The current bundle's part of the loader's progress.
    share: Mutex<Bytes>,
}

impl Fetcher {
    pub fn new(shared: Arc<Shared>, observer: Arc<dyn Observer + Send>) -> Self {
        Self { shared, observer, share: Mutex::default() }
    }

    pub fn run(&self, client: &Client, manifest: &ReleaseManifest, works_ahead: bool) {
        let mut schedule = lock(&self.shared.schedule);
        while !self.shared.closing.load(Ordering::Relaxed) {
            let Some(index) = schedule.next_fetch(works_ahead) else {
                schedule = self.shared.wait(schedule, Duration::from_secs(3600));
                continue;
            };
            let is_asked = schedule.asked.contains(&index);
            drop(schedule);
            let outcome = client.fetch(&manifest.bundles[index], &manifest.routes, is_asked, self);
            let outcome = outcome.inspect_err(|error| self.observer.failed(error));
            // What a failed download did not get is no longer to come.
            let Bytes { done, total } = *lock(&self.share);
            if done != total {
                self.event(Event::Progress { done, total: done });
            }
            *lock(&self.share) = Bytes::default();
            self.shared
                .change(|schedule| schedule.fetched(index, outcome.map_err(|it| it.to_string())));
            schedule = lock(&self.shared.schedule);
        }
    }
}

impl Observer for Fetcher {
    fn event(&self, event: Event) {
        let Event::Progress { done, total } = event else { return self.observer.event(event) };
        let before = std::mem::replace(&mut *lock(&self.share), Bytes { done, total });
        let mut sum = lock(&self.shared.progress);
        *sum =
            Bytes { done: sum.done + done - before.done, total: sum.total + total - before.total };
        self.observer.event(Event::Progress { done: sum.done, total: sum.total });
    }

    fn cancelled(&self) -> bool {
        self.shared.closing.load(Ordering::Relaxed) || self.observer.cancelled()
    }
}
