//! Gives a game an asset's bundles in load order, fetching those that come on demand.
//!
//! Engines load on their own thread, often over several frames, so the loader never calls one. The
//! game asks for the next [`Step`], does it, and reports back.

mod fetcher;
mod schedule;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use bundlefarm_model::BundleName;
use bundlefarm_release::ReleaseManifest;
use bundlefarm_release::parallel::lock;
use fetcher::{Bytes, Fetcher};
use schedule::{RequestId, Schedule};

use crate::variants::Rank;
use crate::{Client, Error, Observer, Selection};

/// How much may stay loaded with no handle, in case it is wanted again.
#[derive(Debug, Clone, Copy)]
pub struct PoolLimit {
    pub bundles: usize,
    /// By the size of their files.
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Its dependencies are loaded, but for those in a cycle with it. Answer with
    /// [`Loader::loaded`].
    Load { bundle: BundleName, files: Vec<PathBuf> },
    /// No loaded bundle outside its cycle needs it.
    Unload { bundle: BundleName },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    Pending,
    Ready,
    /// A new request for the same bundles tries again.
    Failed(Arc<str>),
}

/// While a loader shares a client, the client cannot update: no file changes under the engine.
pub struct Loader {
    shared: Arc<Shared>,
    manifest: Arc<ReleaseManifest>,
    /// The bundles that hold each address and asset path.
    holders: HashMap<String, Vec<usize>>,
    /// For each bundle, those that stand for it in this player's variants.
    stand_ins: Vec<Vec<usize>>,
    fetchers: Vec<JoinHandle<()>>,
}

struct Shared {
    schedule: Mutex<Schedule>,
    changed: Condvar,
    closing: AtomicBool,
    progress: Mutex<Bytes>,
}

/// Keeps bundles loaded until its last clone is dropped.
#[derive(Clone)]
pub struct Handle(Arc<Request>);

struct Request {
    shared: Arc<Shared>,
    id: RequestId,
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut Schedule) -> T) -> T {
        let result = change(&mut lock(&self.schedule));
        self.changed.notify_all();
        result
    }

    fn wait<'a>(
        &self,
        guard: MutexGuard<'a, Schedule>,
        limit: Duration,
    ) -> MutexGuard<'a, Schedule> {
        self.changed.wait_timeout(guard, limit).unwrap_or_else(|poisoned| poisoned.into_inner()).0
    }
}

impl Loader {
    /// The progress that `observer` hears of adds up all of this loader's downloads.
    pub fn new(
        client: &Arc<Client>,
        pool: PoolLimit,
        observer: Arc<dyn Observer + Send>,
    ) -> Result<Self, Error> {
        let manifest = client.manifest().ok_or(Error::NotInstalled)?.clone();
        let view = client.view(&manifest);
        let holders = holders(&manifest, &view.ranks);
        let stand_ins = (0..manifest.bundles.len()).map(|at| view.resolve([at])).collect();
        let schedule = Mutex::new(Schedule::new(manifest.clone(), view.dependencies(), pool));
        let shared = Arc::new(Shared {
            schedule,
            changed: Condvar::new(),
            closing: false.into(),
            progress: Mutex::default(),
        });
        let mut loader = Self { holders, stand_ins, shared, manifest, fetchers: Vec::new() };
        // One more than may download ahead, so that a request never waits behind those.
        for number in 0..=client.config.parallel {
            let fetcher = Fetcher::new(loader.shared.clone(), observer.clone());
            let (client, manifest) = (client.clone(), loader.manifest.clone());
            let thread = std::thread::Builder::new().name("bundlefarm-fetch".to_owned());
            loader
                .fetchers
                .push(thread.spawn(move || fetcher.run(&client, &manifest, number > 0))?);
        }
        Ok(loader)
    }

    /// Asks for an asset, by address or path. Of several bundles that hold it, the player's variant
    /// is taken, then one that is loaded or asked for already, else the smallest.
    pub fn request(&self, asset: &str) -> Result<Handle, Error> {
        let unknown = || Error::Unknown(format!("asset {asset:?}"));
        let holders = self.holders.get(asset).ok_or_else(unknown)?;
        let cheapest = lock(&self.shared.schedule).cheapest(holders).ok_or_else(unknown)?;
        Ok(self.hold(vec![cheapest]))
    }

    pub fn request_bundles(&self, selection: &Selection) -> Result<Handle, Error> {
        Ok(self.hold(self.roots(selection)?))
    }

    /// Downloads bundles behind all requests, and loads none.
    pub fn prefetch(&self, selection: &Selection) -> Result<(), Error> {
        let roots = self.roots(selection)?;
        self.shared.change(|schedule| schedule.prefetch(roots));
        Ok(())
    }

    /// What the engine should do next. A game loop passes no `patience`.
    pub fn next_step(&self, patience: Duration) -> Option<Step> {
        let mut schedule = lock(&self.shared.schedule);
        match schedule.next_step() {
            None if !patience.is_zero() => self.shared.wait(schedule, patience).next_step(),
            step => step,
        }
    }

    /// Answers a [`Step::Load`].
    pub fn loaded(&self, bundle: &str, outcome: Result<(), String>) {
        if let Some(index) = self.manifest.position(bundle) {
            self.shared.change(|schedule| schedule.loaded(index, outcome));
        }
    }

    /// A limit of nothing empties the pool, as when memory runs low.
    pub fn set_pool_limit(&self, limit: PoolLimit) {
        self.shared.change(|schedule| schedule.limit = limit);
    }

    fn roots(&self, selection: &Selection) -> Result<Vec<usize>, Error> {
        let roots = selection.roots(&self.manifest)?.into_iter();
        Ok(roots.flat_map(|at| &self.stand_ins[at]).copied().collect())
    }

    fn hold(&self, roots: Vec<usize>) -> Handle {
        let id = self.shared.change(|schedule| schedule.request(roots));
        Handle(Arc::new(Request { shared: self.shared.clone(), id }))
    }
}

impl Drop for Loader {
    /// Cancels the downloads, whose partials stay for the next time.
    fn drop(&mut self) {
        self.shared.change(|_| self.shared.closing.store(true, Ordering::Relaxed));
        for fetcher in self.fetchers.drain(..) {
            let _ = fetcher.join();
        }
    }
}

impl Handle {
    pub fn status(&self) -> Status {
        lock(&self.0.shared.schedule).status(self.0.id)
    }

    /// In load order. For an asset, the last one holds it.
    pub fn bundles(&self) -> Vec<BundleName> {
        lock(&self.0.shared.schedule).names(self.0.id)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.shared.change(|schedule| schedule.release(self.id));
    }
}

fn holders(manifest: &ReleaseManifest, ranks: &[Rank]) -> HashMap<String, Vec<usize>> {
    let (mut by_path, mut by_address) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, bundle) in manifest.bundles.iter().enumerate() {
        for asset in &bundle.assets {
            by_path.entry(asset.to_string()).or_default().push(index);
        }
        // Engines find an asset by name only where it is addressed, not where it was pulled in.
        for address in &bundle.addresses {
            by_address.entry(address.address.clone()).or_default().push(index);
            by_address.entry(address.asset.to_string()).or_default().push(index);
        }
    }
    by_path.extend(by_address);
    for holders in by_path.values_mut() {
        let best = holders.iter().map(|&at| ranks[at]).max();
        holders.retain(|&at| Some(ranks[at]) == best);
    }
    by_path
}
