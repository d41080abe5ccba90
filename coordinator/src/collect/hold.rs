//! Keeping what a submission relies on until its build exists.

use bundlefarm_model::{Digest, ProjectId};
use sqlx::PgPool;

use crate::database::{self, Lock, column};
use crate::error::Result;

/// Of each digest. A chance match only spares a row until the next collection.
const HELD_BYTES: usize = 4;

/// Ends when dropped or, if the coordinator dies, after a day.
pub(crate) struct Hold {
    pool: PgPool,
    id: i64,
}

impl Hold {
    /// Take it before asking the database what it has.
    pub(crate) async fn take(pool: &PgPool, project: ProjectId, of: &[Digest]) -> Result<Self> {
        let starts = column(of, |digest| &digest.0[..HELD_BYTES]);
        let mut db = database::lock(pool, Lock::Queue, project).await?;
        let id = sqlx::query_scalar(
            "INSERT INTO holds (project_id, digests) VALUES ($1, $2) RETURNING id",
        );
        let id = id.bind(project.0).bind(starts).fetch_one(&mut *db).await?;
        db.commit().await?;
        Ok(Self { pool: pool.clone(), id })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let (pool, id) = (self.pool.clone(), self.id);
        tokio::spawn(async move {
            sqlx::query("DELETE FROM holds WHERE id = $1").bind(id).execute(&pool).await
        });
    }
}
