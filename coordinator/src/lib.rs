//! Keeps the graph and the queue in Postgres and hands out work.
//!
//! A coordinator holds nothing that a restart would lose, so any number can share a database.

mod access;
mod admission;
mod audit;
mod builds;
mod bundles;
mod collect;
mod compare;
mod database;
mod doctor;
mod error;
mod fleet;
mod grpc;
mod history;
mod import;
mod intake;
mod labels;
mod ledger;
mod observe;
mod outputs;
mod queue;
mod releases;
mod report_error;
mod server;
mod setups;
mod signals;
mod sources;
mod web;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use access::{Access, DEFAULT_RATE_LIMIT, GivenToken, Need, RULES, Role, TokenAccess};
use bundlefarm_store::Store;
pub use database::migrate;
pub use doctor::diagnose;
pub use error::FarmError;
pub use ledger::adopt_store;
use sqlx::PgPool;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::signals::Signals;

pub const DEFAULT_LEASE: Duration = Duration::from_secs(15);

pub struct Coordinator {
    farm: Arc<Farm>,
    _upkeep: [AbortOnDropHandle<()>; 5],
}

/// What every request handler shares.
struct Farm {
    id: String,
    pool: PgPool,
    store: Store,
    /// How long a task stays with a worker that has gone silent.
    lease: Duration,
    signals: Signals,
    /// Claims lock more rows than they take, so side by side they would hide work from each other.
    claiming: Mutex<()>,
    askers: queue::shards::Askers,
    lent_secrets: queue::shards::LentSecrets,
    reporters: queue::Reporters,
    lookout: queue::Lookout,
    recent: intake::Recent,
    /// This process has found its database to be the store's own.
    has_written: AtomicBool,
    stopping: CancellationToken,
}

impl Coordinator {
    /// Connects, migrates the database and checks that the store is its own.
    pub async fn start(
        database_url: &str,
        store: Store,
        lease: Duration,
    ) -> Result<Self, FarmError> {
        let pool = database::connect(database_url).await?;
        let (id, store) = ledger::open_store(&pool, store).await?;
        let (signals, relay) = Signals::listen(&pool).await?;
        let (claiming, askers, reporters, lookout, recent, stopping) = Default::default();
        let farm = Farm {
            id,
            pool,
            store,
            lease,
            signals,
            claiming,
            askers,
            lent_secrets: Default::default(),
            reporters,
            lookout,
            recent,
            has_written: AtomicBool::new(false),
            stopping,
        };
        let farm = Arc::new(farm);
        // Before any build can take an id that a later state of the database has used.
        ledger::recover(&farm).await?;
        let upkeep = [
            relay,
            AbortOnDropHandle::new(tokio::spawn(queue::look_out_forever(farm.clone()))),
            AbortOnDropHandle::new(tokio::spawn(queue::reap_forever(farm.clone()))),
            AbortOnDropHandle::new(tokio::spawn(history::record_forever(farm.clone()))),
            AbortOnDropHandle::new(tokio::spawn(ledger::write_forever(farm.clone()))),
        ];
        Ok(Self { farm, _upkeep: upkeep })
    }

    /// Ends every [`Self::serve`], and the calls that are only waiting.
    pub fn stop(&self) {
        self.farm.stopping.cancel();
    }
}
