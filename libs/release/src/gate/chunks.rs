//! Games ask for chunks by id, so an id goes on meaning the same bundles.

use std::collections::BTreeMap;

use bundlefarm_model::ChunkId;

use super::{Check, Fault};
use crate::{ReleaseBundle, ReleaseManifest};

/// All but the install.
fn chunks(manifest: &ReleaseManifest) -> BTreeMap<ChunkId, Vec<&ReleaseBundle>> {
    let mut chunks = BTreeMap::<_, Vec<_>>::new();
    for bundle in manifest.bundles.iter().filter(|bundle| bundle.chunk != ChunkId::INSTALL) {
        chunks.entry(bundle.chunk).or_default().push(bundle);
    }
    chunks
}

/// Finds an id that has none of its bundles any more, where they or its new ones changed ids. That
/// is what a lock does that was lost and written again.
pub(super) fn check(new: &ReleaseManifest, live: &ReleaseManifest) -> Option<Fault> {
    let chunk_in = |manifest: &ReleaseManifest, bundle: &ReleaseBundle| {
        manifest.bundle(bundle.name.as_str()).map(|namesake| namesake.chunk)
    };
    let now = chunks(new);
    chunks(live).into_iter().find_map(|(id, had)| {
        let has = now.get(&id)?;
        let is_kept = had.iter().any(|bundle| chunk_in(new, bundle) == Some(id));
        let is_renumbered = had.iter().any(|bundle| chunk_in(new, bundle).is_some())
            || has.iter().any(|bundle| chunk_in(live, bundle).is_some());
        let (had, has) = (&had.first()?.name, &has.first()?.name);
        (!is_kept && is_renumbered).then(|| {
            let detail = format!("chunk {id} is {had} in the live release, and would be {has}");
            Fault::new(Check::ChunkChange, detail)
        })
    })
}
