//! What became of all of a build's bundles.

use bundlefarm_model::BuildId;
use bundlefarm_proto::v1;
use sqlx::PgPool;

use super::timeline::Timeline;
use crate::error::Result;
use crate::{builds, bundles};

pub(super) struct Outcomes {
    pub build: v1::Build,
    /// Sorted by name, without their contents.
    pub bundles: Vec<v1::Bundle>,
    pub timeline: Timeline,
}

/// While a build has nothing to do, its outcomes change only with this.
#[derive(PartialEq)]
pub(super) struct Evidence {
    build: BuildId,
    failed: u32,
    /// The count and the sum of the ids of the runs of its actions, from which verdicts derive.
    runs: (i64, String),
}

impl Outcomes {
    pub async fn read(pool: PgPool, id: BuildId) -> Result<Self> {
        let (build, bundles, timeline) = tokio::join!(
            builds::get(&pool, id),
            bundles::list(&pool, id, false),
            Timeline::read(&pool, id),
        );
        Ok(Self { build: build?, bundles: bundles?, timeline: timeline? })
    }
}

impl Evidence {
    pub async fn read(pool: &PgPool, build: BuildId, failed: u32) -> Result<Self> {
        let runs = sqlx::query_as(
            "SELECT count(*), coalesce(sum(id), 0)::text FROM runs
             WHERE action_id = ANY(ARRAY(SELECT action_id FROM build_rows WHERE build_id = $1))",
        );
        Ok(Self { build, failed, runs: runs.bind(build.0).fetch_one(pool).await? })
    }
}
