//! One transaction on a project's queue, and the transitions that rows and tasks go through.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::{Lease, ProjectId};
use sqlx::PgPool;

use crate::database::{self, Lock, Transaction, column, storable};
use crate::error::Result;
use crate::signals::Signal;

/// Tries that a task gets before its bundles fail.
const MAX_FAILURES: i32 = 4;

/// SQL that picks the rows of build `$1` at the positions `$2`, with one index probe each. No
/// statistics know a new build, so `= ANY` would read all its rows for every report.
macro_rules! at_positions {
    () => {
        "ctid = ANY(ARRAY(
             SELECT (SELECT ctid FROM build_rows WHERE build_id = $1 AND position = wanted) FROM unnest($2::int4[]) AS wanted))"
    };
}

/// Moves rows, then on [`Change::commit`] brings tasks and builds in line with them.
pub(super) struct Change {
    pub db: Transaction,
    pub project: ProjectId,
    /// Actions whose rows changed.
    pub actions: BTreeSet<i64>,
    /// Builds that may have no live row left.
    pub builds: BTreeSet<i64>,
    pub tasks_ready: bool,
}

/// How a task's attempt ended, if not with outputs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setback {
    /// No fault of the task's.
    HandedBack,
    Transient,
    /// A builder failed on this task alone. Its tries are dear, so it gets half as many.
    BuilderFailed,
    Permanent,
    SourcesLost,
}

impl Change {
    pub(super) async fn begin(pool: &PgPool, project: ProjectId) -> Result<Self> {
        let db = database::lock(pool, Lock::Queue, project).await?;
        Ok(Self {
            db,
            project,
            actions: BTreeSet::new(),
            builds: BTreeSet::new(),
            tasks_ready: false,
        })
    }

    /// Gives every row that waited for these actions the run that the cache now holds, and
    /// releases the rows that waited for those.
    pub(super) async fn built(&mut self, actions: &[i64]) -> Result<()> {
        // The oldest of the builds that share a task counts it as built, the others as cached.
        // `+ 0` keeps the planner from looking for the minimum along the index on builds.
        let rows: Vec<(i64, i64, Vec<i32>, bool)> = sqlx::query_as(
            "UPDATE build_rows r SET state = 'built',
                 run_id = (SELECT run_id FROM actions WHERE id = r.action_id),
                 cached = build_id > (SELECT min(o.build_id + 0) FROM build_rows o
                     WHERE o.action_id = r.action_id AND o.live AND o.state <> 'built')
             WHERE action_id = ANY($1) AND live AND state <> 'built'
             RETURNING build_id, action_id, dependants, verify",
        )
        .bind(actions)
        .fetch_all(&mut *self.db)
        .await?;
        let mut released: BTreeMap<i64, BTreeMap<i32, i32>> = BTreeMap::new();
        for (build, action, dependants, verify) in rows {
            self.builds.insert(build);
            self.actions.extend(verify.then_some(action));
            for position in dependants {
                *released.entry(build).or_default().entry(position).or_default() += 1;
            }
        }
        for (build, counts) in released {
            let (positions, counts): (Vec<i32>, Vec<i32>) = counts.into_iter().unzip();
            let rows: Vec<(i64, i32)> = sqlx::query_as(concat!(
                "UPDATE build_rows SET blockers = blockers - $3[width_bucket(position, $2)],
                     state = CASE WHEN blockers = $3[width_bucket(position, $2)] THEN 'ready' ELSE state END
                 WHERE state = 'waiting' AND ",
                at_positions!(),
                " RETURNING action_id, blockers",
            ))
            .bind(build)
            .bind(positions)
            .bind(counts)
            .fetch_all(&mut *self.db)
            .await?;
            self.actions.extend(rows.into_iter().filter(|row| row.1 == 0).map(|row| row.0));
        }
        Ok(())
    }

    pub(super) async fn verified(&mut self, actions: &[i64]) -> Result<()> {
        let builds: Vec<i64> = sqlx::query_scalar(
            "UPDATE build_rows SET verify = false WHERE action_id = ANY($1) AND live AND state = 'built'
             RETURNING build_id",
        )
        .bind(actions)
        .fetch_all(&mut *self.db)
        .await?;
        self.builds.extend(builds);
        Ok(())
    }

    /// Queues the tasks again or, when they are out of tries, fails them.
    pub(super) async fn set_back(
        &mut self,
        leases: &[Lease],
        setback: Setback,
        reason: &str,
    ) -> Result<()> {
        let tries = match setback {
            Setback::HandedBack => 0,
            Setback::Transient => 1,
            Setback::BuilderFailed => MAX_FAILURES / 2,
            Setback::Permanent | Setback::SourcesLost => MAX_FAILURES,
        };
        // A builder's shard may have carried a task whose dependencies are still not built.
        let tasks: Vec<(i64, String, bool)> = sqlx::query_as(
            "UPDATE tasks t SET failures = failures + $4, state = CASE
                 WHEN failures + $4 >= $5 THEN 'failed'
                 WHEN by_builder AND kind = 'build' AND (
                     SELECT bool_and(state = 'waiting') FROM build_rows
                     WHERE action_id = t.action_id AND live AND state <> 'built') THEN 'waiting'
                 ELSE 'ready' END
             WHERE id = ANY($2) AND (id, attempt) IN (SELECT * FROM unnest($2::int8[], $3::int4[]))
                 AND project_id = $1 AND state = 'running'
             RETURNING action_id, kind, state = 'failed'",
        )
        .bind(self.project.0)
        .bind(column(leases, |lease| lease.task))
        .bind(column(leases, |lease| lease.attempt))
        .bind(tries)
        .bind(MAX_FAILURES)
        .fetch_all(&mut *self.db)
        .await?;
        self.tasks_ready |= tasks.iter().any(|(.., failed)| !failed);
        let reason = match setback {
            Setback::Transient | Setback::BuilderFailed => {
                format!("{} (tried {} times)", storable(reason), MAX_FAILURES / tries)
            }
            _ => storable(reason),
        };
        for (action, kind, _) in tasks.iter().filter(|(.., failed)| *failed) {
            let builds = if kind == "build" {
                self.build_failed(*action, &reason).await?
            } else {
                self.verification_failed(*action, &reason).await?
            };
            if setback == Setback::SourcesLost {
                let flag = sqlx::query("UPDATE builds SET sources_lost = true WHERE id = ANY($1)");
                flag.bind(&builds).execute(&mut *self.db).await?;
            }
            self.builds.extend(builds);
        }
        Ok(())
    }

    /// Fails the action's rows and skips what depends on them. Returns their builds.
    async fn build_failed(&mut self, action: i64, reason: &str) -> Result<Vec<i64>> {
        let mut rows: Vec<(i64, i64, Vec<i32>)> = sqlx::query_as(
            "UPDATE build_rows SET state = 'failed', error = $2 WHERE action_id = $1 AND live AND state <> 'built'
             RETURNING build_id, action_id, dependants",
        )
        .bind(action)
        .bind(reason)
        .fetch_all(&mut *self.db)
        .await?;
        let builds = column(&rows, |row| row.0);
        while let Some((build, action, dependants)) = rows.pop() {
            self.actions.insert(action);
            if !dependants.is_empty() {
                let skipped = sqlx::query_as(concat!(
                    "UPDATE build_rows SET state = 'skipped' WHERE state = 'waiting' AND ",
                    at_positions!(),
                    " RETURNING build_id, action_id, dependants",
                ));
                rows.extend(skipped.bind(build).bind(dependants).fetch_all(&mut *self.db).await?);
            }
        }
        Ok(builds)
    }

    async fn verification_failed(&mut self, action: i64, reason: &str) -> Result<Vec<i64>> {
        let builds = sqlx::query_scalar(
            "UPDATE build_rows SET verify = false, error = 'cannot verify: ' || $2
             WHERE action_id = $1 AND live AND state = 'built' RETURNING build_id",
        );
        Ok(builds.bind(action).bind(reason).fetch_all(&mut *self.db).await?)
    }

    pub(super) async fn commit(mut self) -> Result<()> {
        if !self.actions.is_empty() {
            self.align_tasks().await?;
        }
        if self.tasks_ready {
            Signal::TasksReady.send(&mut self.db).await?;
        }
        if !self.builds.is_empty() {
            self.settle_builds().await?;
        }
        Ok(self.db.commit().await?)
    }

    /// For each action and kind: a task exists while a live row wants one, and is ready while any
    /// of those rows is.
    async fn align_tasks(&mut self) -> Result<()> {
        let actions: Vec<i64> = self.actions.iter().copied().collect();
        let states: Vec<String> = sqlx::query_scalar(
            "WITH unwanted AS (
                 UPDATE tasks t SET state = 'cancelled' WHERE action_id = ANY($2) AND live
                     AND (SELECT count(*) FROM build_rows r WHERE r.action_id = t.action_id AND r.live
                         AND (r.state = 'built') = (t.kind = 'verify')) = 0),
             wanted AS (
                 SELECT action_id, CASE WHEN state = 'built' THEN 'verify' ELSE 'build' END AS kind,
                     CASE WHEN bool_or(state <> 'waiting') THEN 'ready' ELSE 'waiting' END AS state,
                     min(build_id) AS build_id, min(level) AS level, min(run_id) AS run_id, max(path_cost) AS path_cost,
                     max((SELECT priority FROM builds WHERE id = build_id)) AS priority
                 FROM build_rows WHERE action_id = ANY($2) AND live GROUP BY 1, 2)
             INSERT INTO tasks AS t (project_id, action_id, kind, state, build_id, level, priority, first_run_id, avoid_worker, cost, tools, builder, path_cost)
             SELECT $1, w.action_id, w.kind, w.state, w.build_id, w.level, w.priority, w.run_id,
                 (SELECT worker FROM runs WHERE id = w.run_id), a.cost, a.tools, a.builder, w.path_cost
             FROM wanted w, LATERAL (SELECT cost, tools, builder FROM actions WHERE id = w.action_id OFFSET 0) a
             ORDER BY w.action_id
             ON CONFLICT (action_id, kind) WHERE live DO UPDATE
                 SET state = excluded.state, priority = excluded.priority, build_id = excluded.build_id
                 WHERE t.state <> 'running'
                     AND (t.state, t.priority, t.build_id) IS DISTINCT FROM (excluded.state, excluded.priority, excluded.build_id)
             RETURNING state",
        )
        .bind(self.project.0)
        .bind(actions)
        .fetch_all(&mut *self.db)
        .await?;
        self.tasks_ready |= states.iter().any(|state| state == "ready");
        Ok(())
    }

    /// A build's state is set once. A later verification adds runs, but does not reopen it.
    async fn settle_builds(&mut self) -> Result<()> {
        let builds: Vec<i64> = self.builds.iter().copied().collect();
        let settled: i64 = sqlx::query_scalar(
            "WITH settled AS MATERIALIZED (
                 SELECT id FROM unnest($1::int8[]) AS build (id)
                 WHERE (SELECT true FROM build_rows WHERE build_id = build.id AND live LIMIT 1) IS NULL),
             finished AS (
                 UPDATE builds b SET finished_at = clock_timestamp(), state = CASE
                     WHEN EXISTS (SELECT FROM build_rows WHERE build_id = b.id AND error IS NOT NULL) THEN 'failed'
                     ELSE 'succeeded' END
                 WHERE id = ANY(ARRAY(SELECT id FROM settled)) AND state = 'running')
             SELECT count(*) FROM settled",
        )
        .bind(builds)
        .fetch_one(&mut *self.db)
        .await?;
        if settled > 0 {
            Signal::BuildSettled.send(&mut self.db).await?;
        }
        Ok(())
    }
}
