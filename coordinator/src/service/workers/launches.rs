//! The starts of builders, and their logs.

use std::collections::HashMap;
use std::time::Duration;

use bundlefarm_model::{BuildId, BundleName, join_log};

use crate::db::workers::launches as queries;
use crate::domain::error::Result;
use crate::domain::ids::LaunchId;
use crate::domain::workers::{LaunchRecord, LogPiece, Session};
use crate::service::{Farm, builds};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(500);

/// A build's own launches and those that it shared, or else all of one bundle's. Oldest first.
pub async fn launches(
    farm: &Farm,
    build: BuildId,
    bundle: Option<&BundleName>,
) -> Result<Vec<LaunchRecord>> {
    queries::list(&farm.pool, build, bundle).await
}

/// Of a launch that [`launches`] listed, from an offset on. Also returns the offset of its end.
pub async fn log(farm: &Farm, launch: LaunchId, from: u64) -> Result<(String, u64)> {
    let pieces = queries::log(&farm.pool, launch, from).await?;
    Ok(join_log(pieces.iter().map(|piece| (piece.start, piece.text.as_str())), from))
}

pub async fn append_log(
    farm: &Farm,
    session: &Session,
    launch: LaunchId,
    pieces: &[LogPiece],
) -> Result<()> {
    queries::append(&farm.pool, session, launch, pieces).await
}

/// Reads a build's logs once, or again and again until it has ended.
pub struct LogReader {
    build: BuildId,
    bundle: Option<BundleName>,
    follows: bool,
    /// By launch: how far it is read, or `None` once it has ended.
    read: HashMap<LaunchId, Option<u64>>,
    /// Left of the current round, newest first.
    unread: Vec<LaunchRecord>,
    rounds: u64,
    is_last_round: bool,
}

impl LogReader {
    pub fn new(build: BuildId, bundle: Option<BundleName>, follows: bool) -> Self {
        let (read, unread) = Default::default();
        Self { build, bundle, follows, read, unread, rounds: 0, is_last_round: false }
    }

    /// A launch and what is new in its log, which is nothing for one that is silent.
    pub async fn next(&mut self, farm: &Farm) -> Result<Option<(LaunchRecord, String)>> {
        loop {
            while let Some(launch) = self.unread.pop() {
                let Some(from) = *self.read.entry(launch.id).or_insert(Some(0)) else { continue };
                let (text, end) = log(farm, launch.id, from).await?;
                self.read.insert(launch.id, launch.outcome.is_none().then_some(end));
                return Ok(Some((launch, text)));
            }
            if self.is_last_round {
                return Ok(None);
            } else if self.rounds > 0 {
                tokio::time::sleep(FOLLOW_INTERVAL).await;
            }
            self.rounds += 1;
            self.is_last_round =
                !self.follows || !builds::summary(farm, self.build).await?.has_work_left();
            self.unread = launches(farm, self.build, self.bundle.as_ref()).await?;
            self.unread.reverse();
        }
    }
}
