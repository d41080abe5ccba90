//! Spreading files over several connections, since a network often limits each one.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use bundlefarm_proto::Connection;

use super::Client;
use crate::failure::{Failure, Result};

const VARIABLE: &str = "BUNDLEFARM_CONNECTIONS";
const MAX_CONNECTIONS: usize = 64;
/// Less is not worth a connection, or a pack, of its own.
const LEAST_RUN_BYTES: u64 = 1 << 20;
const MOST_RUN_BYTES: u64 = 8 << 20;

impl Client {
    /// The first is the command's own. The others connect on first use.
    pub(super) fn transfer_connections(&self) -> Result<Vec<Connection>> {
        let text = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty());
        let count = text.as_deref().map_or(Some(4), |text| text.trim().parse().ok());
        let count =
            count.filter(|count| (1..=MAX_CONNECTIONS).contains(count)).ok_or_else(|| {
                let text = text.unwrap_or_default();
                Failure::bad_input(format_args!(
                    "{VARIABLE} must be a number from 1 to {MAX_CONNECTIONS}, not {text:?}"
                ))
            })?;
        let others = (1..count).map(|_| self.connection.another());
        Ok(std::iter::once(self.connection.clone()).chain(others).collect())
    }
}

/// Runs of neighbouring files. Each connection takes the next when it is free.
pub(super) struct Runs {
    /// The largest first, so that the connections end together.
    all: Vec<Range<usize>>,
    taken: AtomicUsize,
}

impl Runs {
    pub fn new(sizes: &[u64], connections: usize, most_files: usize) -> Self {
        let share = sizes.iter().sum::<u64>() / (8 * connections as u64);
        let limit = share.clamp(LEAST_RUN_BYTES, MOST_RUN_BYTES);
        let mut runs = Vec::<(Range<usize>, u64)>::new();
        for (at, &size) in sizes.iter().enumerate() {
            match runs
                .last_mut()
                .filter(|(run, bytes)| bytes + size <= limit && run.len() < most_files)
            {
                Some((run, bytes)) => (run.end, *bytes) = (at + 1, *bytes + size),
                None => runs.push((at..at + 1, size)),
            }
        }
        // Stable, so ordinary runs stay in the order in which workers read them.
        runs.sort_by_key(|(_, bytes)| std::cmp::Reverse(limit.max(*bytes)));
        Self { all: runs.into_iter().map(|(run, _)| run).collect(), taken: AtomicUsize::new(0) }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn take(&self) -> Option<Range<usize>> {
        self.all.get(self.taken.fetch_add(1, Ordering::Relaxed)).cloned()
    }

    /// After a failure.
    pub fn drop_the_rest(&self) {
        self.taken.store(self.all.len(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_in_one_run_and_a_large_one_goes_first() {
        let runs = Runs::new(&[1, 2, 3, 50 << 20, 0, 1], 4, 2);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| runs.take())), [3..4, 0..2, 2..3, 4..6]);
    }
}
