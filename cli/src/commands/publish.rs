use bundlefarm_model::BuildState;
use bundlefarm_proto::v1;
use bundlefarm_release::publish::Draft;
use bundlefarm_release::{EngineLayout, ReleaseManifest, Version};
use tokio::task::block_in_place;

use super::Global;
use crate::build_name::{BuildScope, Newest};
use crate::client::Client;
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;
use crate::release::{AllowArgs, DestinationArgs, HotfixArgs, Job, Jobs, TermsArgs, source_of};

/// Make a build the live release of a channel, roll it out, or stage it
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The build (an id, a branch, a revision, channel:NAME or a version), or one for each of several
    /// platforms. If it is still running, this waits for it. Unverified bundles are verified first
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    scope: BuildScope,
    #[command(flatten)]
    destination: DestinationArgs,
    /// The version that players see [default: the start of the content's hash]
    #[arg(long)]
    version: Option<Version>,
    #[command(flatten)]
    terms: TermsArgs,
    #[command(flatten)]
    hotfix: HotfixArgs,
    /// Also write the files for an engine's own downloader: chunk-downloader or named [default: as
    /// for the live release]
    #[arg(long)]
    layout: Option<EngineLayout>,
    #[command(flatten)]
    allow: AllowArgs,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (destination, terms) = (self.destination.open()?, self.terms.read()?);
        let (mut client, progress) = (global.farm.connect().await?, &Progress::new());
        let mut wanted = Vec::new();
        for build in builds(&client, &self.scope, &self.ids).await? {
            let track = block_in_place(|| destination.track(build.platform.parse()?))?;
            // Before the wait, in which someone else may publish a hotfix.
            let newest = block_in_place(|| destination.newest(&track))?;
            wanted.push((build, track, newest));
        }

        let mut jobs = Vec::new();
        for (build, track, newest) in wanted {
            let (id, build) = (build.id.parse()?, succeeded(&mut client, build, progress).await?);
            let manifest = ReleaseManifest::of_build(&client.manifest(id).await?)?;
            let own_files =
                manifest.files().map(|it| (it.payload.blake3, it.path.clone())).collect();
            let draft = if self.hotfix.onto_live {
                let (access, fix) = (&destination.access, (&build, &manifest));
                self.hotfix.draft(access, &track, fix, &client, progress).await?
            } else {
                Draft::new(build.project.parse()?, manifest)
            };
            let draft = Draft {
                version: self.version.clone(),
                layout: self.layout,
                build: Some(id),
                replaces: Some(newest),
                source: source_of(&build),
                ..self.allow.apply(terms.apply(draft))
            };
            jobs.push(Job::new(track, draft).of_own_build(own_files));
        }
        Jobs { jobs, farm: Some(client), progress }.run(&destination, global.json).await?;
        Ok(Exit::Done)
    }
}

/// Of one project, and each of another platform.
async fn builds(client: &Client, scope: &BuildScope, names: &[String]) -> Result<Vec<v1::Build>> {
    let mut builds: Vec<v1::Build> = Vec::new();
    for name in names {
        let id = scope.find(client, name, Newest::Submitted).await?;
        let build = client.build(id).await?;
        for other in &builds {
            let problem = if other.project != build.project {
                format!("are of two projects, {:?} and {:?}", other.project, build.project)
            } else if other.platform.eq_ignore_ascii_case(&build.platform) {
                format!("are both for the platform {}", build.platform)
            } else {
                continue;
            };
            return Err(Failure::bad_input(format_args!("builds {} and {id} {problem}", other.id)));
        }
        builds.push(build);
    }
    Ok(builds)
}

async fn succeeded(
    client: &mut Client,
    mut build: v1::Build,
    progress: &Progress,
) -> Result<v1::Build> {
    if build.to_build + build.to_verify > 0 {
        build = client.wait(build.id.parse()?, progress).await?;
    }
    if build.state.parse::<BuildState>()? != BuildState::Succeeded {
        let v1::Build { id, state, .. } = build;
        let problem = format!("build {id} has no complete set of bundles; its state is: {state}");
        return Err(Failure::new(Exit::Failed, problem));
    }
    Ok(build)
}
