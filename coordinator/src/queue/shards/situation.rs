//! What the choice of a shard depends on, read from the database.

use std::collections::HashMap;

use sqlx::{FromRow, PgConnection};

use super::costs::Costs;
use crate::error::Result;

/// The open tasks of one builder in one build. A shard never mixes these.
#[derive(FromRow)]
pub(super) struct Batch {
    pub project_id: i64,
    pub build_id: i64,
    pub builder: String,
    pub tools: Vec<String>,
    pub workspace: String,
    pub unkeyed: Vec<u8>,
    pub support: Option<Vec<u8>>,
    pub verify_warm: bool,
    pub settings: Option<Vec<u8>>,
    pub host: Option<Vec<u8>>,
    /// Their names.
    pub secrets: Vec<String>,
    pub awaits_secrets: bool,
    pub seats: Option<i32>,
    pub deadline_seconds: Option<i32>,
    pub priority: i32,
    /// How many its project has running, and the id of the project's newest.
    pub project_launches: i64,
    pub last_launch: Option<i64>,
    #[sqlx(flatten)]
    counts: Counts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, FromRow)]
pub(super) struct Counts {
    pub ready: i64,
    pub waiting: i64,
    pub to_verify: i64,
}

#[derive(Debug, Clone, Default, PartialEq, FromRow)]
pub(super) struct Task {
    pub id: i64,
    pub is_verification: bool,
    pub is_ready: bool,
    pub level: i32,
    /// After a launch with it failed, the most tasks that its next may have.
    pub max_company: Option<i32>,
    /// Workers that have run its action, the maker first.
    pub avoid: Vec<String>,
    /// The launch that made the output to be verified, and how many tasks that had.
    pub first_launch: Option<i64>,
    pub first_company: Option<i32>,
    /// How many rows it waits for, and the tasks that wait for it, once for each row.
    #[sqlx(skip)]
    pub blockers: i32,
    #[sqlx(skip)]
    pub unblocks: Vec<usize>,
}

/// A worker that can take the batch's tasks.
#[derive(Debug, Clone, Default, PartialEq, FromRow)]
pub(super) struct Hand {
    pub name: String,
    pub warm_for_build: bool,
    pub warm_for_verify: bool,
    /// It is told to try later, or leaves the tasks that failed on it to others, and takes nothing for now.
    pub is_resting: bool,
    pub is_busy: bool,
    /// If it is busy with this batch: on how many tasks, of which kind, and for how many seconds.
    pub tasks: Option<i32>,
    pub is_verifying: bool,
    pub elapsed: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Situation {
    /// Ready or waiting, in the order in which to take them.
    pub tasks: Vec<Task>,
    pub counts: Counts,
    pub hands: Vec<Hand>,
    pub costs: Option<Costs>,
    pub free_seats: usize,
    /// The build has cached bundles of this builder, one of which could join a verification.
    pub has_companion: bool,
}

impl Situation {
    /// Gives the tasks at these positions to a worker.
    pub fn hand_over(&mut self, worker: &str, chosen: &[usize]) {
        let mut places: Vec<_> = (0..self.tasks.len()).map(Some).collect();
        for &at in chosen {
            places[at] = None;
            let task = &self.tasks[at];
            *match (task.is_verification, task.is_ready) {
                (true, _) => &mut self.counts.to_verify,
                (false, true) => &mut self.counts.ready,
                (false, false) => &mut self.counts.waiting,
            } -= 1;
        }
        for hand in self.hands.iter_mut().filter(|hand| hand.name == worker) {
            hand.tasks = Some(chosen.len() as i32);
            hand.is_verifying = chosen.iter().any(|&at| self.tasks[at].is_verification);
        }
        places.iter_mut().flatten().zip(0..).for_each(|(place, new)| *place = new);
        let mut stays = places.iter().map(Option::is_some);
        self.tasks.retain(|_| stays.next() == Some(true));
        for task in &mut self.tasks {
            task.unblocks.retain_mut(|at| places[*at].inspect(|&new| *at = new).is_some());
        }
    }

    /// For a launch of this batch or of any other.
    pub fn note_launch(&mut self, worker: &str, takes_a_seat: bool) {
        self.free_seats = self.free_seats.saturating_sub(takes_a_seat.into());
        self.hands.iter_mut().for_each(|hand| hand.is_busy |= hand.name == worker);
    }
}

impl Batch {
    /// Those with ready tasks.
    pub async fn all(db: &mut PgConnection) -> Result<Vec<Self>> {
        let batches = sqlx::query_as(
            "SELECT t.project_id, example.tools, b.build_id, b.builder, b.workspace, b.unkeyed, b.settings,
                 b.support, b.verify_warm, b.host, b.secrets, b.awaits_secrets,
                 b.seats, b.deadline_seconds, t.priority, t.ready, t.waiting, t.to_verify,
                 (SELECT count(*) FROM running_launches WHERE project_id = t.project_id) AS project_launches,
                 (SELECT max(id) FROM launches WHERE project_id = t.project_id) AS last_launch
             FROM (
                 SELECT project_id, build_id, builder, max(priority) AS priority,
                     count(*) FILTER (WHERE state = 'ready' AND kind = 'build') AS ready,
                     count(*) FILTER (WHERE state = 'waiting') AS waiting,
                     count(*) FILTER (WHERE state = 'ready' AND kind = 'verify') AS to_verify,
                     min(id) AS example
                 FROM tasks WHERE by_builder AND live GROUP BY 1, 2, 3) t
             JOIN build_builders b USING (build_id, builder)
             JOIN tasks example ON example.id = t.example
             WHERE t.ready + t.to_verify > 0",
        );
        Ok(batches.fetch_all(db).await?)
    }

    /// Without its tasks.
    pub async fn situation(&self, db: &mut PgConnection) -> Result<Situation> {
        let hands = sqlx::query_as(
            "SELECT w.name, $2 || '/build' = ANY(w.warm) AS warm_for_build,
                 $2 || '/verify' = ANY(w.warm) AS warm_for_verify, 
                 w.resting_until > now() OR w.name = ANY(ARRAY(SELECT sitting_out($3, $4))) AS is_resting,
                 l.id IS NOT NULL AS is_busy, l.kind IS NOT DISTINCT FROM 'verify' AS is_verifying,
                 CASE WHEN l.build_id = $3 AND l.builder = $4 THEN l.tasks END AS tasks,
                 coalesce(extract(epoch FROM clock_timestamp() - l.started_at), 0)::float8 AS elapsed
             FROM workers w LEFT JOIN running_launches l ON l.worker = w.name
             WHERE w.live_until > now() AND NOT w.draining AND w.offers && $1",
        )
        .bind(&self.tools)
        .bind(&self.workspace)
        .bind(self.build_id)
        .bind(&self.builder)
        .fetch_all(&mut *db)
        .await?;
        Ok(Situation {
            costs: Costs::measured(db, &self.workspace).await?,
            free_seats: free_seats(db, &self.builder, self.seats).await?,
            counts: self.counts,
            hands,
            ..Situation::default()
        })
    }

    /// Read after the workers: a launch that ends in between then only delays this claim.
    pub async fn add_tasks(&self, db: &mut PgConnection, situation: &mut Situation) -> Result<()> {
        situation.tasks = sqlx::query_as(
            "SELECT t.id, t.kind = 'verify' AS is_verification, t.state = 'ready' AS is_ready, t.level,
                 t.max_company, array_remove(ARRAY[t.avoid_worker, t.avoid_too], NULL) AS avoid,
                 first.id AS first_launch, first.company AS first_company
             FROM tasks t LEFT JOIN LATERAL (
                 SELECT id, size AS company FROM launches
                 WHERE t.kind = 'verify' AND id = (SELECT launch_id FROM runs WHERE id = t.first_run_id) OFFSET 0) first ON true
             WHERE t.by_builder AND t.live AND t.state <> 'running' AND t.build_id = $1 AND t.builder = $2
             ORDER BY t.attempt, t.level, t.path_cost DESC, t.id",
        )
        .bind(self.build_id)
        .bind(&self.builder)
        .fetch_all(&mut *db)
        .await?;
        let may_be_lone_change = self.counts.to_verify > 0 && self.counts.ready == 0;
        situation.has_companion =
            may_be_lone_change && self.companion(db, &[], true).await?.is_some();
        Ok(())
    }

    /// Tells the tasks what they wait for.
    pub async fn link(&self, db: &mut PgConnection, tasks: &mut [Task]) -> Result<()> {
        let rows: Vec<(i32, Option<i64>, i32, Vec<i32>)> = sqlx::query_as(
            "SELECT position, (SELECT id FROM tasks WHERE action_id = r.action_id AND kind = 'build' AND live),
                 blockers, dependants
             FROM build_rows r WHERE build_id = $1 AND live AND state <> 'built'",
        )
        .bind(self.build_id)
        .fetch_all(db)
        .await?;
        let index: HashMap<_, _> = tasks.iter().enumerate().map(|(at, one)| (one.id, at)).collect();
        let task_of = |id: Option<i64>| index.get(&id?).copied();
        let by_position: HashMap<_, _> =
            rows.iter().filter_map(|row| Some((row.0, task_of(row.1)?))).collect();
        for (_, id, blockers, dependants) in rows {
            let Some(at) = task_of(id) else { continue };
            tasks[at].blockers += blockers;
            tasks[at].unblocks.extend(dependants.iter().filter_map(|row| by_position.get(row)));
        }
        Ok(())
    }

    /// The cheapest action of this builder that the build has built, apart from `except`.
    pub async fn companion(
        &self,
        db: &mut PgConnection,
        except: &[i64],
        only_cached: bool,
    ) -> Result<Option<Vec<u8>>> {
        let body = sqlx::query_scalar(
            "SELECT body FROM actions WHERE id = (
                 SELECT a.id FROM build_rows r, LATERAL (SELECT id, builder, cost FROM actions WHERE id = r.action_id OFFSET 0) a
                 WHERE r.build_id = $1 AND r.state = 'built' AND a.builder = $2 AND a.id <> ALL($3)
                     AND (NOT $4 OR r.cached AND NOT r.verify)
                 ORDER BY a.cost, a.id LIMIT 1)",
        );
        let body = body.bind(self.build_id).bind(&self.builder).bind(except).bind(only_cached);
        Ok(body.fetch_optional(db).await?)
    }
}

/// The limit is the lowest that the project or any live worker states.
pub(super) async fn free_seats(
    db: &mut PgConnection,
    builder: &str,
    project_limit: Option<i32>,
) -> Result<usize> {
    let free: Option<i64> = sqlx::query_scalar(
        "SELECT least($2, (SELECT min((builders -> $1 ->> 'seats')::int) FROM workers WHERE live_until > now()))
             - (SELECT count(*) FROM running_launches WHERE builder = $1)",
    )
    .bind(builder)
    .bind(project_limit)
    .fetch_one(db)
    .await?;
    Ok(free.map_or(usize::MAX, |free| free.max(0) as usize))
}
