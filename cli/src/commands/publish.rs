use bundlefarm_model::{BuildId, BuildState};
use bundlefarm_release::publish::Draft;
use bundlefarm_release::{AppVersion, EngineLayout, ReleaseManifest, Version};
use tokio::task::block_in_place;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;
use crate::release::{AllowArgs, DestinationArgs, Job};

/// Make a build the live release of a channel
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The build. If it is still running, this waits for it. Unverified bundles are verified first
    id: BuildId,
    #[command(flatten)]
    destination: DestinationArgs,
    /// The resource version that players see [default: the start of the content's hash]
    #[arg(long)]
    version: Option<Version>,
    /// Older apps are told to update first; 0 lifts it [default: the one in force]
    #[arg(long, value_name = "VERSION")]
    min_app_version: Option<AppVersion>,
    /// Also write the files for an engine's own downloader: chunk-downloader or named [default: as
    /// for the live release]
    #[arg(long)]
    layout: Option<EngineLayout>,
    #[command(flatten)]
    allow: AllowArgs,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (id, destination) = (self.id, self.destination.open()?);
        let (mut client, progress) = (global.farm.connect().await?, &Progress::new());
        let mut build = client.build(id).await?;
        let track = block_in_place(|| destination.track(build.platform.parse()?))?;
        // Before the wait, in which someone else may publish a hotfix.
        let replaces = block_in_place(|| destination.replaces(&track))?;
        if build.to_build + build.to_verify > 0 {
            build = client.wait(id, progress).await?;
        }
        if build.state.parse::<BuildState>()? != BuildState::Succeeded {
            let state = &build.state;
            let problem =
                format!("build {id} has no complete set of bundles; its state is: {state}");
            return Err(Failure::new(Exit::Failed, problem));
        }

        let manifest = ReleaseManifest::of_build(&client.manifest(id).await?)?;
        let draft = Draft {
            version: self.version,
            min_app_version: self.min_app_version,
            layout: self.layout,
            build: Some(id),
            allowed: self.allow.checks(),
            replaces,
            ..Draft::new(build.project.parse()?, manifest)
        };
        let job = Job { track, draft, farm: Some(client), own_build: true, progress };
        job.run(&destination, global.json).await?;
        Ok(Exit::Done)
    }
}
