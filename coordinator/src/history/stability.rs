//! The stability report.

use std::collections::HashMap;

use bundlefarm_model::ProjectId;
use bundlefarm_proto::v1;
use sqlx::{PgConnection, PgPool};

use crate::database::{column, storable};
use crate::error::Result;

/// Of bundles that are searched for a culprit, and of moving assets.
const WORST: usize = 100;

/// Which builds a report covers. The default is all.
#[derive(Default)]
pub(crate) struct Window {
    pub platform: Option<String>,
    /// Empty for builds that named none.
    pub branch: Option<String>,
    /// The newest so many of each platform and branch.
    pub last: Option<u32>,
    /// A Unix time.
    pub since: Option<i64>,
}

/// Each track in a window, and its first build there.
struct Starts {
    tracks: Vec<i64>,
    builds: Vec<i64>,
}

pub(crate) async fn stability(
    pool: &PgPool,
    project: ProjectId,
    window: &Window,
) -> Result<v1::GetStabilityResponse> {
    super::catch_up(pool, project).await?;
    let mut db = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
    let tracks: Vec<(i64, i64, i64)> = sqlx::query_as(
        "SELECT t.id, min(b.build_id), count(*) FROM history_tracks t, LATERAL (
             SELECT build_id FROM history_builds
             WHERE track_id = t.id AND ($5::int8 IS NULL OR extract(epoch FROM created_at) >= $5)
             ORDER BY build_id DESC LIMIT $4) b
         WHERE t.project_id = $1 AND ($2::text IS NULL OR lower(t.platform) = lower($2))
             AND ($3::text IS NULL OR t.branch = $3)
         GROUP BY t.id",
    )
    .bind(project.0)
    .bind(window.platform.as_deref().map(storable))
    .bind(window.branch.as_deref().map(storable))
    .bind(window.last.map(i64::from))
    .bind(window.since)
    .fetch_all(&mut *db)
    .await?;
    let starts = Starts { tracks: column(&tracks, |it| it.0), builds: column(&tracks, |it| it.1) };

    let mut bundles = bundles(&mut db, &starts).await?;
    let worst = bundles.iter().filter(|bundle| bundle.changes > 1).take(WORST);
    let mut culprits =
        culprits(&mut db, &starts, worst.map(|it| it.name.as_str()).collect()).await?;
    bundles.iter_mut().for_each(|bundle| bundle.culprit = culprits.remove(&bundle.name));
    let moving_assets = moving_assets(&mut db, &starts).await?;
    db.commit().await?;
    let builds = tracks.iter().map(|track| track.2 as u64).sum();
    Ok(v1::GetStabilityResponse { builds, bundles, moving_assets })
}

async fn bundles(db: &mut PgConnection, starts: &Starts) -> Result<Vec<v1::BundleStability>> {
    let rows: Vec<(String, String, [i64; 6])> = sqlx::query_as(
        r#"SELECT name,
               CASE WHEN bool_or(verdict = 'unstable') THEN 'unstable' ELSE max(verdict) END,
               ARRAY[max(size), sum(builds), sum(changes), sum(changes_without_input), sum(wasted_bytes), sum(moves)]::int8[]
           FROM unnest($1::int8[], $2::int8[]) AS start (track, build), track_stability(start.track, start.build)
           GROUP BY name
           ORDER BY sum(wasted_bytes) DESC, bool_or(verdict = 'unstable') DESC, sum(changes) DESC, name COLLATE "C""#,
    )
    .bind(&starts.tracks)
    .bind(&starts.builds)
    .fetch_all(db)
    .await?;
    let bundle = |(name, verdict, figures): (_, _, [i64; 6])| {
        let [size, builds, changes, changes_without_input, wasted_bytes, moves] =
            figures.map(|it| it as u64);
        v1::BundleStability {
            name,
            verdict,
            size,
            builds,
            changes,
            changes_without_input,
            wasted_bytes,
            moves,
            culprit: None,
        }
    };
    Ok(rows.into_iter().map(bundle).collect())
}

/// Edited twice or more, and a tenth of its bundle at most.
async fn culprits(
    db: &mut PgConnection,
    starts: &Starts,
    bundles: Vec<&str>,
) -> Result<HashMap<String, v1::Culprit>> {
    let rows: Vec<(String, String, [i64; 3])> = sqlx::query_as(
        "SELECT DISTINCT ON (v.name) v.name, edit.asset, ARRAY[max(edit.size), count(*), sum(v.wasted_bytes)]::int8[]
         FROM unnest($1::int8[], $2::int8[]) AS start (track, build)
         CROSS JOIN LATERAL (
             SELECT name, size, wasted_bytes, edited, edited_sizes FROM history_versions
             WHERE track_id = start.track AND (until_build IS NULL OR until_build > start.build)
                 AND build_id > start.build AND NOT unprovoked AND name = ANY($3) OFFSET 0) v
         CROSS JOIN LATERAL unnest(v.edited, v.edited_sizes) AS edit (asset, size)
         GROUP BY v.name, edit.asset HAVING count(*) > 1 AND sum(edit.size) * 10 <= sum(v.size)
         ORDER BY v.name, sum(v.wasted_bytes) DESC, edit.asset",
    )
    .bind(&starts.tracks)
    .bind(&starts.builds)
    .bind(bundles)
    .fetch_all(db)
    .await?;
    let culprit = |(bundle, asset, figures): (_, _, [i64; 3])| {
        let [size, edits, wasted_bytes] = figures.map(|figure| figure as u64);
        (bundle, v1::Culprit { asset, size, edits, wasted_bytes })
    };
    Ok(rows.into_iter().map(culprit).collect())
}

async fn moving_assets(db: &mut PgConnection, starts: &Starts) -> Result<Vec<v1::MovingAsset>> {
    let rows: Vec<(String, i64, Vec<String>)> = sqlx::query_as(
        "SELECT m.asset, count(DISTINCT m.build_id), array_agg(DISTINCT bundle ORDER BY bundle)
         FROM unnest($1::int8[], $2::int8[]) AS start (track, build)
         JOIN history_moves m ON m.track_id = start.track AND m.build_id > start.build
         CROSS JOIN LATERAL unnest(m.from_bundles || m.to_bundles) AS bundle
         GROUP BY m.asset ORDER BY 2 DESC, 1 LIMIT $3",
    )
    .bind(&starts.tracks)
    .bind(&starts.builds)
    .bind(WORST as i64)
    .fetch_all(db)
    .await?;
    let moving = |(asset, moves, bundles)| v1::MovingAsset { asset, moves: moves as u64, bundles };
    Ok(rows.into_iter().map(moving).collect())
}
