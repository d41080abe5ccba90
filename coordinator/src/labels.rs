//! A build's revision, branch and idempotency key.

use bundlefarm_model::{Branch, BuildId, Digest, IdempotencyKey, ProjectId, Revision};
use bundlefarm_proto::v1;
use serde::Serialize;
use sqlx::PgConnection;

use crate::error::Result;
use crate::report_error::ReportError;

pub(crate) struct Labels {
    pub revision: Option<Revision>,
    branch: Option<Branch>,
    key: Option<(IdempotencyKey, Digest)>,
}

impl Labels {
    /// `content` is what must be the same for a submission to count as a retry.
    pub(crate) fn new(labels: Option<v1::Labels>, content: &impl Serialize) -> Result<Self> {
        let labels = labels.unwrap_or_default();
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let revision = given(&labels.revision).map(|text| text.parse()).transpose()?;
        let branch = Branch::as_typed(&labels.branch)?;
        let key = match given(&labels.idempotency_key) {
            Some(key) => Some((
                key.parse()?,
                Digest::of(&serde_json::to_vec(&(&revision, &branch, content))?),
            )),
            None => None,
        };
        Ok(Self { revision, branch, key })
    }

    /// The build that this submission repeats. The caller holds the project's queue lock.
    ///
    /// A build that was cancelled or lost its sources gives up its key, or no retry could succeed.
    pub(crate) async fn repeated(
        &self,
        db: &mut PgConnection,
        project: ProjectId,
    ) -> Result<Option<BuildId>> {
        let Some((key, submission)) = &self.key else { return Ok(None) };
        let earlier: Option<(i64, bool)> = sqlx::query_as(
            "WITH freed AS (
                 UPDATE builds SET idempotency_key = NULL
                 WHERE project_id = $1 AND idempotency_key = $2 AND (state = 'cancelled' OR sources_lost)
                 RETURNING id)
             SELECT id, submission = $3 FROM builds
             WHERE project_id = $1 AND idempotency_key = $2 AND NOT EXISTS (SELECT FROM freed)",
        )
        .bind(project.0)
        .bind(key.as_str())
        .bind(submission.0)
        .fetch_optional(db)
        .await?;
        match earlier {
            Some((id, false)) => Err(ReportError::KeyInUse(key.clone(), BuildId(id)).into()),
            earlier => Ok(earlier.map(|(id, _)| BuildId(id))),
        }
    }

    pub(crate) async fn attach(&self, db: &mut PgConnection, build: BuildId) -> Result<()> {
        sqlx::query("UPDATE builds SET revision = $2, branch = $3, idempotency_key = $4, submission = $5 WHERE id = $1")
            .bind(build.0)
            .bind(self.revision.as_ref().map(Revision::as_str))
            .bind(self.branch.as_ref().map_or("", Branch::as_str))
            .bind(self.key.as_ref().map(|(key, _)| key.as_str()))
            .bind(self.key.as_ref().map(|(_, submission)| submission.0))
            .execute(db)
            .await?;
        Ok(())
    }
}
