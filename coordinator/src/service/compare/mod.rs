//! Comparing two builds.

mod deltas;
mod inputs;

use bundlefarm_model::BuildId;
pub use deltas::Deltas;
use inputs::InputReader;

use super::Farm;
use crate::db;
use crate::domain::builds::{BuildName, BuildScope, NamedBuild};
use crate::domain::compare::{
    BUNDLES_PER_BATCH, BundleChange, Evidence, MAX_CAUSES, Moves, differing,
};
use crate::domain::error::{FarmError, Result};

/// How far back from a merge base a baseline is looked for.
const MAX_ANCESTORS: usize = 1000;

/// None if the name stands for no build of the same project and platform.
pub async fn find_baseline(farm: &Farm, build: BuildId, name: &str) -> Result<Option<BuildId>> {
    let label = match BuildName::parse(name)? {
        BuildName::Label(label) => label,
        BuildName::Id(id) => {
            return match db::compare::judge_baseline(&farm.pool, build, id).await? {
                Some(false) => Ok(Some(id)),
                Some(true) => Err(FarmError::FailedBaseline(id)),
                None => Err(FarmError::ForeignBaseline(id)),
            };
        }
    };
    if let Some(found) = db::compare::newest_baseline(&farm.pool, build, &label).await? {
        return Ok(Some(found));
    }
    let own = super::builds::summary(farm, build).await?;
    let (projects, platform) =
        (Some(vec![own.project.to_string()]), Some(own.platform.to_string()));
    let scope = BuildScope { projects, platform };
    let released = db::builds::names::by_release(&farm.pool, &scope, &label).await?;
    // Players have such a release, so it must not be passed over for a fallback.
    (!released.is_empty()).then(|| NamedBuild::the_only(&released, name)).transpose()
}

/// The build of the first of some commits that has one.
pub async fn nearest_baseline(
    farm: &Farm,
    build: BuildId,
    commits: &[String],
) -> Result<Option<BuildId>> {
    let commits = &commits[..commits.len().min(MAX_ANCESTORS)];
    db::compare::nearest_baseline(&farm.pool, build, commits).await
}

/// Sorted by name. What a partial build left out was neither added nor removed, unless a player
/// who has only the old build would have to download it. Only the bundle `in_full` has all its causes.
pub async fn builds(
    farm: &Farm,
    old: BuildId,
    new: BuildId,
    in_full: Option<&str>,
) -> Result<Vec<BundleChange>> {
    let db = &mut *farm.pool.acquire().await?;
    let runs = db::compare::unshared_runs(db, old, new).await?;
    let old = db::compare::side(db, old).await?.require_complete()?;
    let new = db::compare::side(db, new).await?.require_complete()?;
    let old_bundles = db::compare::built_bundles(db, old.id, Some(&runs)).await?;
    let new_bundles = db::compare::built_bundles(db, new.id, Some(&runs)).await?;
    let pairs = differing(&old_bundles, &new_bundles, new.partial);

    let mut readers = [&old, &new].map(|build| InputReader::new(build.project_id));
    let (mut moves, mut changes) = (Moves::default(), Vec::new());
    for batch in pairs.chunks(BUNDLES_PER_BATCH) {
        let side =
            |side: usize| batch.iter().filter_map(|(_, pair)| pair[side]).collect::<Vec<_>>();
        let mut olds = db::compare::contents(db, &side(0)).await?.into_iter();
        let mut news = db::compare::contents(db, &side(1)).await?.into_iter();
        for &(name, [a, b]) in batch {
            let before = a.and_then(|_| olds.next()).unwrap_or_default();
            let after = b.and_then(|_| news.next()).unwrap_or_default();
            moves.note(name, &before, &after);
            let mut evidence = Evidence::of_assets(&before, &after);
            let mut change = BundleChange::of(name, [a, b]);
            if let (Some(a), Some(b)) = (a, b) {
                let edits = after.edits_since(&before);
                change.wasted_bytes = edits.wasted_in(b);
                if a.action_key == b.action_key && !a.action_key.is_empty() {
                    evidence = Evidence::of_same_inputs();
                } else {
                    match (readers[0].read(db, a).await?, readers[1].read(db, b).await?) {
                        (Some(a), Some(b)) => evidence.add_inputs(&a, &b, &after.assets),
                        _ => evidence.add_entries(edits),
                    }
                }
            }
            changes.push((change, evidence));
        }
    }
    let same_rules = old.rules_digest.zip(new.rules_digest).map(|(old, new)| old == new);
    let explain = |(change, evidence): (BundleChange, Evidence)| {
        let most = if in_full == Some(&change.name) { usize::MAX } else { MAX_CAUSES };
        let (causes, omitted_causes) = evidence.causes(&moves, same_rules, most);
        BundleChange { causes, omitted_causes, ..change }
    };
    Ok(changes.into_iter().map(explain).collect())
}
