//! Sweeping in short turns at the project's queue lock, between which running builds go on.

use std::collections::BTreeSet;

use bundlefarm_model::{BuildId, ProjectId};

use crate::db::collection::bytes::{self, Unwanted};
use crate::db::collection::{marks, rows};
use crate::db::{self, Lock, Transaction};
use crate::domain::collection::{Amount, Marks, ROWS_PER_TURN, Retention, packs_by_turn};
use crate::domain::error::Result;
use crate::service::Farm;

pub(super) struct Sweep<'a> {
    pub farm: &'a Farm,
    pub retention: &'a Retention,
    pub marks: Marks,
    /// Those that it has collected.
    pub builds: BTreeSet<BuildId>,
}

impl Sweep<'_> {
    /// Every build is then either marked or collected.
    pub async fn turn(&mut self) -> Result<Transaction> {
        let mut turn = db::lock(&self.farm.pool, Lock::Queue, self.marks.project).await?;
        marks::extend(&mut turn, &mut self.marks, self.retention).await?;
        self.builds.extend(bytes::builds(&mut turn, &self.marks).await?);
        Ok(turn)
    }

    pub async fn outputs(&mut self) -> Result<Amount> {
        let mut sizes = Vec::new();
        for batch in
            bytes::unmarked_contents(&self.farm.pool, &self.marks).await?.chunks(ROWS_PER_TURN)
        {
            let mut turn = self.turn().await?;
            let unwanted = bytes::outputs(&mut turn, &self.marks, batch).await?;
            sizes.extend(self.delete(turn, unwanted).await?);
        }
        Ok(Amount::of(sizes))
    }

    pub async fn packs(&mut self) -> Result<Amount> {
        let mut sizes = Vec::new();
        for batch in packs_by_turn(bytes::unmarked_packs(&self.farm.pool, &self.marks).await?) {
            let mut turn = self.turn().await?;
            let unwanted = bytes::packs(&mut turn, &self.marks, &batch, self.retention).await?;
            sizes.extend(self.delete(turn, unwanted).await?);
        }
        Ok(Amount::of(sizes))
    }

    /// Returns their sizes.
    async fn delete(&self, turn: Transaction, unwanted: Vec<Unwanted>) -> Result<Vec<u64>> {
        end(turn, self.retention).await?;
        if !self.retention.dry_run {
            self.farm.store.delete(db::column(&unwanted, |it| it.object.as_str().into())).await?;
        }
        Ok(db::column(&unwanted, |it| it.size))
    }

    /// Returns about how many rows went, and how many builds were forgotten altogether.
    pub async fn rows(&self) -> Result<(u64, u64)> {
        let (project, collected) =
            (self.marks.project, Vec::from_iter(self.builds.iter().copied()));
        // Submissions wait for this lock, but running builds do not.
        let mut db = db::lock(&self.farm.pool, Lock::Intake, project).await?;
        let due = rows::due(&mut db, project, &collected, self.retention.keep_records).await?;
        let mut deleted = rows::strip(&mut db, project, &due.to_strip).await?;
        if !due.to_forget.is_empty() {
            deleted += rows::forget(&mut db, project, &due.to_forget).await?;
        }
        end(db, self.retention).await?;
        if !due.to_forget.is_empty() {
            deleted += self.actions(project, &due.to_forget).await?;
        }
        Ok((deleted, due.to_forget.len() as u64))
    }

    async fn actions(&self, project: ProjectId, forgotten: &[BuildId]) -> Result<u64> {
        let unused = rows::unused_actions(&self.farm.pool, project, forgotten).await?;
        let mut deleted = 0;
        for batch in unused.actions.chunks(ROWS_PER_TURN) {
            let mut turn = db::lock(&self.farm.pool, Lock::Intake, project).await?;
            db::also_lock(&mut turn, Lock::Queue, project).await?;
            deleted +=
                rows::forget_actions(&mut turn, project, batch, &unused.ended_builds).await?;
            end(turn, self.retention).await?;
        }
        if !self.retention.dry_run {
            rows::forget_tasks(&self.farm.pool, project).await?;
        }
        Ok(deleted)
    }
}

pub(super) async fn end(transaction: Transaction, retention: &Retention) -> Result<()> {
    if retention.dry_run { transaction.rollback().await } else { transaction.commit().await }?;
    Ok(())
}
