//! Keeping the ledger up to date. Any coordinator may do so at any time, without a lock.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bundlefarm_model::{BuildId, Digest};
use bundlefarm_store::ObjectKey;

use super::{BUILD, Doubt, KEPT, PROGRESS, Survey};
use crate::Farm;
use crate::database::column;
use crate::error::Result;
use crate::signals::Signal;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Even an idle farm writes a page this often, so that a snapshot of its disk soon falls behind.
pub(super) const PULSE: Duration = Duration::from_secs(60);

/// Pins, releases and collections all add an audit record.
const PROGRESS_PAGE: &str = "
    SELECT jsonb_build_object(
        'builds', pg_sequence_last_value(pg_get_serial_sequence('builds', 'id')),
        'finished', (SELECT max(finished_at) FROM builds),
        'audit', (SELECT max(id) FROM audit_records),
        'projects', (SELECT jsonb_agg(p ORDER BY id) FROM projects p))::text";

const KEPT_PAGE: &str = "
    WITH kept AS (
        SELECT 'pins' AS kind, to_jsonb(t) AS fields, build_id, NULL::int8 AS project_id FROM pins t
        UNION ALL SELECT 'offered_builds', to_jsonb(t), build_id, project_id FROM offered_builds t
        UNION ALL SELECT 'releases', to_jsonb(t), build_id, project_id FROM releases t)
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'kind', kind, 'fields', fields, 'built_at', b.created_at,
        'project', (SELECT name FROM projects WHERE id = coalesce(k.project_id, b.project_id)))
        ORDER BY kind, fields::text), '[]')::text
    FROM kept k LEFT JOIN LATERAL (
        SELECT created_at, project_id FROM builds WHERE id = k.build_id AND collected_at IS NULL OFFSET 0) b ON true";

/// All that it takes to download and publish the build, but not to build it again. The page is
/// written once and a later rebuild may yet differ, so it leaves out the rebuilds that matched.
const BUILD_PAGE: &str = "
    WITH own AS MATERIALIZED (SELECT * FROM build_rows WHERE build_id = $1),
    made AS MATERIALIZED (
        SELECT * FROM runs WHERE id = ANY(ARRAY(SELECT run_id FROM own))
        UNION SELECT * FROM runs WHERE action_id = ANY(ARRAY(
            SELECT action_id FROM judged_bundles WHERE build_id = $1
                AND (verdict = 'unstable' OR EXISTS (SELECT FROM build_missing_bundles WHERE build_id = $1)))))
    SELECT json_build_object(
        'project', (SELECT name FROM projects WHERE id = b.project_id),
        'build', b,
        'budgets', ARRAY(SELECT to_json(budgets) FROM budgets WHERE build_id = $1),
        'rows', ARRAY(SELECT to_json(own) FROM own),
        'layouts', ARRAY(SELECT to_json(l) FROM layouts l WHERE id = ANY(ARRAY(SELECT layout_id FROM own))),
        'runs', ARRAY(SELECT to_json(made) FROM made ORDER BY id),
        'outputs', ARRAY(SELECT to_json(o) FROM (
            SELECT run_id, project_id, size, crc, slot, file, digest, md5, object, lost_object, collected,
                found_bundle, found_dependencies, found_assets, origin
            FROM outputs WHERE run_id = ANY(ARRAY(SELECT id FROM made))) o))::text
    FROM builds b WHERE id = $1";

const KEPT_BUILDS: &str = "
    SELECT id FROM builds WHERE state = 'succeeded' AND collected_at IS NULL AND id = ANY(ARRAY(
        SELECT build_id FROM pins UNION SELECT build_id FROM offered_builds UNION SELECT build_id FROM releases))";

/// What to write besides progress, pins and releases that have changed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// A page of progress, even if there was none.
    Fresh,
    Build(BuildId),
    EveryBuild,
}

/// A database that was in doubt from its start writes nothing, so that a drill does not hold up
/// the original's collection.
pub(crate) async fn write(farm: &Farm, scope: Scope) -> Result<Option<Doubt>> {
    let survey = Survey::take(&farm.pool, &farm.store, &farm.id).await?;
    let doubt = survey.doubt(&farm.pool, &farm.store).await?;
    let was_sure = farm.has_written.fetch_or(doubt.is_none(), Ordering::Relaxed);
    if doubt.is_some() && !was_sure {
        return Ok(doubt);
    }
    let mut outdated = Vec::new();
    for (kind, query) in [(PROGRESS, PROGRESS_PAGE), (KEPT, KEPT_PAGE)] {
        let content: String = sqlx::query_scalar(query).fetch_one(&farm.pool).await?;
        let pages =
            Vec::from_iter(survey.with_origin("own").filter(|it| it.0.key.is_page_of(kind)));
        let is_forced = kind == PROGRESS && scope == Scope::Fresh;
        let digest = Some(Digest::of(content.as_bytes())).filter(|_| !is_forced);
        let newest = match pages.iter().max_by_key(|(_, row)| row.id) {
            Some((page, row)) if page.key.digest() == digest => row.id,
            _ => add_page(farm, kind, None, content).await?,
        };
        outdated.extend(pages.iter().filter(|it| it.1.id < newest).map(|it| it.0.key.clone()));
    }
    if scope != Scope::Fresh {
        outdated.extend(write_builds(farm, &survey, scope).await?);
    }
    farm.store.delete(outdated).await?;
    Ok(doubt)
}

/// Returns the pages that are no longer needed.
async fn write_builds(farm: &Farm, survey: &Survey, scope: Scope) -> Result<Vec<ObjectKey>> {
    let kept: Vec<i64> = sqlx::query_scalar(KEPT_BUILDS).fetch_all(&farm.pool).await?;
    let written: HashSet<_> = survey.with_origin("own").filter_map(|it| it.1.build_id).collect();
    for &build in &kept {
        let is_asked = scope == Scope::EveryBuild || scope == Scope::Build(BuildId(build));
        if is_asked && !written.contains(&build) {
            let page = sqlx::query_scalar(BUILD_PAGE).bind(build).fetch_optional(&farm.pool);
            if let Some(content) = page.await? {
                add_page(farm, BUILD, Some(build), content).await?;
            }
        }
    }
    if scope != Scope::EveryBuild {
        return Ok(Vec::new());
    }
    // An old page's row stays a while, in case a copy of the store still holds the page.
    sqlx::query("DELETE FROM ledger_pages WHERE created_at < now() - interval '30 days' AND object <> ALL($1)")
        .bind(column(&survey.0, |(page, _)| page.key.as_str()))
        .execute(&farm.pool)
        .await?;
    let kept: HashSet<_> = kept.into_iter().collect();
    let own = survey.with_origin("own");
    let unkept = own.filter(|(_, row)| row.build_id.is_some_and(|build| !kept.contains(&build)));
    Ok(unkept.chain(survey.with_origin("settled")).map(|(page, _)| page.key.clone()).collect())
}

/// Returns the id of its row.
async fn add_page(farm: &Farm, kind: &str, build: Option<i64>, content: String) -> Result<i64> {
    let key = ObjectKey::fresh_page(&farm.id, kind, Digest::of(content.as_bytes()));
    let row = sqlx::query_scalar(
        "WITH awake AS (UPDATE farm SET asleep = NULL WHERE asleep IS NOT NULL)
         INSERT INTO ledger_pages (object, origin, build_id) VALUES ($1, 'own', $2) RETURNING id",
    );
    let id = row.bind(key.as_str()).bind(build).fetch_one(&farm.pool).await?;
    farm.store.put(&key, content.into()).await?;
    Ok(id)
}

pub(crate) async fn write_forever(farm: Arc<Farm>) {
    let mut settled = farm.signals.subscribe(Signal::BuildSettled);
    let (mut written, mut pulse) = (String::new(), Instant::now());
    loop {
        let round = async {
            let progress: String = sqlx::query_scalar(PROGRESS_PAGE).fetch_one(&farm.pool).await?;
            if progress != written {
                write(&farm, Scope::EveryBuild).await?;
                (written, pulse) = (progress, Instant::now());
            } else if pulse.elapsed() >= PULSE {
                write(&farm, Scope::Fresh).await?;
                pulse = Instant::now();
            }
            Result::<()>::Ok(())
        };
        if let Err(error) = round.await {
            tracing::warn!("cannot write the ledger, and will try again: {error}");
        }
        settled.wait(POLL_INTERVAL).await;
    }
}
