//! Which bundles differ between two builds, and why.

mod baseline;
mod causes;
mod contents;
mod inputs;

use std::collections::BTreeMap;

pub(crate) use baseline::find_baseline;
use bundlefarm_model::{BuildId, BuildState, ProjectId};
use bundlefarm_proto::v1;
pub(crate) use contents::{BUNDLES_PER_BATCH, BuiltBundle, Contents, Moves};
use sqlx::{FromRow, PgConnection, PgPool};

use crate::error::{FarmError, Result};
use crate::report_error::ReportError;
use causes::Evidence;
use inputs::InputReader;

#[derive(FromRow)]
struct Compared {
    project_id: i64,
    state: String,
    partial: bool,
    rules_digest: Option<Vec<u8>>,
}

impl Compared {
    async fn read(
        db: &mut PgConnection,
        id: BuildId,
        runs: &[i64],
    ) -> Result<(Self, Vec<BuiltBundle>)> {
        let build = sqlx::query_as(
            "SELECT project_id, state, partial, rules_digest FROM builds WHERE id = $1",
        );
        let build: Self =
            build.bind(id.0).fetch_optional(&mut *db).await?.ok_or(FarmError::NoSuchBuild(id))?;
        if build.state != BuildState::Succeeded.as_str() {
            return Err(ReportError::Incomplete(id, build.state).into());
        }
        Ok((build, BuiltBundle::made_by(db, id, Some(runs)).await?))
    }
}

/// Sorted by name. What a partial build left out was neither added nor removed, unless a player
/// who has only the old build would have to download it.
pub(crate) async fn builds(
    pool: &PgPool,
    old: BuildId,
    new: BuildId,
) -> Result<Vec<v1::BundleChange>> {
    let db = &mut *pool.acquire().await?;
    // What both builds have from one run cannot differ, so the cost follows the change.
    let runs = sqlx::query_scalar(
        "SELECT run_id FROM build_rows WHERE build_id IN ($1, $2) AND run_id IS NOT NULL
         GROUP BY run_id, slot, layout_id HAVING count(*) = 1",
    );
    let runs: Vec<i64> = runs.bind(old.0).bind(new.0).fetch_all(&mut *db).await?;
    let (old, old_bundles) = Compared::read(db, old, &runs).await?;
    let (new, new_bundles) = Compared::read(db, new, &runs).await?;
    let mut pairs = BTreeMap::<&str, [Option<&BuiltBundle>; 2]>::new();
    for (side, bundles) in [&old_bundles, &new_bundles].into_iter().enumerate() {
        bundles.iter().for_each(|it| pairs.entry(&it.name).or_default()[side] = Some(it));
    }
    pairs.retain(|_, [a, b]| {
        a.map(BuiltBundle::digest) != b.map(BuiltBundle::digest) && (b.is_some() || !new.partial)
    });
    let pairs: Vec<_> = pairs.into_iter().collect();

    let mut readers = [&old, &new].map(|build| InputReader::new(ProjectId(build.project_id)));
    let (mut moves, mut changes) = (Moves::default(), Vec::new());
    for batch in pairs.chunks(BUNDLES_PER_BATCH) {
        let side =
            |side: usize| batch.iter().filter_map(|(_, pair)| pair[side]).collect::<Vec<_>>();
        let mut olds = Contents::of(db, &side(0)).await?.into_iter();
        let mut news = Contents::of(db, &side(1)).await?.into_iter();
        for &(name, [a, b]) in batch {
            let before = a.and_then(|_| olds.next()).unwrap_or_default();
            let after = b.and_then(|_| news.next()).unwrap_or_default();
            moves.note(name, &before, &after);
            let mut evidence = Evidence::of_assets(&before, &after);
            let mut change = v1::BundleChange {
                name: name.to_owned(),
                change: if a.is_some() { "removed" } else { "added" }.to_owned(),
                old_size: a.map(|bundle| bundle.size as u64),
                new_size: b.map(|bundle| bundle.size as u64),
                ..Default::default()
            };
            if let (Some(a), Some(b)) = (a, b) {
                let edits = after.edits_since(&before);
                (change.change, change.wasted_bytes) = ("changed".to_owned(), edits.wasted_in(b));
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
    let explain = |(change, evidence): (v1::BundleChange, Evidence)| {
        let (causes, omitted_causes) = evidence.causes(&moves, same_rules);
        v1::BundleChange { causes, omitted_causes, ..change }
    };
    Ok(changes.into_iter().map(explain).collect())
}
