//! One query that looks for ready tasks on behalf of every waiting worker.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::Farm;
use crate::signals::{Signal, Subscription};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// For built-in formats, and for builders.
#[derive(Default)]
pub(crate) struct Lookout([watch::Sender<()>; 2]);

impl Lookout {
    /// Subscribe before claiming, so that a task that turns ready in between is not missed.
    pub(crate) fn subscribe(&self, for_builder: bool) -> Subscription {
        self.0[usize::from(for_builder)].subscribe().into()
    }
}

pub(crate) async fn look_out_forever(farm: Arc<Farm>) {
    let mut hint = farm.signals.subscribe(Signal::TasksReady);
    loop {
        hint.wait(POLL_INTERVAL).await;
        let waiters = &farm.lookout.0;
        if waiters.iter().all(watch::Sender::is_closed) {
            continue;
        }
        let ready = sqlx::query_scalar(
            "SELECT ARRAY[
                 EXISTS (SELECT FROM tasks WHERE state = 'ready' AND NOT by_builder),
                 EXISTS (SELECT FROM tasks WHERE state = 'ready' AND by_builder AND live)]",
        );
        // Workers that are woken in an outage learn of it from their own claims.
        let ready: [bool; 2] = ready.fetch_one(&farm.pool).await.unwrap_or([true; 2]);
        for (waiters, _) in waiters.iter().zip(ready).filter(|&(_, ready)| ready) {
            waiters.send_replace(());
        }
    }
}
