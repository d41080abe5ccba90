use bundlefarm_release::publish::Draft;
use tokio::task::block_in_place;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::release::{DestinationArgs, ReleaseChoice};

/// Publish an earlier release again under a higher number; by default, the one before the live one
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    destination: DestinationArgs,
    #[command(flatten)]
    choice: ReleaseChoice,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let line = self.destination.line.clone();
        let destination = self.destination.open()?;
        let (track, draft) = block_in_place(|| {
            let history =
                destination.history(&destination.channel, self.choice.platform.clone(), line)?;
            let release = self.choice.find(&history)?.map_or_else(|| history.previous(), Ok)?;
            let draft = Draft::rollback(&*destination.site, &history, release)?;
            Ok::<_, Failure>((history.pointer.track, draft))
        })?;
        destination.release_again(track, draft, &self.choice, global).await?;
        Ok(Exit::Done)
    }
}
