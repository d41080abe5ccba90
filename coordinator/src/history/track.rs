//! The builds of one project, platform and branch.

use bundlefarm_model::{BuildId, ProjectId};
use sqlx::PgConnection;

use crate::database::look_up;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Track(pub i64);

impl Track {
    /// The caller holds the project's history lock.
    pub async fn of(db: &mut PgConnection, build: BuildId) -> Result<Self> {
        let id = sqlx::query_scalar(
            "INSERT INTO history_tracks AS t (project_id, platform, branch)
             SELECT project_id, platform, branch FROM builds WHERE id = $1
             ON CONFLICT (project_id, lower(platform), branch) DO UPDATE SET branch = t.branch RETURNING id",
        );
        Ok(Self(id.bind(build.0).fetch_one(db).await?))
    }

    /// History is in the order of submission, so builds that overtook this one are taken out, to be
    /// recorded again after it. False if one of them is collected and so cannot be.
    pub async fn rewind_to(self, db: &mut PgConnection, build: BuildId) -> Result<bool> {
        let all_remain: Option<bool> = sqlx::query_scalar(
            "SELECT bool_and((SELECT true FROM build_rows WHERE build_id = h.build_id LIMIT 1) IS NOT NULL)
             FROM history_builds h WHERE track_id = $1 AND build_id > $2",
        )
        .bind(self.0)
        .bind(build.0)
        .fetch_one(&mut *db)
        .await?;
        if all_remain == Some(true) {
            sqlx::query(
                "WITH later AS (DELETE FROM history_builds WHERE track_id = $1 AND build_id > $2 RETURNING build_id),
                 moves AS (DELETE FROM history_moves WHERE track_id = $1 AND build_id > $2),
                 brought AS (DELETE FROM history_versions WHERE track_id = $1 AND build_id > $2),
                 replaced AS (
                     UPDATE history_versions SET until_build = NULL
                     WHERE track_id = $1 AND until_build > $2 AND build_id < $2)
                 UPDATE builds SET history = 'owed' WHERE id = ANY(ARRAY(SELECT build_id FROM later))",
            )
            .bind(self.0)
            .bind(build.0)
            .execute(db)
            .await?;
        }
        Ok(all_remain != Some(false))
    }

    /// Forgets the entries of replaced versions that no unrecorded build can come straight after.
    pub async fn prune(self, db: &mut PgConnection, project: ProjectId) -> Result<()> {
        let released: Vec<Vec<u8>> = sqlx::query_scalar(
            "UPDATE history_versions SET needs_contents = false
             WHERE track_id = $1 AND needs_contents AND until_build < (
                 SELECT coalesce(min(b.id), 9223372036854775807) FROM history_tracks t
                 JOIN builds b ON b.project_id = t.project_id AND lower(b.platform) = lower(t.platform) AND b.branch = t.branch
                 WHERE t.id = $1 AND b.history = 'owed' AND b.state IN ('running', 'succeeded'))
             RETURNING digest",
        )
        .bind(self.0)
        .fetch_all(&mut *db)
        .await?;
        sqlx::query(concat!(
            "DELETE FROM history_contents c WHERE ctid = ANY(ARRAY(",
            look_up!("ctid", "history_contents", "digest"),
            ")) AND (SELECT true FROM history_versions WHERE digest = c.digest AND needs_contents LIMIT 1) IS NULL",
        ))
        .bind(project.0)
        .bind(released)
        .execute(db)
        .await?;
        Ok(())
    }
}
