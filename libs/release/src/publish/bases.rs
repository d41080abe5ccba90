//! Chooses, for each new file, the old ones to make deltas from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::transfer::Transfer;
use super::{Content, PublishError};
use crate::patch::Sketch;
use crate::{ReleaseFile, ReleaseManifest, parallel};

/// Below this, no delta could pay for its line in the manifest.
const MIN_BYTES: u64 = 256;

/// For every file that the live release (the first of `recent`) lacks: at most one base from each
/// recent release. Files that are live already got their deltas when they were new.
pub(super) fn choose(
    transfer: &Transfer,
    new: &ReleaseManifest,
    recent: &[&ReleaseManifest],
) -> Result<BTreeMap<Content, BTreeSet<Content>>, PublishError> {
    let content = |file: &ReleaseFile| Content::from(&file.payload);
    let contents = |manifest: &ReleaseManifest| manifest.files().map(content).collect();
    let kept: HashSet<Content> = contents(new);
    let live: HashSet<Content> = recent.first().map(|live| contents(live)).unwrap_or_default();
    let mut bases: BTreeMap<Content, BTreeSet<Content>> = BTreeMap::new();
    let mut sketches: HashMap<Content, Option<Sketch>> = HashMap::new();
    for old in recent {
        let had: HashSet<Content> = contents(old);
        let by_path: HashMap<_, _> = old.files().map(|file| (&file.path, content(file))).collect();
        let mut strangers = BTreeSet::new();
        for bundle in &new.bundles {
            let namesake = old.position(bundle.name.as_str()).map(|index| &old.bundles[index]);
            for file in &bundle.files {
                let target = content(file);
                if live.contains(&target) || had.contains(&target) || target.size < MIN_BYTES {
                    continue;
                }
                // Engines that put a hash in the file's name still keep the bundle's.
                let mut siblings = namesake.into_iter().flat_map(|bundle| &bundle.files);
                let sibling = siblings.find(|old| old.path.extension() == file.path.extension());
                match by_path.get(&file.path).copied().or(sibling.map(content)) {
                    Some(base) => bases.entry(target).or_default().insert(base),
                    None => strangers.insert(target),
                };
            }
        }

        // A renamed or split bundle took its content from a file that is gone or has changed.
        let gone: BTreeSet<Content> = had.difference(&kept).copied().collect();
        if strangers.is_empty() || gone.is_empty() {
            continue;
        }
        let unseen = strangers.union(&gone).filter(|file| !sketches.contains_key(file));
        let unseen: Vec<Content> = unseen.copied().collect();
        let made = parallel::map(&unseen, transfer.threads(), |&file| transfer.sketch(file))?;
        sketches.extend(unseen.into_iter().zip(made));
        let sketched = |files: &BTreeSet<Content>| -> (Vec<Content>, Vec<&Sketch>) {
            files.iter().filter_map(|file| Some((*file, sketches.get(file)?.as_ref()?))).unzip()
        };
        let ((strangers, new_sketches), (gone, old_sketches)) =
            (sketched(&strangers), sketched(&gone));
        for (target, closest) in
            strangers.into_iter().zip(Sketch::closest(&new_sketches, &old_sketches))
        {
            bases.entry(target).or_default().extend(closest.map(|index| gone[index]));
        }
    }
    Ok(bases)
}
