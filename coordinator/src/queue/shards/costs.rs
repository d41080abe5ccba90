//! What a builder's start-up and each of its bundles cost, as its recent launches show.

use sqlx::PgConnection;

use crate::error::Result;

/// The share of a launch that is taken for start-up until launches of different sizes tell.
const ASSUMED_BUNDLES_PER_START: f64 = 16.0;
/// Below this, the noise of a busy machine would decide the size of shards.
const SHORTEST_START: f64 = 0.5;

/// In seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Costs {
    pub start: f64,
    pub per_task: f64,
    /// What a launch in an empty workspace takes on top.
    pub cold: f64,
}

impl Costs {
    pub async fn measured(db: &mut PgConnection, workspace: &str) -> Result<Option<Self>> {
        let launches: Vec<(f64, f64, bool)> = sqlx::query_as(
            "SELECT size::float8, seconds, warm FROM launches
             WHERE workspace = $1 AND outcome = 'done' ORDER BY id DESC LIMIT 100",
        )
        .bind(workspace)
        .fetch_all(db)
        .await?;
        Ok(Self::fit(&launches))
    }

    /// From (tasks, seconds, warm).
    pub fn fit(launches: &[(f64, f64, bool)]) -> Option<Self> {
        let (warm, cold): (Vec<_>, Vec<_>) = launches.iter().copied().partition(|one| one.2);
        let basis = if warm.is_empty() { &cold } else { &warm };
        let mean = |of: &[(f64, f64, bool)], value: &dyn Fn(f64, f64) -> f64| {
            of.iter().map(|one| value(one.0, one.1)).sum::<f64>() / of.len().max(1) as f64
        };
        basis.first()?;
        let (tasks, seconds) = (mean(basis, &|tasks, _| tasks), mean(basis, &|_, time| time));
        let variance = mean(basis, &|own, _| (own - tasks).powi(2));
        let per_task = if variance.sqrt() >= (tasks / 4.0).max(2.0) {
            mean(basis, &|own, time| (own - tasks) * (time - seconds)) / variance
        } else {
            seconds / (tasks + ASSUMED_BUNDLES_PER_START)
        };
        let per_task = per_task.min(seconds / tasks).max(1e-4);
        let start = (seconds - per_task * tasks).max(SHORTEST_START);
        let cold = mean(&cold, &|tasks, time| time - start - per_task * tasks).max(0.0);
        Some(Self { start, per_task, cold })
    }

    /// The shard that takes as long to build as to start. A smaller one is mostly waste.
    pub fn least_shard(costs: Option<Self>) -> usize {
        let tasks = costs.map_or(ASSUMED_BUNDLES_PER_START, |costs| costs.start / costs.per_task);
        (tasks.round() as usize).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_of_different_sizes_tell_start_up_from_work() {
        let costs = Costs::fit(&[(1.0, 62.0, true), (41.0, 142.0, true), (10.0, 680.0, false)]);
        assert_eq!(costs, Some(Costs { start: 60.0, per_task: 2.0, cold: 600.0 }));
        assert_eq!(Costs::least_shard(costs), 30);
    }

    #[test]
    fn launches_of_one_size_do_not_turn_noise_into_a_slope() {
        let costs = Costs::fit(&[(20.0, 90.0, true), (21.0, 80.0, true)]);
        assert_eq!(Costs::least_shard(costs), 16);
    }
}
