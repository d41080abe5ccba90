//! What the commands that change a track share: the site, the keys, and going live.

mod allow;
mod assessment;
mod bucket;
mod failures;
mod hotfix;
mod job;
pub mod keys;
pub mod record;
mod settings;
mod site;
mod summary;
mod supplier;
mod terms;
mod tracks;
mod upkeep;

pub use allow::AllowArgs;
pub use assessment::source_of;
use bundlefarm_model::Platform;
use bundlefarm_release::gate::Check;
use bundlefarm_release::publish::{History, PublishError, Publisher};
use bundlefarm_release::{AppLine, Channel, Release, Staged, Track, Version};
pub use hotfix::HotfixArgs;
pub use job::{Job, Jobs};
pub use settings::{Access, AccessArgs, LineArgs, SiteArgs};
pub use site::NamedSite;
pub use terms::TermsArgs;
pub use tracks::TrackChoice;
pub use upkeep::{Outcome, Upkeep};

use crate::client::Client;
use crate::failure::{Failure, Result};
use crate::global::Global;
use crate::progress::Progress;

#[derive(Debug, clap::Args)]
pub struct DestinationArgs {
    /// The channel that gets the release, such as beta or live
    #[arg(long)]
    channel: Channel,
    #[command(flatten)]
    line: LineArgs,
    #[command(flatten)]
    access: AccessArgs,
    /// How many of the latest releases to make deltas from
    #[arg(long, value_name = "N", default_value_t = Publisher::DELTA_RELEASES as u8)]
    deltas: u8,
    /// Refuse unless this release is the track's newest: its number, 0 for none, or `any` [default:
    /// the newest when the command starts]
    #[arg(long, value_name = "NUMBER", value_parser = replaced)]
    replaces: Option<Replaced>,
    /// Go on from the farm's last release number although the site lacks that release
    #[arg(long)]
    allow_stale_site: bool,
}

/// `None` for any.
#[derive(Debug, Clone, Copy)]
struct Replaced(Option<u64>);

fn replaced(text: &str) -> Result<Replaced, &'static str> {
    match text.parse() {
        Ok(sequence) => Ok(Replaced(Some(sequence))),
        Err(_) if text.eq_ignore_ascii_case("any") => Ok(Replaced(None)),
        Err(_) => Err("it is neither a release's number nor `any`"),
    }
}

/// For the commands that need nothing but the site.
#[derive(Debug, clap::Args)]
pub struct NoFarmArgs {
    /// Go ahead without the farm, which then learns of this with the track's next change
    #[arg(long)]
    no_farm: bool,
}

impl NoFarmArgs {
    pub async fn connect(&self, global: &Global) -> Result<Option<Client>> {
        Ok(if self.no_farm { None } else { Some(global.farm.connect().await?) })
    }
}

/// Picks one release of each of some tracks.
#[derive(Debug, clap::Args)]
pub struct ReleaseChoice {
    /// The platform. May be repeated [default: the channel's only one]
    #[arg(long, value_delimiter = ',')]
    pub platform: Vec<Platform>,
    /// The release, by its release number
    #[arg(long, value_name = "NUMBER", conflicts_with = "version")]
    release: Option<u64>,
    /// The release, by its version
    #[arg(long)]
    version: Option<Version>,
}

impl ReleaseChoice {
    pub fn find<'h>(&self, history: &'h History) -> Result<Option<&'h Release>> {
        Ok(match (self.release, &self.version) {
            (Some(_), _) if self.platform.len() > 1 => {
                return Err(Failure::bad_input("--release is a number on one platform")
                    .hint("give --version, or one platform at a time"));
            }
            (Some(number), _) => Some(history.find(number, |it| it.sequence == number)?),
            (_, Some(version)) => Some(history.find(version, |it| it.version == *version)?),
            _ => None,
        })
    }
}

pub struct Destination {
    pub access: Access,
    pub channel: Channel,
    pub line: Option<AppLine>,
    deltas: u8,
    replaces: Option<Replaced>,
    allow_stale_site: bool,
}

impl DestinationArgs {
    pub fn open(self) -> Result<Destination> {
        let Self { channel, line, access, deltas, replaces, allow_stale_site } = self;
        let access = access.open()?;
        let line = line.or_that_of(&access.settings)?;
        Ok(Destination { access, channel, line, deltas, replaces, allow_stale_site })
    }
}

/// These block.
impl Access {
    pub fn tracks(&self) -> Result<Vec<Track>> {
        Ok(History::tracks(&*self.site)?)
    }

    /// The chosen tracks: with no platform given, the channel's only one.
    pub fn named_tracks(&self, choice: &TrackChoice) -> Result<Vec<Track>> {
        choice.named(&self.tracks()?, &format!("{} holds", self.site.name))
    }

    /// What is staged on the chosen tracks: with no platform given, on any of the channel's.
    pub fn staged(&self, choice: &TrackChoice) -> Result<Vec<Staged>> {
        let known = Vec::from_iter(Staged::all(&*self.site)?.into_iter().map(|it| it.track));
        let verified = |track: Track| {
            let missing = || Failure::bad_input(format_args!("nothing is staged for {track}"));
            self.publisher().staged(&track)?.ok_or_else(missing)
        };
        choice.every(&known, "the site has staged")?.into_iter().map(verified).collect()
    }

    /// The verified releases of a track that must exist.
    pub fn history(&self, track: &Track) -> Result<History> {
        let history = self.publisher().history(track)?;
        Ok(history.ok_or_else(|| PublishError::NoReleases(track.clone()))?)
    }
}

impl Destination {
    pub fn choice<'a>(&'a self, platforms: &'a [Platform]) -> TrackChoice<'a> {
        TrackChoice { channel: &self.channel, line: self.line.as_ref(), platforms }
    }

    /// It blocks.
    pub fn track(&self, platform: Platform) -> Result<Track> {
        let mut known = self.access.tracks()?;
        known.extend(Staged::all(&*self.access.site)?.into_iter().map(|staged| staged.track));
        Ok(self.choice(&[]).on(platform, &known))
    }

    /// The number of the track's newest release, 0 for none. It blocks.
    pub fn newest(&self, track: &Track) -> Result<u64> {
        Ok(self.access.publisher().history(track)?.map_or(0, |it| it.pointer.newest().sequence))
    }

    fn publisher(&self) -> Publisher<'_> {
        Publisher { delta_releases: self.deltas.into(), ..self.access.publisher() }
    }

    /// Adds what this command's flags and configuration say of every draft.
    fn amend(&self, jobs: &mut [Job]) -> Result<()> {
        if jobs.len() > 1 && matches!(self.replaces, Some(Replaced(Some(1..)))) {
            return Err(Failure::bad_input("--replaces is a number on one platform")
                .hint("leave it out, or give `any`"));
        }
        for Job { draft, own_files, .. } in jobs {
            // A mix is right only on top of the release that it was made with.
            let is_mixed_now = draft.hotfix.is_some() && own_files.is_some();
            if let Some(given) = self.replaces.filter(|given| given.0.is_some() || !is_mixed_now) {
                draft.replaces = given.0;
            }
            draft.allowed.extend(self.allow_stale_site.then_some(Check::StaleSite));
            if draft.restores.is_none() {
                draft.channels = self.access.settings.config.channels.clone();
            }
        }
        Ok(())
    }

    /// For releases whose files the site holds already.
    pub async fn release_again(
        &self,
        jobs: Vec<Job>,
        farm: &NoFarmArgs,
        global: &Global,
    ) -> Result<()> {
        let jobs = Jobs { jobs, farm: farm.connect(global).await?, progress: &Progress::new() };
        jobs.run(self, global.json).await
    }
}
