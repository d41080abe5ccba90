//! Recording the runs of tasks that succeeded, and their outputs.

use std::collections::{BTreeSet, HashMap};

use bundlefarm_model::{AssetPath, BundleName, Digest, Md5, ProjectId};
use bundlefarm_proto::{required, v1};
use bundlefarm_store::{ObjectKey, ObjectKind};
use prost::Message;
use sqlx::FromRow;

use super::change::Change;
use super::{explain, shards};
use crate::database::{column, signed, storable};
use crate::error::{FarmError, Result};

#[derive(FromRow)]
struct Run {
    id: i64,
    action_id: i64,
    is_build: bool,
    is_third_opinion: bool,
    by_builder: bool,
    bundles: i32,
}

pub(super) async fn succeed(
    change: &mut Change,
    done: &HashMap<i64, &v1::TaskResult>,
) -> Result<()> {
    let runs: Vec<Run> = sqlx::query_as(
        "WITH done AS (UPDATE tasks SET state = 'done' WHERE id = ANY($1) RETURNING *),
         recorded AS (
             INSERT INTO runs (id, action_id, started_at, kind, worker, launch_id, basis, cold, checked_run_id)
             SELECT id, action_id, started_at, kind, worker, launch_id, launch.basis, launch.cold IS TRUE,
                 CASE WHEN by_builder AND kind = 'verify' THEN first_run_id END
             FROM done LEFT JOIN LATERAL (
                 SELECT basis, cold FROM launches l JOIN build_builders USING (build_id, builder)
                 WHERE by_builder AND l.id = done.launch_id OFFSET 0) launch ON true)
         SELECT id, action_id, by_builder, kind = 'build' AS is_build, disputed_run_id IS NOT NULL AS is_third_opinion,
             (SELECT bundles FROM actions WHERE id = action_id)
         FROM done ORDER BY action_id",
    )
    .bind(done.keys().copied().collect::<Vec<_>>())
    .fetch_all(&mut *change.db)
    .await?;
    store_outputs(change, &runs, done).await?;

    let (builds, verifications): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.is_build);
    let (mut verified, mut launched, mut stale) = (Vec::new(), Vec::new(), Vec::new());
    for run in verifications {
        let explanations = &done[&run.id].explanations;
        let is_disputed = explain::record(change, run.id, explanations).await?;
        if run.is_third_opinion {
            explain::settle_dispute(change, run.id).await?;
        }
        match (is_disputed, run.by_builder) {
            (true, _) => {}
            (false, false) => verified.push(run.action_id),
            (false, true) => {
                launched.push(run.id);
                stale.extend(explanations.iter().find(|it| it.stale).map(|it| (run.id, it)));
            }
        }
    }
    shards::replace_stale(change, &stale).await?;
    shards::verified(change, &launched).await?;
    // Verifications first: a row that is built in this very change is owed one of its own.
    if !verified.is_empty() {
        change.verified(&verified).await?;
    }
    if !builds.is_empty() {
        let actions = column(&builds, |run| run.action_id);
        // `width_bucket` is a binary search in the sorted ids.
        sqlx::query("UPDATE actions SET run_id = ($2::int8[])[width_bucket(id, $1::int8[])] WHERE id = ANY($1) AND run_id IS NULL")
            .bind(&actions)
            .bind(column(&builds, |run| run.id))
            .execute(&mut *change.db)
            .await?;
        change.built(&actions).await?;
    }
    Ok(())
}

async fn store_outputs(
    change: &mut Change,
    runs: &[Run],
    done: &HashMap<i64, &v1::TaskResult>,
) -> Result<()> {
    let mut outputs = Vec::new();
    for &Run { id: run, is_build, bundles, .. } in runs {
        let slots: BTreeSet<u32> = done[&run].outputs.iter().map(|output| output.slot).collect();
        if !slots.into_iter().eq(0..bundles as u32) {
            return Err(FarmError::Protocol(
                "a result must have an output for each bundle of its action",
            ));
        }
        // Verdicts rest on this: see the view `judged_bundles`.
        let found = done[&run].outputs.iter().any(|output| output.found.is_some());
        if done[&run]
            .outputs
            .iter()
            .any(|it| it.found.is_some() != found || it.file.is_empty() == found)
        {
            return Err(FarmError::Protocol(
                "a result's outputs must be all found and named, or all planned and unnamed",
            ));
        }
        for output in &done[&run].outputs {
            outputs.push(OutputRow::new(change.project, run, is_build, output)?);
        }
    }
    sqlx::query(
        "INSERT INTO outputs (project_id, run_id, slot, file, digest, md5, size, crc, object, entries,
             found_bundle, found_dependencies, found_assets)
         SELECT $1, run, slot, file, digest, md5, size, crc, object, entries,
             bundle, string_to_array(dependencies, E'\\n'), string_to_array(assets, E'\\n')
         FROM unnest($2::int8[], $3::int4[], $4::text[], $5::bytea[], $6::bytea[], $7::int8[], $8::int8[], $9::text[], $10::bytea[],
                 $11::text[], $12::text[], $13::text[])
             AS new (run, slot, file, digest, md5, size, crc, object, entries, bundle, dependencies, assets)",
    )
    .bind(change.project.0)
    .bind(column(&outputs, |row| row.run))
    .bind(column(&outputs, |row| row.output.slot as i32))
    .bind(column(&outputs, |row| row.output.file.as_str()))
    .bind(column(&outputs, |row| row.digest.0))
    .bind(column(&outputs, |row| row.md5.0))
    .bind(column(&outputs, |row| signed(row.content.size)))
    .bind(column(&outputs, |row| row.content.crc.map(i64::from)))
    .bind(column(&outputs, |row| row.output.object.as_deref()))
    .bind(column(&outputs, |row| row.output.entries.as_ref().map(Message::encode_to_vec)))
    .bind(column(&outputs, |row| row.output.found.as_ref().map(|found| found.bundle.as_str())))
    .bind(column(&outputs, |row| row.output.found.as_ref().map(|it| storable(&it.dependencies.join("\n")))))
    .bind(column(&outputs, |row| row.output.found.as_ref().map(|it| storable(&it.assets.join("\n")))))
    .execute(&mut *change.db)
    .await?;
    Ok(())
}

struct OutputRow<'a> {
    run: i64,
    output: &'a v1::Output,
    content: &'a v1::Content,
    digest: Digest,
    md5: Md5,
}

impl<'a> OutputRow<'a> {
    fn new(project: ProjectId, run: i64, is_build: bool, output: &'a v1::Output) -> Result<Self> {
        let stored_here =
            |object: &str| ObjectKey::from(object).belongs_to(project, ObjectKind::Output);
        if !output.object.as_deref().map_or(!is_build, stored_here) {
            return Err(FarmError::Protocol("an output must name an object of its own project"));
        }
        if let Some(found) = &output.found {
            BundleName::new(&found.bundle)?;
            AssetPath::new(&output.file)?;
        }
        let content = required(output.content.as_ref(), "content")?;
        let (digest, md5) =
            (content.digest.as_slice().try_into()?, content.md5.as_slice().try_into()?);
        Ok(Self { run, output, content, digest, md5 })
    }
}
