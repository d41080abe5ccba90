//! What the reports on a build and on the queue read.

use bundlefarm_model::BuildId;

use super::{Connection, Pool, Stored, from_row, sql};
use crate::domain::error::Result;
use crate::domain::reports::{BundlePlace, QueuedWork, Step};

from_row!(Step {
    bundle,
    kind,
    worker,
    start,
    end,
    position,
    dependants,
    cost,
    launch,
    setback,
    bundle_seconds,
    start_up
});
from_row!(BundlePlace { name, chunk, is_found });
from_row!(QueuedWork { project, build, priority, tool, is_offered, running, ready, waiting });

/// The work that was done while the build ran, in the order that it began.
pub async fn steps(pool: &Pool, build: BuildId) -> Result<Vec<Step>> {
    let steps = sqlx::query_as(sql!(
        r#"WITH unfinished AS MATERIALIZED (
                   SELECT unnest(actions) AS action_id, id, kind, worker, started_at, coalesce(outcome, 'abandoned') AS setback,
                       coalesce(ended_at, (SELECT max(sent_at) FROM log_pieces WHERE launch_id = l.id), started_at) AS finished_at
                   FROM launches l
                   WHERE build_id = $1 AND (outcome <> 'done' OR outcome IS NULL AND NOT EXISTS (SELECT FROM running_launches WHERE id = l.id))),
               launched AS MATERIALIZED (
                   -- Without reported times, the gap between its first and last output tells what a bundle takes.
                   SELECT id, bundle_seconds, seconds - coalesce(
                       (SELECT sum(value::float8) FROM jsonb_each_text(bundle_seconds)), spread * size / nullif(size - 1, 0)) AS start_up
                   FROM launches WHERE build_id = $1 AND outcome = 'done'),
               own AS MATERIALIZED (
                   SELECT (SELECT name FROM layouts WHERE id = layout_id) AS bundle, action_id, position, dependants, live
                   FROM build_rows WHERE build_id = $1 AND layout_id IS NOT NULL),
               work AS (
                   SELECT r.*, done.*, NULL AS setback FROM own r, LATERAL (
                       SELECT launch_id, kind, worker, started_at, finished_at FROM runs WHERE action_id = r.action_id
                       UNION ALL
                       SELECT launch_id, kind, worker, started_at, clock_timestamp() FROM tasks
                       WHERE r.live AND action_id = r.action_id AND live AND state = 'running') done
                   UNION ALL
                   SELECT r.*, id, kind, worker, started_at, finished_at, setback FROM own r JOIN unfinished USING (action_id))
               SELECT bundle, kind, worker, position, setback, launch_id AS launch, l.start_up,
                   (l.bundle_seconds ->> bundle)::float8 AS bundle_seconds,
                   coalesce((SELECT cost FROM actions WHERE id = action_id), 0) AS cost,
                   CASE kind WHEN 'build' THEN dependants ELSE '{}' END AS dependants,
                   greatest(date_part('epoch', work.started_at - b.created_at), 0) AS start,
                   date_part('epoch', least(work.finished_at, b.finished_at) - b.created_at) AS "end"
               FROM builds b, work LEFT JOIN launched l ON l.id = work.launch_id
               WHERE b.id = $1 AND work.finished_at > b.created_at AND work.started_at < coalesce(b.finished_at, 'infinity')
               ORDER BY start, position"#
    ));
    Ok(steps.bind(build.0).fetch_all(pool).await?)
}

/// Sorted by name.
pub async fn places(db: &mut Connection, build: BuildId) -> Result<Vec<BundlePlace>> {
    let places = sqlx::query_as(sql!("SELECT coalesce(found.found_bundle, l.name) AS name, coalesce(chunk_of_file(found.file), l.chunk) AS chunk,
             found.found_bundle IS NOT NULL AS is_found
         FROM build_rows r JOIN layouts l ON l.id = r.layout_id LEFT JOIN LATERAL (
             SELECT found_bundle, min(file) AS file FROM outputs
             WHERE run_id = r.run_id AND slot = r.slot AND found_bundle <> '' GROUP BY 1) found ON true
         WHERE r.build_id = $1 ORDER BY 1"));
    Ok(places.bind(build.0).fetch_all(db).await?)
}

/// Highest priority first. Of `projects`, if they are given.
pub async fn queued_work(
    pool: &Pool,
    projects: Option<&[String]>,
    limit: u32,
) -> Result<Vec<QueuedWork>> {
    let queue = sqlx::query_as(sql!("SELECT p.name AS project, build_id AS build, priority, tools[1] AS tool, running, ready, waiting,
                 EXISTS (SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools) AS is_offered
             FROM (
                 SELECT project_id, build_id, tools, max(priority) AS priority,
                     count(*) FILTER (WHERE state = 'running') AS running,
                     count(*) FILTER (WHERE state = 'ready') AS ready,
                     count(*) FILTER (WHERE state = 'waiting') AS waiting
                 FROM tasks WHERE live GROUP BY 1, 2, 3) t
             JOIN projects p ON p.id = t.project_id
             WHERE $1::text[] IS NULL OR p.name = ANY($1) ORDER BY priority DESC, build_id, tool LIMIT $2"));
    Ok(queue.bind(projects).bind(Stored(limit)).fetch_all(pool).await?)
}
