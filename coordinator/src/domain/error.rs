//! What can go wrong in a coordinator.

use bundlefarm_model::{
    AssetPath, BuildId, BuilderName, Digest, DuplicatePath, Hint, IdempotencyKey, InvalidValue,
    ProjectName, Size, WorkerName,
};
use bundlefarm_plan::{LintErrors, PlanError, UnknownAsset};
use bundlefarm_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum FarmError {
    #[error("the database URL is not valid: {0}")]
    BadDatabaseUrl(String),
    /// After an outage, trying again later may work. Otherwise a query is at fault.
    #[error("the database failed: {cause}")]
    Database { cause: String, is_outage: bool },
    #[error(
        "the database is behind a pool in transaction or statement mode, which loses the farm's \
         notices, locks and settings"
    )]
    SharedSessions,
    #[error("the database has migration {0}, from a newer Bundlefarm")]
    NewerDatabase(i64),
    #[error("cannot migrate the database: {0}")]
    Migration(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot serve: {0}")]
    Serve(String),
    #[error("the coordinator is stopping")]
    Stopping,
    #[error("the system has no random numbers: {0}")]
    Random(getrandom::Error),

    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    BadIssuers(String),
    #[error("issuer {name} failed: {cause}")]
    IssuerFailed { name: String, cause: String },
    #[error("this command is from an earlier release than the farm, and lacks some of its checks")]
    OutdatedCommand,
    #[error("project {project} may store {limit}, has {stored}, and this would add {more} or more")]
    OverQuota { project: String, limit: Size, stored: Size, more: Size },
    #[error("no token by that name is in use")]
    NoSuchToken,
    #[error("there is no webhook by that name")]
    NoSuchWebhook,
    #[error("messages to an http:// address would cross the network unencrypted")]
    UnencryptedWebhook,
    #[error("too many calls: the limit is {0} a second")]
    TooManyCalls(u32),
    #[error("the project has {0} builds queued, which is the limit")]
    QueueFull(i64),
    #[error(
        "build {0} is from a release that did not record which files were `support`, so it cannot \
         be verified cold"
    )]
    UnknownSupport(BuildId),
    #[error("build {0} cannot be verified by itself, since its cooks were not verified")]
    UnverifiedCooks(BuildId),

    #[error("{0}")]
    Malformed(String),
    #[error(transparent)]
    DuplicatePath(#[from] DuplicatePath),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("the client broke the protocol: {0}")]
    Protocol(&'static str),
    /// Its stream of requests ended with this gRPC code.
    #[error("the client went away: {cause}")]
    ClientGone { cause: String, code: i32 },
    #[error("a submission may hold {limit} {what} at most")]
    TooLarge { what: &'static str, limit: usize },
    #[error("--only {glob}: {problem}")]
    BadSelection { glob: String, problem: String },
    #[error("{first} is a Git LFS pointer, not its content ({count} in all)")]
    LfsPointers { first: AssetPath, count: usize },
    #[error("{0}")]
    Lint(LintErrors),
    #[error(
        "the hashes for builder {0} are not what its hash step reproducibly reports for these files"
    )]
    UnknownHashes(BuilderName),
    #[error("the farm has no verified cook of {0} with the result that the build would pack")]
    UnknownCook(AssetPath),
    #[error("an uploaded source does not match its digest {0}")]
    WrongSource(Digest),

    #[error("there is no build {0}")]
    NoSuchBuild(BuildId),
    #[error("build {0} has no snapshot: it was imported, or has been collected")]
    NoSnapshot(BuildId),
    #[error("there is no worker {0}")]
    NoSuchWorker(WorkerName),
    #[error("the project has no bundle with digest {0}")]
    NoSuchOutput(Digest),
    #[error("{0} was collected")]
    Collected(String),
    #[error("the stored bundle {0} is lost or damaged")]
    OutputLost(Digest),
    #[error("{0}")]
    Unsettled(String),
    #[error("another worker has registered under the name {0}")]
    Superseded(String),
    #[error("a background job of the coordinator failed: {0}")]
    Job(String),

    #[error("no build fits {0:?}")]
    NoBuildNamed(String),
    #[error("{name:?} fits builds of {first} and of {second}")]
    AmbiguousBuild { name: String, first: String, second: String },
    #[error("the release {0:?} is from another farm, or its build was collected")]
    ReleaseWithoutBuild(String),
    #[error("no build of {0} has succeeded")]
    NoHistory(String),
    #[error("these builds have no {what}")]
    NotInHistory { what: String, nearest: Option<String> },
    #[error(transparent)]
    UnknownAsset(#[from] UnknownAsset),
    #[error("there is no project {0}")]
    NoSuchProject(ProjectName),
    #[error("build {0} has no complete set of bundles to compare; its state is: {1}")]
    Incomplete(BuildId, String),
    #[error("the baseline {0} is no build of this project and platform")]
    ForeignBaseline(BuildId),
    #[error("build {0} failed its budget or is not whole, so it is no baseline")]
    FailedBaseline(BuildId),
    #[error(
        "the idempotency key {0} belongs to build {1}, which was submitted with other content, options, revision or branch"
    )]
    KeyInUse(IdempotencyKey, BuildId),
    #[error("build {0} was imported, so the farm cannot rebuild it")]
    Imported(BuildId),
    #[error("the farm no longer has all the sources of build {0}")]
    SourcesGone(BuildId),
    #[error("a stored bundle was collected during the import")]
    CollectedMeanwhile,
    #[error(
        "build {later} of this platform and branch is from {date}, which is after this one's date"
    )]
    OutOfOrder { later: BuildId, date: String },
}

pub type Result<T, E = FarmError> = std::result::Result<T, E>;

impl Hint for FarmError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Store(error) => return error.hint(),
            Self::Plan(error) => return error.hint(),
            Self::Lint(errors) => return errors.hint(),
            Self::UnknownAsset(error) => return error.hint(),
            Self::NotInHistory { nearest, .. } => {
                return Some(format!("the nearest is {}", nearest.as_ref()?));
            }
            Self::NoBuildNamed(_) => {
                "give an id, a branch, a revision, channel:NAME or a version; `bundlefarm builds` lists builds"
            }
            Self::AmbiguousBuild { .. } => "add --project or --platform",
            Self::NoHistory(_) => "`bundlefarm builds` shows the projects, platforms and branches",
            Self::ForeignBaseline(id) => {
                return Some(format!("a changelist is given as revision:{id}"));
            }
            Self::UnknownHashes(_) => "if its workers have just changed, build again",
            Self::UnknownCook(_) => "build again from the checkout, which cooks first",
            Self::SharedSessions => "connect directly, or set the pool to `pool_mode = session`",
            Self::Database { cause, .. } if cause.contains("UnknownIssuer") => {
                "set PGSSLROOTCERT to the file of the authority that signed its certificate"
            }
            Self::OutdatedCommand => "upgrade bundlefarm on this machine",
            Self::OverQuota { .. } => {
                "an admin can run `bundlefarm gc`, or raise `bundlefarm quota`"
            }
            Self::NewerDatabase(_) => "upgrade this one",
            Self::NoSuchToken => "`bundlefarm token list` shows them",
            Self::NoSuchWebhook => "`bundlefarm webhook list` shows them",
            Self::UnencryptedWebhook => "use https://, or pass --allow-http",
            Self::QueueFull(_) => "cancel some or wait",
            Self::UnknownSupport(_) | Self::UnverifiedCooks(_) => {
                "build that revision again, which finds its bundles in the cache"
            }
            Self::LfsPointers { .. } => "run `git lfs pull`, or pass --allow-lfs-pointers",
            Self::Collected(_) => "build or import its revision again",
            Self::Unsettled(_) => "--force settles it all the same",
            Self::NoSuchProject(_) => "`bundlefarm builds` shows their names",
            Self::FailedBaseline(_) => "name an earlier one",
            Self::Imported(_) => "import its revision again",
            Self::SourcesGone(_) => "submit the project again",
            Self::CollectedMeanwhile => "try again",
            Self::OutOfOrder { .. } => {
                "history grows only at its end; give earlier builds a --branch or --project of their own"
            }
            _ => return None,
        };
        Some(hint.into())
    }
}

impl From<InvalidValue> for FarmError {
    fn from(error: InvalidValue) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<serde_json::Error> for FarmError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(format!("a message holds bad JSON: {error}"))
    }
}
