use bundlefarm_release::publish::Draft;
use bundlefarm_release::{AppLine, Channel};
use tokio::task::block_in_place;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::release::{DestinationArgs, ReleaseChoice};

/// Make one channel's live release, or an earlier one, live on another channel of the same site
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The channel that has the release
    #[arg(long, value_name = "CHANNEL")]
    from: Channel,
    /// Its app line [default: that of --line]
    #[arg(long, value_name = "LINE")]
    from_line: Option<AppLine>,
    #[command(flatten)]
    destination: DestinationArgs,
    #[command(flatten)]
    choice: ReleaseChoice,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let line = self.from_line.or_else(|| self.destination.line.clone());
        let destination = self.destination.open()?;
        let (track, draft) = block_in_place(|| {
            let source = destination.history(&self.from, self.choice.platform.clone(), line)?;
            let track = destination.track(source.pointer.track.platform.clone())?;
            if track == source.pointer.track {
                return Err(Failure::bad_input(format_args!(
                    "{track} is both the source and the target; `rollback` brings back an earlier release"
                )));
            }
            let release = self.choice.find(&source)?.unwrap_or(source.live());
            Ok((track, Draft::promotion(&*destination.site, &source, release)?))
        })?;
        destination.release_again(&track, &draft, &self.choice, global).await?;
        Ok(Exit::Done)
    }
}
