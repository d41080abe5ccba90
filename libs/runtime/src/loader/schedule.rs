//! Which bundle to fetch, load or unload next. No I/O and no threads.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use bundlefarm_model::BundleName;
use bundlefarm_release::ReleaseManifest;

use super::{PoolLimit, Status, Step};
use crate::selection::{inverse, reached};

pub(super) type RequestId = u64;

#[derive(Debug, Clone, PartialEq)]
enum Phase {
    /// Not known to be on the device.
    Unchecked,
    Fetching,
    Present(Vec<PathBuf>),
    /// The engine has been told to load it.
    Loading,
    Loaded,
    Failed(Arc<str>),
}

pub(super) struct Schedule {
    pub limit: PoolLimit,
    /// What the game has asked for itself.
    pub asked: HashSet<usize>,
    manifest: Arc<ReleaseManifest>,
    dependencies: Vec<Vec<usize>>,
    dependants: Vec<Vec<usize>>,
    phases: Vec<Phase>,
    /// How many requests need each bundle.
    holds: Vec<usize>,
    /// Each one's bundles in load order.
    requests: BTreeMap<RequestId, Vec<usize>>,
    unfinished: BTreeSet<RequestId>,
    next_request: RequestId,
    urgent: VecDeque<usize>,
    ahead: VecDeque<usize>,
    loading: HashSet<usize>,
    /// Loaded and not held, the longest unused first.
    pool: VecDeque<usize>,
    /// Decided, and still to be told to the engine.
    unloads: VecDeque<usize>,
}

impl Schedule {
    pub fn new(
        manifest: Arc<ReleaseManifest>,
        dependencies: Vec<Vec<usize>>,
        limit: PoolLimit,
    ) -> Self {
        let (count, dependants) = (manifest.bundles.len(), inverse(&dependencies));
        Self {
            limit,
            asked: HashSet::new(),
            manifest,
            dependencies,
            dependants,
            phases: vec![Phase::Unchecked; count],
            holds: vec![0; count],
            requests: BTreeMap::new(),
            unfinished: BTreeSet::new(),
            next_request: 0,
            urgent: VecDeque::new(),
            ahead: VecDeque::new(),
            loading: HashSet::new(),
            pool: VecDeque::new(),
            unloads: VecDeque::new(),
        }
    }

    pub fn cheapest(&self, bundles: &[usize]) -> Option<usize> {
        let idle = |bundle: usize| self.holds[bundle] == 0 && self.phases[bundle] != Phase::Loaded;
        bundles.iter().copied().min_by_key(|&bundle| (idle(bundle), self.size(bundle)))
    }

    pub fn request(&mut self, roots: Vec<usize>) -> RequestId {
        self.asked.extend(&roots);
        let order = reached(&self.dependencies, roots);
        for &bundle in &order {
            self.holds[bundle] += 1;
            if matches!(self.phases[bundle], Phase::Unchecked | Phase::Failed(_)) {
                self.phases[bundle] = Phase::Unchecked;
                self.urgent.push_back(bundle);
            }
        }
        self.pool.retain(|&bundle| self.holds[bundle] == 0);
        self.next_request += 1;
        self.requests.insert(self.next_request, order);
        self.unfinished.insert(self.next_request);
        self.next_request
    }

    pub fn release(&mut self, id: RequestId) {
        self.unfinished.remove(&id);
        for bundle in self.requests.remove(&id).into_iter().flatten().rev() {
            self.holds[bundle] -= 1;
            if self.holds[bundle] == 0 && self.phases[bundle] == Phase::Loaded {
                self.pool.push_back(bundle);
            }
        }
    }

    pub fn prefetch(&mut self, roots: Vec<usize>) {
        self.asked.extend(&roots);
        for bundle in reached(&self.dependencies, roots) {
            if matches!(self.phases[bundle], Phase::Failed(_)) {
                self.phases[bundle] = Phase::Unchecked;
            }
            self.ahead.push_back(bundle);
        }
    }

    pub fn status(&self, id: RequestId) -> Status {
        let mut status = Status::Ready;
        for &bundle in self.requests.get(&id).into_iter().flatten() {
            match &self.phases[bundle] {
                Phase::Failed(problem) => return Status::Failed(problem.clone()),
                Phase::Loaded => {}
                _ => status = Status::Pending,
            }
        }
        status
    }

    pub fn names(&self, id: RequestId) -> Vec<BundleName> {
        self.requests.get(&id).into_iter().flatten().map(|&bundle| self.name(bundle)).collect()
    }

    pub fn next_fetch(&mut self, works_ahead: bool) -> Option<usize> {
        let unchecked = |bundle: &usize| self.phases[*bundle] == Phase::Unchecked;
        let mut urgent = std::iter::from_fn(|| self.urgent.pop_front());
        let mut ahead = std::iter::from_fn(|| works_ahead.then(|| self.ahead.pop_front())?);
        let wanted = urgent.find(|bundle| self.holds[*bundle] > 0 && unchecked(bundle));
        let bundle = wanted.or_else(|| ahead.find(unchecked))?;
        self.phases[bundle] = Phase::Fetching;
        Some(bundle)
    }

    pub fn fetched(&mut self, bundle: usize, outcome: Result<Vec<PathBuf>, String>) {
        self.phases[bundle] = match outcome {
            // It may be long until this is wanted, so it is checked again then.
            Ok(_) if self.holds[bundle] == 0 => Phase::Unchecked,
            Ok(files) => Phase::Present(files),
            Err(problem) => Phase::Failed(problem.into()),
        };
    }

    pub fn loaded(&mut self, bundle: usize, outcome: Result<(), String>) {
        if !self.loading.remove(&bundle) {
            return;
        }
        self.phases[bundle] = match outcome {
            Ok(()) => Phase::Loaded,
            Err(problem) => {
                Phase::Failed(format!("cannot load {}: {problem}", self.name(bundle)).into())
            }
        };
        if self.holds[bundle] == 0 && self.phases[bundle] == Phase::Loaded {
            self.pool.push_back(bundle);
        }
    }

    /// Unloads come first, so that the engine never holds a bundle twice.
    pub fn next_step(&mut self) -> Option<Step> {
        if self.unloads.is_empty() {
            self.trim_pool();
        }
        if let Some(bundle) = self.unloads.pop_front() {
            return Some(Step::Unload { bundle: self.name(bundle) });
        }
        while self.unfinished.first().is_some_and(|&id| self.status(id) == Status::Ready) {
            self.unfinished.pop_first();
        }
        let bundle = self.unfinished.iter().find_map(|id| self.loadable(&self.requests[id]))?;
        let Phase::Present(files) = std::mem::replace(&mut self.phases[bundle], Phase::Loading)
        else {
            return None;
        };
        self.loading.insert(bundle);
        Some(Step::Load { bundle: self.name(bundle), files })
    }

    /// A dependency that comes later in the order closes a cycle, and cannot be waited for.
    fn loadable(&self, order: &[usize]) -> Option<usize> {
        let mut awaited = HashSet::new();
        order.iter().copied().filter(|&bundle| self.phases[bundle] != Phase::Loaded).find(
            |&bundle| {
                let ready = matches!(self.phases[bundle], Phase::Present(_))
                    && !self.dependencies[bundle].iter().any(|other| awaited.contains(other));
                awaited.insert(bundle);
                ready
            },
        )
    }

    fn trim_pool(&mut self) {
        let bytes: u64 = self.pool.iter().map(|&bundle| self.size(bundle)).sum();
        let over = self.pool.len() > self.limit.bundles || bytes > self.limit.bytes;
        // A load whose request is gone still needs its dependencies, which may be in the pool.
        if !over || self.loading.iter().any(|&bundle| self.holds[bundle] == 0) {
            return;
        }
        // What needs the oldest bundle is not held either, and would be broken without it.
        for bundle in reached(&self.dependants, self.pool.front().copied()) {
            if self.phases[bundle] == Phase::Loaded {
                self.phases[bundle] = Phase::Unchecked;
                self.unloads.push_back(bundle);
            }
        }
        self.pool.retain(|&bundle| self.phases[bundle] == Phase::Loaded);
    }

    fn name(&self, bundle: usize) -> BundleName {
        self.manifest.bundles[bundle].name.clone()
    }

    fn size(&self, bundle: usize) -> u64 {
        self.manifest.bundles[bundle].files.iter().map(|file| file.payload.size).sum()
    }
}
