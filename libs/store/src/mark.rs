//! The mark that ties a store to its farm, and the farm's ledger.
//!
//! A folder that is not mounted, or a mistyped bucket, looks like a store that has lost everything.
//! Only the mark tells the two apart.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use object_store::ObjectStoreExt;

use crate::{Listed, ObjectKey, Store, StoreError};

const FRESH: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Owner {
    farm: String,
    mark_seen: Mutex<Option<Instant>>,
}

impl Owner {
    fn mark_seen(&self) -> MutexGuard<'_, Option<Instant>> {
        self.mark_seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// From now on, without this farm's mark no object counts as lost, and no folder is written to.
    pub fn of_farm(self, farm: &str) -> Self {
        let owner = Owner { farm: farm.to_owned(), mark_seen: Mutex::default() };
        Self { owner: Some(Arc::new(owner)), ..self }
    }

    /// Leaves the farm's id in the store.
    pub async fn mark(&self, farm: &str) -> Result<(), StoreError> {
        let unowned = Self { owner: None, ..self.impatient() };
        unowned.put(&ObjectKey::of_farm(farm), farm.to_owned().into()).await
    }

    /// Fails if the store is [of a farm](Self::of_farm) whose mark it lacks.
    pub async fn check_mark(&self) -> Result<(), StoreError> {
        let Some(owner) = &self.owner else { return Ok(()) };
        let mark = ObjectKey::of_farm(&owner.farm);
        let found = self.prompt.head(&mark.0).await;
        *owner.mark_seen() = found.is_ok().then(Instant::now);
        match found {
            Ok(_) => Ok(()),
            Err(object_store::Error::NotFound { .. }) => {
                Err(StoreError::Unmarked { url: self.url.to_string(), mark })
            }
            Err(error) => Err(self.failure(mark.as_str(), error)),
        }
    }

    /// Before a write. It only keeps litter out of a mount point, so it may be lax.
    pub(crate) async fn check_mounted(&self) -> Result<(), StoreError> {
        let seen = self.owner.as_ref().and_then(|owner| *owner.mark_seen());
        match self.folder.is_none() || seen.is_some_and(|seen| seen.elapsed() < FRESH) {
            true => Ok(()),
            false => self.check_mark().await,
        }
    }

    /// A write to a folder that is not mounted succeeds, and vanishes once it is.
    pub(crate) async fn check_landed(&self, key: &ObjectKey) -> Result<(), StoreError> {
        let (Some(folder), Some(owner)) = (&self.folder, &self.owner) else { return Ok(()) };
        let mark = ObjectKey::of_farm(&owner.farm);
        let files = [&mark, key].map(|key| folder.join(key.as_str()));
        let looking = tokio::task::spawn_blocking(move || files.iter().all(|file| file.exists()));
        let has_landed = looking.await.unwrap_or(false);
        *owner.mark_seen() = has_landed.then(Instant::now);
        if has_landed {
            Ok(())
        } else {
            Err(StoreError::Unmarked { url: self.url.to_string(), mark })
        }
    }

    /// The ids of the farms that have marked this store.
    pub async fn farms(&self) -> Result<Vec<String>, StoreError> {
        let id = |mark: Listed| mark.key.0.filename().unwrap_or_default().to_owned();
        self.list_folder(ObjectKey::FARMS.to_owned()).map_ok(id).try_collect().await
    }

    /// The pages of a farm's ledger, in no order.
    pub async fn ledger(&self, farm: &str) -> Result<Vec<Listed>, StoreError> {
        let pages = self.list_folder(ObjectKey::ledger_folder(farm)).try_collect().await?;
        self.check_mark().await?;
        Ok(pages)
    }
}
