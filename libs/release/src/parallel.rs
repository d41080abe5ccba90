//! Blocking work on a few threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many threads are worth starting for compression, which takes some 150 MB each.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(8)
}

/// Results come in the order of `items`. After the first error, which is the one returned, no
/// more items start.
pub fn map<T: Sync, U: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    let next = AtomicUsize::new(0);
    let outcome = Mutex::new(Ok(Vec::with_capacity(items.len())));
    let run = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = work(item);
            let mut outcome = lock(&outcome);
            match (&mut *outcome, result) {
                (Ok(done), Ok(value)) => done.push((index, value)),
                (Ok(_), Err(error)) => {
                    next.store(items.len(), Ordering::Relaxed);
                    *outcome = Err(error);
                }
                (Err(_), _) => break,
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            // With no thread to be had, this one does the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, run);
        }
        run();
    });
    let mut done = outcome.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner())?;
    done.sort_unstable_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, value)| value).collect())
}

/// Locks, even if a thread panicked while it held the lock: that panic is reported on its own.
pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}
