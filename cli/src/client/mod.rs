//! Talking to a farm, local or remote.

mod answers;
mod builders;
mod cook_step;
mod download;
pub mod engine_output;
mod fetch;
mod hash_step;
mod import;
mod inventory;
mod links;
mod listing;
mod reports;
mod submit;
mod token;
mod transfers;
mod upload;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use bundlefarm_model::BuildId;
use bundlefarm_proto::{ALLOW_HTTP, Connection, Credentials, FarmClient, required, v1};
pub use cook_step::CookStep;
pub use download::Fetched;
pub use hash_step::HashStep;
pub use submit::Submission;
use token::TokenSource;
use tonic::transport::{Certificate, Identity};
pub use upload::Uploaded;

use crate::failure::{Exit, Failure, Result};
use crate::home::Home;
use crate::local::LocalFarm;
use crate::progress::Progress;

/// How long a command that is under way waits for its farm to come back.
const PATIENCE: Duration = Duration::from_secs(60);
/// Between its tries. Jitter may double each.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(60))
    .with_max_delay(Duration::from_secs(1))
    .with_jitter()
    .without_max_times();
/// How long it waits for a cluster's sick workers. A local farm's get [`PATIENCE`].
const PATIENCE_WITH_THE_SICK: Duration = Duration::from_secs(180);

#[derive(Debug, Clone, clap::Args)]
pub struct FarmArgs {
    /// A coordinator's URL. Without one, a local farm is started. The token is read from
    /// BUNDLEFARM_TOKEN
    #[arg(long, value_name = "URL", env = "BUNDLEFARM_SERVER", global = true)]
    pub server: Option<String>,
}

impl FarmArgs {
    pub async fn remote(&self) -> Result<Option<Connection>> {
        let Some(server) = self.server.as_deref().filter(|server| !server.is_empty()) else {
            return Ok(None);
        };
        let Some(source) = TokenSource::from_environment()? else {
            return Ok(Some(Connection::with(server, credentials(None)?)?));
        };
        let connection = Connection::with(server, credentials(Some(source.token().await?))?)?;
        source.keep_renewing(connection.clone());
        Ok(Some(connection))
    }

    pub async fn connect(&self) -> Result<Client> {
        let (connection, local) = match self.remote().await? {
            Some(connection) => (connection, None),
            None => {
                let local = LocalFarm::attach(Home::find()?).await?;
                (local.connection()?, Some(local))
            }
        };
        let is_plain = |url: &&str| local.is_none() && !url.contains('@');
        let dashboard =
            self.server.as_deref().filter(is_plain).map(|url| url.trim_end_matches('/').to_owned());
        Ok(Client { connection, local, dashboard, has_answered: AtomicBool::new(false) })
    }

    /// Says which farm a failure to reach one is about, or that the local one has no room.
    pub fn name_in(&self, failure: Failure) -> Failure {
        match &self.server {
            Some(server) if failure.exit == Exit::Unreachable && !server.contains('@') => {
                failure.about(server)
            }
            #[cfg(unix)]
            None if failure.exit == Exit::Unreachable => {
                failure.hints(Home::find().ok().and_then(|home| home.lack_of_room()))
            }
            _ => failure,
        }
    }
}

fn credentials(token: Option<String>) -> Result<Credentials> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let file = |name| variable(name).map(fs_err::read).transpose();
    let identity = match (file("BUNDLEFARM_CLIENT_CERT")?, file("BUNDLEFARM_CLIENT_KEY")?) {
        (Some(certificate), Some(key)) => Some(Identity::from_pem(certificate, key)),
        (None, None) => None,
        _ => {
            return Err(Failure::bad_input(
                "set both BUNDLEFARM_CLIENT_CERT and BUNDLEFARM_CLIENT_KEY, or neither",
            ));
        }
    };
    let authority = file("BUNDLEFARM_CA_CERT")?.map(Certificate::from_pem);
    let is_off = |value: &String| ["0", "false", "no", "off"].contains(&&*value.to_lowercase());
    let allow_http = variable(ALLOW_HTTP).is_some_and(|value| !is_off(&value));
    Ok(Credentials { token, authority, identity, allow_http })
}

pub struct Client {
    connection: Connection,
    /// Keeps the local farm running.
    local: Option<LocalFarm>,
    dashboard: Option<String>,
    has_answered: AtomicBool,
}

impl Client {
    pub fn rpc(&self) -> FarmClient {
        self.connection.farm()
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The address of its pages. A local farm has none that lasts.
    pub fn dashboard(&self) -> Option<&str> {
        self.dashboard.as_deref()
    }

    pub fn is_local(&self) -> bool {
        self.local.is_some()
    }

    fn note_answer(&self) {
        self.has_answered.store(true, Ordering::Relaxed);
    }

    /// Repeats a call across a coordinator's restart. A farm that has never answered is reported
    /// at once, since its address is more likely wrong.
    pub async fn patiently<T, F>(&self, call: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut first_failure = None;
        let may_pass = |failure: &Failure| {
            failure.is_passing
                && self.local.is_none()
                && self.has_answered.load(Ordering::Relaxed)
                && first_failure.get_or_insert_with(Instant::now).elapsed() <= PATIENCE
        };
        call.retry(PAUSES).when(may_pass).await.inspect(|_| self.note_answer())
    }

    pub async fn build(&self, id: BuildId) -> Result<v1::Build> {
        self.patiently(|| async {
            let answer = self.rpc().get_build(v1::GetBuildRequest { id: id.to_string() }).await?;
            Ok(required(answer.into_inner().build, "build")?)
        })
        .await
    }

    /// Follows a build until nothing in it is left to do, across restarts of the farm.
    pub async fn wait(&mut self, id: BuildId, progress: &Progress) -> Result<v1::Build> {
        let (mut heard, mut stalls) = (None, Vec::new());
        loop {
            let outage = match self.watch(id, progress, &mut heard, &mut stalls).await {
                Err(failure) if failure.exit == Exit::Unreachable => failure,
                Ok(build) if build.awaits_sick_workers => {
                    let why = build.stalls.join("; ");
                    let fate = format_args!("build {id} goes on once a worker is well: {why}");
                    return Err(Failure::new(Exit::Unreachable, fate));
                }
                outcome => return outcome,
            };
            if heard.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return Err(outage);
            }
            progress.step("waiting for the farm to come back");
            tokio::time::sleep(Duration::from_millis(250)).await;
            if let Some(local) = &mut self.local {
                local.revive().await?;
                self.connection = local.connection()?;
            }
        }
    }

    /// Returns the build once it is done, or has waited too long for sick workers.
    async fn watch(
        &self,
        id: BuildId,
        progress: &Progress,
        heard: &mut Option<Instant>,
        stalls: &mut Vec<String>,
    ) -> Result<v1::Build> {
        self.lend_secrets(id).await?;
        let mut updates = self
            .rpc()
            .watch_build(v1::WatchBuildRequest { id: id.to_string() })
            .await?
            .into_inner();
        let patience = if self.is_local() { PATIENCE } else { PATIENCE_WITH_THE_SICK };
        let mut last_hope = Instant::now();
        while let Some(update) = updates.message().await? {
            self.note_answer();
            *heard = Some(Instant::now());
            let build = required(update.build, "build")?;
            if !build.awaits_sick_workers {
                last_hope = Instant::now();
            }
            if build.to_build + build.to_verify == 0 || last_hope.elapsed() > patience {
                return Ok(build);
            }
            progress.build(&build);
            for stall in build.stalls.iter().filter(|stall| !stalls.contains(stall)) {
                progress.remark(format_args!("waiting: {stall}"));
            }
            *stalls = build.stalls;
        }
        Err(Failure::new(Exit::Unreachable, "the farm closed the connection"))
    }
}
