//! The pages of builds' inventories, which rest among the documents.

use bundlefarm_model::{BuildId, Digest, ProjectId};

use crate::db::{Connection, bytea, sql};
use crate::domain::error::Result;

/// Unless the build has a list already, or is collected.
pub async fn list_pages(db: &mut Connection, build: BuildId, pages: &[Digest]) -> Result<()> {
    let insert = sqlx::query(sql!(
        "INSERT INTO inventories SELECT id, project_id, $2 FROM builds WHERE id = $1 AND snapshot_id IS NOT NULL
         ON CONFLICT DO NOTHING"
    ));
    insert.bind(build.0).bind(bytea(pages)).execute(db).await?;
    Ok(())
}

pub struct Page {
    pub digest: Digest,
    pub is_stored: bool,
}
crate::db::from_row!(Page { digest, is_stored });

/// In order.
pub async fn pages(db: &mut Connection, build: BuildId) -> Result<Vec<Page>> {
    let pages = sqlx::query_as(sql!(
        "SELECT page AS digest, (SELECT true FROM documents WHERE project_id = i.project_id AND digest = page) IS NOT NULL AS is_stored
         FROM inventories i, unnest(pages) WITH ORDINALITY AS listed (page, position) WHERE build_id = $1 ORDER BY position"
    ));
    Ok(pages.bind(build.0).fetch_all(db).await?)
}

/// In the order asked for.
pub async fn bodies(
    db: &mut Connection,
    project: ProjectId,
    pages: &[Digest],
) -> Result<Vec<Option<Vec<u8>>>> {
    let bodies = sqlx::query_scalar(sql!(
        "SELECT (SELECT body FROM documents WHERE project_id = $1 AND digest = page)
         FROM unnest($2::bytea[]) WITH ORDINALITY AS listed (page, position) ORDER BY position"
    ));
    Ok(bodies.bind(project.0).bind(bytea(pages)).fetch_all(db).await?)
}
