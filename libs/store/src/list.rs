//! Listing and deleting objects, for collection and checks.

use bundlefarm_model::ProjectId;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectMeta;

use crate::{ObjectKey, Store, StoreError};

#[derive(Debug, Clone)]
pub struct Listed {
    pub key: ObjectKey,
    pub size: u64,
    /// Seconds since 1970, by the store's clock.
    pub written_at: i64,
}

impl Store {
    /// A project's sources and outputs, in no order.
    pub fn list(&self, project: ProjectId) -> BoxStream<'static, Result<Listed, StoreError>> {
        self.list_folder(ObjectKey::project_folder(project))
    }

    pub(crate) fn list_folder(
        &self,
        folder: String,
    ) -> BoxStream<'static, Result<Listed, StoreError>> {
        let listed = |found: ObjectMeta| Listed {
            key: ObjectKey(found.location),
            size: found.size,
            written_at: found.last_modified.timestamp(),
        };
        let (store, found) = (self.clone(), self.objects.list(Some(&folder.as_str().into())));
        found.map_ok(listed).map_err(move |error| store.failure(&folder, error)).boxed()
    }

    /// One that is gone already is no error.
    pub async fn delete(&self, keys: Vec<ObjectKey>) -> Result<(), StoreError> {
        let mut deleted =
            self.objects.delete_stream(stream::iter(keys).map(|key| Ok(key.0)).boxed());
        while let Some(outcome) = deleted.next().await {
            match outcome {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(self.failure("", error)),
            }
        }
        Ok(())
    }
}
