//! Carries earlier releases' deltas into a new manifest, for clients to chain. No patch is made.

use std::collections::{BTreeMap, HashMap};

use bundlefarm_model::{Digest, Guard};

use crate::routes::starts;
use crate::{Patch, Payload, ReleaseManifest, patch};

/// Of earlier contents, for one file.
const MAX_LINKS: u64 = 64;
/// Every new install downloads the links, at some 100 bytes each, so a small file gets few.
const FILE_BYTES_PER_LINK: u64 = 2048;

/// The deltas that some manifests list, by the content that they give. A chain stays behind one
/// guard, since a player may get through no other.
pub(super) struct KnownDeltas(HashMap<(Digest, Option<Guard>), Payload>);

impl KnownDeltas {
    pub fn of<'a>(
        manifests: impl Iterator<Item = &'a ReleaseManifest>,
        is_on_site: impl Fn(&Payload, &Patch) -> bool,
    ) -> Self {
        let mut known = HashMap::new();
        for payload in manifests.flat_map(ReleaseManifest::payloads) {
            for delta in
                payload.patches.iter().filter(|it| it.base.is_some() && is_on_site(payload, it))
            {
                list(
                    known
                        .entry((payload.blake3, payload.guard.clone()))
                        .or_insert_with(|| bare(payload)),
                    *delta,
                );
            }
        }
        Self(known)
    }

    /// Adds the deltas to `manifest`'s own files, and the waypoints that lead there.
    pub fn add_to(&self, manifest: &mut ReleaseManifest) {
        let mut waypoints = BTreeMap::new();
        for file in manifest.files_mut() {
            let target = &mut file.payload;
            let guard = target.guard.clone();
            let known = |content| self.0.get(&(content, guard.clone()));
            for delta in known(target.blake3).into_iter().flat_map(|it| &it.patches) {
                list(target, *delta);
            }
            let whole = target.download_size(|_| false);
            let links = starts(target, known)
                .take_while(|start| patch::pays(start.cost, whole))
                .filter(|start| start.hop.gives.blake3 != target.blake3)
                .take(MAX_LINKS.min(whole / FILE_BYTES_PER_LINK) as usize);
            for hop in links.map(|start| start.hop) {
                let waypoint = waypoints.entry(hop.gives.blake3).or_insert_with(|| bare(hop.gives));
                if waypoint.guard == guard {
                    list(waypoint, *hop.patch);
                }
            }
        }
        manifest.routes.waypoints = waypoints.into_values().collect();
    }
}

fn bare(payload: &Payload) -> Payload {
    Payload { patches: Vec::new(), guard: payload.guard.clone(), ..*payload }
}

/// Keeps one patch from each base, in the order of the bases.
fn list(payload: &mut Payload, patch: Patch) {
    if let Err(place) = payload.patches.binary_search_by_key(&patch.base, |it| it.base) {
        payload.patches.insert(place, patch);
    }
}
