//! What can be reached from a project's roots.

use std::collections::HashSet;

use bundlefarm_model::{Action, Digest, Part, ProjectId};
use futures::TryStreamExt;
use sqlx::{PgConnection, PgPool};

use super::Retention;
use crate::database::{BATCH_ROWS, bytea, look_up};
use crate::error::Result;

/// Marks are only ever added, so marking again is cheap and can only spare more.
pub(super) struct Marks {
    pub project: ProjectId,
    pub builds: HashSet<i64>,
    pub actions: HashSet<i64>,
    /// Packs with no source that is needed. Sources move only into new packs, which are not here.
    pub unused_packs: HashSet<i64>,
    /// A submission was under way, which may rely on any pinned pack.
    pub held: bool,
    parts: HashSet<Digest>,
    sources: HashSet<Digest>,
}

/// One statement, so that a submission is seen either as its hold or as its build.
const ROOTS: &str = "
    SELECT ARRAY(
        SELECT id FROM builds b WHERE project_id = $1 AND collected_at IS NULL AND (
            state = 'running' OR finished_at > now() - $2
            OR rules_digest IS NULL AND NOT $5
            OR (SELECT true FROM build_rows WHERE build_id = b.id AND live LIMIT 1))
        UNION SELECT id FROM (
            SELECT id, row_number() OVER track AS age, first_value(finished_at) OVER track AS last_built,
                row_number() OVER (PARTITION BY lower(platform) ORDER BY id DESC) AS age_on_platform
            FROM builds WHERE project_id = $1 AND collected_at IS NULL AND state = 'succeeded' AND NOT partial
            WINDOW track AS (PARTITION BY lower(platform), branch ORDER BY id DESC)) latest
            WHERE age_on_platform <= $3 OR age <= $3 AND last_built > now() - $4
        UNION SELECT id FROM pins JOIN builds ON id = build_id WHERE project_id = $1
        UNION SELECT build_id FROM releases WHERE project_id = $1 AND build_id IS NOT NULL
        UNION SELECT build_id FROM offered_builds WHERE project_id = $1 AND offered_at > now() - interval '1 day'
    ), ARRAY(
        SELECT action_id FROM tasks WHERE project_id = $1 AND live
        UNION SELECT id FROM actions WHERE project_id = $1
            AND key = ANY(ARRAY(SELECT digest FROM held_digests WHERE project_id = $1))
    ), EXISTS (SELECT FROM holds WHERE project_id = $1)";

impl Marks {
    pub(super) async fn begin(pool: &PgPool, project: ProjectId) -> Result<Self> {
        let abandoned =
            sqlx::query("DELETE FROM holds WHERE created_at < now() - interval '1 day'");
        abandoned.execute(pool).await?;
        let packs = sqlx::query_scalar::<_, i64>("SELECT id FROM packs WHERE project_id = $1");
        Ok(Self {
            project,
            unused_packs: packs.bind(project.0).fetch(pool).try_collect().await?,
            held: false,
            builds: HashSet::new(),
            actions: HashSet::new(),
            parts: HashSet::new(),
            sources: HashSet::new(),
        })
    }

    pub(super) async fn extend(
        &mut self,
        db: &mut PgConnection,
        retention: &Retention,
    ) -> Result<()> {
        let roots = sqlx::query_as(ROOTS).bind(self.project.0).bind(retention.keep);
        let roots = roots.bind(i64::from(retention.keep_last)).bind(retention.keep_branches);
        let (mut builds, mut actions, held): (Vec<i64>, Vec<i64>, bool) =
            roots.bind(retention.imports).fetch_one(&mut *db).await?;
        self.held |= held;
        builds.retain(|&build| self.builds.insert(build));

        let used = sqlx::query_scalar::<_, i64>(
            "SELECT DISTINCT action_id FROM build_rows WHERE build_id = ANY($1) AND action_id IS NOT NULL",
        );
        actions.extend(used.bind(&builds).fetch_all(&mut *db).await?);
        actions.retain(|&action| self.actions.insert(action));
        let laid_out = sqlx::query_scalar::<_, [u8; 32]>(
            "SELECT DISTINCT unnest(parts) FROM build_builders WHERE build_id = ANY($1)",
        );
        let mut parts = laid_out.bind(&builds).fetch_all(&mut *db).await?;
        parts.retain(|&part| self.parts.insert(Digest(part)));

        let mut sources = Vec::new();
        // An import's action has no tools and no sources.
        let bodies = sqlx::query_scalar::<_, Vec<u8>>(
            "SELECT body FROM actions WHERE id = ANY($1) AND cardinality(tools) > 0",
        );
        let mut bodies = bodies.bind(&actions).fetch(&mut *db);
        // A body that cannot be read ends the collection, since its sources would go unmarked.
        while let Some(body) = bodies.try_next().await? {
            let action = Action::decode(&body)?;
            let inputs = action.inputs().into_iter().map(|entry| entry.digest);
            sources.extend(inputs.filter(|&digest| self.sources.insert(digest)));
        }
        drop(bodies);
        let bodies = sqlx::query_scalar::<_, Vec<u8>>(look_up!("body", "documents", "digest"));
        let mut bodies = bodies.bind(self.project.0).bind(&parts).fetch(&mut *db);
        while let Some(body) = bodies.try_next().await? {
            let files =
                serde_json::from_slice::<Part>(&body)?.files.into_iter().map(|file| file.digest);
            sources.extend(files.filter(|&digest| self.sources.insert(digest)));
        }
        drop(bodies);
        self.mark_packs(db, &sources).await?;
        self.mark_lost_packs(db).await
    }

    /// One that is marked lost may yet turn up.
    async fn mark_lost_packs(&mut self, db: &mut PgConnection) -> Result<()> {
        let lost = sqlx::query_as::<_, (i64, [u8; 32])>(
            "SELECT pack_id, digest FROM missing_sources
             WHERE pack_id = ANY(ARRAY(SELECT id FROM packs WHERE project_id = $1))",
        );
        let mut lost = lost.bind(self.project.0).fetch(db);
        while let Some((pack, digest)) = lost.try_next().await? {
            if self.sources.contains(&Digest(digest)) {
                self.unused_packs.remove(&pack);
            }
        }
        Ok(())
    }

    async fn mark_packs(&mut self, db: &mut PgConnection, sources: &[Digest]) -> Result<()> {
        for batch in sources.chunks(BATCH_ROWS) {
            let used = sqlx::query_scalar::<_, i64>(concat!(
                "SELECT DISTINCT pack_id FROM (",
                look_up!("pack_id", "sources", "digest"),
                ") used"
            ));
            for pack in used.bind(self.project.0).bind(bytea(batch)).fetch_all(&mut *db).await? {
                self.unused_packs.remove(&pack);
            }
        }
        Ok(())
    }
}
