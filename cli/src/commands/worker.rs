use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bundlefarm_model::{Config, WorkerName};
use bundlefarm_proto::Connection;
use bundlefarm_store::Store;
use bundlefarm_worker::{Builders, SourceCache, Worker, WorkerOptions};
use tokio_util::sync::CancellationToken;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::home::Home;
use crate::server::stop_signal;

const DEFAULT_CACHE_BYTES: u64 = 10 << 30;
/// Workers are often started together with their coordinator.
const START_PATIENCE: Duration = Duration::from_secs(20);
const PROGRAM_POLL: Duration = Duration::from_millis(250);

/// Run a cluster's worker
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The coordinator's store: file://, s3://, gs:// or az://
    #[arg(long, value_name = "URL", env = "BUNDLEFARM_STORE")]
    store: String,
    /// Unique on the farm [default: the host name and process id]
    #[arg(long, env = "BUNDLEFARM_WORKER_NAME")]
    name: Option<WorkerName>,
    /// Shards to work on at once [default: the number of cores]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// A file with the [builder.NAME] tables of the engines that this worker has
    #[arg(long, value_name = "FILE", env = "BUNDLEFARM_WORKER_CONFIG")]
    config: Option<PathBuf>,
    /// Disk to keep fetched sources on [default: 10 GiB, or 0 with a file:// store]
    #[arg(long, value_name = "SIZE", env = "BUNDLEFARM_CACHE_SIZE")]
    cache_size: Option<bundlefarm_model::Size>,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let connection = global
            .farm
            .remote()
            .await?
            .ok_or_else(|| Failure::bad_input("a worker needs --server URL"))?;
        let name = match self.name {
            Some(name) => name,
            None => {
                format!("{}-{}", gethostname::gethostname().to_string_lossy(), std::process::id())
                    .parse()?
            }
        };
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let usual = if self.store.starts_with("file:") { 0 } else { DEFAULT_CACHE_BYTES };
        let (limit, folder) =
            (self.cache_size.map_or(usual, |size| size.0), Home::find()?.sources());
        let cache = (limit > 0).then(|| SourceCache::open(folder, limit)).transpose()?;
        let mut options = WorkerOptions {
            cache: cache.map(Into::into),
            name,
            jobs: self.jobs.map_or(cores, usize::from),
            scratch: Home::find()?.tidied().scratch(),
            builders: builders(self.config.as_deref())?,
        };
        let store = Store::open_patient(&self.store)?;
        let mut worker = join(&connection, store.clone(), &options).await?;

        let stop = CancellationToken::new();
        let stopping = stop.clone();
        let mut listening = Box::pin(async move {
            stop_signal().await;
            stopping.cancel();
        });
        // The first poll installs the handlers, which must be there before anyone reads "ready".
        if futures::poll!(&mut listening).is_pending() {
            tokio::spawn(listening);
        }
        tracing::info!(name = %options.name, "worker ready");
        loop {
            let session = stop.child_token();
            tokio::spawn(end_when_outdated(options.builders.clone(), session.clone()));
            worker.run(session).await?;
            if stop.is_cancelled() {
                return Ok(Exit::Done);
            }
            tracing::info!("a builder's program has changed; joining again with its new setup");
            options.builders = builders(self.config.as_deref())?;
            worker = join(&connection, store.clone(), &options).await?;
        }
    }
}

async fn end_when_outdated(builders: Builders, session: CancellationToken) {
    while !session.is_cancelled() && !tokio::task::block_in_place(|| builders.are_outdated()) {
        tokio::time::sleep(PROGRAM_POLL).await;
    }
    session.cancel();
}

fn builders(file: Option<&Path>) -> Result<Builders> {
    let config = file.map(|file| crate::project::read_piped(file, Config::parse)).transpose()?;
    let configured = config.unwrap_or_default().builders;
    let idle = configured.iter().find(|(_, builder)| builder.command.is_empty());
    if let Some((file, (name, _))) = file.zip(idle) {
        let file = file.display();
        return Err(Failure::bad_input(format_args!("{file}: [builder.{name}] has no `command`")));
    }
    Builders::configured(configured, Home::find()?.workspaces()).map_err(Failure::bad_input)
}

async fn join(connection: &Connection, store: Store, options: &WorkerOptions) -> Result<Worker> {
    let began = Instant::now();
    loop {
        match Worker::join(connection, store.clone(), options.clone()).await.map_err(Failure::from)
        {
            Err(failure)
                if failure.exit == Exit::Unreachable && began.elapsed() < START_PATIENCE =>
            {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            joined => return joined,
        }
    }
}
