//! Verifications that differ: what workers need to explain them, and what they found.

use bundlefarm_model::{BundleDiff, Digest, ProjectId, Variation};
use bundlefarm_proto::v1;
use sqlx::{FromRow, PgPool};

use super::change::Change;
use crate::database::{look_up, storable};
use crate::error::Result;

#[derive(FromRow)]
struct FirstOutput {
    task: i64,
    slot: i32,
    file: String,
    found_bundle: Option<String>,
    digest: Vec<u8>,
    size: i64,
    object: Option<String>,
}

/// For each of the verifications, the run that it checks.
pub(crate) async fn first_runs(
    pool: &PgPool,
    request: &v1::GetFirstRunsRequest,
) -> Result<Vec<v1::FirstRun>> {
    type Row = (i64, bool, Option<bool>, Option<bool>, Vec<Vec<u8>>);
    let runs: Vec<Row> = sqlx::query_as(
        "SELECT t.id, EXISTS (
                 SELECT FROM runs r JOIN explanations e ON e.run_id = r.id
                 WHERE r.action_id = t.action_id AND r.revoked_at IS NULL AND e.variation IS NOT NULL
                     AND NOT e.stale AND (NOT r.outdates OR r.basis = own.basis)),
             t.by_builder AND NOT made.cold AND checks.bases IS NULL,
             own.basis <> made.basis AND own.basis <> ALL(coalesce(checks.bases, '{}')),
             ARRAY(SELECT body FROM actions WHERE t.id = $3 AND id = ANY((
                 SELECT actions FROM launches WHERE id = made.launch_id)::int8[]))
         FROM tasks t JOIN runs made ON made.id = t.first_run_id
         LEFT JOIN LATERAL (
             SELECT basis FROM launches l JOIN build_builders USING (build_id, builder) WHERE l.id = t.launch_id OFFSET 0) own ON true,
         -- Of the cold rebuilds that did not show it to be stale.
         LATERAL (
             SELECT array_agg(basis) AS bases FROM runs
             WHERE action_id = t.action_id AND checked_run_id = made.id AND cold AND revoked_at IS NULL
                 AND NOT outdates AND NOT made.stale) checks
         WHERE t.id = ANY($2) AND t.project_id = $1 ORDER BY t.id",
    )
    .bind(request.project_id)
    .bind(&request.tasks)
    .bind(request.company_of)
    .fetch_all(pool)
    .await?;
    let run = |(task, explained, was_warm, had_other_support, company): Row| v1::FirstRun {
        task,
        explained,
        was_warm: was_warm == Some(true),
        had_other_support: had_other_support == Some(true),
        company,
        outputs: vec![],
    };
    let mut runs: Vec<_> = runs.into_iter().map(run).collect();
    let outputs: Vec<FirstOutput> = sqlx::query_as(
        "SELECT t.id AS task, o.slot, o.file, o.found_bundle, o.digest, o.size, o.object
         FROM tasks t JOIN outputs o ON o.run_id = t.first_run_id
         WHERE t.id = ANY($2) AND t.project_id = $1 ORDER BY o.slot, o.file",
    )
    .bind(request.project_id)
    .bind(&request.tasks)
    .fetch_all(pool)
    .await?;
    for FirstOutput { task, slot, file, found_bundle, digest, size, object } in outputs {
        let Ok(at) = runs.binary_search_by_key(&task, |run| run.task) else { continue };
        runs[at].outputs.push(v1::Output {
            slot: slot as u32,
            file,
            content: Some(v1::Content { digest, size: size as u64, ..Default::default() }),
            object,
            found: found_bundle.map(|bundle| v1::Found { bundle, ..Default::default() }),
            entries: None,
        });
    }
    Ok(runs)
}

pub(crate) async fn parts(
    db: impl sqlx::PgExecutor<'_>,
    project: ProjectId,
    of: &[Digest],
) -> Result<Vec<Vec<u8>>> {
    let bodies = sqlx::query_scalar(look_up!("body", "documents", "digest"));
    Ok(bodies.bind(project.0).bind(crate::database::bytea(of)).fetch_all(db).await?)
}

/// Keeps what a verification found. Returns whether a third worker was asked to settle it.
pub(super) async fn record(
    change: &mut Change,
    run: i64,
    explanations: &[v1::Difference],
) -> Result<bool> {
    let mut blames_a_worker = false;
    for explanation in explanations {
        let diff =
            explanation.diff.as_deref().map(serde_json::from_str::<BundleDiff>).transpose()?;
        let variation =
            explanation.variation.as_deref().map(str::parse::<Variation>).transpose()?;
        blames_a_worker |= variation == Some(Variation::Worker);
        sqlx::query(
            "INSERT INTO explanations (run_id, slot, file, diff, variation, finding, stale)
             SELECT $1, $2, $3, $4, coalesce($5, known.variation), coalesce($6, known.finding), $7
             FROM (VALUES (1)) one LEFT JOIN LATERAL (
                 SELECT e.variation, e.finding FROM runs r JOIN explanations e ON e.run_id = r.id
                 WHERE r.action_id = (SELECT action_id FROM runs WHERE id = $1) AND r.revoked_at IS NULL
                     AND e.slot = $2 AND e.file = $3 AND NOT e.stale
                 ORDER BY r.id LIMIT 1) known ON true
             ON CONFLICT DO NOTHING",
        )
        .bind(run)
        .bind(explanation.slot as i32)
        .bind(storable(&explanation.file))
        .bind(diff.map(sqlx::types::Json))
        .bind(variation.map(Variation::as_str))
        .bind(explanation.finding.as_deref().map(storable))
        .bind(explanation.stale)
        .execute(&mut *change.db)
        .await?;
    }
    if !explanations.is_empty() {
        // `share_home` and `lay_out` mend these, and change the basis but not the key.
        sqlx::query(
            "UPDATE runs SET outdates = true WHERE id = $1 AND (
                 SELECT bool_and(variation = ANY($2) IS TRUE) FROM explanations WHERE run_id = $1)",
        )
        .bind(run)
        .bind([Variation::Home, Variation::UnkeyedFiles].map(Variation::as_str))
        .execute(&mut *change.db)
        .await?;
    }
    if blames_a_worker { ask_a_third(change, run).await } else { Ok(false) }
}

async fn ask_a_third(change: &mut Change, run: i64) -> Result<bool> {
    let asked = sqlx::query(
        "WITH worded AS (
             UPDATE explanations SET
                 variation = CASE WHEN t.worker <> t.avoid_worker THEN variation END,
                 finding = CASE WHEN t.worker <> t.avoid_worker
                     THEN format('it depends on the worker: %s and %s disagree, and no variation explains it', t.avoid_worker, t.worker)
                     ELSE 'further rebuilds are all alike, and no variation explains the first' END
             FROM tasks t WHERE t.id = $1 AND run_id = $1 AND variation = 'worker')
         INSERT INTO tasks (project_id, action_id, build_id, cost, priority, level, kind, state, tools, builder,
             first_run_id, avoid_worker, avoid_too, disputed_run_id)
         SELECT project_id, action_id, build_id, cost, priority, level, kind, 'ready', tools, builder,
             first_run_id, avoid_worker, worker, id
         FROM tasks t WHERE id = $1 AND disputed_run_id IS NULL AND worker <> avoid_worker AND EXISTS (
             SELECT FROM workers w WHERE w.live_until > now() AND NOT w.draining AND w.offers && t.tools
                 AND w.name NOT IN (t.worker, t.avoid_worker))
         ON CONFLICT DO NOTHING",
    );
    let asked = asked.bind(run).execute(&mut *change.db).await?.rows_affected() > 0;
    change.tasks_ready |= asked;
    Ok(asked)
}

/// If the third worker agrees with one of the two, the other is named.
pub(super) async fn settle_dispute(change: &mut Change, run: i64) -> Result<()> {
    sqlx::query(
        "WITH t AS (SELECT * FROM tasks WHERE id = $1 AND worker NOT IN (avoid_worker, avoid_too)),
         made AS (
             SELECT run_id, array_agg(digest ORDER BY slot, file) AS digests FROM outputs, t
             WHERE run_id IN (t.id, t.first_run_id, t.disputed_run_id) GROUP BY 1),
         verdict AS (
             SELECT disputed_run_id, CASE (SELECT digests FROM made WHERE run_id = t.id)
                 WHEN (SELECT digests FROM made WHERE run_id = first_run_id)
                     THEN format($2, avoid_too, avoid_worker, worker)
                 WHEN (SELECT digests FROM made WHERE run_id = disputed_run_id)
                     THEN format($2, avoid_worker, avoid_too, worker)
                 ELSE format('it depends on the worker: %s, %s and %s each made other bytes', avoid_worker, avoid_too, worker)
                 END AS finding
             FROM t)
         UPDATE explanations SET finding = verdict.finding FROM verdict
         WHERE run_id IN ($1, verdict.disputed_run_id) AND variation = 'worker'",
    )
    .bind(run)
    .bind("worker %1$s is at fault, since %2$s and %3$s agree; `bundlefarm workers revoke %1$s` drops its outputs")
    .execute(&mut *change.db)
    .await?;
    Ok(())
}
