use bundlefarm_model::{BuildId, BuildState, Verdict};
use bundlefarm_proto::v1;
use bundlefarm_release::publish::Draft;
use bundlefarm_release::{AppVersion, EngineLayout, ReleaseManifest, Version};
use tokio::task::block_in_place;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::output::counted;
use crate::progress::Progress;
use crate::release::{DestinationArgs, Job};

/// Make a build the live release of a channel
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The build. If it is still running, this waits for it
    id: BuildId,
    #[command(flatten)]
    destination: DestinationArgs,
    /// The resource version that players see [default: the start of the content's hash]
    #[arg(long)]
    version: Option<Version>,
    /// Older apps are told to update first [default: as for the live release]
    #[arg(long, value_name = "VERSION")]
    min_app_version: Option<AppVersion>,
    /// Also write the files for an engine's own downloader: chunk-downloader or named [default: as
    /// for the live release]
    #[arg(long)]
    layout: Option<EngineLayout>,
    /// Publish even if a rebuild of some bundle gave other bytes
    #[arg(long)]
    allow_unstable: bool,
    /// Publish a build made with --only. Players lose the bundles that it lacks
    #[arg(long)]
    allow_partial: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (id, destination) = (self.id, self.destination.open()?);
        let (mut client, progress) = (global.farm.connect().await?, &Progress::new());
        let build = client.wait(id, progress).await?;
        let bundles = client.bundles(id, false).await?;
        check_complete(&build, self.allow_partial)?;
        check_verdicts(&build, &bundles, self.allow_unstable, progress)?;

        let manifest = ReleaseManifest::of_build(&client.manifest(id).await?)?;
        let draft = &Draft {
            version: self.version,
            min_app_version: self.min_app_version,
            layout: self.layout,
            build: Some(id),
            ..Draft::new(build.project.parse()?, manifest)
        };
        let track = &block_in_place(|| destination.track(build.platform.parse()?))?;
        let job = Job { track, draft, farm: Some(&client), own_build: true, progress };
        destination.release(job, global.json).await?;
        Ok(Exit::Done)
    }
}

fn check_complete(build: &v1::Build, allow_partial: bool) -> Result<()> {
    let v1::Build { id, state, .. } = build;
    if state.parse::<BuildState>()? != BuildState::Succeeded {
        let problem = format!("build {id} has no complete set of bundles; its state is: {state}");
        return Err(Failure::new(Exit::Failed, problem));
    }
    if build.partial && !allow_partial {
        return Err(Failure::bad_input(format_args!(
            "build {id} was made with --only, so players would lose every other bundle; pass --allow-partial if you mean that"
        )));
    }
    Ok(())
}

fn check_verdicts(
    build: &v1::Build,
    bundles: &[v1::Bundle],
    allow_unstable: bool,
    progress: &Progress,
) -> Result<()> {
    let describe = |verdict: Verdict| {
        let mut judged = bundles.iter().filter(|bundle| bundle.verdict == verdict.as_str());
        let (first, count) = (&judged.next()?.name, judged.count() + 1);
        Some(format!(
            "the build has {}, such as {first}",
            counted(count, &format!("{verdict} bundle"))
        ))
    };
    let missing = build.missing_bundles.first();
    let missing = missing
        .map(|name| format!("the build lacks {name}, which another run made from the same inputs"));
    let unstable = describe(Verdict::Unstable).or(missing);
    if let Some(unstable) = unstable.as_ref().filter(|_| !allow_unstable) {
        let problem = format!("{unstable}; pass --allow-unstable to publish it anyway");
        return Err(Failure::new(Exit::Unstable, problem));
    }
    for doubt in unstable.into_iter().chain(describe(Verdict::Unverified)) {
        progress.remark(format_args!("warning: {doubt}"));
    }
    Ok(())
}
