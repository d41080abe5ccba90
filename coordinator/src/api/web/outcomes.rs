//! What became of all of a build's bundles.

use std::sync::Arc;

use bundlefarm_model::BuildId;
use bundlefarm_proto::v1;

use crate::domain::builds::RunTally;
use crate::domain::error::Result;
use crate::domain::reports::{Timeline, Timing};
use crate::service::{Farm, builds, reports};

pub(super) struct Outcomes {
    pub build: v1::Build,
    /// Sorted by name, without their contents.
    pub bundles: Vec<v1::Bundle>,
    pub timeline: Timeline,
    pub timing: Timing,
}

/// While a build has nothing to do, its outcomes change only with this.
#[derive(PartialEq)]
pub(super) struct Evidence {
    build: BuildId,
    failed: u32,
    runs: RunTally,
}

impl Outcomes {
    pub async fn read(farm: Arc<Farm>, id: BuildId) -> Result<Self> {
        let (build, bundles, timeline) = tokio::join!(
            builds::get(&farm, id),
            builds::bundles(&farm, id, false),
            reports::timeline(&farm, id),
        );
        let (build, bundles, timeline) =
            (build?, bundles?.into_iter().map(Into::into).collect(), timeline?);
        let timing = reports::timing(&farm, &build, &timeline).await?;
        Ok(Self { build: build.into(), bundles, timeline, timing })
    }
}

impl Evidence {
    pub async fn read(farm: &Farm, build: BuildId, failed: u32) -> Result<Self> {
        Ok(Self { build, failed, runs: builds::tally_runs(farm, build).await? })
    }
}
