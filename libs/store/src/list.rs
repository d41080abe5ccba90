//! Listing and deleting objects, for collection and checks.

use bundlefarm_model::{Digest, ProjectId};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectMeta;

use crate::{Location, ObjectKey, Store, StoreError};

#[derive(Debug)]
pub struct Listed {
    pub key: ObjectKey,
    pub size: u64,
    /// Seconds since 1970, by the store's clock.
    pub written_at: i64,
}

impl Store {
    /// A project's sources and outputs, in no order.
    pub fn list(&self, project: ProjectId) -> BoxStream<'static, Result<Listed, StoreError>> {
        let listed = |found: ObjectMeta| Listed {
            key: ObjectKey(found.location),
            size: found.size,
            written_at: found.last_modified.timestamp(),
        };
        let folder = ObjectKey::project_folder(project).into();
        self.objects.list(Some(&folder)).map_ok(listed).err_into().boxed()
    }

    /// The ids of the farms that have marked this store.
    pub async fn farms(&self) -> Result<Vec<String>, StoreError> {
        let marks = self.objects.list(Some(&ObjectKey::FARMS.into()));
        let id = |mark: ObjectMeta| mark.location.filename().unwrap_or_default().to_owned();
        Ok(marks.map_ok(id).try_collect().await?)
    }

    /// Writes, reads and deletes a small object, as a farm must be able to.
    pub async fn probe(&self) -> Result<(), StoreError> {
        let (key, content) = (ObjectKey::probe(), b"probe");
        self.put(&key, content.to_vec().into()).await?;
        let (size, digest) = (content.len() as u64, Digest::of(content));
        self.read_many(&[Location { object: key.clone(), offset: 0, size, digest }]).await?;
        self.delete(vec![key]).await
    }

    /// One that is gone already is no error.
    pub async fn delete(&self, keys: Vec<ObjectKey>) -> Result<(), StoreError> {
        let mut deleted =
            self.objects.delete_stream(stream::iter(keys).map(|key| Ok(key.0)).boxed());
        while let Some(outcome) = deleted.next().await {
            match outcome {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
