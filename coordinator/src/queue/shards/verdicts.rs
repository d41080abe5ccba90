//! What follows from a builder's verification: which builds it serves, and outputs found stale.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::Variation;
use bundlefarm_proto::v1;

use crate::database::storable;
use crate::error::Result;
use crate::queue::change::Change;

const BUNDLES_NAMED: usize = 5;

/// Builds that have another basis or another output are owed a verification of their own.
pub(in crate::queue) async fn verified(change: &mut Change, runs: &[i64]) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    let rows: Vec<(i64, i64)> = sqlx::query_as(
        "WITH owed AS MATERIALIZED (
             SELECT r.ctid AS place, r.build_id, run.action_id,
                 r.build_id = (SELECT build_id FROM launches WHERE id = run.launch_id)
                     OR r.run_id = run.checked_run_id AND EXISTS (
                         SELECT FROM build_builders
                         WHERE build_id = r.build_id AND basis = run.basis AND (run.cold OR verify_warm)) AS is_served
             FROM runs run, LATERAL (
                 SELECT ctid, build_id, run_id FROM build_rows
                 WHERE action_id = run.action_id AND live AND state = 'built' OFFSET 0) r
             WHERE run.id = ANY($1)),
         served AS (
             UPDATE build_rows SET verify = false WHERE ctid = ANY(ARRAY(SELECT place FROM owed WHERE is_served)))
         SELECT build_id, action_id FROM owed",
    )
    .bind(runs)
    .fetch_all(&mut *change.db)
    .await?;
    change.builds.extend(rows.iter().map(|row| row.0));
    change.actions.extend(rows.iter().map(|row| row.1));
    Ok(())
}

/// Takes the outputs that these verifications found stale out of the cache, and has the running
/// builds make them again. A build that has ended keeps its digests, and is unstable.
pub(in crate::queue) async fn replace_stale(
    change: &mut Change,
    findings: &[(i64, &v1::Difference)],
) -> Result<()> {
    let (mut blaming_kept, mut notes) = (Vec::new(), BTreeMap::<_, BTreeSet<String>>::new());
    for &(run, difference) in findings {
        let blames_kept = difference.variation.as_deref() == Some(Variation::KeptFolders.as_str());
        blaming_kept.extend(blames_kept.then_some(run));
        // Its dependants were released when it was first built.
        let rows: Vec<(i64, i64, String)> = sqlx::query_as(
            "WITH own AS (UPDATE runs SET outdates = NOT $2 WHERE id = $1 RETURNING *),
             warm AS (
                 UPDATE runs SET stale = true
                 WHERE $2 AND action_id = (SELECT action_id FROM own) AND NOT cold AND id <> $1),
             dropped AS (
                 UPDATE actions a SET run_id = NULL FROM own WHERE a.id = own.action_id AND a.run_id = own.checked_run_id)
             UPDATE build_rows r SET state = 'ready', run_id = NULL, cached = false, dependants = '{}'
             FROM own WHERE r.action_id = own.action_id AND r.live AND r.run_id = own.checked_run_id
                 AND (SELECT state FROM builds WHERE id = r.build_id) = 'running'
                 AND ($2 OR EXISTS (SELECT FROM build_builders WHERE build_id = r.build_id AND basis = own.basis))
             RETURNING r.build_id, r.action_id, (SELECT name FROM layouts WHERE id = r.layout_id)",
        )
        .bind(run)
        .bind(blames_kept)
        .fetch_all(&mut *change.db)
        .await?;
        for (build, action, bundle) in rows {
            change.actions.insert(action);
            notes.entry((build, blames_kept, difference.finding())).or_default().insert(bundle);
        }
    }
    if !blaming_kept.is_empty() {
        sqlx::query(
            "INSERT INTO workspace_generations AS w
             SELECT DISTINCT (SELECT workspace FROM launches WHERE id = launch_id), 1 FROM runs WHERE id = ANY($1)
             ON CONFLICT (workspace) DO UPDATE SET generation = w.generation + 1",
        )
        .bind(blaming_kept)
        .execute(&mut *change.db)
        .await?;
    }
    for ((build, blames_kept, finding), bundles) in notes {
        let mut named = Vec::from_iter(bundles.iter().take(BUNDLES_NAMED).cloned()).join(", ");
        if bundles.len() > BUNDLES_NAMED {
            named += &format!(" and {} more", bundles.len() - BUNDLES_NAMED);
        }
        let remedy = if blames_kept { "; every worker empties them" } else { "" };
        sqlx::query("UPDATE builds SET notes = notes || $2::text WHERE id = $1")
            .bind(build)
            .bind(storable(&format!("warning: replaced the output of {named}: {finding}{remedy}")))
            .execute(&mut *change.db)
            .await?;
    }
    Ok(())
}
