//! Measuring the deltas between two builds. A release that follows finds them made.

use bundlefarm_model::{BuildId, ProjectName};

use crate::db::{self, column};
use crate::domain::compare::{DeltaSize, FileStep, file_steps};
use crate::domain::error::Result;
use crate::domain::patches::MAX_JOBS;
use crate::service::{Farm, builds, patches};

pub struct Deltas {
    project: ProjectName,
    left: Vec<FileStep>,
}

impl Deltas {
    pub async fn between(farm: &Farm, old: BuildId, new: BuildId) -> Result<Self> {
        let files = |build| db::builds::bundles::files(&farm.pool, build, true);
        let (build, old, new) =
            tokio::try_join!(builds::summary(farm, new), files(old), files(new))?;
        Ok(Self { project: build.project, left: file_steps(&old, &new) })
    }

    pub fn files_left(&self) -> usize {
        self.left.len()
    }

    /// Those that have been made since the last call, which may be none.
    pub async fn next(&mut self, farm: &Farm) -> Result<Vec<DeltaSize>> {
        let asked = self.left.split_off(self.left.len().saturating_sub(MAX_JOBS));
        let outcomes =
            patches::request(farm, &self.project, &column(&asked, FileStep::job)).await?;
        let mut sizes = Vec::new();
        for (step, outcome) in asked.into_iter().zip(outcomes) {
            match step.cost(&outcome) {
                Some(size) => sizes.push(size),
                None => self.left.push(step),
            }
        }
        Ok(sizes)
    }
}
