//! What changes about a track while its releases stay.

use bundlefarm_model::{BuildId, ProjectId};
use bundlefarm_release::AppLine;
use sqlx::FromRow;
use sqlx::types::Json;

use crate::db::{Connection, Pool, Stored, column, sql, storable};
use crate::domain::error::Result;
use crate::domain::releases::{Release, ReleaseFilter, Track, TrackState};

/// Also sets the standings of `releases`, which are on record. A report that is older than the one
/// on record changes nothing. Returns whether this one did.
pub async fn set_state(
    db: &mut Connection,
    project: ProjectId,
    track: &Track,
    state: &TrackState,
    releases: &[Release],
) -> Result<bool> {
    let staged = state.staged.as_ref();
    let changed = sqlx::query_scalar(sql!("WITH reported AS (
             INSERT INTO release_tracks AS t (project_id, site, channel, platform, line, sequence, serial, keys,
                 frozen, removed, staged, staged_build_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,
                 (SELECT o.build_id FROM offered_builds o JOIN builds b ON b.id = o.build_id
                  WHERE o.project_id = $1 AND o.content = $12 AND lower(b.platform) = lower($4)
                  ORDER BY o.build_id IS DISTINCT FROM $13, o.build_id DESC LIMIT 1))
             ON CONFLICT (project_id, site, channel, platform, line) DO UPDATE
             SET sequence = $6, serial = $7, keys = $8, frozen = $9, removed = $10, staged = $11,
                 staged_build_id = excluded.staged_build_id
             WHERE (t.sequence, t.serial) < ($6, $7)
                 OR (t.sequence, t.serial) = ($6, $7) AND (t.removed, t.staged) IS DISTINCT FROM ($10, $11)
             RETURNING 1),
         settled AS (
             UPDATE releases r SET standing = sent.standing, share = sent.share
             FROM unnest($14::int8[], $15::text[], $16::int8[]) AS sent (sequence, standing, share)
             WHERE (r.project_id, r.site, r.channel, r.platform, r.line, r.sequence) = ($1, $2, $3, $4, $5, sent.sequence)
                 AND (r.standing, r.share) IS DISTINCT FROM (sent.standing, sent.share)
                 AND EXISTS (SELECT FROM reported))
         SELECT EXISTS (SELECT FROM reported)"))
    .bind(project.0)
    .bind(storable(&track.site))
    .bind(track.channel.as_str())
    .bind(track.platform.as_str())
    .bind(track.line.as_ref().map_or("", AppLine::as_str))
    .bind(Stored(releases.first().map_or(0, |newest| newest.sequence)))
    .bind(Stored(state.serial))
    .bind(&state.keys)
    .bind(state.frozen.as_deref())
    .bind(state.removed)
    .bind(staged.map(Json))
    .bind(staged.map(|it| it.build_content.unwrap_or(it.content).0))
    .bind(Stored(staged.and_then(|it| it.build_id)))
    .bind(column(releases, |it| Stored(it.sequence)))
    .bind(column(releases, |it| it.standing.map(Stored)))
    .bind(column(releases, |it| it.share.map(Stored)));
    Ok(changed.fetch_one(db).await?)
}

/// Where both names have a row, that of `site` stays.
pub async fn merge_site(
    db: &mut Connection,
    project: ProjectId,
    site: &str,
    alias: &str,
) -> Result<()> {
    let statements = [
        sql!("DELETE FROM releases old USING releases own WHERE (old.project_id, old.site, own.site) = ($1, $3, $2) AND $2 <> $3
             AND (own.project_id, own.channel, own.platform, own.line, own.sequence) = ($1, old.channel, old.platform, old.line, old.sequence)"),
        sql!("DELETE FROM release_tracks old USING release_tracks own WHERE (old.project_id, old.site, own.site) = ($1, $3, $2) AND $2 <> $3
             AND (own.project_id, own.channel, own.platform, own.line) = ($1, old.channel, old.platform, old.line)"),
        sql!("UPDATE releases SET site = $2 WHERE project_id = $1 AND site = $3"),
        sql!("UPDATE release_tracks SET site = $2 WHERE project_id = $1 AND site = $3"),
    ];
    for statement in statements {
        let query =
            sqlx::query(statement).bind(project.0).bind(storable(site)).bind(storable(alias));
        query.execute(&mut *db).await?;
    }
    Ok(())
}

/// How far the rollout of the track's newest release has come. `None` once it is for all players.
pub async fn newest_share(
    db: &mut Connection,
    project: ProjectId,
    track: &Track,
) -> Result<Option<u32>> {
    let share = sqlx::query_scalar::<_, Option<i32>>(sql!(
        "SELECT share FROM releases WHERE (project_id, site, channel, platform, line) = ($1, $2, $3, $4, $5)
         ORDER BY sequence DESC LIMIT 1"
    ))
    .bind(project.0)
    .bind(storable(&track.site))
    .bind(track.channel.as_str())
    .bind(track.platform.as_str())
    .bind(track.line.as_ref().map_or("", AppLine::as_str));
    Ok(share.fetch_optional(db).await?.flatten().map(i32::unsigned_abs))
}

#[derive(FromRow)]
struct Listed {
    #[sqlx(flatten)]
    track: Track,
    serial: Stored<u64>,
    keys: Vec<String>,
    frozen: Option<String>,
    removed: bool,
    staged: Option<Json<Release>>,
    staged_build_id: Stored<Option<BuildId>>,
}

/// Of `projects`, if they are given.
pub async fn list(
    pool: &Pool,
    filter: &ReleaseFilter,
    projects: Option<&[String]>,
) -> Result<Vec<(Track, TrackState)>> {
    let rows: Vec<Listed> = sqlx::query_as(sql!(
        "SELECT p.name AS project, site, channel, platform, nullif(line, '') AS line, serial, keys, frozen,
             removed, staged, staged_build_id
         FROM release_tracks t JOIN projects p ON p.id = t.project_id
         WHERE ($1::text IS NULL OR p.name = $1) AND ($2::text IS NULL OR lower(channel) = lower($2))
             AND ($3::text IS NULL OR lower(platform) = lower($3)) AND ($4::text[] IS NULL OR p.name = ANY($4))"
    ))
    .bind(filter.project.as_deref().map(storable))
    .bind(filter.channel.as_deref().map(storable))
    .bind(filter.platform.as_deref().map(storable))
    .bind(projects)
    .fetch_all(pool)
    .await?;
    let state = |Listed { track, serial, keys, frozen, removed, staged, staged_build_id }| {
        let staged = staged.map(|Json(staged)| Release { build_id: staged_build_id.0, ..staged });
        (track, TrackState { serial: serial.0, keys, frozen, removed, staged })
    };
    Ok(rows.into_iter().map(state).collect())
}
