//! Reading content back, checked against its hash.

use std::collections::BTreeMap;
use std::ops::Range;

use bundlefarm_model::Digest;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;

use crate::{ObjectKey, Store, StoreError};

/// Where some content lies, and what it must hash to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub object: ObjectKey,
    pub offset: u64,
    pub size: u64,
    pub digest: Digest,
}

impl Location {
    fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size)
    }
}

const WINDOW_BYTES: u64 = 4 << 20;
const OBJECTS_AT_ONCE: usize = 8;

impl Store {
    /// Content of any size, in order. If the hash is wrong, an error stands in place of the last
    /// piece, so a reader never holds all the bytes of damaged content.
    pub fn read(&self, location: Location) -> BoxStream<'static, Result<Bytes, StoreError>> {
        let (store, object, whole) = (self.clone(), location.object.clone(), location.range());
        let end = whole.end;
        let windows = whole.step_by(WINDOW_BYTES as usize).map(move |start| {
            let (store, object) = (store.clone(), object.clone());
            let window = start..end.min(start + WINDOW_BYTES);
            async move {
                let mut pieces = store.ranges(&object, std::slice::from_ref(&window)).await?;
                Ok::<_, StoreError>((pieces.pop().unwrap_or_default(), window.end == end))
            }
        });
        let mut hasher = blake3::Hasher::new();
        let checked = stream::iter(windows).buffered(2).map(move |window| {
            let (piece, last) = window?;
            hasher.update(&piece);
            if last && Digest::from(hasher.finalize()) != location.digest {
                return Err(StoreError::Damaged(location.object.clone()));
            }
            Ok(piece)
        });
        checked.boxed()
    }

    /// Small contents, in the order asked for. Neighbours in a pack share a request.
    pub async fn read_many(&self, locations: &[Location]) -> Result<Vec<Bytes>, StoreError> {
        let mut by_object: BTreeMap<&ObjectKey, Vec<usize>> = BTreeMap::new();
        for (index, location) in locations.iter().enumerate().filter(|(_, at)| at.size > 0) {
            by_object.entry(&location.object).or_default().push(index);
        }
        let reads: Vec<_> = by_object
            .into_iter()
            .map(|(object, indices)| async move {
                let ranges: Vec<_> =
                    indices.iter().map(|&index| locations[index].range()).collect();
                Ok::<_, StoreError>((self.ranges(object, &ranges).await?, indices))
            })
            .collect();
        let mut contents = vec![Bytes::new(); locations.len()];
        let mut reads = stream::iter(reads).buffer_unordered(OBJECTS_AT_ONCE);
        while let Some((pieces, indices)) = reads.try_next().await? {
            for (piece, index) in pieces.into_iter().zip(indices) {
                if Digest::of(&piece) != locations[index].digest {
                    return Err(StoreError::Damaged(locations[index].object.clone()));
                }
                // A cloud's piece can be a slice of a far larger response, which it would keep alive.
                contents[index] =
                    if self.folder.is_some() { piece } else { Bytes::copy_from_slice(&piece) };
            }
        }
        Ok(contents)
    }

    async fn ranges(
        &self,
        key: &ObjectKey,
        ranges: &[Range<u64>],
    ) -> Result<Vec<Bytes>, StoreError> {
        self.persist(|| async {
            let error = match self.objects.get_ranges(&key.0, ranges).await {
                Ok(pieces) => return Ok(pieces),
                Err(error) => error,
            };
            self.check_mark().await?;
            // Stores disagree on how to report a range past the end, so ask what is there.
            match self.objects.head(&key.0).await {
                Err(object_store::Error::NotFound { .. }) => {
                    // It may have gone away just now.
                    self.check_mark().await.and(Err(StoreError::Missing(key.clone())))
                }
                Ok(found) if ranges.iter().any(|range| range.end > found.size) => {
                    Err(StoreError::Damaged(key.clone()))
                }
                _ => Err(self.failure(key.as_str(), error)),
            }
        })
        .await
    }
}
